/* The model that a recipe's trained networks make. */
#ifndef NNBI_ASSEMBLE_H
#define NNBI_ASSEMBLE_H

#include "learn/recipe.h"

/* The hidden layers that the call asks for, even if the model is a straight line. */
size_t nnbi_layers_around_line(const nnbi_problem *problem);
/* Whether the architecture that the call fixes has room for a straight line. */
bool nnbi_has_room_for_line(const nnbi_problem *problem);
/* Not collective. */
nnb_status nnbi_assemble(const nnbi_problem *problem, const nnbi_recipe *recipe,
                         nnb_model *const *networks, nnb_model **model);

#endif
