/* The baseline: a network as loops over its neurons, one sample at a time. */
#ifndef LOOPS_H
#define LOOPS_H

#include "harness.h"

typedef struct loops loops;

typedef struct {
    /* Copies the weights of the problem's model. Its data is row-major, in the model's type. */
    loops *(*create)(const workload *w, const problem *p);
    void (*predict)(loops *net, size_t rows);    /* into p->out */
    void (*accumulate)(loops *net, size_t rows); /* adds their gradient */
    void (*step)(loops *net, double factor); /* weights -= factor · gradient, which is cleared */
    void (*free)(loops *net);
} loop_network;

extern const loop_network loops_f32, loops_f64;

#endif
