/* A tally, written for people and for programs. */
#ifndef FORMATS_H
#define FORMATS_H

#include "quality/quality.h"

#include <jansson.h>

void print_quality(const quality *q);
json_t *quality_json(const quality *q);

#endif
