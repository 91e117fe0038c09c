/* Checking options. */
#include "train/options.h"

#include "base/error.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

nnb_status nnbi_copy_options(nnb_fit_options *options, const nnb_fit_options *given) {
    /* The first release's struct ends here; fields that come later keep their defaults. */
    const size_t oldest = offsetof(nnb_fit_options, ranks) + sizeof(nnb_ranks);
    *options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    if (!given)
        return NNB_OK;
    if (given->size < oldest || given->size > sizeof *options)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the options did not start from this library's "
                                           "NNB_FIT_DEFAULTS");
    memcpy(options, given, given->size);
    return NNB_OK;
}

static nnb_status check_numbers(const nnb_fit_options *o) {
    const double tiny = 1e-300, huge = 1e300, many = 0x1p53, nearly_one = 1 - 0x1p-53;
    const struct {
        const char *name;
        double value, least, most;
        const char *range;
    } numbers[] = {
        {"epochs", (double)o->epochs, 0, many, "from 0 to 2^53"},
        {"lambda", o->lambda, 0, huge, "from 0 to 1e300"},
        {"huber_delta", o->huber_delta, tiny, huge, "from 1e-300 to 1e300"},
        {"tolerance", o->tolerance, 0, nearly_one, "from 0 to below 1"},
        {"patience", (double)o->patience, 1, many, "from 1 to 2^53"},
        {"validation_fraction", o->validation_fraction, 0, nearly_one, "from 0 to below 1"},
        {"scale", o->scale, 0, 1, "0 or 1"},
        {"error_bars", o->error_bars, 0, 1, "0 or 1"},
        {"threads", o->threads, 1, 4096, "from 1 to 4096"},
        {"seed", (double)o->seed, 0, huge, "0 or more"},
        {"batch_size", (double)o->batch_size, 1, huge, "1 or more"},
        {"learning_rate", o->learning_rate, 0, huge, "from 0 to 1e300"},
        {"momentum", o->momentum, 0, nearly_one, "from 0 to below 1"},
        {"weight_decay", o->weight_decay, 0, huge, "from 0 to 1e300"},
        {"shuffle", o->shuffle, 0, 1, "0 or 1"},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        double value = numbers[i].value;
        if (nnbi_is_set(value) && !(value >= numbers[i].least && value <= numbers[i].most))
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is %g; it must be %s, or NNB_AUTOMATIC",
                             numbers[i].name, value, numbers[i].range);
    }
    if ((unsigned)o->solver > NNB_LM || (unsigned)o->loss > NNB_HUBER ||
        (unsigned)o->schedule > NNB_COSINE || (unsigned)o->resume > 1)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "solver (%d), loss (%d), schedule (%d) or resume (%d) is unknown",
                         (int)o->solver, (int)o->loss, (int)o->schedule, o->resume);
    return NNB_OK;
}

nnb_status nnbi_check_options(nnb_fit_options *options, const nnb_model *net) {
    NNBI_REQUIRE(net);
    NNBI_TRY(check_numbers(options));
    nnb_activation output = nnbi_output_activation(net);
    bool probabilities = output == NNB_SIGMOID || output == NNB_SOFTMAX;
    if (options->loss == NNB_DEFAULT_LOSS && options->resume && net->unfinished)
        options->loss = (nnb_loss)net->unfinished->record.loss;
    if (options->loss == NNB_DEFAULT_LOSS)
        options->loss = probabilities ? NNB_CROSS_ENTROPY : NNB_SQUARED;
    if (options->loss == NNB_CROSS_ENTROPY) {
        if (!probabilities)
            return NNBI_FAIL(NNB_BAD_ARGUMENT,
                             "cross-entropy needs a sigmoid or softmax output, not %s",
                             nnb_activation_name(output));
        if (nnbi_given(&options->sigma))
            return NNBI_FAIL(NNB_BAD_ARGUMENT,
                             "sigma is for squared and Huber losses, not cross-entropy");
        if (net->scaling[NNB_OUTPUTS].active)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "cross-entropy needs outputs without scaling");
    }
    if (nnbi_is_set(options->huber_delta) && options->loss != NNB_HUBER)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "huber_delta is set, but the loss is not NNB_HUBER");
    if (options->error_bars == 1 && options->loss != NNB_SQUARED)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "error_bars needs the squared loss");
    return NNB_OK;
}

nnb_status nnbi_check_scalable(const nnb_model *net, const nnb_fit_options *options) {
    if (options->scale == 1 && !options->resume && !nnbi_awaits_scaling(net, NNB_INPUTS) &&
        !nnbi_awaits_scaling(net, NNB_OUTPUTS))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "scale is 1, but scaling would change the meaning of weights or scales "
                         "that were trained, set or loaded; leave it NNB_AUTOMATIC");
    return NNB_OK;
}

nnb_status nnbi_check_ranks_alike(nnbi_host *host, const nnb_model *net, const nnb_fit_options *o,
                                  size_t rows) {
    if (!nnbi_distributed(host))
        return NNB_OK;
    const double numbers[] = {
        o->solver,        o->loss,       (double)o->epochs,   o->lambda,
        o->huber_delta,   o->tolerance,  (double)o->patience, o->validation_fraction,
        o->scale,         o->error_bars, (double)o->seed,     (double)o->batch_size,
        o->learning_rate, o->momentum,   o->weight_decay,     o->schedule,
        o->shuffle,       o->resume,     (double)rows};
    const uint64_t traits[] = {net->type,
                               nnbi_awaits_scaling(net, NNB_INPUTS),
                               nnbi_awaits_scaling(net, NNB_OUTPUTS),
                               net->untrained,
                               net->has_range,
                               net->seed,
                               net->fits};
    unsigned long model = crc32_z(0, (const void *)traits, sizeof traits);
    model = crc32_z(model, (const void *)&net->lambda, sizeof net->lambda);
    if (net->unfinished && o->resume)
        model = crc32_z(model, (const void *)&net->unfinished->record, sizeof(nnbi_record));
    model = crc32_z(model, (const void *)net->widths, (net->depth + 1) * sizeof *net->widths);
    model = crc32_z(model, (const void *)net->activations, net->depth * sizeof *net->activations);
    model = crc32_z(model, net->weights, nnbi_weight_bytes(net));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        size_t bytes = nnbi_side_width(net, side) * sizeof(double);
        model = crc32_z(model, (const void *)net->scaling[side].offset, bytes);
        model = crc32_z(model, (const void *)net->scaling[side].scale, bytes);
    }
    const double own[] = {(double)model, (double)crc32_z(0, (const void *)numbers, sizeof numbers)};
    double first[] = {own[0], own[1]};
    nnbi_follow_first_rank(host, first, 2);
    return nnbi_agree(
        host, own[0] != first[0]
                  ? NNBI_FAIL(NNB_BAD_ARGUMENT, "its model differs from rank 0's; broadcast one")
              : own[1] != first[1]
                  ? NNBI_FAIL(NNB_BAD_ARGUMENT, "its options differ from rank 0's%s",
                              rows ? ", or its rows do" : "")
                  : NNB_OK);
}
