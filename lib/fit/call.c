#include "fit/call.h"

#include "base/error.h"

#include <zlib.h>

static void enter(nnbi_host *host) {
    nnbi_blas_enter();
    host->mode = nnbi_enter_float_mode();
}

static void leave(const nnbi_host *host) {
    nnbi_set_float_mode(host->mode);
    nnbi_blas_leave();
}

nnb_status nnbi_enter_call(nnbi_host *host, nnb_ranks ranks) {
    if (ranks.sum ? ranks.rank < 0 || ranks.rank >= ranks.size : ranks.size > 1)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "ranks needs a sum function and 0 <= rank (%d) < size (%d)", ranks.rank,
                         ranks.size);
    *host = (nnbi_host){.ranks = ranks};
    enter(host);
    return NNB_OK;
}

nnb_status nnbi_leave_call(nnbi_host *host, nnb_status status) {
    leave(host);
    return host->broken ? nnbi_sum_failure() : status;
}

bool nnbi_call_back(nnbi_host *host, const nnb_fit_options *options, const nnb_progress *progress) {
    leave(host);
    bool stop = options->progress(progress, options->user) != 0;
    enter(host);
    return stop;
}

/* The views belong to one set of rows, whose inputs come first. */
static void shape_absent_views(nnbi_host *host, nnb_matrix *const *views, size_t count) {
    bool has_rows = views[0]->rows > 0;
    for (size_t i = 0; i < count; i++) {
        double width = (double)views[i]->cols;
        nnbi_extreme_of_ranks(host, &width, 1, 1);
        if (!has_rows && !nnbi_given(views[i]) && width > 0 && width < NNBI_MANY)
            *views[i] = nnb_rows((double *)NULL, 0, (size_t)width);
    }
}

nnb_status nnbi_enter_with_data(nnbi_host *host, nnb_fit_options *options,
                                const nnb_fit_options *given, nnb_matrix *x, nnb_matrix *y) {
    NNBI_TRY(nnbi_copy_options(options, given));
    NNBI_TRY(nnbi_enter_call(host, options->ranks));
    options->groups = nnbi_as_column(options->groups);
    nnb_matrix *const training[] = {
        x, y, &options->sigma, &options->slopes, &options->slope_sigma, &options->groups};
    nnb_matrix *const validation[] = {&options->validation_x, &options->validation_y};
    shape_absent_views(host, training, sizeof training / sizeof *training);
    shape_absent_views(host, validation, sizeof validation / sizeof *validation);
    return NNB_OK;
}

nnb_status nnbi_check_training_call(nnb_fit_options *options, const nnb_model *net) {
    NNBI_TRY(nnbi_check_changeable(net));
    const nnbi_training *resumed = nnbi_resumed(net, options);
    NNBI_TRY(nnbi_check_options(options, net, resumed ? &resumed->settings : NULL));
    return nnbi_check_trainable(options, net);
}

static void add_bytes(unsigned long *crc, const void *bytes, size_t count) {
    *crc = crc32_z(*crc, bytes, count);
}

static unsigned long model_checksum(const nnb_model *net, const nnbi_training *resumed) {
    const nnbi_state *state = &net->state;
    const uint64_t traits[] = {net->type,
                               nnbi_awaits_scaling(net, NNB_INPUTS),
                               nnbi_awaits_scaling(net, NNB_OUTPUTS),
                               state->untrained,
                               state->has_range,
                               net->seed,
                               state->fits};
    unsigned long crc = 0;
    add_bytes(&crc, traits, sizeof traits);
    add_bytes(&crc, (const double[]){state->lambda, net->leaky_slope}, 2 * sizeof(double));
    add_bytes(&crc, state->output_weights, net->outputs * sizeof(double));
    add_bytes(&crc, net->widths, (net->depth + 1) * sizeof *net->widths);
    add_bytes(&crc, net->activations, net->depth * sizeof *net->activations);
    add_bytes(&crc, state->weights, net->members * nnbi_block_bytes(net));
    add_bytes(&crc, state->penalties, nnbi_group_count(net) * sizeof(double));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        const nnbi_scaling *s = &state->scaling[side];
        const double *arrays[] = {s->centre, s->knee, s->offset, s->scale};
        for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
            add_bytes(&crc, arrays[i], nnbi_side_width(net, side) * sizeof(double));
    }
    if (resumed) {
        nnbi_scalars scalars;
        nnbi_list_scalars(resumed, &scalars);
        add_bytes(&crc, scalars.values, scalars.count * sizeof(double));
    }
    return crc;
}

static unsigned long options_checksum(const nnb_fit_options *options) {
    unsigned long crc = 0;
    for (const nnbi_option *o = nnbi_options; o->field.name; o++)
        if (!(o->traits & NNBI_OWN))
            add_bytes(&crc, nnbi_field_at(&o->field, options), nnbi_field_size(&o->field));
    const uint64_t terms[] = {nnbi_given(&options->slopes),     nnbi_given(&options->groups),
                              options->residuals.count,         (uint64_t)options->residuals.order,
                              options->residuals.unknown_count, options->residuals.summed != 0,
                              options->residuals.mixed != 0};
    add_bytes(&crc, terms, sizeof terms);
    if (options->residuals.unknowns)
        add_bytes(&crc, options->residuals.unknowns,
                  options->residuals.unknown_count * sizeof(double));
    const nnb_spec *spec = options->architecture;
    if (!spec)
        return crc;
    const uint64_t parts[] = {spec->n_layers, spec->hidden, spec->members};
    add_bytes(&crc, parts, sizeof parts);
    if (spec->widths)
        add_bytes(&crc, spec->widths, spec->n_layers * sizeof *spec->widths);
    if (spec->hidden_activations)
        add_bytes(&crc, spec->hidden_activations, (spec->n_layers - 2) * sizeof(nnb_activation));
    return crc;
}

nnb_status nnbi_check_ranks_alike(nnbi_host *host, const nnb_model *net,
                                  const nnb_fit_options *options, size_t rows) {
    enum { PARTS = 3 };
    static const char *const differences[PARTS] = {
        "model differs from rank 0's; broadcast one", "options differ from rank 0's",
        "rows differ from rank 0's; they count those of all ranks"};
    if (!nnbi_distributed(host))
        return NNB_OK;
    const double own[PARTS] = {(double)model_checksum(net, nnbi_resumed(net, options)),
                               (double)options_checksum(options), (double)rows};
    double first[PARTS] = {own[0], own[1], own[2]};
    nnbi_follow_first_rank(host, first, PARTS);
    nnb_status status = NNB_OK;
    for (size_t i = 0; i < PARTS && status == NNB_OK; i++)
        if (own[i] != first[i])
            status = NNBI_FAIL(NNB_BAD_ARGUMENT, "its %s", differences[i]);
    return nnbi_agree(host, status);
}
