/* What a model holds, and how its parameters lie in memory. */
#ifndef NNBI_MODEL_H
#define NNBI_MODEL_H

#include "base/pool.h"
#include "base/view.h"
#include "simd/kernels.h"

/* A layer is a matrix of `lines` × `columns` in the model's one block of weights. Normally it is
 * W = Θᵀ: a line for each input, then a line of biases. Three kinds of layer are `by_output`
 * instead, a line for each output with its bias last: a `narrow` one, which would be mostly
 * padding; one too large for the cache, which the forward product then reads in the order of
 * memory; and a first layer that takes `row_inputs`. Padding is zero, and stays so. */
typedef struct {
    size_t inputs, outputs;
    nnb_activation activation;
    bool by_output, narrow;
    size_t lines, columns, stride;
    size_t offset;          /* in the block */
    size_t first_parameter; /* in unrolled order */
    size_t first_unit;      /* of its inputs in a tile; the bias unit and its outputs follow */
} nnbi_layer;

typedef struct {
    double *offset, *scale, *inverse; /* a value a column, padded to whole lines */
    bool active;                      /* whether it changes anything */
    bool set_by_caller;               /* so no fit replaces it */
} nnbi_scaling;

/* The Laplace approximation: the parameters' covariance is Rᵀ R, in unrolled order. */
typedef struct {
    nnbi_pool pool;
    double *root; /* R, lower triangular, `stride` wide */
    size_t stride;
    double *noise; /* each output's standard deviation, in scaled units */
} nnbi_posterior;

/* The most parameters for which a matrix of parameters² is made. */
enum { NNBI_DENSE_LIMIT = 8192 };

/* The settings that training runs on, none of them automatic any more, and where it stands. All
 * doubles, which is how a checkpoint holds them. */
typedef struct {
    double solver, loss, schedule, epochs, batch_size, learning_rate, momentum, weight_decay;
    double lambda, huber_delta, tolerance, patience, validation_fraction, shuffle;
    double seed_high, seed_low;
    double rows;        /* that train; negative for a trainer's */
    double data_digest; /* tells other data from the data that it began on */
    double steps, rows_seen, epochs_done;
    double best_loss, stale_epochs; /* of validation, or of J where there is none */
    double whole_digest;            /* 0 if the digest is format version 1's, of a few rows */
} nnbi_record;

/* Training under way. The arrays are laid out as the weights are, and may be NULL. */
typedef struct {
    nnbi_pool pool;
    nnbi_record record;
    void *first_moment, *second_moment;
    void *current, *best; /* with validation: the optimiser's weights, and the best so far */
    bool lent;            /* to the model, by a fit that is calling back */
} nnbi_training;

enum { NNBI_LABEL_KINDS = NNB_COLUMN_LAYOUT + 1 };

struct nnb_model {
    nnbi_pool pool;
    nnb_type type;
    size_t element_size;
    size_t depth; /* layers of weights */
    nnbi_layer *layers;
    size_t *widths;
    nnb_activation *activations;
    size_t inputs, outputs, widest;
    size_t row_inputs; /* leading inputs, in whole lines, that a tile may leave in rows */
    size_t units;      /* in a tile, bias units included */
    size_t parameters; /* as the user counts them */
    size_t storage;    /* elements in `weights` */
    void *weights;
    nnbi_scaling scaling[2];  /* by nnb_side */
    double *lowest, *highest; /* of each input in training, if `has_range` */
    bool has_range;
    bool untrained; /* the weights are still those that the seed gives */
    bool fitting;   /* so a callback may not change it, */
    bool doomed;    /* and one that frees it leaves that to the fit */
    double lambda; /* of the last fit, for rows of weight 1; negative if none was given or chosen */
    double *output_weights; /* that it gave each output's loss */
    uint64_t seed;
    uint64_t fits;     /* so far, so that each shuffles differently */
    uint64_t revision; /* grows whenever what was derived from the weights is dropped */
    char **labels[NNBI_LABEL_KINDS]; /* each NULL until it is used */
    nnbi_posterior *posterior;       /* or NULL */
    nnbi_training *unfinished;       /* or NULL */
};

/* A model of that architecture, with all weights zero. */
nnb_status nnbi_create_blank(nnb_model **net, const nnb_spec *spec);
/* The same network and scaling, in the given precision. */
nnb_status nnbi_convert(nnb_model **copy, const nnb_model *net, nnb_type type);
void nnbi_randomise(nnb_model *net, uint64_t seed);
/* Whether the weights are those that nnbi_randomise gives for the model's seed. */
bool nnbi_has_initial_weights(const nnb_model *net);
/* Refuses NULL, and a model whose fit is calling back. */
nnb_status nnbi_check_changeable(const nnb_model *net);
/* Drops the error bars, λ and unfinished training: the weights or their meaning have changed. */
void nnbi_mark_changed(nnb_model *net);

nnb_status nnbi_posterior_create(nnbi_posterior **posterior, const nnb_model *net);
void nnbi_posterior_free(nnbi_posterior *posterior);
/* With the arrays that the record's solver needs, and `best` and `current` if asked. */
nnb_status nnbi_training_create(nnbi_training **state, const nnb_model *net,
                                const nnbi_record *record, bool keeps_best);
void nnbi_training_free(nnbi_training *state);

/* Whether a fit may take this side's scaling from its data. */
static inline bool nnbi_awaits_scaling(const nnb_model *net, nnb_side side) {
    return net->untrained && !net->scaling[side].set_by_caller;
}

static inline size_t nnbi_weight_bytes(const nnb_model *net) {
    return net->storage * net->element_size;
}

/* A line of a layer, in any block laid out as the weights are. */
static inline void *nnbi_line_of(const nnb_model *net, const void *block, const nnbi_layer *layer,
                                 size_t line) {
    return nnbi_at(block, layer->offset + line * layer->stride, net->element_size);
}

static inline nnb_activation nnbi_output_activation(const nnb_model *net) {
    return net->activations[net->depth - 1];
}

static inline size_t nnbi_side_width(const nnb_model *net, nnb_side side) {
    return side == NNB_INPUTS ? net->inputs : net->outputs;
}

nnb_status nnbi_check_layer(const nnb_model *net, size_t layer);
/* Refuses a network that has step units, for a `purpose` that needs derivatives. */
nnb_status nnbi_check_differentiable(const nnb_model *net, const char *purpose);

/* A layer's weights (outputs × inputs) and biases (outputs × 1) in any block laid out as the
 * model's weights are. */
typedef struct {
    nnb_matrix weights, biases;
} nnbi_layer_views;

nnbi_layer_views nnbi_view_layer(const nnb_model *net, size_t layer, const void *block,
                                 nnb_type type);
/* Between such a block and unrolled order. */
void nnbi_unroll(const nnb_model *net, const void *block, nnb_type type, double *unrolled);
void nnbi_roll(const nnb_model *net, const double *unrolled, void *block, nnb_type type);
/* Between models of the same widths, in any precisions. */
void nnbi_copy_weights(nnb_model *to, const nnb_model *from);
/* Σ Θ² without biases. */
double nnbi_squared_weights(const nnb_model *net);
/* to[i] += factor · from[i] for each unrolled parameter that is not a bias; NULL `from` is 1. */
void nnbi_add_to_weights(const nnb_model *net, double *to, double factor, const double *from);

/* Sets a side's scaling, which is valid. NULL means 0 or 1. */
void nnbi_assign_scaling(nnb_model *net, nnb_side side, const double *offset, const double *scale);

static inline nnbi_affine nnbi_into_network(const nnb_model *net, nnb_side side) {
    const nnbi_scaling *s = &net->scaling[side];
    return s->active ? (nnbi_affine){s->offset, s->inverse} : (nnbi_affine){NULL, NULL};
}

static inline nnbi_affine nnbi_out_of_network(const nnb_model *net) {
    const nnbi_scaling *s = &net->scaling[NNB_OUTPUTS];
    return s->active ? (nnbi_affine){s->offset, s->scale} : (nnbi_affine){NULL, NULL};
}

/* The same change of units for a difference or a derivative. */
static inline nnbi_affine nnbi_without_offset(nnbi_affine change) {
    return (nnbi_affine){NULL, change.factor};
}

size_t nnbi_label_count(const nnb_model *net, nnb_label kind);
void nnbi_free_labels(nnb_model *net);

#endif
