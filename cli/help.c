#include "help.h"

#include "choices.h"
#include "fail.h"

#include <stdio.h>

static const char HELP[] =
    "Trains and runs multilayer perceptrons on tables.\n"
    "\n"
    "usage: nnblas train DATA... -o MODEL [--target COLUMN]\n"
    "       nnblas predict MODEL [DATA...] [--error-bars] [--jacobian]\n"
    "       nnblas eval MODEL DATA... [--json] [--plot FILE.svg]\n"
    "       nnblas info MODEL [--json]\n"
    "       nnblas import FILE.onnx -o MODEL [--check TABLE]\n"
    "       nnblas import STATE_DICT -o MODEL --activation G --output-activation G\n"
    "       nnblas export MODEL -o NAME.onnx|NAME.c|NAME.f90\n"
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
    "  --slopes COLUMNS    measured slopes: by each input, for each target in turn\n"
    "  --ignore COLUMN     leave it out\n"
    "  --text COLUMN       take it as categories, exactly as written\n"
    "  --classify          the target's numbers are classes, as text always is\n"
    "  --hidden 25,10      the hidden layers' widths; 0 for none. Chosen by default\n"
    "  --activation G      of the hidden layers: one, or a list. Likewise\n"
    "  --members N         networks in an ensemble. Likewise\n"
    "  --no-compress       leave columns that span decades as they are\n"
    "  --output-activation G, --leaky-slope X, --precision float|double\n"
    "  --solver NAME, --loss NAME, --seed N, --threads N\n"
    "  --epochs N, --batch-size N, --learning-rate X, --momentum X\n"
    "  --lambda X, --weight-decay X\n"
    "  --validation X      the fraction of rows that decides when to stop\n"
    "  --holdout X         the fraction that is never trained on, to report quality\n"
    "  --holdout-last X    the same, from the end of the table\n"
    "  --fill-values drop|keep   for a target such as -9999, far from the others\n"
    "  --error-bars        prepare them however few the rows\n"
    "  --plot FILE.svg     the learning curve and the held-out results\n"
    "  -q, --quiet         no progress\n"
    "\n"
    "tables (DATA may be - for standard input; the layout is found from the file):\n"
    "  --separator comma|semicolon|tab|space|pipe, --decimal point|comma\n"
    "  --header, --no-header, --skip LINES, --encoding NAME (UTF-8 by default)\n"
    "  --drop-incomplete   leave out rows with an empty or NA cell\n"
    "\n"
    "import:\n"
    "  --check TABLE       of inputs and expected outputs; nothing is saved if they differ\n"
    "  --input-offset, --input-scale, --output-offset, --output-scale LIST\n"
    "\n";

void show_help(void) {
    printf("%sactivations: %s\nsolvers: %s\nlosses: %s\n\n", HELP, list_choices(ACTIVATIONS),
           list_choices(SOLVERS), list_choices(LOSSES));
    puts("Exit status: 0 done, 1 an error, 2 wrong usage, 130 interrupted. See also: man nnblas");
    quit(fflush(stdout) != 0 || ferror(stdout));
}
