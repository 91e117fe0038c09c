/* What a model file holds. Saving and loading walk the same list; docs/file-format.md describes it.
 */
#ifndef NNBI_FORMAT_H
#define NNBI_FORMAT_H

#include "fit/training.h"
#include "io/safetensors.h"

#define NNBI_FORMAT_VERSION "2"
#define NNBI_LAMBDA_TENSOR "nnblas.lambda"
#define NNBI_ROOT_TENSOR "nnblas.posterior.root"
#define NNBI_SHAPES_TENSOR "nnblas.posterior.shapes"
#define NNBI_LAYER_KEY "error_bar_layer"
#define NNBI_RANGE_TENSOR "nnblas.input_lowest"
#define NNBI_IMPORTANCE_TENSOR "nnblas.input_importance"
#define NNBI_TRAINING_PREFIX "nnblas.training."
/* What changes a prediction lacks the prefix, so that PyTorch code that does not know it fails on
 * an unexpected key, and gives no wrong numbers. */
#define NNBI_SLOPE_TENSOR "leaky_slope"
extern const char *const nnbi_knee_tensors[2]; /* by nnb_side */

/* By nnb_side: present if the caller set that side's scaling. */
extern const char *const nnbi_set_scaling_keys[2];

/* The name of a layer's "weight" or "bias", as in an nn.Sequential of Linear and activation.
 * Members after the first have a prefix. */
void nnbi_layer_tensor_name(char name[NNBI_NAME_SIZE], size_t member, size_t layer,
                            const char *part);

/* A tensor for scalar i of a training. */
nnbi_tensor_entry nnbi_scalar_entry(const nnbi_scalars *scalars, size_t i);
/* Every tensor of the model, as views of it; with those of its unfinished training, unless that
 * training's `scalars` are NULL. NULL if the pool fails. */
nnbi_tensor_entry *nnbi_list_tensors(nnbi_pool *pool, const nnb_model *net,
                                     const nnbi_scalars *scalars, size_t *count);

/* Makes a model from an open file. On failure it may leave one in *net, which is then freed. */
typedef nnb_status nnbi_model_reader(nnb_model **net, nnbi_tensor_file *file, const nnb_spec *spec);
/* Opens a file, runs a reader on it, and names the file in a message. */
nnb_status nnbi_read_model_file(nnb_model **net, const char *path, nnbi_model_reader *reader,
                                const nnb_spec *spec);

#endif
