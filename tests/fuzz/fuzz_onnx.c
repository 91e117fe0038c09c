/* Any bytes, read as ONNX, end in a refusal or in a model that predicts. The path lies in a folder
 * that does not exist, so no external data is opened. */
#include "memory.h"
#include "model.h"
#include "onnx/onnx.h"
#include "quit.h"

#include <setjmp.h>
#include <stdlib.h>

static jmp_buf failed;

void quit_with(int code, const char *message) {
    (void)message;
    longjmp(failed, code);
}

static void read_and_predict(FILE *file) {
    nnb_model *net = read_onnx(file, "/dev/null/model.onnx", 0);
    size_t inputs = width_of(net, NNB_INPUTS), outputs = width_of(net, NNB_OUTPUTS);
    double *x = zeroed(inputs + outputs, sizeof *x);
    if (nnb_predict(net, nnb_rows(x, 1, inputs), nnb_rows(x + inputs, 1, outputs), NULL) != NNB_OK)
        abort();
    nnb_free(net);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *file;
    file = size > 0 ? fmemopen((void *)data, size, "rb") : NULL;
    if (!file)
        return 0;
    if (setjmp(failed) == 0)
        read_and_predict(file);
    (void)fclose(file);
    release_all();
    return 0;
}
