/* Run under mpiexec. Every rank draws the same data, trains on its shard, and compares the result
 * with its own fit of all the rows. */
#include "laws.h"

#include <nnblas_mpi.h>

static nnb_ranks ranks;

/* Unequal shards; with three ranks or more, rank 1 has none. */
static nnb_matrix shard(nnb_matrix m) {
    size_t start[2];
    for (int i = 0; i < 2; i++) {
        int rank = ranks.rank + i;
        rank -= rank == 2 && ranks.size > 2;
        start[i] = (size_t)((double)m.rows * pow((double)rank / ranks.size, 1.5));
    }
    return m.data && start[1] > start[0] ? rows_of(m, start[0], start[1] - start[0]) : NNB_NONE;
}

static nnb_fit_options sharded(nnb_fit_options options) {
    options.ranks = ranks;
    options.weights = shard(options.weights);
    options.sigma = shard(options.sigma);
    options.slopes = shard(options.slopes);
    options.slope_sigma = shard(options.slope_sigma);
    options.validation_x = shard(options.validation_x);
    options.validation_y = shard(options.validation_y);
    return options;
}

static nnb_model *matches_one_process(nnb_model *net, nnb_matrix x, nnb_matrix y,
                                      nnb_fit_options options, double tolerance) {
    nnb_model *alone = clone_of(net);
    nnb_fit_report ours, its;
    OK(nnb_fit(alone, x, y, &options, &its));
    options = sharded(options);
    OK(nnb_fit(net, shard(x), shard(y), &options, &ours));
    NEAR(rms_difference(predictions(net, x), predictions(alone, x)), 0, tolerance);
    NEAR(ours.loss, its.loss, tolerance);
    NEAR(ours.lambda, its.lambda, tolerance * its.lambda);
    nnb_model *first = ranks.rank == 0 ? net : NULL;
    OK(nnb_mpi_broadcast(&first, 0, MPI_COMM_WORLD));
    assert_true(identical(ranks.rank == 0 ? first : kept(first), net));
    return alone;
}

TEST(full_batch_fits_match_one_process) {
    nnb_matrix x = dense(90, 3, 5, 9), y = smooth_targets(x, 2, 0.1);
    for (int trial = 0; trial < 8; trial++) {
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = (nnb_solver)(NNB_SGD + trial / 2);
        options.epochs = 6;
        options.lambda = 0.3;
        options.batch_size = options.solver <= NNB_ADAM ? 90 : NNB_AUTOMATIC;
        options.weights = filled(random_classes(90, 1), 0, 4);
        if (trial % 2) {
            options.validation_fraction = 0.2;
            matches_one_process(network("3-5-3", NNB_TANH, NNB_SOFTMAX), x, random_classes(90, 3),
                                options, 2000 * epsilon);
            continue;
        }
        nnb_fit_options sloped = options;
        sloped.slopes = dense(90, 6, -1, 1);
        matches_one_process(network("3-5-2", NNB_TANH, NNB_LINEAR), x, y, sloped, 2000 * epsilon);
        options.sigma = dense(90, 2, 0.5, 1);
        options.validation_x = dense(20, 3, 5, 9);
        options.validation_y = smooth_targets(options.validation_x, 2, 0);
        options.error_bars = 1;
        nnb_model *net = network("3-5-2", NNB_TANH, NNB_LINEAR),
                  *alone = matches_one_process(net, x, y, options, 2000 * epsilon);
        nnb_matrix std[] = {dense(90, 2, 0, 0), dense(90, 2, 0, 0)};
        OK(nnb_predict_std(net, x, NNB_NONE, std[0], NNB_OBSERVATION, NULL));
        OK(nnb_predict_std(alone, x, NNB_NONE, std[1], NNB_OBSERVATION, NULL));
        NEAR(rms_difference(std[0], std[1]), 0, 1e-4);
    }
}

TEST(a_large_network_matches_one_process) {
    nnb_matrix x = dense(90, 3, -1, 1);
    matches_one_process(network("3-190-190-2", NNB_TANH, NNB_LINEAR), x, smooth_targets(x, 2, 0.1),
                        plain_descent(NNB_SGD, 3, 90, 0.05), 2000 * epsilon);
}

TEST(a_broadcast_fresh_model_gets_global_automatic_choices) {
    nnb_matrix x = dense(60, 2, -1, 1);
    nnb_model *net = make_model(&(workload){"", 3, {2, 3, 1}, NNB_TANH, NNB_LINEAR, 0}, type,
                                (uint64_t)ranks.rank);
    if (ranks.rank == 1)
        OK(nnb_set_label(net, NNB_INPUT_NAME, 1, "pressure"));
    OK(nnb_mpi_broadcast(&net, 1, MPI_COMM_WORLD));
    assert_true(nnb_is_fresh(net));
    assert_string_equal(nnb_get_label(net, NNB_INPUT_NAME, 1), "pressure");
    matches_one_process(kept(net), x, smooth_targets(x, 1, 0.2), (nnb_fit_options)NNB_FIT_DEFAULTS,
                        1e-3);
}

TEST(minibatches_costs_and_trainers_span_the_ranks) {
    nnb_matrix x = dense(200, 2, -1, 1), y = smooth_targets(x, 1, 0);
    nnb_model *net = network("2-10-1", NNB_TANH, NNB_LINEAR), *alone = clone_of(net);
    nnb_fit_options options = plain_descent(NNB_ADAM, NNB_AUTOMATIC, 17, 0.01),
                    shared = sharded(options);
    nnb_trainer *trainers[2];
    OK(nnb_trainer_create(&trainers[0], alone, NNB_NONE, NNB_NONE, 0, &options));
    OK(nnb_trainer_create(&trainers[1], net, NNB_NONE, NNB_NONE, 0, &shared));
    OK(nnb_trainer_step(trainers[0], x, y, NNB_NONE, NULL));
    OK(nnb_trainer_step(trainers[1], shard(x), shard(y), NNB_NONE, NULL));
    assert_parameters_near(net, parameters_of(alone), 100 * epsilon);
    nnb_trainer_free(trainers[0]);
    nnb_trainer_free(trainers[1]);

    shared.shuffle = 1;
    shared.epochs = 100;
    shared.progress = ranks.rank == 1 ? stop_at_epoch : NULL;
    shared.user = &(int64_t){80};
    nnb_fit_report report;
    OK(nnb_fit(net, shard(x), shard(y), &shared, &report));
    assert_true(report.epochs == 80 && report.loss < 1e-3);
    NEAR(cost_of(net, shard(x), shard(y), &shared), cost_of(net, x, y, NULL), 10 * epsilon);
}

static int fails_later(double *values, size_t count, void *calls_left) {
    return (*(int *)calls_left)-- <= 0 ? 1 : ranks.sum(values, count, ranks.context);
}

TEST(bad_input_on_one_rank_fails_on_all) {
    nnb_matrix x = dense(30, 2, -1, 1), y = smooth_targets(x, 1, 0);
    nnb_model *net = network("2-3-1", NNB_TANH, NNB_LINEAR),
              *other = network("2-3-1", NNB_TANH, NNB_LINEAR), *before = clone_of(net);
    nnb_fit_options options = sharded((nnb_fit_options)NNB_FIT_DEFAULTS), odd = options;
    bool culprit = ranks.rank == 1;
    REFUSED(nnb_fit(net, culprit ? dense(30, 2, NAN, NAN) : x, y, &options, NULL), NNB_BAD_DATA,
            "rank 1: x has NaN");
    REFUSED(nnb_fit(net, x, culprit ? x : y, &options, NULL), NNB_BAD_ARGUMENT,
            "rank 1: y has 2 columns");
    REFUSED(nnb_fit(culprit ? NULL : net, x, y, &options, NULL), NNB_BAD_ARGUMENT,
            "rank 1: net is NULL");
    REFUSED(nnb_fit(culprit ? other : net, x, y, &options, NULL), NNB_BAD_ARGUMENT,
            "model differs");
    odd.epochs = 3;
    REFUSED(nnb_fit(net, x, y, culprit ? &odd : &options, NULL), NNB_BAD_ARGUMENT,
            "options differ");
    odd = options;
    odd.sigma = dense(30, 1, 1, 2);
    REFUSED(nnb_fit(net, x, y, culprit ? &odd : &options, NULL), NNB_BAD_ARGUMENT,
            "some ranks only");
    nnb_trainer *trainer;
    odd = options;
    odd.lambda = 1;
    REFUSED(nnb_trainer_create(&trainer, net, x, y, culprit ? 10 : 1000, &odd), NNB_BAD_ARGUMENT,
            "rows");
    double cost, gradient[13];
    REFUSED(nnb_cost(net, x, y, &options, &cost, culprit ? gradient : NULL), NNB_BAD_ARGUMENT,
            "some ranks only");
    nnb_model *none = NULL;
    assert_int_equal(nnb_mpi_broadcast(&none, 0, MPI_COMM_WORLD), NNB_BAD_ARGUMENT);
    for (int calls = 0; calls < 100; calls += 3) {
        options.solver = (nnb_solver)(calls % 5);
        options.ranks.sum = fails_later;
        options.ranks.context = &(int){calls};
        REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_IO_ERROR, "sum across ranks failed");
    }
    assert_true(identical(net, before));
}

TEST(soap_and_lm_on_few_rows_match_one_process) {
    nnb_matrix x = dense(40, 3, -1, 1), y = smooth_targets(x, 2, 0.1);
    /* The first factors are singular, so rounding chooses some of their eigenvectors. */
    matches_one_process(network("3-5-2", NNB_TANH, NNB_LINEAR), x, y,
                        plain_descent(NNB_SOAP, 40, 40, 0.01), 0.05);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LM;
    options.epochs = 5;
    options.lambda = 0.1;
    matches_one_process(network("3-20-2", NNB_TANH, NNB_LINEAR), x, y, options,
                        1e-9 + 2000 * epsilon);
}

/* Each rank learns from its shard, and all must end with the same model. */
static nnb_model *learnt_together(nnb_matrix x, nnb_matrix y, const nnb_fit_options *options,
                                  nnb_fit_report *report) {
    nnb_model *net, *first;
    OK(nnb_learn(&net, shard(x), shard(y), options, report));
    first = ranks.rank == 0 ? net : NULL;
    OK(nnb_mpi_broadcast(&first, 0, MPI_COMM_WORLD));
    assert_true(identical(ranks.rank == 0 ? first : kept(first), kept(net)));
    return net;
}

TEST(ranks_learn_one_model_together) {
    nnb_matrix x = dense(60, 2, -1, 1), y = smooth_targets(x, 1, 0.05);
    for (size_t i = 0; i < y.rows; i++)
        put(y, i, 0, exp(4 * element(y, i, 0)));
    nnb_fit_options options = sharded((nnb_fit_options)NNB_FIT_DEFAULTS);
    options.architecture = &(nnb_spec){.n_layers = 3, .widths = (size_t[]){0, 5, 0}};
    nnb_fit_report report;
    const nnb_model *net = learnt_together(x, y, &options, &report);
    assert_true(report.held_out_rows == 60 && report.relative_error < 0.4 &&
                nnb_has_error_bars(net));
}

TEST(ranks_keep_the_same_few_inputs) {
    enum { ROWS = 80, INPUTS = 200 };
    nnb_matrix x = dense(ROWS, INPUTS, -1, 1), y = dense(ROWS, 1, 0, 0);
    for (size_t i = 0; i < ROWS; i++)
        put(y, i, 0, cos(3 * element(x, i, 11)));
    nnb_fit_options options = sharded((nnb_fit_options)NNB_FIT_DEFAULTS);
    options.architecture = &(nnb_spec){.n_layers = 3, .widths = (size_t[]){0, 3, 0}};
    nnb_fit_report report;
    learnt_together(x, y, &options, &report);
    NEAR(report.held_out_error, 0, 0.02);
}

TEST(a_rank_without_rows_passes_no_views) {
    nnb_matrix x = dense(60, 2, -1, 1), y = smooth_targets(x, 1, 0.1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.validation_x = dense(20, 2, -1, 1); /* which alone makes it a single run */
    options.validation_y = smooth_targets(options.validation_x, 1, 0.1);
    matches_one_process(network("2-2-1", NNB_TANH, NNB_LINEAR), x, y, options, 1e-3);
    options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    options.sigma = dense(60, 1, 1, 2);
    options.slopes = dense(60, 2, -1, 1);
    options.slope_sigma = dense(60, 2, 1, 2);
    nnb_fit_options shared = sharded(options);
    nnb_model *net = network("2-2-1", NNB_TANH, NNB_LINEAR);
    NEAR(cost_of(net, shard(x), shard(y), &shared), cost_of(net, x, y, &options), 100 * epsilon);
    matches_one_process(net, x, y, options, 1e-2);
}

/* Each rank adds the terms in an order of its own, as some algorithms of MPI_Allreduce do. */
static int sum_from_own_term(double *values, size_t count, void *context) {
    (void)context;
    size_t size = (size_t)ranks.size;
    double *terms = allocate(count * size, sizeof *terms);
    MPI_Allgather(values, (int)count, MPI_DOUBLE, terms, (int)count, MPI_DOUBLE, MPI_COMM_WORLD);
    for (size_t other = 1; other < size; other++)
        for (size_t i = 0; i < count; i++)
            values[i] += terms[((size_t)ranks.rank + other) % size * count + i];
    free(terms);
    return 0;
}

TEST(ranks_end_with_one_model_though_their_sums_round_differently) {
    nnb_matrix all = dense(90, 3, -1, 1), x = rows_of(all, 30 * (size_t)ranks.rank, 30);
    for (nnb_solver solver = NNB_SGD; solver <= NNB_SOAP; solver++) {
        nnb_model *net = network(solver == NNB_ADAM ? "3-70-70-1" : "3-5-1", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.epochs = 10;
        options.ranks = ranks;
        options.ranks.sum = sum_from_own_term;
        OK(nnb_fit(net, x, columns(x, 0, 1), &options, NULL));
        nnb_model *first = ranks.rank == 0 ? net : NULL;
        OK(nnb_mpi_broadcast(&first, 0, MPI_COMM_WORLD));
        int differs = ranks.rank > 0 && !identical(kept(first), net);
        MPI_Allreduce(MPI_IN_PLACE, &differs, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        assert_false(differs);
    }
}

TEST(ranks_meet_a_goal_with_one_narrowed_network) {
    nnb_matrix x = dense(150, 1, -1, 1), y = smooth_targets(x, 1, 0);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.goal = 0.01;
    options.ranks = ranks;
    nnb_fit_report report;
    nnb_model *net = learnt_together(x, y, &options, &report);
    assert_true(report.goal_ratio <= 1 && nnb_get_spec(net).widths[1] < 8);
    NEAR(rms_difference(predictions(net, x), y), 0, options.goal);
}

TEST(ranks_solve_equations_with_sums_unknowns_and_mixed_derivatives) {
    for (nnb_solver solver = NNB_AUTO; solver <= NNB_SOAP; solver += 1 + (solver == NNB_AUTO)) {
        decay_law *law = decay_with_integral(ranks.rank, ranks.size);
        nnb_model *net = network("1-8-1", NNB_TANH, NNB_LINEAR);
        law->options.ranks = ranks;
        law->options.solver = solver;
        OK(nnb_fit(net, law->x, NNB_NONE, &law->options, NULL));
        NEAR(law->rate / 2e-6, 1, solver == NNB_AUTO ? 1e-4 : 0.05);
        double first = law->rate;
        MPI_Bcast(&first, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        assert_true(law->rate == first);
    }
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = twist_residuals();
    options.solver = NNB_LM;
    options.epochs = 5;
    matches_one_process(network("2-6-1", NNB_TANH, NNB_LINEAR), twist_points(), NNB_NONE, options,
                        2000 * epsilon);
}

TEST(a_group_that_spans_ranks_is_held_out_whole) {
    enum { ROWS = 63, GROUPS = 7 };
    nnb_matrix x = dense(ROWS, 1, -1, 1), y = smooth_targets(x, 1, 0.1),
               groups = dense(ROWS, 1, 0, 0);
    for (size_t i = 0; i < ROWS; i++)
        put(groups, i, 0, (double)(i % GROUPS));
    nnb_fit_options alone = NNB_FIT_DEFAULTS;
    alone.architecture = &(nnb_spec){.n_layers = 2};
    nnb_fit_options shared = sharded(alone);
    nnb_fit_report by_rows, by_groups, by_one_process;
    learnt_together(x, y, &shared, &by_rows);
    shared.groups = shard(groups);
    learnt_together(x, y, &shared, &by_groups);
    alone.groups = groups;
    alone.ranks = (nnb_ranks){0};
    nnb_model *net;
    OK(nnb_learn(&net, x, y, &alone, &by_one_process));
    nnb_free(net);
    NEAR(by_groups.held_out_error / by_one_process.held_out_error, 1, 1e-4);
    assert_true(fabs(by_rows.held_out_error / by_groups.held_out_error - 1) > 1e-3);
}

TEST(ranks_share_the_components_of_many_targets) {
    nnb_matrix x = dense(60, 2, -1, 1), y = smooth_targets(x, 20, 0.01);
    nnb_fit_options options = sharded((nnb_fit_options)NNB_FIT_DEFAULTS);
    options.architecture = &(nnb_spec){.n_layers = 2};
    nnb_fit_report report;
    const nnb_model *net = learnt_together(x, y, &options, &report);
    NEAR(rms_difference(predictions(net, x), y) / report.held_out_error, 0.9, 0.15);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_batch_fits_match_one_process),
        cmocka_unit_test(a_large_network_matches_one_process),
        cmocka_unit_test(ranks_learn_one_model_together),
        cmocka_unit_test(ranks_keep_the_same_few_inputs),
        cmocka_unit_test(soap_and_lm_on_few_rows_match_one_process),
        cmocka_unit_test(a_broadcast_fresh_model_gets_global_automatic_choices),
        cmocka_unit_test(minibatches_costs_and_trainers_span_the_ranks),
        cmocka_unit_test(ranks_end_with_one_model_though_their_sums_round_differently),
        cmocka_unit_test(a_rank_without_rows_passes_no_views),
        cmocka_unit_test(a_group_that_spans_ranks_is_held_out_whole),
        cmocka_unit_test(ranks_share_the_components_of_many_targets),
        cmocka_unit_test(ranks_meet_a_goal_with_one_narrowed_network),
        cmocka_unit_test(ranks_solve_equations_with_sums_unknowns_and_mixed_derivatives),
        cmocka_unit_test(bad_input_on_one_rank_fails_on_all), /* last: the ranks' draws part */
    };
    MPI_Init(&argc, &argv);
    ranks = nnb_mpi_ranks(MPI_COMM_WORLD);
    int failed = run_precisions(tests, COUNT(tests));
    MPI_Finalize();
    return failed;
}
