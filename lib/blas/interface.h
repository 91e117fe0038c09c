/* The headers of the CBLAS and LAPACKE that are linked. */
#ifndef NNBI_INTERFACE_H
#define NNBI_INTERFACE_H

#ifdef NNBI_MKL
#include <mkl_cblas.h>
#include <mkl_lapacke.h>
#include <mkl_service.h>
#else
#include <cblas.h>
#include <lapacke.h>
#endif

#endif
