/* Holds out a fraction of each class, or of all rows, by their order over all ranks; or a
 * fraction of the groups. Conditions are never held out. */
#ifndef NNBI_SPLIT_H
#define NNBI_SPLIT_H

#include "data/samples.h"

typedef struct {
    const nnbi_samples *all;
    size_t strata;
    double *totals, *before, *seen; /* rows of each stratum: in all, on lower ranks, so far */
    size_t *index;
    uint64_t seed;
    double fraction;
    double group_limit; /* groups whose keys are below it are held out */
    bool by_content;    /* a row's side comes from its values, so that its copies share it */
} nnbi_splitter;

/* Collective. */
nnb_status nnbi_splitter_init(nnbi_splitter *splitter, nnbi_pool *pool, const nnbi_samples *all,
                              const nnb_model *net, nnbi_host *host, uint64_t seed,
                              double fraction);
/* The two parts share the splitter's index, and last until its next split. Collective. */
void nnbi_split(const nnbi_splitter *splitter, nnbi_host *host, nnbi_samples *kept,
                nnbi_samples *held_out);

#endif
