/* Trains 784-256-128-10 on Fashion-MNIST, saves it, loads it and scores it again.
 * usage: fashion_mnist [MODEL_FILE [DATA_FOLDER]] */
#include <nnblas.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum { PIXELS = 784, TRAINING = 60000, TEST = 10000, EPOCHS = 10 };

static void check(nnb_status status) {
    if (status != NNB_OK) {
        (void)fprintf(stderr, "%s\n", nnb_last_error());
        exit(1);
    }
}

/* An IDX file: a header, then a byte a value. */
static nnb_matrix read_idx(const char *folder, const char *name, size_t rows, size_t cols) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s-ubyte.gz", folder, name);
    gzFile file = gzopen(path, "rb");
    float *values = malloc(rows * cols * sizeof *values);
    unsigned char bytes[PIXELS];
    int ok = file && values && gzseek(file, cols == 1 ? 8 : 16, SEEK_SET) > 0;
    for (size_t i = 0; ok && i < rows; i++) {
        ok = gzread(file, bytes, (unsigned)cols) == (int)cols;
        for (size_t j = 0; ok && j < cols; j++)
            values[i * cols + j] = bytes[j];
    }
    if (!ok) {
        (void)fprintf(stderr, "cannot read %s (on Debian: dataset-fashion-mnist)\n", path);
        exit(1);
    }
    gzclose(file);
    return nnb_rows(values, rows, cols);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static int show_progress(const nnb_progress *progress, void *start) {
    int done = (int)(30 * progress->epoch / progress->epochs);
    int overwrite = isatty(STDOUT_FILENO) && progress->epoch < progress->epochs;
    printf("[%-30.*s] epoch %2d/%d  loss %.4f  %.1f s%c", done, "##############################",
           (int)progress->epoch, (int)progress->epochs, progress->loss, now() - *(double *)start,
           overwrite ? '\r' : '\n');
    return fflush(stdout) != 0;
}

static double accuracy(const nnb_model *net, nnb_matrix images, nnb_matrix labels) {
    static float classes[TEST];
    check(nnb_predict_classes(net, images, nnb_rows(classes, TEST, 1), NULL));
    int right = 0;
    for (int i = 0; i < TEST; i++)
        right += classes[i] == ((const float *)labels.data)[i];
    return 100.0 * right / TEST;
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "fashion.safetensors";
    const char *folder = argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist";
    nnb_matrix images = read_idx(folder, "train-images-idx3", TRAINING, PIXELS);
    nnb_matrix labels = read_idx(folder, "train-labels-idx1", TRAINING, 1);
    nnb_matrix test_images = read_idx(folder, "t10k-images-idx3", TEST, PIXELS);
    nnb_matrix test_labels = read_idx(folder, "t10k-labels-idx1", TEST, 1);

    const size_t widths[] = {PIXELS, 256, 128, 10};
    const nnb_spec spec = {.type = NNB_F32,
                           .n_layers = 4,
                           .widths = widths,
                           .hidden = NNB_RELU,
                           .output = NNB_SOFTMAX,
                           .seed = 1};
    nnb_model *net, *reloaded;
    check(nnb_create(&net, &spec));
    nnb_backend backend = nnb_get_backend();
    printf("Fashion-MNIST, 784-256-128-10, on %s, kernel %s\n", backend.blas, backend.blas_kernel);

    double start = now();
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = EPOCHS;
    options.progress = show_progress;
    options.user = &start;
    check(nnb_fit(net, images, labels, &options, NULL));
    printf("test accuracy: %.2f%%\n", accuracy(net, test_images, test_labels));

    check(nnb_save(net, path));
    check(nnb_load(&reloaded, path));
    printf("test accuracy after reloading %s: %.2f%%\n", path,
           accuracy(reloaded, test_images, test_labels));

    nnb_free(net);
    nnb_free(reloaded);
    free(images.data);
    free(labels.data);
    free(test_images.data);
    free(test_labels.data);
    return 0;
}
