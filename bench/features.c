/* The time of each feature through C, on one core. */
#include "harness.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    problem p;
    nnb_fit_options options;
    nnb_matrix wide, wider; /* rows × inputs·outputs, and × inputs again */
    double *gradient;
    void *file;
    size_t file_size;
} subject;

static void fit(void *context) {
    subject *s = context;
    check(nnb_fit(s->p.net, s->p.x, s->p.y, &s->options, NULL));
}

static void invariant(void *context) {
    subject *s = context;
    check(nnb_predict_invariant(s->p.net, s->p.x, s->p.out, s->p.workspace));
}

static void classes(void *context) {
    subject *s = context;
    check(nnb_predict_classes(s->p.net, s->p.x, nnb_block(s->p.out, 0, 0, s->p.x.rows, 1),
                              s->p.workspace));
}

static void jacobian(void *context) {
    subject *s = context;
    check(nnb_jacobian(s->p.net, s->p.x, s->p.out, s->wide, s->p.workspace));
}

static void hessian(void *context) {
    subject *s = context;
    check(nnb_hessian(s->p.net, s->p.x, s->p.out, NNB_NONE, s->wider, s->p.workspace));
}

static void fit_slopes(void *context) {
    subject *s = context;
    s->options.slopes = s->wide;
    fit(s);
}

static void fit_gaps(void *context) {
    static const double sigma[] = {NNB_AUTOMATIC, INFINITY, NNB_AUTOMATIC};
    subject *s = context;
    s->options.sigma = nnb_view(sigma, NNB_F64, s->p.y.rows, 3, 0, 1, 0);
    fit(s);
}

/* The Laplacian of the first output. */
static void laplacian(const nnb_residual_block *b, void *user) {
    (void)user;
    for (size_t t = 0; t < b->rows; t++)
        for (size_t i = 21 * t; i < 21 * t + 7; i++) {
            b->residuals[t] += b->curvatures[i];
            b->by_curvatures[i] = 1;
        }
}

static void fit_residuals(void *context) {
    subject *s = context;
    s->options.residuals = (nnb_residuals){laplacian, .count = 1, .order = 2};
    fit(s);
}

/* ∂²y/∂x₀∂x₁ of the first output, less an unknown constant. */
static void twist(const nnb_residual_block *b, void *user) {
    (void)user;
    for (size_t t = 0; t < b->rows; t++) {
        b->residuals[t] = b->curvatures[147 * t + 1] - b->unknowns[0];
        b->by_curvatures[147 * t + 1] = 1;
        b->by_unknowns[t] = -1;
    }
}

static void fit_mixed(void *context) {
    subject *s = context;
    double unknown = 1;
    s->options.residuals = (nnb_residuals){twist,      .count = 1,           .order = 2,
                                           .mixed = 1, .unknowns = &unknown, .unknown_count = 1};
    fit(s);
}

/* The groups are interleaved, so that none lies together in x. */
static void fit_sums(subject *s, size_t group_size) {
    size_t rows = s->p.x.rows;
    int64_t *groups = allocate(rows, sizeof *groups);
    for (size_t row = 0; row < rows; row++)
        groups[row] = (int64_t)(row % (rows / group_size));
    s->options.groups = nnb_rows(groups, rows, 1);
    s->options.residuals = (nnb_residuals){laplacian, .count = 1, .order = 2, .summed = 1};
    fit(s);
    free(groups);
}

static void fit_small_sums(void *context) {
    fit_sums(context, 5);
}

static void fit_large_sums(void *context) {
    fit_sums(context, 500);
}

static void vjp(void *context) {
    subject *s = context;
    check(nnb_vjp(s->p.net, s->p.x, s->p.y, s->p.out,
                  nnb_block(s->wide, 0, 0, s->p.x.rows, s->p.x.cols), s->p.workspace));
}

static void error_bars(void *context) {
    subject *s = context;
    check(nnb_predict_std(s->p.net, s->p.x, NNB_NONE, s->p.out, NNB_CURVE, s->p.workspace));
}

static void gradient(void *context) {
    subject *s = context;
    double cost;
    check(nnb_cost(s->p.net, s->p.x, s->p.y, NULL, &cost, s->gradient));
}

static void save(void *context) {
    subject *s = context;
    check(nnb_save_memory(s->p.net, s->file, s->file_size, &s->file_size));
}

static void load(void *context) {
    subject *s = context;
    nnb_model *net;
    check(nnb_load_memory(&net, s->file, s->file_size));
    nnb_free(net);
}

static void choose_solver(subject *s, nnb_solver solver, int64_t epochs) {
    s->options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    s->options.solver = solver;
    s->options.epochs = epochs;
    s->options.lambda = 0.1;
    s->options.tolerance = 0;
}

static void time_by_rows(void) {
    static const workload net = {"", 4, {7, 23, 13, 3}, NNB_TANH, NNB_LINEAR, 0};
    static const size_t rows[] = {1, 1000, 10000, 100000};
    static const struct {
        const char *name;
        void (*call)(void *);
        nnb_solver solver;
    } features[] = {{"nnb_predict", predict_in_workspace, NNB_AUTO},
                    {"nnb_predict_invariant", invariant, NNB_AUTO},
                    {"nnb_predict_classes", classes, NNB_AUTO},
                    {"nnb_vjp", vjp, NNB_AUTO},
                    {"nnb_jacobian", jacobian, NNB_AUTO},
                    {"nnb_hessian", hessian, NNB_AUTO},
                    {"nnb_predict_std", error_bars, NNB_AUTO},
                    {"nnb_cost, with the gradient", gradient, NNB_AUTO},
                    {"nnb_trainer_step", step_trainer, NNB_AUTO},
                    {"nnb_fit, an epoch of SGD", fit, NNB_SGD},
                    {"nnb_fit, an epoch of Adam", fit, NNB_ADAM},
                    {"the same, with gaps", fit_gaps, NNB_ADAM},
                    {"with slopes", fit_slopes, NNB_ADAM},
                    {"with a Laplacian", fit_residuals, NNB_ADAM},
                    {"summed over 5 rows", fit_small_sums, NNB_ADAM},
                    {"summed over 500", fit_large_sums, NNB_ADAM},
                    {"with mixed derivatives and an unknown", fit_mixed, NNB_ADAM},
                    {"nnb_fit, an epoch of SOAP", fit, NNB_SOAP},
                    {"nnb_fit, an epoch of L-BFGS", fit, NNB_LBFGS},
                    {"nnb_fit, an epoch of LM", fit, NNB_LM},
                    {"the same, with a Laplacian", fit_residuals, NNB_LM},
                    {"summed over 5 rows", fit_small_sums, NNB_LM},
                    {"summed over 500", fit_large_sums, NNB_LM}};
    puts("| 7-23-13-3, double: ns a row | 1 row | 1,000 | 10,000 | 100,000 "
         "|\n|---|---:|---:|---:|---:|");
    for (size_t f = 0; f < sizeof features / sizeof *features; f++) {
        printf("| %s |", features[f].name);
        for (size_t r = 0; r < sizeof rows / sizeof *rows; r++) {
            if (features[f].solver && rows[r] == 1) {
                printf(" |");
                continue;
            }
            subject s = {.p = make_problem(&net, NNB_F64, NNB_F64, rows[r], false),
                         .wide = random_matrix(NNB_F64, rows[r], 21, false),
                         .wider = random_matrix(NNB_F64, rows[r], 147, false)};
            s.gradient = allocate(nnb_parameter_count(s.p.net), sizeof(double));
            choose_solver(&s, NNB_LM, 0);
            s.options.error_bars = 1;
            check(nnb_fit(s.p.net, nnb_block(s.p.x, 0, 0, 1, 7), nnb_block(s.p.y, 0, 0, 1, 3),
                          &s.options, NULL));
            if (features[f].call == step_trainer)
                start_trainer(&s.p, NNB_ADAM, 1e-3);
            choose_solver(&s, features[f].solver,
                          features[f].solver == NNB_LM || rows[r] > 10000 ? 2 : 10);
            s.options.error_bars = 0;
            double epochs = features[f].solver ? (double)s.options.epochs : 1;
            printf(" %.0f |",
                   best_time(features[f].call, &s, 0.1) / (double)rows[r] / epochs * 1e9);
            free_problem(&s.p);
            free(s.wide.data);
            free(s.wider.data);
            free(s.gradient);
        }
        puts("");
    }
}

/* Seconds for an Adam step on surrogate. */
static double step_with(nnb_type type, nnb_activation hidden, nnb_activation output,
                        nnb_loss loss) {
    workload w = workloads[2];
    w.hidden = hidden;
    w.output = output;
    subject s = {.p = make_problem(&w, type, type, 16 * w.batch, false)};
    choose_solver(&s, NNB_ADAM, 4);
    s.options.batch_size = (int64_t)w.batch;
    s.options.loss = loss;
    double seconds = best_time(fit, &s, 0.3);
    free_problem(&s.p);
    return seconds;
}

static void time_activations_and_losses(void) {
    static const struct {
        const char *name;
        nnb_activation output;
        nnb_loss loss;
    } losses[] = {{"Huber", NNB_LINEAR, NNB_HUBER},
                  {"sigmoid cross-entropy", NNB_SIGMOID, NNB_CROSS_ENTROPY},
                  {"softmax cross-entropy", NNB_SOFTMAX, NNB_CROSS_ENTROPY}};
    double tanh_step[] = {step_with(NNB_F32, NNB_TANH, NNB_LINEAR, NNB_SQUARED),
                          step_with(NNB_F64, NNB_TANH, NNB_LINEAR, NNB_SQUARED)};
    puts("\n| A step on surrogate, over tanh with squared error | float | double "
         "|\n|---|---:|---:|");
    for (nnb_activation g = NNB_LINEAR; nnb_activation_name(g); g++)
        if (g != NNB_TANH && g != NNB_STEP && g != NNB_SOFTMAX && g != NNB_LOG_SOFTMAX)
            printf("| %s | %.2f | %.2f |\n", nnb_activation_name(g),
                   step_with(NNB_F32, g, NNB_LINEAR, NNB_SQUARED) / tanh_step[0],
                   step_with(NNB_F64, g, NNB_LINEAR, NNB_SQUARED) / tanh_step[1]);
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++)
        printf("| %s | %.2f | %.2f |\n", losses[i].name,
               step_with(NNB_F32, NNB_TANH, losses[i].output, losses[i].loss) / tanh_step[0],
               step_with(NNB_F64, NNB_TANH, losses[i].output, losses[i].loss) / tanh_step[1]);
}

static void time_files(void) {
    puts("\n| Parameters, float | nnb_save_memory, ms | nnb_load_memory, ms |\n|---:|---:|---:|");
    for (size_t width = 30; width <= 3000; width *= 10) {
        subject s = {
            .p.net = make_model(
                &(workload){"", 4, {width, width, width, 5}, NNB_RELU, NNB_LINEAR, 0}, NNB_F32, 1)};
        save(&s);
        s.file = allocate(s.file_size, 1);
        double saving = best_time(save, &s, 0.3);
        printf("| %zu | %.3g | %.3g |\n", nnb_parameter_count(s.p.net), saving * 1e3,
               best_time(load, &s, 0.3) * 1e3);
        nnb_free(s.p.net);
        free(s.file);
    }
}

/* Once its inputs are all zero, a layer's gradient is too, and Adam's moments decay for ever. */
static void time_decaying_moments(void) {
    workload w = workloads[0];
    problem p = make_problem(&w, NNB_F32, NNB_F32, w.batch, false);
    start_trainer(&p, NNB_ADAM, 1e-3);
    double fresh = best_time(step_trainer, &p, 0.1), slowest = 0;
    for (size_t i = 0; i < p.x.rows * p.x.cols; i++)
        ((float *)p.x.data)[i] = 0;
    for (int round = 0; round < 20; round++)
        slowest = fmax(slowest, best_time(step_trainer, &p, 0.05));
    printf("\nA step while Adam's moments decay to nothing, over a fresh one: at worst %.2f\n",
           slowest / fresh);
    free_problem(&p);
}

static void time_threads(void) {
    puts("\n| Two threads' time over one's | fit | predict |\n|---|---:|---:|");
    for (size_t width = 12; width <= 400; width = width * 8 / 5) {
        workload w = {"", 4, {width, width, width, 3}, NNB_TANH, NNB_LINEAR, 48};
        subject s = {.p = make_problem(&w, NNB_F32, NNB_F32, 10 * w.batch, false)};
        choose_solver(&s, NNB_ADAM, 20);
        s.options.batch_size = (int64_t)w.batch;
        double seconds[2][2];
        for (int threads = 2; threads > 0; threads--) {
            omp_set_num_threads(threads);
            seconds[0][threads - 1] = best_time(fit, &s, 0.3);
            seconds[1][threads - 1] = best_time(predict_all, &s.p, 0.1);
        }
        printf("| width %zu | %.2f | %.2f |\n", width, seconds[0][1] / seconds[0][0],
               seconds[1][1] / seconds[1][0]);
        free_problem(&s.p);
    }
}

int main(void) {
    omp_set_num_threads(1);
    time_by_rows();
    time_activations_and_losses();
    time_files();
    time_decaying_moments();
    time_threads();
    return 0;
}
