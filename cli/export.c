/* nnblas export. */
#include "commands.h"
#include "export/names.h"
#include "export/program.h"
#include "fail.h"
#include "model.h"
#include "onnx/onnx.h"
#include "output.h"

#include <string.h>
#include <strings.h>

int export_command(const arguments *a) {
    static const struct {
        const char *extension;
        void (*write)(FILE *file, const nnb_model *net, const char *name);
    } forms[] = {{".onnx", write_onnx}, {".c", write_c}, {".f90", write_fortran}};
    const char *extension = strrchr(a->output, '.');
    for (size_t i = 0; extension && i < sizeof forms / sizeof *forms; i++) {
        if (strcasecmp(extension, forms[i].extension) != 0)
            continue;
        nnb_model *net = load_model(a->files[0]);
        FILE *content = begin_output();
        forms[i].write(content, net, name_of_file(a->output));
        finish_output(content, a->output);
        printf("wrote %s%s\n", a->output,
               nnb_has_error_bars(net) ? "; the error bars stay behind, in the model" : "");
        nnb_free(net);
        return 0;
    }
    MISUSE("-o must end in .onnx, .c or .f90, which chooses the form");
}
