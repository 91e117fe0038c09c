#include "support.h"

#include <float.h>
#include <ftw.h>
#include <malloc.h>
#include <unistd.h>

nnb_type type = NNB_F64;
double epsilon = DBL_EPSILON;

typedef struct owned {
    struct owned *next;
    void *memory;
    nnb_model *net;
    nnb_workspace *workspace;
} owned;

static owned *belongings;
static uint64_t random_state;
static char folder[4096];

static void own(owned item) {
    item.next = belongings;
    belongings = allocate(1, sizeof item);
    *belongings = item;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static int clean_up(void **state) {
    (void)state;
    while (belongings) {
        owned *item = belongings;
        belongings = item->next;
        free(item->memory);
        nnb_free(item->net);
        nnb_workspace_free(item->workspace);
        free(item);
    }
    if (*folder)
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    *folder = '\0';
    return 0;
}

static int run_from(nnb_type first, const struct CMUnitTest *tests, size_t count) {
    int failures = 0;
#ifdef M_PERTURB
    mallopt(M_PERTURB, 0x100); /* memory that was never written reads as NaN */
#endif
    if (getenv("NNBLAS_TEST"))
        cmocka_set_test_filter(getenv("NNBLAS_TEST"));
    for (type = first; type <= NNB_F64; type++) {
        epsilon = type == NNB_F32 ? FLT_EPSILON : DBL_EPSILON;
        random_state = 1;
        printf("%s, %s\n", type == NNB_F32 ? "float" : "double", nnb_get_backend().instruction_set);
        failures += _cmocka_run_group_tests("tests", tests, count, NULL, clean_up);
    }
    return failures != 0;
}

int run_precisions(const struct CMUnitTest *tests, size_t count) {
    return run_from(NNB_F32, tests, count);
}

static int reseed(void **state) {
    (void)state;
    random_state = 1;
    return 0;
}

int run_in_double(const struct CMUnitTest *tests, size_t count) {
    struct CMUnitTest *seeded = allocate(count, sizeof *seeded);
    for (size_t i = 0; i < count; i++) {
        seeded[i] = tests[i];
        seeded[i].setup_func = reseed;
    }
    int failed = run_from(NNB_F64, seeded, count);
    free(seeded);
    return failed;
}

int run_variants(const struct CMUnitTest *tests, size_t count) {
    static const char *const sets[] = {"baseline", "avx2", "avx512"};
    int failures = 0;
    for (size_t i = 0; i < COUNT(sets); i++)
        if (nnb_set_instruction_set(sets[i]) == NNB_OK)
            failures += run_precisions(tests, count);
    return failures != 0;
}

void expect_status(nnb_status actual, nnb_status expected, const char *text, const char *file,
                   int line) {
    if (actual == expected && strstr(nnb_last_error(), text))
        return;
    print_error("status %d, not %d with \"%s\": %s\n", actual, expected, text, nnb_last_error());
    _fail(file, line);
    abort(); /* not reached; tells the analyser so */
}

void expect_near(double actual, double expected, double tolerance, const char *file, int line) {
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%.17g is not within %.3g of %.17g\n", actual, tolerance, expected);
    _fail(file, line);
}

double draw(double low, double high) {
    return low + (high - low) * uniform(&random_state);
}

size_t draw_size(size_t least, size_t most) {
    return least + (size_t)draw(0, (double)(most - least + 1));
}

void *scratch(size_t count, size_t size) {
    void *memory = allocate(count, size);
    own((owned){.memory = memory});
    return memory;
}

nnb_model *kept(nnb_model *net) {
    own((owned){.net = net});
    return net;
}

nnb_model *network(const char *widths, nnb_activation hidden, nnb_activation output) {
    workload w = {.hidden = hidden, .output = output};
    parse_widths(&w, widths);
    return kept(make_model(&w, type, draw_size(1, 1000000)));
}

nnb_model *clone_of(const nnb_model *net) {
    nnb_model *copy;
    OK(nnb_clone(&copy, net));
    return kept(copy);
}

bool couples_units(nnb_activation g) {
    return g == NNB_SOFTMAX || g == NNB_LOG_SOFTMAX;
}

bool is_for_hidden_layers(nnb_activation g) {
    return g != NNB_STEP && !couples_units(g);
}

nnb_activation random_activation(bool output) {
    for (;;) {
        nnb_activation g = (nnb_activation)draw_size(NNB_LINEAR, 63);
        if (nnb_activation_name(g) && (is_for_hidden_layers(g) || (output && couples_units(g))))
            return g;
    }
}

nnb_model *random_network(size_t depth, size_t widest, nnb_activation output) {
    size_t widths[MAX_LAYERS], n_layers = draw_size(2, depth + 1);
    nnb_activation hidden[MAX_LAYERS];
    bool leaky = output == NNB_LEAKY_RELU;
    for (size_t l = 0; l < n_layers; l++) {
        widths[l] = draw_size(couples_units(output) && l + 1 == n_layers ? 2 : 1,
                              draw(0, 1) < 0.3 ? 5 : widest);
        hidden[l] = random_activation(false);
        leaky |= l + 2 < n_layers && hidden[l] == NNB_LEAKY_RELU;
    }
    nnb_model *net;
    OK(nnb_create(&net, &(nnb_spec){.type = type,
                                    .n_layers = n_layers,
                                    .widths = widths,
                                    .hidden_activations = hidden,
                                    .output = output,
                                    .leaky_slope = leaky ? draw(0.01, 0.5) : 0,
                                    .seed = draw_size(0, 1000)}));
    double *p = parameters_of(net);
    for (size_t i = 0; i < nnb_parameter_count(net); i++)
        p[i] += draw(-0.05, 0.05); /* so that no bias is zero */
    OK(nnb_set_parameters(net, p));
    return kept(net);
}

void scale_randomly(nnb_model *net, nnb_side side) {
    size_t count = side == NNB_INPUTS ? inputs_of(net) : outputs_of(net);
    double *offset = scratch(2 * count, sizeof *offset), *scale = offset + count;
    for (size_t i = 0; i < count; i++) {
        offset[i] = draw(-0.5, 0.5);
        scale[i] = draw(0.7, 2);
    }
    OK(nnb_set_scaling(net, side, offset, scale));
}

nnb_workspace *workspace_for(const nnb_model *net) {
    nnb_workspace *workspace;
    OK(nnb_workspace_create(&workspace, net));
    own((owned){.workspace = workspace});
    return workspace;
}

double *parameters_of(const nnb_model *net) {
    double *p = scratch(nnb_parameter_count(net), sizeof *p);
    OK(nnb_get_parameters(net, p));
    return p;
}

const char *temporary_path(const char *name) {
    if (!*folder) {
        (void)snprintf(folder, sizeof folder, "%s/nnblas-XXXXXX",
                       getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        assert_non_null(mkdtemp(folder));
    }
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = scratch(size, 1);
    (void)snprintf(path, size, "%s/%s", folder, name);
    return path;
}

static size_t element_size(nnb_type of) {
    return of == NNB_F32 ? sizeof(float) : sizeof(double);
}

nnb_matrix dense(size_t rows, size_t cols, double low, double high) {
    return filled(
        nnb_view(scratch(rows * cols, element_size(type)), type, rows, cols, (ptrdiff_t)cols, 1, 0),
        low, high);
}

nnb_matrix ragged(size_t rows, size_t cols) {
    nnb_type of = draw(0, 1) < 0.5 ? NNB_F32 : NNB_F64;
    bool by_column = draw(0, 1) < 0.3;
    size_t lines = by_column ? cols : rows, length = by_column ? rows : cols;
    size_t step = draw(0, 1) < 0.15 ? 2 : 1, stride = length * step + draw_size(0, 3);
    size_t bytes = ((lines - 1) * stride + (length - 1) * step + 1) * element_size(of);
    char *data = memset(scratch(bytes, 1), 0xff, bytes);
    nnb_matrix m = nnb_view(data, of, lines, length, (ptrdiff_t)stride, (ptrdiff_t)step, 0);
    if (draw(0, 1) < 0.15) {
        m.data = data + (lines - 1) * stride * element_size(of);
        m.row_stride = -m.row_stride;
    }
    return by_column ? nnb_transposed(m) : m;
}

void put(nnb_matrix m, size_t row, size_t col, double value) {
    void *at = nnb_block(m, row, col, 1, 1).data;
    if (m.type == NNB_F32)
        *(float *)at = (float)value;
    else if (m.type == NNB_F64)
        *(double *)at = value;
    else
        *(int *)at = (int)value;
}

nnb_matrix filled(nnb_matrix m, double low, double high) {
    for (size_t i = 0; i < m.rows; i++)
        for (size_t j = 0; j < m.cols; j++)
            put(m, i, j, draw(low, high));
    return m;
}

nnb_matrix rows_of(nnb_matrix m, size_t first, size_t count) {
    return nnb_block(m, first, 0, count, m.cols);
}

nnb_matrix random_classes(size_t rows, size_t classes) {
    return filled(nnb_rows((int *)scratch(rows, sizeof(int)), rows, 1), 0, (double)classes);
}

nnb_matrix smooth_targets(nnb_matrix x, size_t outputs, double noise) {
    nnb_matrix y = dense(x.rows, outputs, -sqrt(3) * noise, sqrt(3) * noise);
    for (size_t i = 0; i < x.rows; i++)
        for (size_t k = 0; k < outputs; k++)
            put(y, i, k,
                element(y, i, k) + sin(2 * element(x, i, 0) + (double)k) +
                    element(x, i, x.cols - 1) / 2);
    return y;
}

nnb_matrix predictions(const nnb_model *net, nnb_matrix x) {
    size_t outputs = outputs_of(net);
    nnb_matrix y = nnb_rows((double *)scratch(x.rows * outputs, sizeof(double)), x.rows, outputs);
    OK(nnb_predict(net, x, y, NULL));
    return y;
}

double rms_difference(nnb_matrix a, nnb_matrix b) {
    double sum = 0;
    for (size_t i = 0; i < a.rows; i++)
        for (size_t j = 0; j < a.cols; j++)
            sum += pow(element(a, i, j) - element(b, i, j), 2);
    return sqrt(sum / (double)(a.rows * a.cols));
}

double cost_of(const nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options) {
    double cost;
    OK(nnb_cost(net, x, y, options, &cost, NULL));
    return cost;
}

void check_gradient(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options) {
    size_t count = nnb_parameter_count(net);
    double *gradient = scratch(count, sizeof(double)), *p = parameters_of(net), cost, sides[2];
    OK(nnb_cost(net, x, y, options, &cost, gradient));
    NEAR(cost_of(net, x, y, options), cost, 1e-12 * cost);
    for (size_t i = 0; i < count; i += draw_size(1, 4)) {
        for (int side = 0; side < 3; side++) {
            p[i] += side == 1 ? 2e-6 : -1e-6;
            OK(nnb_set_parameters(net, p));
            if (side < 2)
                sides[side] = cost_of(net, x, y, options);
        }
        NEAR(gradient[i], (sides[1] - sides[0]) / 2e-6, 1e-6 * (1 + cost + fabs(gradient[i])));
    }
}

size_t inputs_of(const nnb_model *net) {
    return nnb_get_spec(net).widths[0];
}

size_t outputs_of(const nnb_model *net) {
    nnb_spec spec = nnb_get_spec(net);
    return spec.widths[spec.n_layers - 1];
}

bool identical(const nnb_model *a, const nnb_model *b) {
    size_t size, other_size;
    OK(nnb_save_memory(a, NULL, 0, &size));
    char *files = scratch(2, size);
    OK(nnb_save_memory(a, files, size, &size));
    return nnb_save_memory(b, files + size, size, &other_size) == NNB_OK &&
           memcmp(files, files + size, size) == 0;
}

void assert_parameters_near(const nnb_model *net, const double *expected, double tolerance) {
    const double *p = parameters_of(net);
    for (size_t i = 0; i < nnb_parameter_count(net); i++)
        NEAR(p[i], expected[i], tolerance);
}

nnb_fit_options plain_descent(nnb_solver solver, int64_t epochs, int64_t batch_size, double rate) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = solver;
    options.epochs = epochs;
    options.batch_size = batch_size;
    options.learning_rate = rate;
    options.shuffle = options.scale = 0;
    return options;
}

int stop_at_epoch(const nnb_progress *progress, void *user) {
    return progress->epoch >= *(const int64_t *)user;
}
