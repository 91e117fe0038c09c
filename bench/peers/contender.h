/* A contender in the peer comparison, written in C. compare.py sends a line for each timing:
 *     task type widths hidden output batch rows
 * and reads back the seconds for one step or call, or "nan" for a task that it cannot do. */
#ifndef CONTENDER_H
#define CONTENDER_H

#include "../harness.h"

typedef struct {
    char task[32];
    nnb_type type;
    workload w;
    size_t rows;
} request;

#define TIMING_BUDGET 0.1

double time_request(const request *r);

#endif
