/* A table whose inputs are all flags is a list of cases, and a new row may repeat one of them. */
#ifndef NNBI_CASES_H
#define NNBI_CASES_H

#include "data/excerpt.h"

typedef enum {
    NNBI_NEW_INPUTS,    /* a new row has inputs of its own */
    NNBI_NOISY_REPEATS, /* cases recur with different targets, and a new row is one more repeat */
    /* Every case is there and no noise is to be seen, as in a truth table; or there are too few
     * rows to see any. No row can be spared, and they are fitted closely. */
    NNBI_BY_HEART
} nnbi_next_row;

/* The samples are studied, and the excerpt has its inputs. Collective. */
nnbi_next_row nnbi_foresee_next_row(const nnbi_excerpt *excerpt, size_t outputs, nnbi_host *host);
/* The same, from the samples alone. Collective. */
nnb_status nnbi_is_learnt_by_heart(bool *by_heart, const nnbi_samples *samples, size_t outputs,
                                   nnbi_host *host);

#endif
