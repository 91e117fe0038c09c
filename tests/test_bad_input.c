/* Bad input gets a status and its cause, and changes nothing. */
#include "support.h"

#include <limits.h>

static nnb_status create(nnb_spec spec) {
    nnb_model *net = (nnb_model *)&spec;
    nnb_status status = nnb_create(&net, &spec);
    assert_null(net);
    return status;
}

TEST(bad_architectures) {
    const size_t widths[] = {2, 3, 1}, huge[] = {INT_MAX - 200, INT_MAX - 200, INT_MAX - 200, 1};
    REFUSED(create((nnb_spec){.n_layers = 3, .widths = widths}), NNB_BAD_ARGUMENT, "spec.type");
    REFUSED(create((nnb_spec){.type = type, .n_layers = 1, .widths = widths}), NNB_BAD_ARGUMENT,
            "n_layers is 1");
    REFUSED(create((nnb_spec){.type = type, .n_layers = SIZE_MAX, .widths = widths}), NNB_TOO_LARGE,
            "n_layers");
    REFUSED(create((nnb_spec){.type = type, .n_layers = 3}), NNB_BAD_ARGUMENT, "widths is NULL");
    REFUSED(create((nnb_spec){.type = type, .n_layers = 2, .widths = (size_t[]){2, 0}}),
            NNB_BAD_ARGUMENT, "layer 1 is 0");
    REFUSED(create((nnb_spec){.type = type, .n_layers = 2, .widths = (size_t[]){1UL << 31, 1}}),
            NNB_TOO_LARGE, "BLAS");
    REFUSED(create((nnb_spec){.type = type, .n_layers = 4, .widths = huge}), NNB_TOO_LARGE,
            "overflows");
    nnb_spec good = {.type = type, .n_layers = 3, .widths = widths}, spec = good;
    spec.hidden = NNB_SOFTMAX;
    REFUSED(create(spec), NNB_BAD_ARGUMENT, "output layer only");
    spec.hidden_activations = &spec.hidden;
    REFUSED(create(spec), NNB_BAD_ARGUMENT, "both");
    spec = good;
    spec.output = NNB_SOFTMAX;
    REFUSED(create(spec), NNB_BAD_ARGUMENT, "use sigmoid");
    spec.output = (nnb_activation)99;
    REFUSED(create(spec), NNB_BAD_ARGUMENT, "unknown (99)");
    spec.output = NNB_LINEAR;
    spec.leaky_slope = 0.2;
    REFUSED(create(spec), NNB_BAD_ARGUMENT, "needs a leaky_relu layer");
    spec.hidden = NNB_LEAKY_RELU;
    spec.leaky_slope = -0.2;
    REFUSED(create(spec), NNB_BAD_ARGUMENT, "leaky_slope is -0.2");
    good.reserved[0] = 1;
    REFUSED(create(good), NNB_BAD_ARGUMENT, "reserved");
    REFUSED(nnb_set_instruction_set("mmx"), NNB_UNAVAILABLE, "mmx");
    assert_true(nnb_get_spec(NULL).n_layers == 0 && nnb_parameter_count(NULL) == 0);
}

TEST(bad_views) {
    nnb_model *net = network("3-2", NNB_TANH, NNB_LINEAR);
    nnb_matrix table = dense(4, 6, 0, 1), x = columns(table, 0, 3), y = columns(table, 3, 2),
               bad = y;
    OK(nnb_predict(net, x, y, NULL));
    REFUSED(nnb_predict(NULL, x, y, NULL), NNB_BAD_ARGUMENT, "net is NULL");
    REFUSED(nnb_predict(net, y, y, NULL), NNB_BAD_ARGUMENT, "x has 2 columns; the model takes 3");
    REFUSED(nnb_predict(net, x, rows_of(y, 0, 3), NULL), NNB_BAD_ARGUMENT, "y has 3 rows");
    REFUSED(nnb_predict(net, x, columns(table, 2, 2), NULL), NNB_BAD_ARGUMENT, "share elements");
    REFUSED(nnb_predict(net, x, columns(table, 5, 2), NULL), NNB_BAD_ARGUMENT,
            "outside its matrix");
    REFUSED(nnb_predict(net, x, nnb_rows((const double *)scratch(8, 8), 4, 2), NULL),
            NNB_BAD_ARGUMENT, "const");
    REFUSED(nnb_predict(net, x, nnb_rows((int *)scratch(8, 8), 4, 2), NULL), NNB_BAD_ARGUMENT,
            "integers");
    REFUSED(nnb_predict(net, x, nnb_rows((float *)NULL, 4, 2), NULL), NNB_BAD_ARGUMENT, "NULL");
    REFUSED(nnb_predict(net, (nnb_matrix){0}, y, NULL), NNB_BAD_ARGUMENT, "no element type");
    bad.row_stride = 1;
    REFUSED(nnb_predict(net, x, bad, NULL), NNB_BAD_ARGUMENT, "overlap");
    bad = x;
    bad.rows = SIZE_MAX / 2;
    REFUSED(nnb_predict(net, bad, y, NULL), NNB_TOO_LARGE, "overflows");
    REFUSED(nnb_predict(net, x, y, workspace_for(network("3-3", NNB_TANH, NNB_LINEAR))),
            NNB_BAD_ARGUMENT, "workspace");
    REFUSED(nnb_layer_outputs(net, x, 1, y, NNB_NONE, NULL), NNB_BAD_ARGUMENT, "layer is 1");
    REFUSED(nnb_layer_outputs(net, x, 0, y, y, NULL), NNB_BAD_ARGUMENT, "z and a share");
    REFUSED(nnb_vjp(net, x, y, y, dense(4, 3, 0, 0), NULL), NNB_BAD_ARGUMENT, "v and y share");
    REFUSED(nnb_predict_std(net, x, NNB_NONE, y, (nnb_std_kind)2, NULL), NNB_BAD_ARGUMENT, "kind");
    REFUSED(nnb_outside_range(net, x, columns(y, 0, 1)), NNB_UNAVAILABLE, "no input range");
}

/* A random view of rows × 2 in a buffer of 64 doubles, with the bytes that it covers. */
static nnb_matrix view_within(double *buffer, size_t rows, char *covered) {
    for (;;) {
        nnb_type of = draw(0, 1) < 0.5 ? NNB_F32 : NNB_F64;
        ptrdiff_t size = of == NNB_F32 ? 4 : 8, first = (ptrdiff_t)draw_size(0, 40);
        ptrdiff_t down = (ptrdiff_t)draw_size(0, 12) - 4, across = (ptrdiff_t)draw_size(0, 8) - 2;
        bool usable = labs(down) > labs(across)
                          ? across != 0
                          : down != 0 && labs(across) > labs(down) * (long)(rows - 1);
        memset(covered, 0, 512);
        for (ptrdiff_t i = 0; usable && i < 2 * (ptrdiff_t)rows; i++) {
            ptrdiff_t at = (first + i / 2 * down + i % 2 * across) * size;
            usable = at >= 0 && at + size <= 512;
            if (usable)
                memset(covered + at, 1, (size_t)size);
        }
        if (usable)
            return nnb_view((char *)buffer + first * size, of, rows, 2, down, across, 0);
    }
}

TEST(views_are_refused_exactly_when_they_share_bytes) {
    nnb_model *net = network("2-2", NNB_TANH, NNB_LINEAR);
    for (int trial = 0; trial < 5000; trial++) {
        double buffer[64] = {0};
        char in[512], out[512];
        size_t rows = draw_size(1, 5);
        nnb_matrix x = view_within(buffer, rows, in), y = view_within(buffer, rows, out);
        bool shared = false;
        for (size_t i = 0; i < 512; i++)
            shared |= in[i] && out[i];
        assert_int_equal(nnb_predict(net, x, y, NULL), shared ? NNB_BAD_ARGUMENT : NNB_OK);
    }
}

static nnb_status unchanged_by_fit(nnb_model *net, nnb_matrix x, nnb_matrix y,
                                   const nnb_fit_options *options) {
    nnb_model *before = clone_of(net);
    nnb_status status = nnb_fit(net, x, y, options, NULL);
    assert_true(identical(net, before));
    return status;
}

TEST(bad_training_data) {
    nnb_model *net = network("20-3-4", NNB_TANH, NNB_SOFTMAX);
    nnb_matrix x = dense(40, 20, 0, 1), y = dense(40, 1, 1, 1);
    REFUSED(unchanged_by_fit(net, x, dense(40, 3, 0, 1), NULL), NNB_BAD_ARGUMENT,
            "y has 3 columns");
    REFUSED(unchanged_by_fit(net, rows_of(x, 0, 0), rows_of(y, 0, 0), NULL), NNB_BAD_DATA,
            "no training rows");
    static const double classes[] = {4, -1, 1.5};
    for (size_t i = 0; i < COUNT(classes); i++) {
        put(y, 7, 0, classes[i]);
        REFUSED(unchanged_by_fit(net, x, y, NULL), NNB_BAD_DATA, "at row 7");
    }
    put(y, 7, 0, NAN);
    REFUSED(unchanged_by_fit(net, x, y, NULL), NNB_BAD_DATA, "y has NaN at row 7, column 0");
    put(y, 7, 0, 3);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.weights = dense(40, 1, -1, -1);
    REFUSED(unchanged_by_fit(net, x, y, &options), NNB_BAD_DATA, "weights has -1 at row 0");
    options.weights = dense(40, 1, 0, 0);
    REFUSED(unchanged_by_fit(net, x, y, &options), NNB_BAD_DATA, "none with a weight");
    double cost;
    REFUSED(nnb_cost(net, x, y, &options, &cost, NULL), NNB_BAD_DATA, "none with a weight");
    put(x, 39, 18, -INFINITY);
    REFUSED(unchanged_by_fit(net, x, y, NULL), NNB_BAD_DATA,
            "x has an infinity at row 39, column 18");
    options.weights = NNB_NONE;
    options.validation_x = x;
    options.validation_y = y;
    REFUSED(unchanged_by_fit(net, dense(40, 20, 0, 1), y, &options), NNB_BAD_DATA,
            "validation_x has an infinity");
}

TEST(targets_outside_the_outputs_range) {
    static const struct {
        nnb_activation g;
        double inside, outside;
    } cases[] = {{NNB_SIGMOID, 1, 1.01},  {NNB_SIGMOID, 0, -0.01}, {NNB_TANH, -1, -1.5},
                 {NNB_RELU, 0, -1e-9},    {NNB_SOFTPLUS, 0, -1},   {NNB_SILU, -0.27, -0.28},
                 {NNB_GELU, -0.16, -0.18}};
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 1;
    for (size_t i = 0; i < COUNT(cases); i++) {
        nnb_model *net = network("1-2", NNB_TANH, cases[i].g);
        nnb_matrix x = dense(3, 1, 0, 9), y = dense(3, 2, 0, 1);
        put(y, 2, 1, cases[i].outside);
        REFUSED(unchanged_by_fit(net, x, y, &options), NNB_BAD_DATA, "row 2, column 1");
        put(y, 2, 1, cases[i].inside);
        OK(nnb_fit(net, x, y, &options, NULL));
    }
    options.scale = 0;
    if (type == NNB_F32)
        REFUSED(unchanged_by_fit(network("1-1", NNB_TANH, NNB_LINEAR),
                                 nnb_rows(((double[]){1e60}), 1, 1), dense(1, 1, 0, 1), &options),
                NNB_BAD_DATA, "overflows the model's precision");
}

/* Fits with the defaults and these assignments to `o`. */
#define REFUSES_OPTIONS(assignments, status, text)                                                 \
    do {                                                                                           \
        nnb_fit_options o = NNB_FIT_DEFAULTS;                                                      \
        (assignments);                                                                             \
        REFUSED(unchanged_by_fit(net, x, y, &o), status, text);                                    \
    } while (0)

TEST(options_are_obeyed_or_refused) {
    nnb_model *net = network("2-3-1", NNB_TANH, NNB_LINEAR);
    nnb_matrix x = dense(10, 2, 0, 1), y = dense(10, 1, 0, 1);
    REFUSES_OPTIONS(o = (nnb_fit_options){0}, NNB_BAD_ARGUMENT, "NNB_FIT_DEFAULTS");
    REFUSES_OPTIONS(o.batch_size = 0, NNB_BAD_ARGUMENT, "batch_size is 0");
    REFUSES_OPTIONS(o.lambda = NAN, NNB_BAD_ARGUMENT, "lambda");
    REFUSES_OPTIONS(o.validation_fraction = 1, NNB_BAD_ARGUMENT, "validation_fraction is 1");
    REFUSES_OPTIONS(o.validation_fraction = 0.01, NNB_BAD_ARGUMENT, "holds out none");
    REFUSES_OPTIONS((o.validation_fraction = 0.5, o.validation_x = x), NNB_BAD_ARGUMENT, "both");
    REFUSES_OPTIONS(o.validation_x = x, NNB_BAD_ARGUMENT, "validation_y");
    REFUSES_OPTIONS(o.solver = (nnb_solver)7, NNB_BAD_ARGUMENT, "solver (7)");
    REFUSES_OPTIONS(o.loss = NNB_CROSS_ENTROPY, NNB_BAD_ARGUMENT, "not linear");
    REFUSES_OPTIONS(o.huber_delta = 2, NNB_BAD_ARGUMENT, "huber_delta");
    REFUSES_OPTIONS(o.patience = 2, NNB_BAD_ARGUMENT, "patience needs");
    REFUSES_OPTIONS(o.resume = 1, NNB_UNAVAILABLE, "no unfinished training");
    REFUSES_OPTIONS(o.ranks.size = 2, NNB_BAD_ARGUMENT, "ranks");
    REFUSES_OPTIONS(o.sigma = dense(10, 1, 0, 0), NNB_BAD_DATA, "sigma has 0");
    REFUSES_OPTIONS((o.solver = NNB_LM, o.learning_rate = 0.1), NNB_BAD_ARGUMENT,
                    "learning_rate is for");
    REFUSES_OPTIONS((o.solver = NNB_LBFGS, o.schedule = NNB_COSINE), NNB_BAD_ARGUMENT,
                    "schedule is for");
    REFUSES_OPTIONS((o.solver = NNB_LM, o.loss = NNB_HUBER), NNB_BAD_ARGUMENT, "use NNB_LBFGS");
    OK(nnb_set_parameters(net, parameters_of(net)));
    REFUSES_OPTIONS(o.scale = 1, NNB_BAD_ARGUMENT, "meaning");
    net = network("2-100-100-1", NNB_TANH, NNB_LINEAR);
    nnb_fit_options lm = NNB_FIT_DEFAULTS;
    lm.solver = NNB_LM;
    REFUSED(unchanged_by_fit(net, dense(8193, 2, 0, 1), dense(8193, 1, 0, 1), &lm), NNB_TOO_LARGE,
            "not 10501 and 8193");
    net = network("2-1", NNB_TANH, NNB_SIGMOID);
    REFUSES_OPTIONS(o.error_bars = 1, NNB_BAD_ARGUMENT, "error_bars is for values");
    REFUSES_OPTIONS(o.sigma = y, NNB_BAD_ARGUMENT, "sigma is for");
    scale_randomly(net, NNB_OUTPUTS);
    REFUSES_OPTIONS(o.epochs = 1, NNB_BAD_ARGUMENT, "without scaling");
    net = network("2-3-1", NNB_STEP, NNB_LINEAR);
    REFUSES_OPTIONS(o.epochs = 1, NNB_BAD_ARGUMENT, "step activation");
    REFUSED(nnb_jacobian(net, x, y, dense(10, 2, 0, 0), NULL), NNB_BAD_ARGUMENT, "step activation");
}

TEST(bad_parameters_scaling_and_labels) {
    nnb_model *net = network("1-2", NNB_TANH, NNB_LINEAR), *before = clone_of(net);
    REFUSED(nnb_set_parameters(net, (double[]){1, 2, 3, NAN}), NNB_BAD_DATA, "row 3");
    REFUSED(nnb_set_weights(net, 0, dense(2, 1, 0, 1), dense(1, 2, INFINITY, INFINITY)),
            NNB_BAD_DATA, "b has");
    REFUSED(nnb_set_weights(net, 0, dense(1, 2, 0, 1), NNB_NONE), NNB_BAD_ARGUMENT,
            "w has 2 columns");
    REFUSED(nnb_set_scaling(net, NNB_OUTPUTS, NULL, (double[]){1, 0}), NNB_BAD_DATA, "scale 1");
    REFUSED(nnb_set_scaling(net, NNB_INPUTS, (double[]){NAN}, NULL), NNB_BAD_DATA, "offset 0");
    REFUSED(nnb_get_scaling(net, (nnb_side)2, NULL, NULL), NNB_BAD_ARGUMENT, "side");
    REFUSED(nnb_set_label(net, NNB_INPUT_NAME, 1, "x"), NNB_BAD_ARGUMENT, "index is 1");
    static const char *const not_utf8[] = {"\xe9t\xe9", "\x80", "\xc0\xaf", "\xed\xa0\x80",
                                           "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT(not_utf8); i++)
        REFUSED(nnb_set_label(net, NNB_NOTE, 0, not_utf8[i]), NNB_BAD_DATA, "UTF-8");
    assert_true(identical(net, before));
}

TEST(divergence_keeps_finite_weights) {
    nnb_matrix x = dense(64, 2, -1, 1), y = smooth_targets(x, 1, 0);
    for (int64_t batch = 8; batch <= 64; batch *= 8) {
        nnb_model *net = network("2-20-1", NNB_RELU, NNB_LINEAR);
        nnb_fit_options options = plain_descent(NNB_SGD, 1000, batch, 50);
        options.momentum = 0.9;
        OK(nnb_set_weights(net, 0, NNB_NONE, dense(20, 1, 1, 2)));
        nnb_fit_report report;
        REFUSED(nnb_fit(net, x, y, &options, &report), NNB_DIVERGED, "lower learning_rate");
        assert_true(report.stop == NNB_STOP_DIVERGED && report.epochs < 1000);
        assert_true(isfinite(rms_difference(predictions(net, x), y)));
        OK(nnb_set_parameters(net, parameters_of(net)));
    }
    nnb_model *net = network("2-1", NNB_RELU, NNB_LINEAR);
    OK(nnb_set_parameters(net, (double[]){type == NNB_F32 ? 1e30 : 1e300, 0, 0}));
    double cost;
    REFUSED(nnb_cost(net, x, y, NULL, &cost, NULL), NNB_DIVERGED, "overflows");
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    for (options.solver = NNB_SGD; options.solver <= (type == NNB_F32 ? NNB_LBFGS : NNB_LM);
         options.solver++)
        REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_DIVERGED, "diverged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_architectures),
        cmocka_unit_test(bad_views),
        cmocka_unit_test(views_are_refused_exactly_when_they_share_bytes),
        cmocka_unit_test(bad_training_data),
        cmocka_unit_test(targets_outside_the_outputs_range),
        cmocka_unit_test(options_are_obeyed_or_refused),
        cmocka_unit_test(bad_parameters_scaling_and_labels),
        cmocka_unit_test(divergence_keeps_finite_weights),
    };
    return run_variants(tests, COUNT(tests));
}
