/* The planner climbs each family's ladder while a step pays and the work allows. docs/fitting.md
 * explains the rule. All are collective. */
#ifndef NNBI_PLANNER_H
#define NNBI_PLANNER_H

#include "learn/families.h"

/* An object. */
typedef struct {
    nnbi_pool pool;
    nnbi_scheduler scheduler;
    nnbi_standings standings;
    const nnbi_trial *fresh; /* the best that did not start from the caller's weights */
    double budget;           /* of work */
    size_t trial_count;
    nnbi_trial trials[NNB_MOST_TRIALS];
} nnbi_planner;

void nnbi_start_planner(nnbi_planner *planner, const nnbi_problem *problem);
/* Leaves the winner in the standings, unless the fit is stopped before there is one. */
nnb_status nnbi_climb_ladders(nnbi_planner *planner);
/* The work that is left for the winner's runs on all rows. */
double nnbi_final_allowance(const nnbi_planner *planner, const nnbi_recipe *recipe);
/* The one comparison: by how much a score is better than another, beyond what chance and so many
 * doublings of the model's size explain. It pays if that is positive. */
double nnbi_advantage(const nnbi_problem *problem, const nnbi_verdict *verdict,
                      const nnbi_verdict *other, double doublings);
/* NULL is allowed. */
void nnbi_free_planner(nnbi_planner *planner);

#endif
