/* Around the steps: shuffling, validation, callbacks, checkpoints and the trainer. */
#include "support.h"

TEST(the_seed_decides_the_bits) {
    nnb_matrix x = dense(900, 30, -1, 1), y = smooth_targets(x, 2, 0.1);
    nnb_model *start = network("30-64-2", NNB_TANH, NNB_LINEAR), *nets[3];
    nnb_fit_options options = plain_descent(NNB_ADAM, 2, 400, 0.01);
    options.shuffle = 1;
    options.threads = 2;
    for (int i = 0; i < 3; i++) {
        options.seed = i / 2;
        OK(nnb_fit(nets[i] = clone_of(start), x, y, &options, NULL));
    }
    assert_true(identical(nets[0], nets[1]));
    assert_false(identical(nets[0], nets[2]));
}

/* Row i alone moves weight i, from 0 to its target at a rate of 1/2 a visit. */
TEST(a_shuffled_epoch_visits_each_training_row_once) {
    enum { ROWS = 80 };
    nnb_matrix x = dense(ROWS, ROWS, 0, 0), y = random_classes(ROWS, 1);
    for (size_t i = 0; i < ROWS; i++) {
        put(x, i, i, 1);
        put(y, i, 0, i % 5 == 0);
    }
    nnb_model *net = network("80-1", NNB_LINEAR, NNB_SIGMOID);
    OK(nnb_set_parameters(net, scratch(ROWS + 1, sizeof(double))));
    nnb_fit_options options = plain_descent(NNB_SGD, 1, 1, 1e-4);
    options.shuffle = 1;
    options.validation_fraction = 0.25;
    OK(nnb_fit(net, x, y, &options, NULL));
    const double *p = parameters_of(net);
    int held_out[2] = {0};
    for (size_t i = 0; i < ROWS; i++) {
        held_out[i % 5 == 0] += p[i + 1] == 0;
        NEAR(p[i + 1], p[i + 1] == 0 ? 0 : i % 5 == 0 ? 0.5e-4 : -0.5e-4, 1e-7);
    }
    assert_true(held_out[0] == 16 && held_out[1] == 4);
}

static int note_lowest(const nnb_progress *progress, void *user) {
    nnb_progress *lowest = user;
    if (progress->validation_loss < lowest->validation_loss)
        *lowest = *progress;
    return 0;
}

TEST(each_epoch_has_its_own_order) {
    nnb_matrix x = dense(20, 2, -1, 1), y = smooth_targets(x, 1, 0.1);
    nnb_model *through = network("2-1", NNB_TANH, NNB_LINEAR), *repeated = clone_of(through);
    nnb_fit_options options = plain_descent(NNB_SGD, 1, 1, 0.1);
    options.shuffle = 1;
    options.seed = 5;
    OK(nnb_fit(repeated, x, y, &options, NULL));
    OK(nnb_fit(repeated, x, y, &options, NULL));
    options.epochs = 2;
    OK(nnb_fit(through, x, y, &options, NULL));
    assert_true(rms_difference(predictions(through, x), predictions(repeated, x)) > 1e-4);
}

TEST(early_stopping_restores_the_best_weights) {
    nnb_matrix x = dense(20, 2, -1, 1), y = smooth_targets(x, 1, 0.7);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.validation_x = dense(100, 2, -1, 1);
    options.validation_y = smooth_targets(options.validation_x, 1, 0);
    options.lambda = 0;
    options.patience = 7;
    options.progress = note_lowest;
    for (options.solver = NNB_ADAM; options.solver <= NNB_SOAP; options.solver++) {
        nnb_model *net = network("2-30-1", NNB_TANH, NNB_LINEAR);
        nnb_progress lowest = {.validation_loss = INFINITY};
        nnb_fit_report report;
        options.user = &lowest;
        OK(nnb_fit(net, x, y, &options, &report));
        assert_true(report.stop == NNB_STOP_VALIDATION && report.epochs == lowest.epoch + 7);
        NEAR(report.validation_loss, lowest.validation_loss, 100 * epsilon);
        NEAR(cost_of(net, options.validation_x, options.validation_y, NULL), lowest.validation_loss,
             100 * epsilon);
    }
}

TEST(a_tolerance_or_the_callback_ends_a_fit) {
    nnb_matrix x = dense(50, 2, -1, 1), y = smooth_targets(x, 1, 0.1);
    nnb_fit_options options = plain_descent(NNB_SGD, 100000, 50, 0.1);
    options.tolerance = 1e-3;
    nnb_fit_report report;
    OK(nnb_fit(network("2-1", NNB_TANH, NNB_LINEAR), x, y, &options, &report));
    assert_true(report.stop == NNB_STOP_CONVERGED && report.epochs < 1000 &&
                isnan(report.validation_loss));
    for (nnb_solver solver = NNB_AUTO; solver <= NNB_SOAP; solver++) {
        options = (nnb_fit_options)NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.progress = stop_at_epoch;
        options.user = &(int64_t){3};
        OK(nnb_fit(network("2-5-1", NNB_TANH, NNB_LINEAR), x, y, &options, &report));
        assert_true(report.stop == NNB_STOP_CALLBACK && (solver == NNB_AUTO || report.epochs == 3));
    }
}

static nnb_model *through_checkpoint(const nnb_model *net) {
    const char *path = temporary_path("checkpoint");
    nnb_model *loaded;
    OK(nnb_save_checkpoint(net, path));
    OK(nnb_load(&loaded, path));
    return kept(loaded);
}

typedef struct {
    nnb_model *training, *saved;
} periodic;

static int save_at_five(const nnb_progress *progress, void *user) {
    periodic *models = user;
    if (progress->epoch == 5)
        models->saved = through_checkpoint(models->training);
    return 0;
}

TEST(a_resumed_fit_gives_the_same_bits) {
    nnb_matrix x = dense(100, 3, -1, 1), y = smooth_targets(x, 2, 0.5);
    for (int trial = 0; trial < 6; trial++) {
        nnb_fit_options options = NNB_FIT_DEFAULTS, resume = options;
        options.solver = (nnb_solver[]){NNB_SGD, NNB_ADAM, NNB_SOAP}[trial % 3];
        options.epochs = 10;
        options.batch_size = 16;
        options.momentum = 0.9;
        options.learning_rate = 0.2; /* high, so that the best epoch is not the last */
        options.schedule = NNB_COSINE;
        options.validation_fraction = trial < 3 ? 0.2 : 0;
        periodic whole = {network("3-20-2", NNB_TANH, NNB_LINEAR), NULL};
        nnb_model *stopped = clone_of(whole.training);
        options.progress = save_at_five;
        options.user = &whole;
        OK(nnb_fit(whole.training, x, y, &options, NULL));
        REFUSED(nnb_save_checkpoint(whole.training, temporary_path("none")), NNB_UNAVAILABLE,
                "unfinished");

        options.progress = stop_at_epoch;
        options.user = &(int64_t){5};
        OK(nnb_fit(stopped, x, y, &options, NULL));
        nnb_model *loaded = through_checkpoint(stopped);
        resume.resume = 1;
        REFUSED(nnb_fit(loaded, dense(100, 3, -1, 1), y, &resume, NULL), NNB_BAD_DATA,
                "other data");
        resume.batch_size = 8;
        REFUSED(nnb_fit(loaded, x, y, &resume, NULL), NNB_BAD_ARGUMENT, "batch_size is 8");
        resume.batch_size = 16;
        nnb_model *resumed[] = {loaded, stopped, whole.saved};
        for (size_t i = 0; i < COUNT(resumed); i++) {
            nnb_fit_report report;
            OK(nnb_fit(resumed[i], x, y, &resume, &report));
            assert_true(identical(resumed[i], whole.training) && report.epochs == 10);
        }
    }
}

static void compare_trainer_with_fit(nnb_solver solver) {
    nnb_matrix x = dense(90, 3, 5, 7), y = smooth_targets(x, 2, 0.1);
    nnb_model *fitted = network("3-20-2", NNB_TANH, NNB_LINEAR), *stepped = clone_of(fitted);
    nnb_fit_options options = plain_descent(solver, 4, 30, 0.01);
    options.scale = 1;
    options.lambda = 0.1;
    options.schedule = NNB_COSINE;
    OK(nnb_fit(fitted, x, y, &options, NULL));
    nnb_trainer *trainer;
    OK(nnb_trainer_create(&trainer, stepped, x, y, 90, &options));
    for (size_t step = 0; step < 12; step++) {
        if (step == 7) {
            nnb_trainer_free(trainer);
            stepped = through_checkpoint(stepped);
            options.resume = 1;
            REFUSED(nnb_fit(stepped, x, y, &options, NULL), NNB_BAD_ARGUMENT, "a trainer's");
            OK(nnb_trainer_create(&trainer, stepped, NNB_NONE, NNB_NONE, 90, &options));
        }
        nnb_matrix batch_x = rows_of(x, step % 3 * 30, 30), batch_y = rows_of(y, step % 3 * 30, 30);
        double loss, expected = cost_of(stepped, batch_x, batch_y, NULL);
        OK(nnb_trainer_step(trainer, batch_x, batch_y, NNB_NONE, &loss));
        NEAR(loss, expected, 10 * epsilon);
    }
    assert_parameters_near(stepped, parameters_of(fitted), 0);
    REFUSED(nnb_trainer_step(trainer, x, y, NNB_NONE, NULL), NNB_BAD_ARGUMENT,
            "schedule has ended");
    nnb_trainer_free(trainer);
}

TEST(a_trainer_takes_the_steps_of_a_fit) {
    compare_trainer_with_fit(NNB_ADAM);
    compare_trainer_with_fit(NNB_SOAP);
}

TEST(a_trainer_goes_on_after_a_loss_that_overflows) {
    static const size_t rows[] = {8, 64, 144};
    double huge = type == NNB_F32 ? 3e38 : 1e308;
    nnb_matrix x = dense(144, 5, -1, 1), y = smooth_targets(x, 1, 0),
               bad = dense(144, 5, huge, huge);
    nnb_fit_options options = plain_descent(NNB_SGD, NNB_AUTOMATIC, 144, 0.01);
    for (size_t i = 0; i < COUNT(rows) * COUNT(rows); i++) {
        nnb_model *net = network("5-1", NNB_LINEAR, NNB_LINEAR);
        OK(nnb_set_parameters(net, (double[]){0, 1, 1, 1, 1, 1}));
        size_t first = rows[i / COUNT(rows)], then = rows[i % COUNT(rows)];
        nnb_trainer *trainer;
        OK(nnb_trainer_create(&trainer, net, NNB_NONE, NNB_NONE, 0, &options));
        REFUSED(
            nnb_trainer_step(trainer, rows_of(bad, 0, first), rows_of(y, 0, first), NNB_NONE, NULL),
            NNB_DIVERGED, "diverged");
        OK(nnb_trainer_step(trainer, rows_of(x, 0, then), rows_of(y, 0, then), NNB_NONE, NULL));
        nnb_trainer_free(trainer);
    }
}

/* The loss and the gradient are finite, and the step is not. */
TEST(a_weight_that_would_overflow_keeps_its_value) {
    nnb_model *net = network("3-70", NNB_LINEAR, NNB_LINEAR);
    const double *before = parameters_of(net);
    nnb_fit_options options =
        plain_descent(NNB_SGD, NNB_AUTOMATIC, 4, type == NNB_F32 ? 1e30 : 1e300);
    nnb_trainer *trainer;
    OK(nnb_trainer_create(&trainer, net, NNB_NONE, NNB_NONE, 0, &options));
    REFUSED(nnb_trainer_step(trainer, dense(4, 3, 1, 2), dense(4, 70, 1e12, 2e12), NNB_NONE, NULL),
            NNB_DIVERGED, "diverged");
    assert_parameters_near(net, before, 0);
    nnb_trainer_free(trainer);
}

TEST(a_trainer_refuses_what_it_cannot_do) {
    nnb_model *net = network("2-1", NNB_TANH, NNB_LINEAR);
    nnb_matrix x = dense(10, 2, -1, 1), y = dense(10, 1, 0, 1);
    nnb_trainer *trainer;
    REFUSED(nnb_trainer_create(&trainer, net, NNB_NONE, NNB_NONE, 0, NULL), NNB_BAD_ARGUMENT,
            "needs a sample");
    nnb_fit_options options = plain_descent(NNB_LM, NNB_AUTOMATIC, 1, 1e20);
    REFUSED(nnb_trainer_create(&trainer, net, x, y, 0, &options), NNB_BAD_ARGUMENT, "NNB_LM");
    options.solver = NNB_SGD;
    options.lambda = 1;
    REFUSED(nnb_trainer_create(&trainer, net, x, y, 0, &options), NNB_BAD_ARGUMENT,
            "lambda needs rows");
    options.lambda = 0;
    options.schedule = NNB_COSINE;
    REFUSED(nnb_trainer_create(&trainer, net, x, y, 0, &options), NNB_BAD_ARGUMENT, "cosine");
    options.schedule = NNB_CONSTANT;
    OK(nnb_trainer_create(&trainer, net, x, y, 0, &options));
    REFUSED(nnb_trainer_step(trainer, x, y, dense(10, 1, 0, 0), NULL), NNB_BAD_DATA,
            "none with a weight");
    REFUSED(nnb_trainer_step(trainer, x, dense(10, 1, NAN, NAN), NNB_NONE, NULL), NNB_BAD_DATA,
            "NaN");
    nnb_matrix weights = dense(10, 1, 1, 1);
    put(weights, 3, 0, 0);
    put(x, 3, 1, 9);
    nnb_status status = nnb_trainer_step(trainer, x, y, weights, NULL);
    double highest[2];
    OK(nnb_get_input_range(net, NULL, highest));
    assert_true(highest[1] < 1);
    for (int step = 0; step < 100 && status == NNB_OK; step++)
        status = nnb_trainer_step(trainer, x, y, NNB_NONE, NULL);
    REFUSED(status, NNB_DIVERGED, "diverged in step");
    OK(nnb_set_parameters(net, parameters_of(net))); /* they are finite */
    REFUSED(nnb_trainer_step(trainer, x, y, NNB_NONE, NULL), NNB_BAD_ARGUMENT,
            "changed from outside");
    nnb_trainer_free(trainer);
}

TEST(a_shuffled_fit_gives_the_same_bits_in_either_layout) {
    nnb_matrix x = dense(300, 21, -1, 1), y = smooth_targets(x, 5, 0.1);
    nnb_matrix by_columns[] = {nnb_transposed(dense(21, 300, 0, 0)),
                               nnb_transposed(dense(5, 300, 0, 0))};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < 300 * by_columns[side].cols; i++)
            put(by_columns[side], i % 300, i / 300, element(side ? y : x, i % 300, i / 300));
    nnb_model *net = network("21-9-5", NNB_TANH, NNB_LINEAR), *other = clone_of(net);
    nnb_fit_options options = plain_descent(NNB_ADAM, 3, 32, 0.01);
    options.shuffle = 1;
    OK(nnb_fit(net, x, y, &options, NULL));
    OK(nnb_fit(other, by_columns[0], by_columns[1], &options, NULL));
    assert_parameters_near(net, parameters_of(other), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_decides_the_bits),
        cmocka_unit_test(a_shuffled_epoch_visits_each_training_row_once),
        cmocka_unit_test(each_epoch_has_its_own_order),
        cmocka_unit_test(early_stopping_restores_the_best_weights),
        cmocka_unit_test(a_tolerance_or_the_callback_ends_a_fit),
        cmocka_unit_test(a_resumed_fit_gives_the_same_bits),
        cmocka_unit_test(a_trainer_takes_the_steps_of_a_fit),
        cmocka_unit_test(a_trainer_goes_on_after_a_loss_that_overflows),
        cmocka_unit_test(a_weight_that_would_overflow_keeps_its_value),
        cmocka_unit_test(a_trainer_refuses_what_it_cannot_do),
        cmocka_unit_test(a_shuffled_fit_gives_the_same_bits_in_either_layout),
    };
    return run_variants(tests, COUNT(tests));
}
