/* The cost, its gradient and the optimisers' steps against the reference. */
#include "reference.h"

static void check_cost(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                       const nnb_fit_options *options) {
    reference *r = reference_of(net);
    double cost, *gradient = scratch(2 * r->count, sizeof *gradient),
                 *expected = gradient + r->count;
    OK(nnb_cost(net, x, y, options, &cost, gradient));
    double exact = reference_cost(r, x, y, options, expected), size = 1;
    NEAR(cost, exact, 100 * epsilon * (1 + exact));
    NEAR(cost_of(net, x, y, options), exact, 100 * epsilon * (1 + exact));
    for (size_t i = 0; i < r->count; i++)
        size = fmax(size, fabs(expected[i]));
    for (size_t i = 0; i < r->count; i++)
        NEAR(gradient[i], expected[i], 100 * epsilon * size);
}

/* The library's gradient against central differences of the reference's cost. */
static void check_differences(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                              const nnb_fit_options *options) {
    const double h = 1e-6;
    reference *r = reference_of(net);
    double cost, *gradient = scratch(r->count, sizeof *gradient);
    OK(nnb_cost(net, x, y, options, &cost, gradient));
    for (size_t i = 0; i < r->count; i++) {
        r->p[i] += h;
        double above = reference_cost(r, x, y, options, NULL);
        r->p[i] -= 2 * h;
        NEAR(gradient[i], (above - reference_cost(r, x, y, options, NULL)) / (2 * h),
             1e-8 + 100 * epsilon);
        r->p[i] += h;
    }
}

TEST(every_activation_and_loss_passes_a_gradient_check) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.lambda = 0.7;
    EACH_ACTIVATION (hidden)
        EACH_ACTIVATION (output)
            for (options.loss = NNB_CROSS_ENTROPY; nnb_loss_name(options.loss); options.loss++) {
                bool probabilities = output == NNB_SIGMOID || couples_units(output);
                bool logarithms = output == NNB_LOG_SOFTMAX && options.loss != NNB_CROSS_ENTROPY;
                if (!is_for_hidden_layers(hidden) || output == NNB_STEP ||
                    (options.loss == NNB_CROSS_ENTROPY && !probabilities))
                    continue;
                options.huber_delta = options.loss == NNB_HUBER ? 0.3 : NNB_AUTOMATIC;
                nnb_model *net = network("2-3-2", hidden, output);
                OK(nnb_set_weights(net, 1, NNB_NONE, dense(2, 1, 0.1, 0.2))); /* off ReLU's kink */
                check_differences(net, dense(3, 2, -2, 2), dense(3, 2, 0, logarithms ? -1 : 1),
                                  &options);
            }
}

TEST(costs_match_the_reference_on_ragged_data) {
    static const nnb_activation outputs[] = {NNB_LINEAR, NNB_SIGMOID, NNB_SOFTMAX, NNB_TANH};
    for (int trial = 0; trial < 80; trial++) {
        nnb_activation output = outputs[trial % 4];
        nnb_model *net = random_network(4, trial % 11 ? 40 : 260, output);
        size_t rows = draw_size(1, trial % 3 ? 140 : 3), k = outputs_of(net);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        nnb_matrix y = filled(ragged(rows, k), 0, 1);
        options.lambda = trial % 5 ? draw(0, 2) : 0;
        if (draw(0, 1) < 0.5)
            options.weights = filled(ragged(rows, 1), 0.1, 3);
        if (draw(0, 1) < 0.5)
            scale_randomly(net, NNB_INPUTS);
        if (output == NNB_LINEAR && draw(0, 1) < 0.7) {
            scale_randomly(net, NNB_OUTPUTS);
            options.sigma = filled(ragged(rows, k), 0.5, 2);
            options.loss = draw(0, 1) < 0.5 ? NNB_HUBER : NNB_SQUARED;
        }
        if ((output == NNB_SIGMOID || output == NNB_SOFTMAX) && k > 1 && draw(0, 1) < 0.5)
            y = random_classes(rows, k);
        check_cost(net, filled(ragged(rows, inputs_of(net)), -2, 2), y, &options);
    }
}

TEST(costs_of_many_inputs_to_few_units_match_the_reference) {
    for (int trial = 0; trial < 24; trial++) {
        char widths[32];
        size_t inputs = trial % 4 ? draw_size(64, 260) : draw_size(800, WIDEST); /* small; large */
        size_t rows = trial % 5 ? draw_size(3, 140) : 2;
        (void)snprintf(widths, sizeof widths, "%zu-%zu-3", inputs,
                       draw_size(trial % 4 ? 1 : 42, inputs / 12));
        nnb_model *net = network(widths, NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.threads = 1 + trial % 7 % 3;
        if (trial % 3 == 0)
            scale_randomly(net, NNB_INPUTS);
        check_cost(net, filled(ragged(rows, inputs), -2, 2), dense(rows, 3, -1, 1), &options);
    }
}

TEST(many_rows_lose_no_digits) {
    enum { ROWS = 1500000 };
    nnb_model *net = network("3-1", NNB_LINEAR, NNB_LINEAR);
    nnb_matrix x = dense(1, 3, 1, 2), y = dense(1, 1, 5, 6);
    double cost[2], gradient[2][4];
    OK(nnb_cost(net, x, y, NULL, &cost[0], gradient[0]));
    x.rows = y.rows = ROWS;
    x.row_stride = y.row_stride = 0;
    OK(nnb_cost(net, x, y, NULL, &cost[1], gradient[1]));
    for (size_t i = 0; i < 4; i++)
        NEAR(gradient[1][i], gradient[0][i], 400 * epsilon * fabs(gradient[0][i]));
    NEAR(cost[1], cost[0], 400 * epsilon * cost[0]);
}

/* The textbook steps, in the rows' order. */
static void descend(reference *r, nnb_matrix x, nnb_matrix y, const nnb_fit_options *o) {
    size_t n = r->count, batch = (size_t)o->batch_size;
    double *g = scratch(5 * n, sizeof *g), *m = g + n, *v = m + n, *weights = v + n,
           *unpenalised = weights + n;
    double mass = 0, step = 0,
           beta = o->momentum >= 0        ? o->momentum
                  : o->solver == NNB_ADAM ? 0.9
                                          : 0;
    for (size_t i = 0; i < x.rows; i++)
        mass += o->weights.data ? element(o->weights, i, 0) : 1;
    for (size_t seen = 0; seen < x.rows * (size_t)o->epochs;) {
        size_t first = seen % x.rows, count = batch < x.rows - first ? batch : x.rows - first;
        nnb_fit_options part = NNB_FIT_DEFAULTS;
        double part_mass = 0, rate = o->learning_rate;
        for (size_t i = first; i < first + count; i++)
            part_mass += o->weights.data ? element(o->weights, i, 0) : 1;
        if (o->weights.data)
            part.weights = rows_of(o->weights, first, count);
        reference_cost(r, rows_of(x, first, count), rows_of(y, first, count), &part, unpenalised);
        part.lambda = part_mass; /* adds each weight, and no bias, to the gradient */
        reference_cost(r, rows_of(x, first, count), rows_of(y, first, count), &part, weights);
        if (o->schedule == NNB_COSINE)
            rate *= (1 + cos(acos(-1) * (double)seen / (double)(x.rows * (size_t)o->epochs))) / 2;
        step++;
        for (size_t i = 0; i < n; i++) {
            weights[i] -= unpenalised[i];
            g[i] = (unpenalised[i] * part_mass * (double)x.rows / (double)count +
                    fmax(o->lambda, 0) * weights[i]) /
                   mass;
            m[i] = beta * m[i] + (o->solver == NNB_ADAM ? 1 - beta : 1) * g[i];
            v[i] = 0.999 * v[i] + 0.001 * g[i] * g[i];
            double adam =
                m[i] / (1 - pow(beta, step)) / (sqrt(v[i] / (1 - pow(0.999, step))) + 1e-8);
            r->p[i] -= rate * ((o->solver == NNB_ADAM ? adam : m[i]) +
                               fmax(o->weight_decay, 0) * weights[i]);
        }
        seen += count;
    }
}

static void check_descent(const char *widths, size_t rows, const nnb_fit_options *options) {
    nnb_model *net = network(widths, NNB_TANH, NNB_SOFTMAX);
    nnb_matrix x = filled(ragged(rows, inputs_of(net)), -2, 2),
               y = random_classes(rows, outputs_of(net));
    reference *r = reference_of(net);
    nnb_fit_report report;
    OK(nnb_fit(net, x, y, options, &report));
    descend(r, x, y, options);
    /* Adam divides by the gradient's size, which magnifies the rounding of a small one. */
    assert_parameters_near(net, r->p, (options->solver == NNB_ADAM ? 3000 : 100) * epsilon);
    NEAR(report.loss, reference_cost(reference_of(net), x, y, options, NULL),
         100 * epsilon * report.loss);
    assert_true(report.epochs == options->epochs && report.stop == NNB_STOP_EPOCHS &&
                report.solver == options->solver);
}

TEST(batch_stochastic_and_minibatch_descent_follow_the_reference) {
    static const int64_t batches[] = {1000, 1, 10};
    for (size_t i = 0; i < COUNT(batches); i++) {
        nnb_fit_options options = plain_descent(NNB_SGD, 3, batches[i], 0.05);
        check_descent("35-40-3", 23, &options);
        options.momentum = 0.5;
        options.lambda = 2;
        options.weights = dense(23, 1, 0.5, 2);
        check_descent("5-17-20", 23, &options);
    }
}

TEST(adam_follows_the_reference) {
    nnb_fit_options options = plain_descent(NNB_ADAM, 3, 20, 0.01);
    check_descent("5-18-3", 50, &options);
    options.weight_decay = 0.5;
    options.lambda = 1;
    options.momentum = 0.8;
    options.schedule = NNB_COSINE;
    check_descent("20-7-18-3", 50, &options);
}

TEST(threads_follow_the_reference) {
    nnb_fit_options options = plain_descent(NNB_SGD, 1, 600, 0.05);
    options.lambda = 1;
    options.momentum = 0.5;
    options.threads = 3;
    check_descent("20-80-5", 609, &options);   /* a gradient for each thread; some get no rows */
    check_descent("130-260-5", 650, &options); /* shared weights, and two chunks */
    options.batch_size = 130;
    check_descent("403-25-5", 150, &options); /* both again, with the inputs in rows */
    check_descent("803-45-5", 150, &options);
}

TEST(layers_beyond_the_cache_follow_the_reference) {
    nnb_fit_options options = plain_descent(NNB_SGD, 1, 5, 0.05);
    options.lambda = 1;
    check_descent("3-741-730-3", 7, &options); /* then two rows, by the row kernel */
}

TEST(full_batch_descent_takes_any_number_of_rows) {
    nnb_fit_options options = plain_descent(NNB_SGD, 1, INT64_MAX, 0.1);
    options.lambda = 1000;
    check_descent("1-2", 70000, &options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_activation_and_loss_passes_a_gradient_check),
        cmocka_unit_test(costs_match_the_reference_on_ragged_data),
        cmocka_unit_test(costs_of_many_inputs_to_few_units_match_the_reference),
        cmocka_unit_test(many_rows_lose_no_digits),
        cmocka_unit_test(batch_stochastic_and_minibatch_descent_follow_the_reference),
        cmocka_unit_test(adam_follows_the_reference),
        cmocka_unit_test(threads_follow_the_reference),
        cmocka_unit_test(layers_beyond_the_cache_follow_the_reference),
        cmocka_unit_test(full_batch_descent_takes_any_number_of_rows),
    };
    return run_variants(tests, COUNT(tests));
}
