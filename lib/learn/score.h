/* How well predictions match the rows that their networks did not see. */
#ifndef NNBI_SCORE_H
#define NNBI_SCORE_H

#include "learn/problem.h"

/* On the rows of the first few folds. */
typedef struct {
    size_t folds; /* 0 if there is no verdict */
    double score; /* the logarithm of an error, over the targets' spread; it may be infinite */
    double shares[NNBI_CLUSTERS]; /* each cluster's in the score, for its standard error */
} nnbi_verdict;

/* Predictions are rows × outputs, in the order of the folds' index. Collective. */
void nnbi_judge(nnbi_verdict *verdict, const nnbi_problem *problem, const double *predictions,
                size_t folds);
/* Of the difference between two scores on the same folds. */
double nnbi_standard_error(const nnbi_problem *problem, const nnbi_verdict *a,
                           const nnbi_verdict *b);

static inline double nnbi_probability(const nnbi_problem *problem, double output) {
    return problem->wanted.output == NNB_LOG_SOFTMAX ? exp(output) : output;
}

#endif
