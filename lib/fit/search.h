/* The automatic fit: propose a few candidates, judge them on rows that they did not see, and keep
 * the best. docs/fitting.md states the rule. */
#ifndef NNBI_SEARCH_H
#define NNBI_SEARCH_H

#include "data/folds.h"
#include "data/knees.h"
#include "fit/call.h"
#include "fit/describe.h"

enum { NNBI_MOST_PARTS = 5, NNBI_MOST_TRIALS = 64, NNBI_LINE = 0, NNBI_SHARP_INPUTS = 3 };

/* How to make a model. */
typedef struct {
    nnb_spec frame; /* the architecture of its members */
    /* The networks that are trained have 1/`division` of its hidden widths; or are NNBI_LINE. */
    size_t division;
    size_t networks;        /* they share one member if they are divided, and else are members */
    nnbi_proposal units[2]; /* by nnb_side */
    bool from_caller;       /* they start from the caller's weights, and keep its scaling */
    bool cautious;          /* it takes its caution from the lowest error so far */
    double caution;         /* see fit/run.h */
    bool sharp; /* its first units start narrow, and are trained at a small λ before the evidence */
    nnb_solver solver; /* NNB_AUTO leaves each run to the caller's options */
    int64_t epochs;
} nnbi_recipe;

/* A recipe, trained for each fold and judged. */
typedef struct {
    nnbi_recipe recipe;
    nnb_model *networks[NNBI_MOST_FOLDS][NNBI_MOST_PARTS];
    size_t borrowed;     /* of each fold's networks, from an earlier trial */
    double *predictions; /* of the folds' rows, in their order */
    double *shares;      /* each of those rows' in the score, for its standard error */
    double score;        /* the logarithm of an error; infinite if it was not judged */
} nnbi_trial;

typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    nnb_fit_options options;
    nnb_model *caller; /* nnb_fit's, which is only read; or NULL */
    nnb_spec wanted;   /* zeros where the search may choose */
    nnbi_samples all;
    nnbi_survey survey;
    nnb_model *units[NNBI_PROPOSALS]; /* networks without hidden layers, for their scaling */
    nnbi_folds folds;
    double *row_weights; /* of the run under way */
    nnb_model *shown;    /* its model, if the caller's is to show it */
    bool in_trial, stopped;
    size_t trial_count;
    nnbi_trial trials[NNBI_MOST_TRIALS];
} nnbi_search;

/* All are collective. */

/* recipe.c */

/* Trains one network of a recipe on all rows but `fold`'s; NNBI_MOST_FOLDS leaves none out. It goes
 * on from *network, unless that is NULL. `key` is its number times NNBI_MOST_FOLDS, plus its
 * fold's, and gives its seed. */
nnb_status nnbi_train_network(nnbi_search *search, const nnbi_recipe *recipe, size_t fold,
                              uint64_t key, nnb_model **network, nnb_fit_report *report);
/* The model that a recipe's trained networks make. */
nnb_status nnbi_assemble(nnbi_search *search, const nnbi_recipe *recipe, nnb_model *const *networks,
                         nnb_model **model);
/* Of one of its networks. Not collective. */
double nnbi_recipe_parameters(const nnbi_recipe *recipe);

/* score.c */

/* Sets the score and shares from the predictions. */
void nnbi_score(nnbi_search *search, nnbi_trial *trial);
/* Whether its score is lower than the other's by more than so many standard errors. */
bool nnbi_beats(nnbi_search *search, const nnbi_trial *trial, const nnbi_trial *other,
                double errors);
/* The report's quality and the options' `held_out_predictions`, for a model with that scaling. */
void nnbi_report_quality(nnbi_search *search, const nnbi_trial *trial, const nnb_model *model,
                         nnb_fit_report *report);

/* candidates.c: the trial that won, with its recipe made ready for all rows. */
nnb_status nnbi_choose(nnbi_search *search, const nnbi_trial **winner, nnbi_recipe *recipe);

/* search.c: from the caller's data to a finished model; NULL if the caller's stands. */
nnb_status nnbi_search_model(nnbi_search *search, nnb_matrix x, nnb_matrix y, nnb_model **model,
                             nnb_fit_report *report);
void nnbi_end_search(nnbi_search *search);

#endif
