/* One pass over rows: their loss, its gradient, and an optimiser's step, on a team of threads. */
#ifndef NNBI_PASS_H
#define NNBI_PASS_H

#include "net/tile.h"
#include "train/samples.h"

typedef struct {
    _Alignas(NNBI_LINE) nnbi_tile tile;
    void *targets, *sigma, *row_weights;
    void *gradient;  /* laid out as the weights are; where they are shared, worker 0 has the one */
    void *published; /* a copy of it, for other threads to add */
    void *scratch;   /* for a turned operand, or part of a gradient that is used at once */
    double *output_losses;
    double loss;
    bool overflowed;
} nnbi_worker;

/* The two sides of a layer's gradient product, for a chunk of rows. */
typedef struct {
    void *lines, *panels;
} nnbi_kept_sides;

typedef struct {
    const nnb_model *net;
    nnbi_host *host;
    nnb_loss loss;
    double huber_delta;
    const double *output_weights; /* multiply each output's loss; or NULL */
    const nnb_model *probe;       /* its outputs stand in for the residuals'; or NULL */

    size_t threads, capacity;
    nnbi_worker *workers;
    bool shares_weights; /* and then keeps, for each layer: */
    nnbi_kept_sides *kept;
    size_t chunk_rows, kept_stride;
    /* The results of nnbi_pass_sum, in one array for one sum across ranks. */
    double *output_losses; /* then the loss, the mass, and the gradient */
    double *gradient;      /* laid out as the weights are */
} nnbi_pass;

/* For passes of about `rows` rows on this rank. Check the pool afterwards. */
void nnbi_pass_init(nnbi_pass *pass, nnbi_pool *pool, const nnb_model *net, nnbi_host *host,
                    const nnbi_record *settings, int threads, size_t rows, bool gradients);

typedef struct {
    double loss; /* Σ weight · loss; not finite if anything overflowed */
    double mass;
} nnbi_pass_result;

/* The loss of all samples on all ranks and, unless NULL, its gradient in unrolled order. Neither
 * has the penalty or is divided by m. Collective. */
double nnbi_pass_sum(nnbi_pass *pass, const nnbi_samples *samples, double *gradient);
/* One step down the gradient of the rows' loss over their mass, of which `mass` is this rank's
 * part. It changes the weights, unless the loss is not finite. Collective. */
nnbi_pass_result nnbi_pass_step(nnbi_pass *pass, const nnbi_samples *samples, nnbi_rows rows,
                                double mass, const nnbi_update_rule *rule,
                                const nnbi_training *training);

/* nnbi_tile_load, with the rows' weights and measurement errors. */
void nnbi_worker_load(nnbi_worker *worker, const nnbi_samples *samples, const nnbi_rows *rows,
                      bool all_as_units);

#endif
