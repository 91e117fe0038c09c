/* Around each call into BLAS or LAPACK that may pack. */
#ifndef NNBI_GATE_H
#define NNBI_GATE_H

/* Waits for a turn. Returns the calling thread's own setting, for nnbi_end_call. */
int nnbi_begin_call(void);
void nnbi_end_call(int setting);

#endif
