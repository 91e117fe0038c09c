/* What a model holds. */
#ifndef NNBI_MODEL_H
#define NNBI_MODEL_H

#include "base/pool.h"
#include "net/activation.h"
#include "net/layer.h"

typedef struct {
    double *offset, *scale, *inverse; /* a value a column, padded to whole cache lines */
    bool active;                      /* whether it changes anything */
    bool set_by_caller;               /* so no fit replaces it */
} nnbi_scaling;

/* The Laplace approximation: the parameters' covariance is Rᵀ R, in unrolled order. An object. */
typedef struct {
    nnbi_pool pool;
    double *root; /* R, lower triangular, `stride` wide */
    size_t stride;
    double *noise; /* each output's standard deviation, in scaled units */
} nnbi_posterior;

/* The most parameters for which a matrix of parameters² is made. */
enum { NNBI_DENSE_LIMIT = 8192 };

/* All that a fit changes. A fit works on a model of its own, and exchanges the two states. */
typedef struct {
    nnbi_pool pool;
    void *weights;            /* a block */
    bool untrained;           /* they are still those that the seed gives */
    nnbi_scaling scaling[2];  /* by nnb_side */
    double *lowest, *highest; /* of each input in training, if `has_range` */
    bool has_range;
    uint64_t fits; /* so far, so that each shuffles differently */
    /* These last only as long as the weights stand. */
    double lambda;             /* for rows of weight 1; negative if none was given or chosen */
    double *output_weights;    /* that the fit gave each output's loss */
    nnbi_posterior *posterior; /* or NULL */
    struct nnbi_training *unfinished; /* an object of fit/; or NULL */
} nnbi_state;

#define NNBI_USUAL_LEAKY_SLOPE 0.01

enum { NNBI_LABEL_KINDS = NNB_COLUMN_LAYOUT + 1 };

/* An object. */
struct nnb_model {
    nnbi_pool pool;
    nnb_type type;
    size_t element_size;
    size_t depth; /* layers of weights */
    nnbi_layer *layers;
    size_t *widths;
    nnb_activation *activations;
    double leaky_slope;
    size_t inputs, outputs, widest;
    size_t units;      /* in a tile, bias units included */
    size_t parameters; /* as the user counts them */
    size_t storage;    /* elements in a block */
    uint64_t seed;
    nnbi_state state;
    uint64_t revision;               /* grows whenever the weights change from outside a trainer */
    char **labels[NNBI_LABEL_KINDS]; /* each NULL until it is used */
    bool fitting;                    /* so a callback may not change it, */
    bool doomed;                     /* and one that frees it leaves that to the fit */
};

/* ---- model.c ---- */

/* A model of that architecture, with all weights zero. */
nnb_status nnbi_create_blank(nnb_model **net, const nnb_spec *spec);
/* Sets a side's scaling, which is valid. NULL means 0 or 1. */
void nnbi_assign_scaling(nnb_model *net, nnb_side side, const double *offset, const double *scale);
/* The same network, scaling, range and λ, in the given precision; without labels, error bars or
 * unfinished training. */
nnb_status nnbi_copy_model(nnb_model **copy, const nnb_model *net, nnb_type type);
/* Between models of one architecture and precision. */
void nnbi_exchange_states(nnb_model *a, nnb_model *b);
/* Drops what lasts only as long as the weights stand. */
void nnbi_mark_changed(nnb_model *net);
/* Gives the model a posterior of zeros. */
nnb_status nnbi_add_posterior(nnb_model *net);
size_t nnbi_label_count(const nnb_model *net, nnb_label kind);

/* Refuses NULL, and a model whose fit is calling back. */
nnb_status nnbi_check_changeable(const nnb_model *net);
nnb_status nnbi_check_layer(const nnb_model *net, size_t layer);
/* That of its least smooth activation among the first `depth`. */
nnbi_smoothness nnbi_smoothness_of(const nnb_model *net, size_t depth);
/* Refuses a network that has step units, for a `purpose` that needs derivatives. */
nnb_status nnbi_check_differentiable(const nnb_model *net, const char *purpose);

/* ---- block.c ---- */

/* Check the pool afterwards. */
void *nnbi_allocate_block(nnbi_pool *pool, const nnb_model *net);
void nnbi_copy_block(const nnb_model *net, void *to, const void *from);
/* Between models of the same widths, in any precisions. */
void nnbi_convert_block(const nnb_model *to_net, void *to, const nnb_model *from_net,
                        const void *from);
/* A view that is not given in `to` is skipped. */
void nnbi_copy_layer(nnbi_layer_views to, nnbi_layer_views from);
/* Between a block, of either precision, and unrolled order. */
void nnbi_unroll(const nnb_model *net, const void *block, nnb_type type, double *unrolled);
void nnbi_roll(const nnb_model *net, const double *unrolled, void *block, nnb_type type);
/* Σ Θ² without biases. */
double nnbi_squared_weights(const nnb_model *net, const void *block);
/* The initial weights for a seed. */
void nnbi_randomise(const nnb_model *net, void *block, uint64_t seed);
bool nnbi_has_initial_weights(const nnb_model *net);
/* For assertions: aligned, with its padding zero. */
bool nnbi_is_sound_block(const nnb_model *net, const void *block);

static inline size_t nnbi_block_bytes(const nnb_model *net) {
    return net->storage * net->element_size;
}

static inline const nnbi_activation *nnbi_output_activation(const nnb_model *net) {
    return nnbi_activation_of(net->activations[net->depth - 1]);
}

/* Whether the outputs are the probabilities of classes, or their logarithms. */
static inline bool nnbi_classifies(const nnb_model *net) {
    return nnbi_output_activation(net)->variance && !net->state.scaling[NNB_OUTPUTS].active;
}

static inline size_t nnbi_side_width(const nnb_model *net, nnb_side side) {
    return side == NNB_INPUTS ? net->inputs : net->outputs;
}

/* Whether a fit may take this side's scaling from its data. */
static inline bool nnbi_awaits_scaling(const nnb_model *net, nnb_side side) {
    return net->state.untrained && !net->state.scaling[side].set_by_caller;
}

static inline nnbi_affine nnbi_into_network(const nnb_model *net, nnb_side side) {
    const nnbi_scaling *s = &net->state.scaling[side];
    return s->active ? (nnbi_affine){s->offset, s->inverse} : (nnbi_affine){NULL, NULL};
}

static inline nnbi_affine nnbi_out_of_network(const nnb_model *net) {
    const nnbi_scaling *s = &net->state.scaling[NNB_OUTPUTS];
    return s->active ? (nnbi_affine){s->offset, s->scale} : (nnbi_affine){NULL, NULL};
}

/* The same change of units for a difference or a derivative. */
static inline nnbi_affine nnbi_without_offset(nnbi_affine change) {
    return (nnbi_affine){NULL, change.factor};
}

#endif
