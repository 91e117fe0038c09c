/* What a fit adds to its final weights: each input's importance, and error bars. */
#ifndef NNBI_DESCRIBE_H
#define NNBI_DESCRIBE_H

#include "uncertainty/inspection.h"

/* Without held-out rows, fewer than these say too little of the noise. */
enum { NNBI_ROWS_FOR_BARS = 10 };

/* The bars are yet to be calibrated. Any that would overflow are left out, or refused if they were
 * asked for. Collective. */
nnb_status nnbi_describe(nnb_model *net, const nnbi_description *description, bool error_bars,
                         double *effective_parameters);

#endif
