/* Training under way: what a checkpoint holds beside the model. */
#ifndef NNBI_TRAINING_H
#define NNBI_TRAINING_H

#include "fit/options.h"

typedef struct {
    double rows; /* that train; for a trainer, its argument */
    int for_trainer;
    double data_digest;   /* tells other data from the data that it began on */
    int sampled_digest;   /* it is format version 1's, which covers only a few rows */
    int describes;        /* it ends with importance and error bars */
    int split_by_content; /* see nnbi_splitter */
    int64_t epochs_done;
    double best_loss;     /* of validation, or J where there is none */
    int64_t stale_epochs; /* since that last fell */
} nnbi_progress;

/* An object. */
typedef struct nnbi_training {
    nnbi_pool pool;
    nnb_fit_options settings; /* only their numbers count */
    nnbi_progress progress;
    nnbi_optimiser optimiser;
    void *current,
        *best; /* with validation, blocks: the optimiser's weights, and the best so far */
} nnbi_training;

/* The model's unfinished training, if the options ask to resume it and it has one; else NULL. */
static inline const nnbi_training *nnbi_resumed(const nnb_model *net,
                                                const nnb_fit_options *options) {
    return options->resume ? net->state.unfinished : NULL;
}

/* An object with the numbers of `like`, and zeroed arrays: those that its solver needs, and `best`
 * and `current` if asked. After a failure it must still be deleted. */
nnb_status nnbi_new_training(nnbi_training **training, const nnb_model *net,
                             const nnbi_training *like, bool keeps_best);
/* The same, with the arrays' contents. */
nnb_status nnbi_copy_training(nnbi_training **training, const nnb_model *net,
                              const nnbi_training *from);

/* One of its arrays, by the name that it has in a file. */
typedef struct {
    char name[48];
    size_t rank; /* 1 for a column */
    nnb_matrix view;
} nnbi_named_array;

/* The most arrays that it has for one layer. */
enum { NNBI_LAYER_ARRAYS = 12 };

/* Lists them, and returns their number. */
size_t nnbi_list_arrays(const nnbi_training *training, const nnb_model *net, size_t layer,
                        nnbi_named_array arrays[NNBI_LAYER_ARRAYS]);

/* Its numbers, as a file holds them. */
enum { NNBI_MOST_SCALARS = 32 };

typedef struct {
    size_t count;
    const char *names[NNBI_MOST_SCALARS];
    double values[NNBI_MOST_SCALARS];
} nnbi_scalars;

void nnbi_list_scalars(const nnbi_training *training, nnbi_scalars *scalars);
/* The reverse. False if one is out of range. */
bool nnbi_restore_scalars(nnbi_training *training, const nnbi_scalars *scalars);

#endif
