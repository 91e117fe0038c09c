/* Numbers that instruments and file formats write where there is no value. */
#ifndef FILLS_H
#define FILLS_H

#include "table/dataset.h"

typedef enum { ASK_ABOUT_FILLS, DROP_FILLS, KEEP_FILLS } fill_choice;

/* Fails at a target that looks like one, or drops its rows and returns how many. An input that
 * does is left to the fit, which compresses its column. */
size_t settle_fills(dataset *d, fill_choice choice);

#endif
