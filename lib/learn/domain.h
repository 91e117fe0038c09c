/* What the search for a solution knows of the points at which the caller's equations hold. */
#ifndef NNBI_DOMAIN_H
#define NNBI_DOMAIN_H

#include "learn/jumps.h"
#include "objective/residual_survey.h"

enum { NNBI_PARTS = 5, NNBI_NO_PART = NNBI_PARTS };

/* The problem's samples have their conditions, and its plain units suit the solution. */
typedef struct {
    const nnbi_problem *problem;
    nnbi_samples validation; /* the caller's; if it has rows, they are what is held out */
    uint8_t *parts;          /* of each row, to be held out; none for a condition */
    /* Or NULL. Where the conditions start a history: how late each row is in it, from 0 to 1. */
    double *times;
    double target_precision; /* 1 over the targets' usual error, in the network's units; or 1 */
    nnbi_links links;
} nnbi_domain;

/* Checks the data, and studies it. Collective. */
nnb_status nnbi_study_domain(nnbi_domain *domain, nnbi_problem *problem, nnb_matrix x,
                             nnb_matrix y);

#endif
