/* Accuracy and error bars on published tables, with NULL options. Needs NNBLAS_DATA_DIR.
 * usage: nnblas-tables [NAME [SPLITS]] */
#include "harness.h"
#include "tables.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double rmse, log_likelihood, coverage, seconds;
} score;

static score score_split(nnb_matrix training, nnb_matrix test, uint64_t seed) {
    size_t inputs = training.cols - 1, n = test.rows;
    nnb_model *net =
        make_model(&(workload){"", 3, {inputs, 50, 1}, NNB_TANH, NNB_LINEAR, 0}, NNB_F64, seed);
    score s = {.seconds = now()};
    check(nnb_fit(net, columns(training, 0, inputs), columns(training, inputs, 1), NULL, NULL));
    s.seconds = now() - s.seconds;
    double *y = allocate(2 * n, sizeof *y), *std = y + n;
    check(nnb_predict_std(net, columns(test, 0, inputs), nnb_rows(y, n, 1), nnb_rows(std, n, 1),
                          NNB_OBSERVATION, NULL));
    for (size_t i = 0; i < n; i++) {
        double error = y[i] - element(test, i, inputs), z = error / std[i];
        s.rmse += error * error / (double)n;
        s.log_likelihood -= (z * z / 2 + log(std[i] * sqrt(2 * acos(-1)))) / (double)n;
        s.coverage += (fabs(z) <= 1.96) / (double)n;
    }
    s.rmse = sqrt(s.rmse);
    free(y);
    nnb_free(net);
    return s;
}

static void regress(const char *name, const char *published, size_t splits) {
    char path[64];
    (void)snprintf(path, sizeof path, "uci/%s.txt", name);
    nnb_matrix table = read_table(path);
    (void)snprintf(path, sizeof path, "uci/%s-test-rows.txt", name);
    nnb_matrix test_rows = read_table(path);
    splits = splits < test_rows.rows ? splits : test_rows.rows;
    score mean = {0};
    for (size_t split = 0; split < splits; split++) {
        char *held_out = allocate(table.rows, 1);
        for (size_t i = 0; i < test_rows.cols; i++)
            held_out[(size_t)element(test_rows, split, i)] = 1;
        nnb_matrix training, test;
        split_table(table, held_out, &training, &test);
        score s = score_split(training, test, split + 1);
        mean.rmse += s.rmse / (double)splits;
        mean.log_likelihood += s.log_likelihood / (double)splits;
        mean.coverage += s.coverage / (double)splits;
        mean.seconds += s.seconds / (double)splits;
        free(training.data);
        free(test.data);
        free(held_out);
    }
    printf("| %s | %.3f / %.2f | %s | %.1f%% | %.1f |\n", name, mean.rmse, mean.log_likelihood,
           published, 100 * mean.coverage, mean.seconds);
    (void)fflush(stdout);
    free(table.data);
    free(test_rows.data);
}

static void classify_speech(nnb_matrix training, nnb_matrix test) {
    enum { SEEDS = 5 };
    double accuracy = 0, start = now();
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        nnb_model *net = make_model(&workloads[0], NNB_F32, seed);
        check(nnb_fit(net, columns(training, 1, 24), columns(training, 0, 1), NULL, NULL));
        accuracy += accuracy_on(net, columns(test, 1, 24), columns(test, 0, 1)) / SEEDS;
        nnb_free(net);
    }
    printf("\nspeech, 24-25-4: accuracy %.3f as the mean of %d seeds, %.2f s a fit\n", accuracy,
           SEEDS, (now() - start) / SEEDS);
}

int main(int argc, char **argv) {
    /* Published: Gal's Monte Carlo dropout, with a grid search, on the same splits. */
    static const char *const sets[][2] = {
        {"yacht", "0.67 / -1.25"}, {"concrete", "4.82 / -2.93"}, {"wine", "0.62 / -0.93"}};
    nnb_matrix training, test;
    if (!read_speech(&training, &test)) {
        (void)fputs("NNBLAS_DATA_DIR must name the data folder; see docs/architecture.md\n",
                    stderr);
        return 1;
    }
    puts("| Table | RMSE / log-likelihood | Published | In the 95% interval | Seconds a fit "
         "|\n|---|---:|---:|---:|---:|");
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++)
        if (argc < 2 || strcmp(argv[1], sets[i][0]) == 0)
            regress(sets[i][0], sets[i][1], argc > 2 ? strtoul(argv[2], NULL, 10) : 20);
    if (argc < 2 || strcmp(argv[1], "speech") == 0)
        classify_speech(training, test);
    free(training.data);
    free(test.data);
    return 0;
}
