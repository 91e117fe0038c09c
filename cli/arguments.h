/* The command line. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include "dataset/schema.h"

#include <nnblas.h>

typedef enum { TRAIN = 1, PREDICT = 2, EVAL = 4, INFO = 8, IMPORT = 16, EXPORT = 32 } command;

typedef struct {
    char **files; /* the arguments that are not flags, ending with NULL */
    size_t file_count;
    char *output, *plot, *check, *from;
    table_options table;
    column_choices columns;
    const char *hidden, *activation;
    nnb_activation output_activation;
    double leaky_slope;
    nnb_type type;
    nnb_fit_options fit;
    double holdout; /* negative if automatic */
    double holdout_last;
    size_t members;
    const char *scaling[2][2]; /* lists, by nnb_side: the offsets and the scales */
    bool json, trials, error_bars, jacobian, quiet;
} arguments;

/* argv[0] is the command's name. */
arguments parse_arguments(command which, int argc, char **argv);
double number_argument(const char *flag, const char *text);
size_t count_argument(const char *flag, const char *text, size_t least);
/* --activation as a spec's hidden activations: one for all, or one for each, with n_layers. */
void set_hidden_activations(nnb_spec *spec, const char *list);
/* Fails unless `path` can be written, and is none of the command's other files. */
void check_output_path(const arguments *a, const char *path);

#endif
