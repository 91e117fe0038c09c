/* The nnblas command. */
#include "arguments.h"
#include "fail.h"
#include "memory.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char HELP[] =
    "Trains and runs multilayer perceptrons on tables.\n"
    "\n"
    "usage: nnblas train DATA... -o MODEL [--target COLUMN]\n"
    "       nnblas predict MODEL [DATA...] [--error-bars]\n"
    "       nnblas eval MODEL DATA... [--json] [--plot FILE.svg]\n"
    "       nnblas info MODEL [--json]\n"
    "       nnblas import STATE_DICT -o MODEL --activation G --output-activation G\n"
    "       nnblas --version\n"
    "\n"
    "examples:\n"
    "  nnblas train wine.csv --target quality -o wine.safetensors --plot wine.svg\n"
    "  nnblas train a.csv b.csv --target 1 --classify --hidden 25,10 -o m.safetensors\n"
    "  nnblas predict wine.safetensors new.csv --error-bars > predicted.csv\n"
    "  nnblas eval wine.safetensors test.csv --json\n"
    "\n"
    "train (a COLUMN is a name or a number from 1, and may be a list):\n"
    "  --target COLUMN     what to predict; the last column by default\n"
    "  --ignore COLUMN     leave it out\n"
    "  --text COLUMN       take it as categories, exactly as written\n"
    "  --classify          the target's numbers are classes, as text always is\n"
    "  --hidden 25,10      the hidden layers' widths; 0 for none\n"
    "  --activation G      tanh (default), sigmoid, relu, leaky_relu, softplus, silu, gelu\n"
    "  --output-activation G, --precision float|double, --seed N, --threads N\n"
    "  --solver auto|sgd|adam|lbfgs|lm, --loss squared|huber|cross-entropy\n"
    "  --epochs N, --batch-size N, --learning-rate X, --momentum X\n"
    "  --lambda X, --weight-decay X\n"
    "  --validation X      the fraction of rows that decides when to stop\n"
    "  --holdout X         the fraction that is never trained on, to report quality\n"
    "  --error-bars        prepare them whatever the solver\n"
    "  --plot FILE.svg     the learning curve and the held-out results\n"
    "  -q, --quiet         no progress\n"
    "\n"
    "tables (DATA may be - for standard input; the layout is found from the file):\n"
    "  --separator comma|semicolon|tab|space|pipe, --decimal point|comma\n"
    "  --header, --no-header, --skip LINES, --encoding NAME (UTF-8 by default)\n"
    "  --drop-incomplete   leave out rows with an empty or NA cell\n"
    "\n"
    "import: --input-offset, --input-scale, --output-offset and --output-scale take lists.\n"
    "\n"
    "Exit status: 0 done, 1 an error, 2 wrong usage, 130 interrupted. See also: man nnblas\n";

void show_help(void) {
    quit(fputs(HELP, stdout) < 0 || fflush(stdout) != 0);
}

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
                    {"import", "STATE_DICT -o MODEL", IMPORT, 1, 1, import_command}};
    if (argc < 2)
        MISUSE("give a command: train, predict, eval, info or import");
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
            (commands[i].which & (TRAIN | IMPORT) && !a.output))
            MISUSE("usage: nnblas %s %s", argv[1], commands[i].operands);
        const char *outputs[] = {a.output, a.plot};
        for (size_t k = 0; k < 2; k++)
            if (outputs[k])
                check_output_path(&a, outputs[k]);
        return commands[i].run(&a);
    }
    MISUSE("\"%s\" is not a command", argv[1]);
}

int main(int argc, char **argv) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    int code = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        FAIL("cannot write the output: %s", strerror(errno));
    release_all();
    quit(code);
}
