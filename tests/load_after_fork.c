/* A host uses OpenMP and forks, and only its child loads the library.
 * usage: load-after-fork LIBRARY */
#include <nnblas.h>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 4000, WIDTH = 100 };

static int predict_with(const char *path) {
    static float x[ROWS * WIDTH], y[ROWS * WIDTH];
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return 1;
    typeof(&nnb_create) create;
    typeof(&nnb_predict) predict;
    *(void **)&create = dlsym(library, "nnb_create");
    *(void **)&predict = dlsym(library, "nnb_predict");
    nnb_model *net;
    nnb_spec spec = {.type = NNB_F32, .n_layers = 3, .widths = (size_t[]){WIDTH, WIDTH, WIDTH}};
    return create(&net, &spec) ||
           predict(net, (nnb_matrix){x, NNB_F32, ROWS, WIDTH, WIDTH, 1, 0},
                   (nnb_matrix){y, NNB_F32, ROWS, WIDTH, WIDTH, 1, 0}, NULL) ||
           y[ROWS * WIDTH - 1] == 0;
}

int main(int argc, char **argv) {
    int threads = 0, ending;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(argc != 2 || predict_with(argv[1]));
    }
    return threads != 2 || waitpid(child, &ending, 0) != child || ending != 0;
}
