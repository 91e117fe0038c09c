/* A model as source code that needs no library. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <nnblas.h>

#include <stdio.h>

void write_c(FILE *file, const nnb_model *net, const char *name);
void write_fortran(FILE *file, const nnb_model *net, const char *name);

#endif
