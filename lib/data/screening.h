/* Which of many inputs the targets depend on.
 *
 * Inputs are picked one at a time, as in a stagewise additive model. Each is cut into a few bins.
 * The next pick is the one whose bins' means of the residuals are least like chance, and those
 * means are then subtracted, so that a copy of a picked input adds nothing. The residuals' sizes
 * are tested too, which reveals an input that acts only in a product with another. */
#ifndef NNBI_SCREENING_H
#define NNBI_SCREENING_H

#include "data/samples.h"

enum { NNBI_MOST_SCREENED = 32 };

typedef struct {
    size_t order[NNBI_MOST_SCREENED]; /* of the picks, as far as there are inputs */
    size_t evident;                   /* how many of the first are beyond chance */
} nnbi_screening;

/* `units` has the scaling of both sides. Collective. */
nnb_status nnbi_screen_inputs(nnbi_screening *screening, const nnbi_samples *samples,
                              const nnb_model *units, nnbi_host *host);

#endif
