/* The arguments at which a formula has to be tested.
 *
 * A grid covers all the numbers of the graph's precision. Between its points, each place where a
 * node decides otherwise is narrowed down to neighbouring numbers, and each place where one comes
 * near to doing so is followed to its nearest. */
#ifndef ONNX_PROBES_H
#define ONNX_PROBES_H

#include "onnx/formula.h"

typedef struct {
    formula formula;
    bool (*passes)(const void *context, const evaluation *e);
    const void *context;
    size_t steps;     /* of all evaluations so far */
    double failed_at; /* the argument, once a probe has failed */
} probing;

/* Also false for a formula that changes its course too often to be followed. */
bool passes_everywhere(probing *p);

#endif
