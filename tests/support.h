/* What the tests share. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "harness.h"
#include "tables.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TEST(name) static void name(void **)

/* The precision under test, and its unit roundoff. */
extern nnb_type type;
extern double epsilon;

/* Runs the tests for both precisions and each instruction set that the processor has. */
int run_variants(const struct CMUnitTest *tests, size_t count);
/* Both precisions, on the best instruction set. */
int run_precisions(const struct CMUnitTest *tests, size_t count);
/* Each test draws the same numbers when it runs alone, as NNBLAS_TEST=PATTERN makes it. */
int run_in_double(const struct CMUnitTest *tests, size_t count);

#define OK(call) expect_status(call, NNB_OK, "", __FILE__, __LINE__)
/* The call fails with this status, and a message that holds `text`. */
#define REFUSED(call, status, text) expect_status(call, status, text, __FILE__, __LINE__)
#define NEAR(actual, expected, tolerance)                                                          \
    expect_near(actual, expected, tolerance, __FILE__, __LINE__)
void expect_status(nnb_status actual, nnb_status expected, const char *text, const char *file,
                   int line);
void expect_near(double actual, double expected, double tolerance, const char *file, int line);

/* All that these return is freed when the test's group ends, and their random numbers are seeded.
 */
double draw(double low, double high);
size_t draw_size(size_t least, size_t most);
void *scratch(size_t count, size_t size);
nnb_model *kept(nnb_model *net);
nnb_model *network(const char *widths, nnb_activation hidden, nnb_activation output);
nnb_model *clone_of(const nnb_model *net);
#define EACH_ACTIVATION(g) for (nnb_activation g = NNB_LINEAR; nnb_activation_name(g); (g)++)
bool couples_units(nnb_activation g);
/* Whether a hidden layer of it can be trained. */
bool is_for_hidden_layers(nnb_activation g);
/* Any but the step, and only if `output` one that couples units. */
nnb_activation random_activation(bool output);
/* Up to `depth` layers of weights, each with a random width and differentiable activation. */
nnb_model *random_network(size_t depth, size_t widest, nnb_activation output);
void scale_randomly(nnb_model *net, nnb_side side);
nnb_workspace *workspace_for(const nnb_model *net);
double *parameters_of(const nnb_model *net);
const char *temporary_path(const char *name);

/* Dense, of the precision under test, uniform in [low, high). */
nnb_matrix dense(size_t rows, size_t cols, double low, double high);
/* Of a random type and layout, all NaN, with NaN between the elements. */
nnb_matrix ragged(size_t rows, size_t cols);
nnb_matrix filled(nnb_matrix m, double low, double high);
void put(nnb_matrix m, size_t row, size_t col, double value);
nnb_matrix rows_of(nnb_matrix m, size_t first, size_t count);
nnb_matrix random_classes(size_t rows, size_t classes);
/* A smooth function of each row of x, with uniform noise of that standard deviation. */
nnb_matrix smooth_targets(nnb_matrix x, size_t outputs, double noise);
nnb_matrix predictions(const nnb_model *net, nnb_matrix x);
double rms_difference(nnb_matrix a, nnb_matrix b);
double cost_of(const nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options);
/* Compares the gradient of nnb_cost with differences. */
void check_gradient(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options);

size_t inputs_of(const nnb_model *net);
size_t outputs_of(const nnb_model *net);
/* Whether two models would save the same file. */
bool identical(const nnb_model *a, const nnb_model *b);
void assert_parameters_near(const nnb_model *net, const double *expected, double tolerance);
/* Constant-rate descent for exactly so many epochs, in the rows' order, without scaling. */
nnb_fit_options plain_descent(nnb_solver solver, int64_t epochs, int64_t batch_size, double rate);
/* A progress callback that stops after epoch *(int64_t *)user. */
int stop_at_epoch(const nnb_progress *progress, void *user);

#endif
