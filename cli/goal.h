/* How a fit stands to --goal. */
#ifndef GOAL_H
#define GOAL_H

#include <nnblas.h>

/* The greatest error over what the goal allows, on rows whose inputs are followed by targets. */
double goal_ratio_on(const nnb_model *net, nnb_matrix rows, const nnb_fit_options *options);
/* Says whether it was met, and if not what would help. */
void print_goal(const nnb_fit_options *options, double ratio, nnb_limit limit);

#endif
