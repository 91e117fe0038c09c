/* How to make a model, and what that costs. */
#ifndef NNBI_RECIPE_H
#define NNBI_RECIPE_H

#include "learn/problem.h"

/* Work is counted and not timed, so that the same data gives the same model. One core does about so
 * much in a second, and a user will wait so many seconds for any table. */
#define NNBI_SECOND 1.5e10
#define NNBI_PATIENCE 18

enum { NNBI_MOST_PARTS = 5 };

/* Hidden layers of one width. A straight line has none. */
typedef struct {
    size_t layers, width;
    nnb_activation activation;
} nnbi_shape;

typedef enum {
    NNBI_RANDOM_START,
    NNBI_SHARP_START,  /* narrow first units, trained at a small λ before the evidence takes over */
    NNBI_CALLERS_START /* the caller's weights, and its scaling */
} nnbi_start;

/* A fixed first layer: see encoder.h. */
typedef enum {
    NNBI_NOT_ENCODED,
    NNBI_FEW_STEPS, /* for each input */
    NNBI_MIXED      /* many steps; but every second network reads only the clipped inputs */
} nnbi_encoding;

/* How SOAP is run. */
typedef struct {
    double rate, decay;      /* as in the options */
    double decay_steps;      /* beyond which the decay falls, so that its sum stays; 0 for never */
    double batches_an_epoch; /* within the next two; 0 for the usual batch */
    double least_batch, most_batch;
    double smoothing;     /* of the labels of classes */
    double input_gain;    /* below 1, the first layer starts and stays nearer a line */
    bool gains_with_time; /* so its last trial takes half the work that is left */
} nnbi_descent;

typedef struct {
    nnbi_shape shape; /* where the call does not fix it */
    /* Widths that the call fixes are shared by so many narrower networks, and the model is their
     * mean. With one part, each network is a member of the model. */
    size_t parts;
    size_t networks;
    nnbi_start start;
    nnbi_encoding encoding;
    size_t kept_inputs;     /* the first so many of a screening; 0 for all inputs */
    nnbi_proposal units[2]; /* by nnb_side */
    bool keeps_noisy_components;
    size_t components; /* of the targets, that the networks learn; 0 for the targets themselves */
    /* The evidence overfits noisy data, so it counts so many rows as one, and penalises more. */
    double caution;
    nnb_solver solver;           /* NNB_AUTO leaves each run to the caller's options */
    const nnbi_descent *descent; /* for SOAP */
    double steps;                /* of SOAP, from which its epochs follow */
    int64_t epochs;
    double penalty; /* λ over the number of rows, for L-BFGS */
    /* For a goal. A refinement goes on from the networks of an earlier trial, at this width, and
     * lowers their greatest error: see refinement.h. It may end once its own rows are at `aim`. */
    size_t refinements;
    double aim;
    bool in_float; /* the model, whatever its networks were trained in */
} nnbi_recipe;

static inline bool nnbi_is_line(const nnbi_recipe *recipe) {
    return recipe->shape.layers == 0 && recipe->encoding == NNBI_NOT_ENCODED;
}

static inline bool nnbi_gains_with_time(const nnbi_recipe *recipe) {
    return recipe->descent && recipe->descent->gains_with_time;
}

bool nnbi_same_recipe(const nnbi_recipe *a, const nnbi_recipe *b);
/* Of one of its networks as that is trained: layer 0 is the kept inputs, or their encoding. */
size_t nnbi_trained_width(const nnbi_problem *problem, const nnbi_recipe *recipe, size_t layer);
double nnbi_trained_parameters(const nnbi_problem *problem, const nnbi_recipe *recipe);
/* The rows, over all ranks, that a network trains on in a trial. */
double nnbi_trial_rows(const nnbi_problem *problem, const nnbi_recipe *recipe);
/* Of those that a run sees, the rows that it reads in each epoch. */
double nnbi_rows_an_epoch(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows);
/* The time of a prediction by one member of its model, in multiply-adds of floats. */
double nnbi_prediction_work(const nnbi_problem *problem, const nnbi_recipe *recipe);
/* The work of one run: multiply-adds in double, or their worth in time. */
double nnbi_run_work(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows,
                     double epochs);
/* The most epochs that one run can take within that work. */
double nnbi_epochs_within(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows,
                          double work);
double nnbi_batch_of(const nnbi_recipe *recipe, double rows);
/* Of its encoder, for each input. */
size_t nnbi_bins_of(const nnbi_problem *problem, const nnbi_recipe *recipe);
/* In a few words, such as "2 x 8-10-10-1 silu, lm". */
void nnbi_describe_recipe(const nnbi_problem *problem, const nnbi_recipe *recipe, char *text,
                          size_t size);

#endif
