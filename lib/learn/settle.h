/* Fits a family's recipe to the call and to the work allowed. */
#ifndef NNBI_SETTLE_H
#define NNBI_SETTLE_H

#include "learn/recipe.h"

typedef enum { NNBI_SETTLED, NNBI_UNSUITED, NNBI_TOO_COSTLY } nnbi_settlement;

/* Gives it what the call fixes, its components and its epochs. `allowance` is the work that a trial
 * of one network by LM may take. */
nnbi_settlement nnbi_settle_recipe(nnbi_recipe *recipe, const nnbi_problem *problem,
                                   double allowance);

#endif
