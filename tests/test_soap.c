#include "support.h"

/* A layer of 2 inputs and 3 outputs, whose gradient with its biases is square and of full rank. */
enum { N = 3 };
typedef struct {
    double at[N][N];
} square;

static square product(square a, bool a_transposed, square b, bool b_transposed) {
    square c = {0};
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                c.at[i][j] += (a_transposed ? a.at[k][i] : a.at[i][k]) *
                              (b_transposed ? b.at[j][k] : b.at[k][j]);
    return c;
}

/* In columns, by rising eigenvalue: Jacobi's rotations, each of which also sorts its pair. */
static square eigenvectors(square a) {
    square q = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int sweep = 0; sweep < 60; sweep++) {
        int i = sweep % 3 == 2, j = sweep % 3 ? 2 : 1;
        double angle = atan2(2 * a.at[i][j], a.at[j][j] - a.at[i][i]) / 2;
        square turn = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
        turn.at[i][i] = turn.at[j][j] = cos(angle);
        turn.at[j][i] = -(turn.at[i][j] = sin(angle));
        a = product(turn, true, product(a, false, turn, false), false);
        q = product(q, false, turn, false);
    }
    return q;
}

#define EACH_ELEMENT                                                                               \
    for (int i = 0; i < N; i++)                                                                    \
        for (int j = 0; j < N; j++)

/* As the paper has it: the first moment stays in the weights' own basis. */
TEST(steps_match_a_plain_implementation) {
    enum { STEPS = 70 };
    const double rate = 0.01;
    nnb_matrix x = dense(40, 2, -1, 2), y = dense(40, N, -1, 3);
    nnb_model *net = network("2-3", NNB_TANH, NNB_LINEAR), *plain = clone_of(net);
    square weights, g, first = {0}, second = {0}, factors[2] = {0}, bases[2];
    memcpy(&weights, parameters_of(net), sizeof weights);
    for (int step = 1; step <= STEPS; step++) {
        OK(nnb_set_parameters(plain, weights.at[0]));
        OK(nnb_cost(plain, x, y, NULL, &(double){0}, g.at[0]));
        bool renewing = step % 32 == 0 || (step < 32 && (step & (step - 1)) == 0);
        for (int side = 0; side < 2; side++) {
            square outer = product(g, side, g, !side);
            EACH_ELEMENT factors[side].at[i][j] += outer.at[i][j];
            if (!renewing)
                continue;
            bases[side] = eigenvectors(factors[side]);
            EACH_ELEMENT factors[side].at[i][j] /= 2;
        }
        EACH_ELEMENT first.at[i][j] = 0.95 * first.at[i][j] + 0.05 * g.at[i][j];
        square rotated = product(bases[0], true, product(g, false, bases[1], false), false);
        square move = product(bases[0], true, product(first, false, bases[1], false), false);
        EACH_ELEMENT {
            second.at[i][j] = 0.99 * second.at[i][j] + 0.01 * pow(rotated.at[i][j], 2);
            move.at[i][j] /=
                (1 - pow(0.95, step)) * (sqrt(second.at[i][j] / (1 - pow(0.99, step))) + 1e-8);
        }
        move = product(bases[0], false, product(move, false, bases[1], true), false);
        EACH_ELEMENT weights.at[i][j] -= rate * fmin(step / 50.0, 1) * move.at[i][j];
    }
    nnb_fit_options options = plain_descent(NNB_SOAP, STEPS, 40, rate);
    OK(nnb_fit(net, x, y, &options, NULL));
    assert_parameters_near(net, weights.at[0], 1e-7);
}

static double error_by(nnb_solver solver, int threads, nnb_matrix x, nnb_matrix y) {
    nnb_model *net =
        make_model(&(workload){"", 4, {3, 48, 48, 1}, NNB_SILU, NNB_LINEAR, 0}, type, 1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    nnb_fit_report report;
    options.solver = solver;
    options.epochs = 60;
    options.threads = threads;
    OK(nnb_fit(kept(net), x, y, &options, &report));
    return rms_difference(predictions(net, x), y);
}

TEST(the_defaults_end_far_below_adams_on_any_number_of_threads) {
    nnb_matrix x = dense(12000, 3, -2, 2), y = smooth_targets(x, 1, 0);
    double adam = error_by(NNB_ADAM, 1, x, y);
    for (int threads = 1; threads <= 2; threads++)
        NEAR(error_by(NNB_SOAP, threads, x, y), 0, adam / 3);
}

/* Its inputs are too many to rotate, and its one output needs no rotation. */
TEST(a_wide_side_takes_adams_step) {
    nnb_matrix x = dense(8, 600, -1, 1), y = dense(8, 1, -1, 1);
    nnb_model *net = network("600-1", NNB_TANH, NNB_LINEAR), *adam = clone_of(net);
    nnb_fit_options options = plain_descent(NNB_SOAP, 1, 8, 0.5);
    OK(nnb_fit(net, x, y, &options, NULL));
    options = plain_descent(NNB_ADAM, 1, 8, 0.5 / 50);
    OK(nnb_fit(adam, x, y, &options, NULL));
    assert_parameters_near(net, parameters_of(adam), 1000 * epsilon);
}

int main(void) {
    const struct CMUnitTest in_double[] = {cmocka_unit_test(steps_match_a_plain_implementation)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_end_far_below_adams_on_any_number_of_threads),
        cmocka_unit_test(a_wide_side_takes_adams_step),
    };
    return run_in_double(in_double, COUNT(in_double)) + run_precisions(tests, COUNT(tests));
}
