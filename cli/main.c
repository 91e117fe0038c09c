/* The nnblas command. */
#include "commands.h"
#include "fail.h"
#include "help.h"
#include "memory.h"

#include <errno.h>
#include <jansson.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int run(int argc, char **argv) {
    static const struct {
        const char *name, *operands;
        command which;
        size_t least, most;
        int (*run)(const arguments *);
    } commands[] = {{"train", "DATA... -o MODEL", TRAIN, 1, SIZE_MAX, train_command},
                    {"predict", "MODEL [DATA...]", PREDICT, 1, SIZE_MAX, predict_command},
                    {"eval", "MODEL DATA...", EVAL, 2, SIZE_MAX, eval_command},
                    {"info", "MODEL", INFO, 1, 1, info_command},
                    {"import", "FILE -o MODEL", IMPORT, 1, 1, import_command},
                    {"export", "MODEL -o NAME.onnx|NAME.c|NAME.f90", EXPORT, 1, 1, export_command}};
    if (argc < 2)
        MISUSE("give a command: train, predict, eval, info, import or export");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0)
        show_help();
    if (strcmp(argv[1], "--version") == 0) {
        nnb_backend b = nnb_get_backend();
        printf("nnblas %s\n%s, kernel %s\nvector kernels: %s\n", b.version, b.blas, b.blas_kernel,
               b.instruction_set);
        return 0;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(argv[1], commands[i].name) != 0)
            continue;
        arguments a = parse_arguments(commands[i].which, argc - 1, argv + 1);
        if (a.file_count < commands[i].least || a.file_count > commands[i].most ||
            (commands[i].which & (TRAIN | IMPORT | EXPORT) && !a.output))
            MISUSE("usage: nnblas %s %s", argv[1], commands[i].operands);
        const char *outputs[] = {a.output, a.plot};
        for (size_t k = 0; k < 2; k++)
            if (outputs[k])
                check_output_path(&a, outputs[k]);
        return commands[i].run(&a);
    }
    MISUSE("\"%s\" is not a command", argv[1]);
}

/* jansson would leave out what it has no memory for. */
static void *allocate_json(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        FAIL("out of memory for JSON");
    return memory;
}

int main(int argc, char **argv) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    json_set_alloc_funcs(allocate_json, free);
    int code = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        FAIL("cannot write the output: %s", strerror(errno));
    release_all();
    quit(code);
}
