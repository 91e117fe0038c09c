/* The published data sets, for benchmarks and tests. */
#ifndef TABLES_H
#define TABLES_H

#include <nnblas.h>

/* The numbers of files under NNBLAS_DATA_DIR, joined, as a dense double matrix that the caller
 * frees. `names` ends with NULL. The data is NULL if a file is not there. */
nnb_matrix read_tables(const char *const *names);
nnb_matrix read_table(const char *name);
/* Splits a table's rows by a flag each. The caller frees both. */
void split_table(nnb_matrix table, const char *held_out, nnb_matrix *training, nnb_matrix *test);
/* The speech data with classes from 0, every fourth row held out. Zero if it is not there. */
int read_speech(nnb_matrix *training, nnb_matrix *test);
/* The share of rows that the model classifies correctly. */
double accuracy_on(const nnb_model *net, nnb_matrix x, nnb_matrix classes);

static inline nnb_matrix columns(nnb_matrix m, size_t first, size_t count) {
    return nnb_block(m, 0, first, m.rows, count);
}

#endif
