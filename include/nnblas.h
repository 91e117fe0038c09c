/* libnnblas: multilayer perceptrons on CBLAS and LAPACKE.
 *
 * The shortest way from data to predictions, with x of rows × inputs and y of rows × outputs:
 *
 *     nnb_model *net;
 *     nnb_learn(&net, nnb_rows(x, rows, inputs), nnb_rows(y, rows, outputs), NULL, NULL);
 *     nnb_predict(net, nnb_rows(point, 1, inputs), nnb_rows(result, 1, outputs), NULL);
 *     nnb_free(net);
 *
 * Most programs need only these calls:
 *
 *     nnb_learn               makes a model from data, and chooses its architecture
 *     nnb_create, nnb_fit     take its place where you choose the architecture
 *     nnb_predict             gives values, or the probabilities of classes
 *     nnb_predict_std         gives them with error bars
 *     nnb_jacobian            gives their slopes
 *     nnb_save, nnb_load      keep a model in a file
 *     nnb_free                frees it
 *     nnb_last_error          says why a call failed
 *
 * Rules for every function:
 * - Whatever can fail returns an nnb_status, and nnb_last_error() names the cause. A failed call
 *   leaves the model, and any file, as they were; NNB_DIVERGED is the one exception.
 * - Data is one sample a row, in the caller's units, of any element type and layout.
 * - A pointer is kept after a call, or may be NULL, only where that is stated.
 * - Any number of threads may share a const model. A workspace, a trainer or a model that is being
 *   changed belongs to one thread at a time. */
#ifndef NNBLAS_H
#define NNBLAS_H

#include <stddef.h>
#include <stdint.h>

#define NNB_VERSION "0.3.0"

#if defined(__GNUC__)
#define NNB_API __attribute__((visibility("default")))
#else
#define NNB_API
#endif

/* Making a view reads nothing, so an output that is not initialised deserves no warning. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define NNB_UNREAD_ __attribute__((access(none, 1)))
#else
#define NNB_UNREAD_
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum nnb_status {
    NNB_OK = 0,
    NNB_BAD_ARGUMENT = 1, /* a wrong shape, option or pointer */
    NNB_BAD_DATA = 2,     /* a value in the data: NaN, infinity, a class or target out of range */
    NNB_TOO_LARGE = 3,    /* past a stated limit */
    NNB_NO_MEMORY = 4,
    NNB_IO_ERROR = 5,    /* the system refused a read, a write or a sum across ranks */
    NNB_BAD_FILE = 6,    /* damaged, or not a model */
    NNB_UNAVAILABLE = 7, /* the model holds no error bars, input range or unfinished training */
    NNB_DIVERGED = 8     /* the cost overflowed; the model holds the last finite weights */
} nnb_status;

/* The message of this thread's last failure, valid until its next one. Never NULL. */
NNB_API const char *nnb_last_error(void);

/* ---- Matrix views ---- */

typedef enum nnb_type { NNB_F32 = 1, NNB_F64 = 2, NNB_I32 = 3, NNB_I64 = 4 } nnb_type;

enum { NNB_READ_ONLY = 1, NNB_OUT_OF_RANGE = 2 }; /* flags of a view */

/* The caller's memory: element (i, j) is data[i * row_stride + j * col_stride]. Nothing between
 * the elements is read or written. An output may not share elements with another argument. */
typedef struct nnb_matrix { /* NOLINT: its padding is part of the ABI */
    void *data;
    nnb_type type;
    size_t rows, cols;
    ptrdiff_t row_stride, col_stride;
    unsigned flags;
} nnb_matrix;

/* Makes a view. It is checked by the call that receives it. */
NNB_API NNB_UNREAD_ nnb_matrix nnb_view(const void *data, nnb_type type, size_t rows, size_t cols,
                                        ptrdiff_t row_stride, ptrdiff_t col_stride, unsigned flags);
/* m with rows and columns swapped: how column-major data is passed. */
NNB_API nnb_matrix nnb_transposed(nnb_matrix m);
/* Part of m. A block that does not lie inside m gives a view that every call refuses. */
NNB_API nnb_matrix nnb_block(nnb_matrix m, size_t row, size_t col, size_t rows, size_t cols);
/* "No matrix", for the arguments that are optional. So is a view that is all zeros. */
#define NNB_NONE nnb_view(NULL, NNB_F64, 0, 0, 0, 0, 0)
/* nnb_rows(p, rows, cols), defined at the end of this file, is a dense row-major view of float,
 * double, int or int64_t. A const pointer gives a view that is refused as an output. */

/* ---- Models ---- */

typedef enum nnb_activation {
    NNB_DEFAULT_ACTIVATION = 0, /* tanh in a hidden layer, linear in the output layer */
    NNB_LINEAR = 1,
    NNB_SIGMOID = 2,
    NNB_TANH = 3,
    NNB_RELU = 4,
    NNB_LEAKY_RELU = 5, /* spec.leaky_slope below zero */
    NNB_SOFTPLUS = 6,
    NNB_SILU = 7,
    NNB_GELU = 8,     /* z Φ(z) */
    NNB_STEP = 9,     /* 1 for z > 0, else 0; for prediction only */
    NNB_SOFTMAX = 10, /* the output layer only */
    NNB_ELU = 11,     /* exp(z) - 1 below zero */
    NNB_SINE = 12,
    NNB_GELU_TANH = 13,  /* GELU's tanh approximation */
    NNB_LOG_SOFTMAX = 14 /* the output layer only; it trains as softmax does */
} nnb_activation;

/* An architecture. Fields that are not set must be zero. */
typedef struct nnb_spec {
    nnb_type type;        /* NNB_F32 or NNB_F64 */
    size_t n_layers;      /* counts the input and output layers: 2 or more */
    const size_t *widths; /* n_layers of them */
    nnb_activation hidden, output;
    uint64_t seed;                            /* of the initial weights */
    const nnb_activation *hidden_activations; /* n_layers - 2, in place of `hidden`; or NULL */
    double leaky_slope; /* of all NNB_LEAKY_RELU layers, up to 1; 0 means 0.01 */
    /* An ensemble of so many such networks, whose output layers' z are averaged; 0 means 1. Calls
     * that need one network refuse it: those for a layer, nnb_cost, trainers and checkpoints. */
    size_t members;
    uint64_t reserved[2];
} nnb_spec;

typedef struct nnb_model nnb_model;

/* Makes a fresh model with random weights, which the caller frees. *net is NULL on failure. */
NNB_API nnb_status nnb_create(nnb_model **net, const nnb_spec *spec);
/* Copies all that a model holds into a new one, which the caller frees. */
NNB_API nnb_status nnb_clone(nnb_model **copy, const nnb_model *net);
/* Frees a model. NULL is allowed. */
NNB_API void nnb_free(nnb_model *net);
/* The architecture, all zeros for NULL. Its pointers live as long as the model. The hidden
 * activations are always given one by one. */
NNB_API nnb_spec nnb_get_spec(const nnb_model *net);
/* Whether its weights and scaling are as nnb_create made them, a save and a load apart. */
NNB_API int nnb_is_fresh(const nnb_model *net);
/* "tanh", "leaky_relu" and so on; NULL for a value that is no activation. */
NNB_API const char *nnb_activation_name(nnb_activation activation);

/* The number of weights and biases; 0 for NULL. */
NNB_API size_t nnb_parameter_count(const nnb_model *net);
/* All parameters in unrolled order: each Θ column by column, bias column first; and member by
 * member. Parameters act on the scaled data, and those that are set must be finite in the model's
 * precision. */
NNB_API nnb_status nnb_get_parameters(const nnb_model *net, double *p);
NNB_API nnb_status nnb_set_parameters(nnb_model *net, const double *p);
/* One layer of weights, from 0: w is outputs × inputs, b a row or a column. Either may be
 * NNB_NONE, and is then left alone. */
NNB_API nnb_status nnb_get_weights(const nnb_model *net, size_t layer, nnb_matrix w, nnb_matrix b);
NNB_API nnb_status nnb_set_weights(nnb_model *net, size_t layer, nnb_matrix w, nnb_matrix b);

typedef enum nnb_side { NNB_INPUTS = 0, NNB_OUTPUTS = 1 } nnb_side;

/* The network sees (x - offset) / scale, and returns h * scale + offset. Each array has one value
 * a column. NULL is skipped by `get`, and means 0 or 1 to `set`; scales must be positive.
 * The first fit keeps a side that was set, and standardises the other. For a side with a
 * compressed column `get` is NNB_UNAVAILABLE, and `set` makes it plain. */
NNB_API nnb_status nnb_get_scaling(const nnb_model *net, nnb_side side, double *offset,
                                   double *scale);
NNB_API nnb_status nnb_set_scaling(nnb_model *net, nnb_side side, const double *offset,
                                   const double *scale);

/* A column's whole change of units. With a knee it is compressed: asinh((v - centre) / knee) is
 * what is scaled. That is linear near the centre, and a logarithm far from it. */
typedef struct nnb_transform {
    double centre, knee; /* a knee of 0 means a plain column */
    double offset, scale;
} nnb_transform;

/* One for each column. If an untrained model is given scales that are all 0, it keeps the centres
 * and knees, and its first fit standardises what they give. */
NNB_API nnb_status nnb_get_transforms(const nnb_model *net, nnb_side side, nnb_transform *columns);
NNB_API nnb_status nnb_set_transforms(nnb_model *net, nnb_side side, const nnb_transform *columns);
/* Moves the scaling into the weights, which then act on the caller's units. Refused for compressed
 * columns, where the output activation does not let the output scaling through, or where rounding
 * to the model's precision would exceed 1e-4 of a column's scale (1e-8 in double). Drops the error
 * bars. */
NNB_API nnb_status nnb_fold_scaling(nnb_model *net);

typedef enum nnb_label {
    NNB_INPUT_NAME = 0,     /* the column that an input comes from */
    NNB_INPUT_CATEGORY = 1, /* for a one-hot input, the text that sets it to 1; "": missing */
    NNB_OUTPUT_NAME = 2,    /* the column that an output predicts */
    NNB_OUTPUT_CLASS = 3,   /* the class whose probability an output is */
    NNB_NOTE = 4,           /* one free text, at index 0 */
    NNB_COLUMN_LAYOUT = 5,  /* at index 0: where the nnblas command found its columns */
    NNB_INPUT_FILL = 6 /* the number for you to give where it is missing, with the next input 1 */
} nnb_label;

/* Keeps a copy of UTF-8 text with the model and in its file. NULL text removes the label. */
NNB_API nnb_status nnb_set_label(nnb_model *net, nnb_label kind, size_t index, const char *text);
/* The label, owned by the model; NULL where there is none. */
NNB_API const char *nnb_get_label(const nnb_model *net, nnb_label kind, size_t index);

/* ---- Prediction ---- */

/* Memory for any number of rows, and any model of the same type and widths. With a workspace a
 * call stays on the calling thread, takes no lock and allocates nothing, in BLAS either. With NULL
 * in its place, the library arranges memory and threads. Outputs are float or double; NaN in a row
 * gives NaN in that row. */
typedef struct nnb_workspace nnb_workspace;

/* Makes a workspace, which the caller frees. *workspace is NULL on failure. */
NNB_API nnb_status nnb_workspace_create(nnb_workspace **workspace, const nnb_model *net);
/* Frees a workspace. NULL is allowed. */
NNB_API void nnb_workspace_free(nnb_workspace *workspace);

/* y (rows × outputs) = the network's values or probabilities at x (rows × inputs). */
NNB_API nnb_status nnb_predict(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                               nnb_workspace *workspace);
/* nnb_predict, with each row's bits independent of the other rows, their number and the threads. */
NNB_API nnb_status nnb_predict_invariant(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                                         nnb_workspace *workspace);
/* classes (rows × 1, any type) = the largest output, from 0; with one output, whether it exceeds
 * 0.5. A row with NaN gets -1. */
NNB_API nnb_status nnb_predict_classes(const nnb_model *net, nnb_matrix x, nnb_matrix classes,
                                       nnb_workspace *workspace);
/* z and a = g(z) of the units that weight layer `layer` (from 0) feeds, without output scaling.
 * Either may be NNB_NONE. */
NNB_API nnb_status nnb_layer_outputs(const nnb_model *net, nnb_matrix x, size_t layer, nnb_matrix z,
                                     nnb_matrix a, nnb_workspace *workspace);

/* jacobian (rows × outputs·inputs) has ∂y_k/∂x_i in column k·inputs + i. y may be NNB_NONE. */
NNB_API nnb_status nnb_jacobian(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                                nnb_matrix jacobian, nnb_workspace *workspace);
/* product (rows × inputs) = Σ_k v_k ∂y_k/∂x, for v of rows × outputs. y may be NNB_NONE. */
NNB_API nnb_status nnb_vjp(const nnb_model *net, nnb_matrix x, nnb_matrix v, nnb_matrix y,
                           nnb_matrix product, nnb_workspace *workspace);
/* hessian (rows × outputs·inputs²) has ∂²y_k/∂x_i∂x_j in column (k·inputs + i)·inputs + j. y and
 * jacobian may be NNB_NONE. Refused for ReLU units, and for softmax outputs. */
NNB_API nnb_status nnb_hessian(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                               nnb_matrix jacobian, nnb_matrix hessian, nnb_workspace *workspace);

typedef enum nnb_std_kind {
    NNB_CURVE = 0,      /* of the fitted function */
    NNB_OBSERVATION = 1 /* of a new measurement: the curve's and the noise together */
} nnb_std_kind;

/* Whether its weights come from a fit that made error bars; 0 for NULL. */
NNB_API int nnb_has_error_bars(const nnb_model *net);
/* y, which may be NNB_NONE, and one standard deviation for each of its elements.
 * NNB_UNAVAILABLE without error bars. */
NNB_API nnb_status nnb_predict_std(const nnb_model *net, nnb_matrix x, nnb_matrix y, nnb_matrix std,
                                   nnb_std_kind kind, nnb_workspace *workspace);
/* The least and greatest value of each input in training; either array may be NULL.
 * NNB_UNAVAILABLE if the model was not trained by this library. */
NNB_API nnb_status nnb_get_input_range(const nnb_model *net, double *lowest, double *highest);
/* How much each input matters: the root mean square, over the training rows and outputs, of the
 * scaled outputs' change for one standard deviation of it. Every fit measures it, unless both
 * `solver` and `epochs` are set; otherwise this is NNB_UNAVAILABLE. */
NNB_API nnb_status nnb_get_importance(const nnb_model *net, double *importance);
/* outside (rows × 1, any type) = how many inputs of each row lie outside that range, or are NaN.
 * Allocates nothing. */
NNB_API nnb_status nnb_outside_range(const nnb_model *net, nnb_matrix x, nnb_matrix outside);

/* ---- Training ----
 * J = (1/m) Σ_rows weight · loss + (λ/2m) Σ Θ², without biases; m is the sum of the weights.
 * Under a cross-entropy with several outputs, y is one column of classes from 0, or a probability
 * for each output. Otherwise it has one column an output. */

typedef enum nnb_solver {
    NNB_AUTO = 0, /* by the size of the problem, its loss and the options that are set */
    NNB_SGD = 1,  /* batch, stochastic or minibatch gradient descent, by batch_size */
    NNB_ADAM = 2,
    NNB_LBFGS = 3,
    NNB_LM = 4,  /* Levenberg-Marquardt; Gauss-Newton for a cross-entropy */
    NNB_SOAP = 5 /* Adam in the eigenbasis of each layer's gradients: far fewer steps */
} nnb_solver;

typedef enum nnb_loss {
    NNB_DEFAULT_LOSS = 0,  /* cross-entropy for sigmoid and softmax outputs, else squared */
    NNB_CROSS_ENTROPY = 1, /* of K sigmoids or of softmax, as the output is */
    NNB_SQUARED = 2,       /* ½ Σ (h - y)² */
    NNB_HUBER = 3
} nnb_loss;

/* "adam", "cross-entropy" and so on; NULL past the last value, and for NNB_DEFAULT_LOSS. */
NNB_API const char *nnb_solver_name(nnb_solver solver);
NNB_API const char *nnb_loss_name(nnb_loss loss);

typedef enum nnb_schedule {
    NNB_DEFAULT_SCHEDULE = 0, /* constant if learning_rate is set, else cosine */
    NNB_CONSTANT = 1,
    NNB_COSINE = 2 /* from learning_rate down to 0 at the last step */
} nnb_schedule;

typedef enum nnb_stop {
    NNB_STOP_EPOCHS = 0,     /* ran all its epochs */
    NNB_STOP_CONVERGED = 1,  /* J no longer falls by `tolerance` */
    NNB_STOP_VALIDATION = 2, /* the validation loss no longer falls */
    NNB_STOP_CALLBACK = 3,
    NNB_STOP_DIVERGED = 4
} nnb_stop;

typedef struct nnb_progress {
    int64_t epoch, epochs;  /* done, and the most that this run will take */
    double loss;            /* J; for minibatches, its mean over the epoch's steps */
    double validation_loss; /* the mean loss of the held-out rows; NaN if there are none */
    int trial;              /* nonzero in the runs whose weights the model does not show */
} nnb_progress;

/* Called on the caller's thread after each epoch. Nonzero stops the fit, which keeps its result.
 * It may read, label, clone and save the model; any other change is refused. */
typedef int (*nnb_progress_callback)(const nnb_progress *progress, void *user);

/* Data-parallel training: see nnblas_mpi.h. Every rank makes the same call with its own rows. */
typedef struct nnb_ranks {
    /* Replaces values by their sums over all ranks, added in any order. Returns 0 on success. */
    int (*sum)(double *values, size_t count, void *context);
    void *context;
    int rank, size;
} nnb_ranks;

/* Some rows, and the network at them, for residuals of your own. All is in your units, and dense
 * with the last index fastest. What `order` does not ask for is NULL. */
typedef struct nnb_residual_block {
    size_t rows;
    const size_t *index;      /* [rows]: their numbers in this rank's x */
    const double *x;          /* [rows][inputs] */
    const double *y;          /* [rows][outputs]: the network's */
    const double *slopes;     /* [rows][outputs][inputs]: ∂y_k/∂x_i */
    const double *curvatures; /* [rows][outputs][inputs]: ∂²y_k/∂x_i²; see `mixed` */
    /* To be set. They start as zeros. */
    double *residuals;     /* [rows][count] */
    double *by_y;          /* [rows][count][outputs]: each residual's partial derivatives */
    double *by_slopes;     /* [rows][count][outputs][inputs] */
    double *by_curvatures; /* for each residual, as a row's curvatures are */
    /* With unknown constants: their present values, and the partial derivatives to be set. */
    const double *unknowns; /* [unknown_count] */
    double *by_unknowns;    /* [rows][count][unknown_count] */
} nnb_residual_block;

/* Each row's loss gains ½ Σ residual². A row's residuals depend on that row alone; `summed` joins
 * rows. The function is called from several threads at once, on different blocks, unless `threads`
 * is 1. While it runs, results that are too small for a normal number become zero. */
typedef struct nnb_residuals {
    void (*function)(const nnb_residual_block *block, void *user);
    void *user;
    size_t count; /* residuals a row */
    int order;    /* 0 for y alone, 1 with slopes, 2 with curvatures too */
    /* Constants that are fitted with the weights: a first guess in, and the fitted values out. */
    double *unknowns;
    size_t unknown_count;
    double *unknown_std;  /* or NULL: receives the standard error of each constant */
    double *residual_rms; /* or NULL: receives `count` root mean squares, one for each residual */
    /* Nonzero: residual c of a group (see the options) is the sum of its rows' residuals c, and the
     * loss is of those sums. A group lies on one rank. */
    int summed;
    int mixed; /* nonzero: curvatures are [rows][outputs][inputs][inputs], ∂²y_k/∂x_i∂x_j */
} nnb_residuals;

/* Compares the function's partial derivatives with differences, at the model's outputs for x.
 * NNB_BAD_DATA names the first that is wrong. */
NNB_API nnb_status nnb_check_residuals(const nnb_model *net, nnb_matrix x,
                                       const nnb_residuals *residuals);

enum { NNB_MOST_TRIALS = 64 };

/* A candidate that a fit has tried. */
typedef struct nnb_trial {
    char recipe[128];  /* in a few words */
    double error;      /* as the report's held_out_error */
    double work;       /* in multiply-adds, or their worth in time */
    double goal_ratio; /* as the report's */
    int complete;      /* 0 if it was given up, and its error is of fewer rows or NaN */
    int chosen;
} nnb_trial;

#define NNB_AUTOMATIC (-1) /* in a numeric option: the library chooses */

/* Start from NNB_FIT_DEFAULTS. A field that is set is obeyed or refused, never ignored.
 * docs/solvers.md gives the automatic values. */
typedef struct nnb_fit_options {
    size_t size; /* set by NNB_FIT_DEFAULTS */
    nnb_solver solver;
    nnb_loss loss;
    int64_t epochs;             /* at most, trials apart; an LM or L-BFGS epoch is one iteration */
    double lambda;              /* the penalty λ */
    double huber_delta;         /* where Huber's loss turns linear, in scaled units */
    double tolerance;           /* stop when J falls by less than this fraction; 0: never */
    int64_t patience;           /* epochs without progress that end a fit */
    double validation_fraction; /* rows held out for early stopping, stratified for classes */
    nnb_matrix validation_x, validation_y; /* or the caller's own rows, unweighted */
    nnb_matrix weights; /* a repeat count for each row, not 1/σ²: a row or a column */
    /* The errors of y. ∞: not measured, and y is not read. NNB_AUTOMATIC in all its other elements:
     * measured, with errors that are not known. */
    nnb_matrix sigma;
    int scale;      /* standardise; only an untrained model can */
    int error_bars; /* prepare nnb_predict_std; not for a cross-entropy */
    int threads;    /* at most: work that is too small for them takes fewer */
    int64_t seed;   /* of the shuffle and the split */
    /* SGD, Adam and SOAP only */
    int64_t batch_size; /* over all ranks; the number of rows or more is full-batch descent */
    double learning_rate;
    double momentum;     /* Adam's β₁ */
    double weight_decay; /* decoupled: each step multiplies weights by 1 - rate · weight_decay */
    nnb_schedule schedule;
    int shuffle;
    int resume; /* go on with the model's unfinished training, on the same data */
    /* Hooks */
    nnb_progress_callback progress;
    void *user;
    nnb_ranks ranks;
    /* The choice among candidates */
    int compress; /* try a logarithm, as in nnb_transform, on columns that span decades */
    /* For nnb_learn, or NULL: the parts that it is not to choose. Zeros leave a part open, and the
     * first and last of the widths may be 0. */
    const nnb_spec *architecture;
    /* rows × outputs, or NNB_NONE: receives each row's prediction by the chosen candidate when it
     * had not seen that row; NaN for a row that was never held out. */
    nnb_matrix held_out_predictions;
    /* Derivatives; for the squared loss */
    nnb_matrix slopes;       /* measured ∂y/∂x, as nnb_jacobian writes it */
    nnb_matrix slope_sigma;  /* their errors, which come with `sigma` or not at all */
    nnb_residuals residuals; /* with these and no slopes, y may be NNB_NONE */
    /* A number for each row, as a row or a column. Rows with the same one, such as those of one run
     * or specimen, are held out together. Without it the default fit looks for such structure.
     * Residuals that are summed are summed over these groups. */
    nnb_matrix groups;
    nnb_trial *trials; /* or NULL: room for NNB_MOST_TRIALS; receives one for each candidate */
    /* With either, the fit returns the cheapest model to evaluate whose errors are all within
     * goal + relative_goal · |y|, in the caller's units. Check the report's goal_ratio. */
    double goal, relative_goal;
} nnb_fit_options;

/* clang-format off */
#define NNB_NO_VIEW_ {NULL, NNB_F64, 0, 0, 0, 0, 0}
#define NNB_FIT_DEFAULTS                                                                      \
    {sizeof(nnb_fit_options), NNB_AUTO, NNB_DEFAULT_LOSS, -1, -1, -1, -1, -1, -1,             \
     NNB_NO_VIEW_, NNB_NO_VIEW_, NNB_NO_VIEW_, NNB_NO_VIEW_, -1, -1, -1, -1,                  \
     -1, -1, -1, -1, NNB_DEFAULT_SCHEDULE, -1, 0, NULL, NULL, {NULL, NULL, 0, 0},        \
     -1, NULL, NNB_NO_VIEW_, NNB_NO_VIEW_, NNB_NO_VIEW_, \
     {NULL, NULL, 0, 0, NULL, 0, NULL, NULL, 0, 0}, NNB_NO_VIEW_, NULL, 0, 0}
/* clang-format on */

/* What stood in the way of a better fit. Rows and noise are only named for a goal that was missed.
 */
typedef enum nnb_limit {
    NNB_NO_LIMIT = 0,
    NNB_LIMIT_BUDGET = 1, /* the work allowed, and not the data */
    NNB_LIMIT_ROWS = 2,   /* the model fits its own rows better than new ones: more would help */
    NNB_LIMIT_NOISE = 3   /* it misses its own rows too, as with noise or a jump: more would not */
} nnb_limit;

typedef struct nnb_fit_report {
    nnb_solver solver;
    nnb_stop stop;
    int64_t epochs;
    double loss;                 /* J over the training rows, at the final weights */
    double validation_loss;      /* of the rows that decide when to stop; NaN if there are none */
    double lambda;               /* where inputs have their own, the geometric mean */
    double effective_parameters; /* NaN without error bars */
    int threads;
    nnb_limit limit;
    /* Of the rows that were held out; 0 and NaN if none were, or where a figure does not apply.
     * They are whole groups, runs or levels of a sweep, where the table has those. With residuals,
     * held_out_error is of those, and worst_error is the largest on any row. */
    int64_t held_out_rows;
    double held_out_error; /* their RMSE in the caller's units, or the share of wrong classes */
    /* The median of |error / y|, over the outputs that span decades. A solution of equations has no
     * y, so its error is estimated from other attempts, as a share of its range. */
    double relative_error;
    double worst_error;        /* the largest in any of them */
    double within_level_error; /* as held_out_error, within the runs or levels trained on */
    double slope_error;        /* the RMSE of the slopes */
    float log_loss;            /* the mean cross-entropy */
    float coverage; /* the share within 1.96 error bars, once those are calibrated on them */
    /* The greatest error, on those rows or the model's own, over what the goal allows. Above 1 the
     * goal was missed. */
    float goal_ratio;
    int trials; /* how many candidates were tried */
} nnb_fit_report;

/* Trains the model. Unless the options describe one run, it tries a few candidates, the present
 * weights among them, and keeps the one that does best on rows that it did not see. A run goes on
 * from the present weights and λ, and an untrained model first takes its scaling from the data.
 * With validation, the best weights are kept. options and report may be NULL. The same seed, data,
 * thread count and machine give the same bits. */
NNB_API nnb_status nnb_fit(nnb_model *net, nnb_matrix x, nnb_matrix y,
                           const nnb_fit_options *options, nnb_fit_report *report);
/* Makes a model, which the caller frees, by choosing its architecture too. One column of an integer
 * type in y is classes, and is refused if most of them are empty; setting the loss or the output
 * activation says which it is. *net is NULL on failure. */
NNB_API nnb_status nnb_learn(nnb_model **net, nnb_matrix x, nnb_matrix y,
                             const nnb_fit_options *options, nnb_fit_report *report);
/* J over all rows and, unless it is NULL, its gradient in unrolled order. Of the options, which may
 * be NULL, those that define J count (loss, lambda, huber_delta, weights, sigma, derivatives), with
 * threads and ranks; an automatic λ is 0. */
NNB_API nnb_status nnb_cost(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                            const nnb_fit_options *options, double *cost, double *gradient);

/* SGD, Adam or SOAP on minibatches that the caller brings. It trains the model in place. */
typedef struct nnb_trainer nnb_trainer;

/* Makes a trainer, which the caller frees before the model. A fresh model takes its scaling from
 * the sample; give NNB_NONE twice if the model has its scaling, or `scale` is 0. `rows` is the m
 * of the penalty, and rows · epochs the length of a cosine schedule; 0 if neither is used.
 * batch_size is the usual size of a step, for choosing threads. Options that need the whole data
 * are refused. The rank callback is kept. */
NNB_API nnb_status nnb_trainer_create(nnb_trainer **trainer, nnb_model *net, nnb_matrix sample_x,
                                      nnb_matrix sample_y, size_t rows,
                                      const nnb_fit_options *options);
/* One step on all the rows given. weights may be NNB_NONE. *loss, unless NULL, is their mean loss
 * before the step. Allocates nothing. */
NNB_API nnb_status nnb_trainer_step(nnb_trainer *trainer, nnb_matrix x, nnb_matrix y,
                                    nnb_matrix weights, double *loss);
/* Frees a trainer; the optimiser's state stays with the model. NULL is allowed. */
NNB_API void nnb_trainer_free(nnb_trainer *trainer);

/* ---- Files (safetensors) ---- */

/* Writes the model. If the save fails or is killed, a file that was there stays whole. */
NNB_API nnb_status nnb_save(const nnb_model *net, const char *path);
/* nnb_save, with what `resume` needs. The model must have unfinished training by minibatches:
 * inside a progress callback, after a callback stopped the fit, or from a trainer. */
NNB_API nnb_status nnb_save_checkpoint(const nnb_model *net, const char *path);
/* Sets *size to the length of the model's file and, unless buffer is NULL, writes it there.
 * A capacity below that length is refused. */
NNB_API nnb_status nnb_save_memory(const nnb_model *net, void *buffer, size_t capacity,
                                   size_t *size);
/* Reads a model or a checkpoint into a new model, which the caller frees. NULL on failure. */
NNB_API nnb_status nnb_load(nnb_model **net, const char *path);
NNB_API nnb_status nnb_load_memory(nnb_model **net, const void *buffer, size_t size);
/* Reads a plain PyTorch state dict of Linear layers into a new model. spec gives the activations,
 * which such a file lacks, so they cannot be left at their default; its type, n_layers and widths
 * may be zero, and are then the file's. */
NNB_API nnb_status nnb_import(nnb_model **net, const char *path, const nnb_spec *spec);

/* ---- The machine ---- */

typedef struct nnb_backend {
    const char *version;         /* of this library */
    const char *blas;            /* its name and version */
    const char *blas_kernel;     /* the processor that BLAS chose its code for */
    const char *instruction_set; /* of this library's kernels: "avx512", "avx2" or "baseline" */
} nnb_backend;

/* What this process runs on. The strings are never freed. */
NNB_API nnb_backend nnb_get_backend(void);
/* Makes the whole process use the named instruction set, or the best one for NULL; for the same
 * bits on unlike processors. NNB_UNAVAILABLE if the processor lacks it. No other thread may be
 * inside the library. */
NNB_API nnb_status nnb_set_instruction_set(const char *name);

#ifdef __cplusplus
}
#endif

/* ---- nnb_rows ---- */

static inline nnb_matrix nnb_input_(const void *data, int type, size_t rows, size_t cols) {
    return nnb_view(data, (nnb_type)type, rows, cols, (ptrdiff_t)cols, 1, NNB_READ_ONLY);
}

/* The pointer is stored here, where compilers and analysers can see that it may be written to. */
static inline nnb_matrix nnb_output_(void *data, int type, size_t rows, size_t cols) {
    nnb_matrix m = {data, (nnb_type)type, rows, cols, (ptrdiff_t)cols, 1, 0};
    return m;
}

#define NNB_LONG_ (sizeof(long) == 8 ? NNB_I64 : NNB_I32)
/* clang-format off */
#ifdef __cplusplus
extern "C++" {
inline int nnb_type_(const float *) { return NNB_F32; }
inline int nnb_type_(const double *) { return NNB_F64; }
inline int nnb_type_(const int *) { return NNB_I32; }
inline int nnb_type_(const long *) { return NNB_LONG_; }
inline int nnb_type_(const long long *) { return NNB_I64; }
template <class T> nnb_matrix nnb_rows(T *p, size_t rows, size_t cols) {
    return nnb_output_(p, nnb_type_(static_cast<T *>(NULL)), rows, cols);
}
template <class T> nnb_matrix nnb_rows(const T *p, size_t rows, size_t cols) {
    return nnb_input_(p, nnb_type_(p), rows, cols);
}
}
#else
#define nnb_rows(p, rows, cols)                                                               \
    _Generic((p), float *: nnb_output_, double *: nnb_output_, int *: nnb_output_,            \
                  long *: nnb_output_, long long *: nnb_output_, default: nnb_input_)(        \
        (p), _Generic(*(p), float: NNB_F32, double: NNB_F64, int: NNB_I32, long: NNB_LONG_,   \
                            long long: NNB_I64), (rows), (cols))
#endif
/* clang-format on */

#endif
