/* What the benchmarks share: networks, random data and a stopwatch. */
#ifndef HARNESS_H
#define HARNESS_H

#include <nnblas.h>

enum { MAX_LAYERS = 16, WORKLOADS = 5 };

typedef struct {
    const char *name;
    size_t n_layers, widths[MAX_LAYERS];
    nnb_activation hidden, output;
    size_t batch;
} workload;

extern const workload workloads[WORKLOADS];

/* A model, with random data for it. y is classes under softmax. */
typedef struct {
    nnb_model *net;
    nnb_workspace *workspace;
    nnb_trainer *trainer; /* NULL until it is started */
    nnb_matrix x, y, out;
} problem;

/* These end the program with a message when they fail. */
void check(nnb_status status);
void *allocate(size_t count, size_t size);
nnb_activation activation_named(const char *name);
/* From "24-25-4" or "24,25,4". */
void parse_widths(workload *w, const char *text);

nnb_model *make_model(const workload *w, nnb_type type, uint64_t seed);
problem make_problem(const workload *w, nnb_type type, nnb_type data_type, size_t rows,
                     bool column_major);
void free_problem(const problem *p);
nnb_matrix random_matrix(nnb_type type, size_t rows, size_t cols, bool column_major);
double element(nnb_matrix m, size_t row, size_t col);
double uniform(uint64_t *state); /* in [0, 1) */

/* A row's floating-point operations. Training needs no Δ of the inputs. */
double forward_flops(const workload *w);
double training_flops(const workload *w);

double now(void);
/* Seconds for one call: the fastest of the timings that fit in `budget` seconds, each of enough
 * calls to last a millisecond. */
double best_time(void (*call)(void *), void *context, double budget);
double median(double *values, size_t count); /* sorts them */
/* Floating-point operations a second of one core's fused multiply-adds. */
double fma_peak(nnb_type type);

/* For best_time, on a problem: with the library's own memory and threads, or the workspace. */
void predict_all(void *context);
void predict_in_workspace(void *context);
/* A step on all of the problem's rows, unscaled. */
void start_trainer(problem *p, nnb_solver solver, double rate);
void step_trainer(void *context);

#endif
