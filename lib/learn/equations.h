/* The default fit to the caller's own residuals. A small loss proves nothing there, so attempts are
 * made in pairs, from different starts and on different points, until two agree. The best then goes
 * on with all points. docs/equations.md explains the rule. */
#ifndef NNBI_EQUATIONS_H
#define NNBI_EQUATIONS_H

#include "learn/problem.h"

/* For a problem that is sized. Collective. */
nnb_status nnbi_solve_equations(nnbi_problem *problem, nnb_matrix x, nnb_matrix y,
                                nnb_model **model, nnb_fit_report *report);

#endif
