/* What a model holds. */
#ifndef NNBI_MODEL_H
#define NNBI_MODEL_H

#include "base/pool.h"
#include "net/activation.h"
#include "net/layer.h"
#include "net/posterior.h"
#include "shared/labels.h"

typedef struct {
    double *offset, *scale, *inverse;     /* a value a column, padded to whole cache lines */
    double *centre, *knee;                /* see net/transform.h */
    size_t *compressed, compressed_count; /* the columns that have a knee */
    bool active;                          /* whether it changes anything */
    bool set_by_caller;                   /* so no fit replaces it */
} nnbi_scaling;

/* All that a fit changes. A fit works on a model of its own, and exchanges the two states. */
typedef struct {
    nnbi_pool pool;
    void *weights;            /* a block for each member */
    bool untrained;           /* they are still those that the seed gives */
    nnbi_scaling scaling[2];  /* by nnb_side */
    double *lowest, *highest; /* of each input in training, if `has_range` */
    bool has_range;
    uint64_t fits; /* so far, so that each shuffles differently */
    /* These last only as long as the weights stand. */
    double lambda;          /* for rows of weight 1; negative if none was given or chosen */
    double *output_weights; /* that the fit gave each output's loss */
    double *penalties;      /* each group's multiple of λ */
    double *importance;     /* of each input, if `has_importance` */
    bool has_importance;
    nnbi_posterior *posterior;        /* or NULL */
    struct nnbi_training *unfinished; /* an object of fit/; or NULL */
} nnbi_state;

static constexpr double NNBI_USUAL_LEAKY_SLOPE = 0.01;

/* An object. */
struct nnb_model {
    nnbi_pool pool;
    nnb_type type;
    size_t element_size;
    size_t members; /* the sizes that follow are those of one */
    size_t depth;   /* layers of weights */
    nnbi_layer *layers;
    /* The layers that a block has. A run's working copy may have one more than `depth`: a layer of
     * biases alone, which no sample goes through. Solvers move those constants as any parameter. */
    size_t block_layers;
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
/* Sets a side's offsets and scales, which are valid, and keeps its knees. NULL means 0 or 1. */
void nnbi_assign_scaling(nnb_model *net, nnb_side side, const double *offset, const double *scale);
/* Between models with the same inputs and outputs: one side's scaling; both, and the range. */
void nnbi_copy_scaling(nnb_model *to, const nnb_model *from, nnb_side side);
void nnbi_copy_units(nnb_model *to, const nnb_model *from);
/* Between models with the same inputs and depth: λ, and each group's multiple of it. */
void nnbi_copy_penalties(nnb_model *to, const nnb_model *from);
/* The same network, scaling, range and λ, in the given precision; without labels, error bars or
 * unfinished training. */
nnb_status nnbi_copy_model(nnb_model **copy, const nnb_model *net, nnb_type type);
/* Likewise for one network, with so many constants at 0. */
nnb_status nnbi_copy_with_constants(nnb_model **copy, const nnb_model *net, nnb_type type,
                                    size_t constants);
/* Likewise for one member, as a network of its own. */
nnb_status nnbi_copy_member(nnb_model **copy, const nnb_model *net, size_t member, nnb_type type);
/* Between models of one architecture and precision. */
void nnbi_exchange_states(nnb_model *a, nnb_model *b);
/* Drops what lasts only as long as the weights stand. */
void nnbi_mark_changed(nnb_model *net);
/* Gives the model a posterior whose R and noise are zeros. */
nnb_status nnbi_add_posterior(nnb_model *net, size_t layer, size_t size);
size_t nnbi_label_count(const nnb_model *net, nnb_label kind);

/* Ends `fitting`, and frees a model that a callback freed. NULL is allowed. */
void nnbi_release(nnb_model *net);
/* Refuses NULL, and a model whose fit is calling back. */
nnb_status nnbi_check_changeable(const nnb_model *net);
/* Refuses an ensemble, for a `purpose` that needs one network. */
nnb_status nnbi_check_single(const nnb_model *net, const char *purpose);
nnb_status nnbi_check_layer(const nnb_model *net, size_t layer);
/* That of its least smooth activation among the first `depth`. */
nnbi_smoothness nnbi_smoothness_of(const nnb_model *net, size_t depth);
/* Refuses a network that has step units, for a `purpose` that needs derivatives. */
nnb_status nnbi_check_differentiable(const nnb_model *net, const char *purpose);
/* The same for a purpose that takes derivatives of that order through jets. */
nnb_status nnbi_check_jets(const nnb_model *net, int order, const char *purpose);

/* ---- block.c ---- */

/* Check the pool afterwards. */
void *nnbi_allocate_block(nnbi_pool *pool, const nnb_model *net);
void nnbi_copy_block(const nnb_model *net, void *to, const void *from);
/* Between models of the same widths, in any precisions. Constants may stay as they were. */
void nnbi_convert_block(const nnb_model *to_net, void *to, const nnb_model *from_net,
                        const void *from);
/* A view that is not given in `to` is skipped. */
void nnbi_copy_layer(nnbi_layer_views to, nnbi_layer_views from);
/* Between a block, of either precision, and unrolled order. */
void nnbi_unroll(const nnb_model *net, const void *block, nnb_type type, double *unrolled);
void nnbi_roll(const nnb_model *net, const double *unrolled, void *block, nnb_type type);
/* Σ Θ² without biases. */
double nnbi_squared_weights(const nnb_model *net, const void *block);
/* Gives each member the initial weights of the model's seed. */
void nnbi_randomise(nnb_model *net);
bool nnbi_has_initial_weights(const nnb_model *net);
/* For assertions: aligned, with its padding zero. */
bool nnbi_is_sound_block(const nnb_model *net, const void *block);

/* The constants in a block; NULL if it has none. */
static inline void *nnbi_constants_in(const nnb_model *net, const void *block) {
    if (net->block_layers == net->depth)
        return NULL;
    return nnbi_line_of(&net->layers[net->depth], block, 0);
}

static inline size_t nnbi_block_bytes(const nnb_model *net) {
    return net->storage * net->element_size;
}

static inline void *nnbi_member_weights(const nnb_model *net, size_t member) {
    return nnbi_at(net->state.weights, member * net->storage, net->element_size);
}

/* The weights from each input are a group, and so are those of each later layer. */
static inline size_t nnbi_group_count(const nnb_model *net) {
    return net->inputs + net->depth - 1;
}

static inline size_t nnbi_group_of(const nnb_model *net, const nnbi_layer *layer, size_t input) {
    return layer == net->layers ? input : net->inputs + (size_t)(layer - net->layers) - 1;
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
