/* The host during a training call: its floating-point mode and its other ranks.
 * Without ranks, each collective function here does nothing. */
#ifndef NNBI_HOST_H
#define NNBI_HOST_H

#include "base/float_mode.h"

#include <nnblas.h>

typedef struct {
    nnbi_float_mode mode;
    nnb_ranks ranks;
    bool broken; /* a sum failed; all later ones give NaN, which ends any solver */
} nnbi_host;

static inline bool nnbi_distributed(const nnbi_host *host) {
    return host->ranks.sum != NULL;
}

/* The status and message of a sum that failed. */
nnb_status nnbi_sum_failure(void);
/* Every rank gets the same bits, whatever order the host adds in. */
void nnbi_sum_ranks(nnbi_host *host, double *values, size_t count);
double nnbi_total(nnbi_host *host, double value);
/* Each value becomes the greatest over the ranks, or the least if `sign` is -1. */
void nnbi_extreme_of_ranks(nnbi_host *host, double *values, size_t count, double sign);
/* before = the sums over the ranks below this one. */
void nnbi_sum_lower_ranks(nnbi_host *host, const double *values, double *before, size_t count);
/* Every rank gets rank 0's values, so that unlike processors still take the same decisions. */
void nnbi_follow_first_rank(nnbi_host *host, double *values, size_t count);
/* The status and message of the lowest rank that failed, on all of them. */
nnb_status nnbi_first_failure(nnbi_host *host, nnb_status status);

static inline nnb_status nnbi_agree(nnbi_host *host, nnb_status status) {
    nnb_status first = nnbi_distributed(host) ? nnbi_first_failure(host, status) : NNB_OK;
    return first != NNB_OK ? first : status;
}

#endif
