/* Workspaces, and the walk over a caller's rows that every kind of prediction shares. */
#ifndef NNBI_WORKSPACE_H
#define NNBI_WORKSPACE_H

#include "net/tile.h"

#include <stdatomic.h>

/* Samples at a time in an error bar's products, and lines of the posterior at a time. */
enum { NNBI_STD_LANES = 32, NNBI_STD_BAND = 48 };

typedef struct {
    double *values, *deltas; /* a float tile's, widened */
    double *slopes;          /* j: the posterior's size × lanes */
    double *spreads;         /* outputs × lanes: the members' variance */
    double *column;          /* one sample's slopes */
    double *band;            /* NNBI_STD_BAND × lanes */
} nnbi_std_scratch;

struct nnb_workspace {
    nnbi_pool pool;
    nnb_type type;
    size_t depth, members;
    const size_t *widths;
    atomic_bool in_use; /* kept only with assertions */
    nnbi_tile tile;
    nnbi_std_scratch std;
};

/* For Hessians, the lanes take each row once for each output, and then the inputs. */
typedef enum { NNBI_VALUES, NNBI_DERIVATIVES, NNBI_HESSIANS, NNBI_ERROR_BARS } nnbi_needs;

typedef struct nnbi_query nnbi_query;

/* A call that maps rows of x to rows of up to three outputs. */
struct nnbi_query {
    const nnb_model *net;
    const nnb_matrix *x;
    struct {
        const nnb_matrix *view; /* NULL if unused, or optional and not given */
        const char *name;
        size_t cols;
        nnbi_access access;
    } outputs[3];
    const nnb_matrix *v; /* a second input, rows × outputs; or NULL */
    size_t argument;     /* a layer or a kind */
    nnbi_needs needs;
    bool by_rows;   /* through net/rows.h, and not a tile */
    bool invariant; /* see nnbi_tile */
    double passes;  /* the work of a row, in forward passes */
    /* Answers at most a tile of rows. Unless `by_rows` or for Hessians, they are loaded. */
    void (*answer)(const nnbi_query *query, nnb_workspace *workspace, nnbi_range rows);
};

static inline const nnb_matrix *nnbi_optional(const nnb_matrix *m) {
    return nnbi_given(m) ? m : NULL;
}

/* Checks the views and the workspace, which may be NULL, and answers all rows. */
nnb_status nnbi_run_query(const nnbi_query *query, nnb_workspace *workspace);
/* nnbi_load_inputs, for all members. */
void nnbi_load_members(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                       bool all_as_units);
/* Propagates a loaded tile to its outputs, and stores them in y unless it is NULL. */
void nnbi_predict_tile(const nnbi_tile *tile, bool slopes, const nnb_matrix *y, nnbi_range rows);

#endif
