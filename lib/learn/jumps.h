/* A network can meet its conditions, and then leap to a trivial solution before the next point. No
 * residual sees that, and all attempts may agree on it. But its slopes at the two points then do
 * not account for the change in its value between them. */
#ifndef NNBI_JUMPS_H
#define NNBI_JUMPS_H

#include "learn/problem.h"

enum { NNBI_MOST_LINKS = 256 };

/* Some conditions' rows, each with the nearest row of this rank that is no condition. */
typedef struct {
    size_t count, rows[NNBI_MOST_LINKS][2];
} nnbi_links;

void nnbi_link_conditions(nnbi_links *links, const nnbi_problem *problem);
/* The greatest jump over those links, as a share of an output's scale. Collective. */
nnb_status nnbi_measure_jump(double *jump, const nnbi_links *links, const nnbi_samples *all,
                             const nnb_model *net, nnbi_host *host);

#endif
