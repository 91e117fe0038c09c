#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const workload workloads[WORKLOADS] = {
    {"speech", 3, {24, 25, 4}, NNB_SIGMOID, NNB_SOFTMAX, 32},
    {"digits", 3, {400, 25, 10}, NNB_SIGMOID, NNB_SOFTMAX, 100},
    {"surrogate", 4, {16, 64, 64, 4}, NNB_TANH, NNB_LINEAR, 256},
    {"fashion", 4, {784, 256, 128, 10}, NNB_RELU, NNB_SOFTMAX, 128},
    {"wide", 4, {1024, 1024, 1024, 10}, NNB_RELU, NNB_SOFTMAX, 512},
};

[[noreturn]] static void quit(const char *message, const char *detail) {
    (void)fprintf(stderr, "%s%s\n", message, detail);
    exit(1);
}

void check(nnb_status status) {
    if (status != NNB_OK)
        quit(nnb_last_error(), "");
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        quit("out of memory", "");
    return memory;
}

nnb_activation activation_named(const char *name) {
    for (nnb_activation g = NNB_LINEAR; nnb_activation_name(g); g++)
        if (strcmp(name, nnb_activation_name(g)) == 0)
            return g;
    quit("unknown activation: ", name);
}

void parse_widths(workload *w, const char *text) {
    char *end;
    w->n_layers = 0;
    for (const char *at = text; w->n_layers < MAX_LAYERS; at = end + 1) {
        w->widths[w->n_layers++] = strtoul(at, &end, 10);
        if (end > at && *end == '\0' && w->n_layers > 1)
            return;
        if (end == at || (*end != '-' && *end != ','))
            break;
    }
    quit("widths are 2 to 16 numbers, as in 24,25,4, not ", text);
}

double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 29) * 0xbf58476d1ce4e5b9U;
    return (double)(mixed >> 11) * 0x1p-53;
}

nnb_matrix random_matrix(nnb_type type, size_t rows, size_t cols, bool column_major) {
    void *data = allocate(rows * cols, type == NNB_F32 ? sizeof(float) : sizeof(double));
    uint64_t state = cols;
    for (size_t i = 0; i < rows * cols; i++) {
        double value = sqrt(12) * (uniform(&state) - 0.5);
        if (type == NNB_F32)
            ((float *)data)[i] = (float)value;
        else
            ((double *)data)[i] = value;
    }
    return column_major ? (nnb_matrix){data, type, rows, cols, 1, (ptrdiff_t)rows, 0}
                        : (nnb_matrix){data, type, rows, cols, (ptrdiff_t)cols, 1, 0};
}

double element(nnb_matrix m, size_t row, size_t col) {
    size_t i = row * (size_t)m.row_stride + col * (size_t)m.col_stride;
    return m.type == NNB_F32   ? (double)((float *)m.data)[i]
           : m.type == NNB_F64 ? ((double *)m.data)[i]
                               : (double)((int *)m.data)[i];
}

nnb_model *make_model(const workload *w, nnb_type type, uint64_t seed) {
    nnb_model *net;
    check(nnb_create(&net, &(nnb_spec){.type = type,
                                       .n_layers = w->n_layers,
                                       .widths = w->widths,
                                       .hidden = w->hidden,
                                       .output = w->output,
                                       .seed = seed}));
    return net;
}

problem make_problem(const workload *w, nnb_type type, nnb_type data_type, size_t rows,
                     bool column_major) {
    size_t outputs = w->widths[w->n_layers - 1];
    problem p = {.net = make_model(w, type, 1),
                 .x = random_matrix(data_type, rows, w->widths[0], column_major),
                 .out = random_matrix(data_type, rows, outputs, column_major)};
    check(nnb_workspace_create(&p.workspace, p.net));
    if (w->output == NNB_SOFTMAX) {
        int *classes = allocate(rows, sizeof *classes);
        uint64_t state = 1;
        for (size_t i = 0; i < rows; i++)
            classes[i] = (int)(uniform(&state) * (double)outputs);
        p.y = nnb_rows(classes, rows, 1);
    } else { /* what another network gives, so that there is something to learn */
        workload teacher = {"", 3, {w->widths[0], 16, outputs}, NNB_TANH, w->output, 0};
        nnb_model *net = make_model(&teacher, type, 2);
        p.y = random_matrix(data_type, rows, outputs, column_major);
        check(nnb_predict(net, p.x, p.y, NULL));
        nnb_free(net);
    }
    return p;
}

void free_problem(const problem *p) {
    nnb_trainer_free(p->trainer);
    nnb_free(p->net);
    nnb_workspace_free(p->workspace);
    free(p->x.data);
    free(p->y.data);
    free(p->out.data);
}

void predict_all(void *context) {
    const problem *p = context;
    check(nnb_predict(p->net, p->x, p->out, NULL));
}

void predict_in_workspace(void *context) {
    const problem *p = context;
    check(nnb_predict(p->net, p->x, p->out, p->workspace));
}

void start_trainer(problem *p, nnb_solver solver, double rate) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = solver;
    options.learning_rate = rate;
    options.batch_size = (int64_t)p->x.rows;
    options.scale = 0;
    check(nnb_trainer_create(&p->trainer, p->net, NNB_NONE, NNB_NONE, 0, &options));
}

void step_trainer(void *context) {
    const problem *p = context;
    check(nnb_trainer_step(p->trainer, p->x, p->y, NNB_NONE, NULL));
}

double forward_flops(const workload *w) {
    double flops = 0;
    for (size_t l = 1; l < w->n_layers; l++)
        flops += 2 * (double)(w->widths[l - 1] * w->widths[l]);
    return flops;
}

double training_flops(const workload *w) {
    return 3 * forward_flops(w) - 2 * (double)(w->widths[0] * w->widths[1]);
}

double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

double best_time(void (*call)(void *), void *context, double budget) {
    double best = INFINITY, end = now() + budget;
    for (long calls = 1; isinf(best) || now() < end;) {
        double start = now();
        for (long i = 0; i < calls; i++)
            call(context);
        double seconds = now() - start;
        if (seconds < 1e-3)
            calls *= 2;
        else
            best = fmin(best, seconds / (double)calls);
    }
    return best;
}

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}
