/* Whatever loads as a model, a checkpoint or a state dict must also predict, train and reload. */
#define _GNU_SOURCE // NOLINT: for memfd_create
#include <nnblas.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WIDEST = 32, ROWS = 3 };

static void use(nnb_model *net) {
    nnb_model *copy;
    if (nnb_clone(&copy, net) != NNB_OK)
        abort();
    nnb_free(copy);
    nnb_spec spec = nnb_get_spec(net);
    size_t inputs = spec.widths[0], outputs = spec.widths[spec.n_layers - 1];
    if (inputs > WIDEST || outputs > WIDEST)
        return;
    double x_values[ROWS * WIDEST] = {1}, y_values[ROWS * WIDEST] = {0}, out[ROWS * WIDEST];
    nnb_matrix x = nnb_rows(x_values, ROWS, inputs), y = nnb_rows(y_values, ROWS, outputs);
    if (nnb_predict(net, x, nnb_rows(out, ROWS, outputs), NULL) != NNB_OK)
        abort();
    nnb_predict_std(net, x, NNB_NONE, nnb_rows(out, ROWS, outputs), NNB_OBSERVATION, NULL);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.resume = 1;
    nnb_trainer *trainer;
    if (nnb_trainer_create(&trainer, net, NNB_NONE, NNB_NONE, 0, &options) == NNB_OK)
        nnb_trainer_step(trainer, x, y, NNB_NONE, NULL);
    nnb_trainer_free(trainer);
    options.epochs = 6;
    nnb_fit(net, x, y, &options, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nnb_model *net;
    if (nnb_load_memory(&net, data, size) != NNB_OK) {
        int file = memfd_create("state", 0);
        char path[64];
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        if (write(file, data, size) != (ssize_t)size)
            abort();
        nnb_import(&net, path, &(nnb_spec){.hidden = NNB_RELU, .output = NNB_LINEAR});
        close(file);
    }
    if (net)
        use(net);
    nnb_free(net);
    return 0;
}
