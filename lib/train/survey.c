/* Ranges and standardisation. Moments are taken about the middle of a column's range, in units of
 * that range, so that data of any magnitude neither overflows nor cancels. */
#include "train/samples.h"

#include <float.h>
#include <math.h>

void nnbi_survey_init(nnbi_survey *survey, nnbi_pool *pool, const nnb_model *net) {
    size_t width = nnbi_pad(nnbi_max(net->inputs, net->outputs), sizeof(float));
    double *next = nnbi_take(pool, 10 * width, sizeof *next);
    if (!next)
        return;
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++, next += 4 * width)
        survey->columns[side] =
            (nnbi_summary){next, next + width, next + 2 * width, next + 3 * width};
    survey->centre = next;
    survey->factor = next + width;
}

static void summarise(const nnbi_summary *summary, const nnbi_samples *samples, nnb_side side,
                      nnbi_affine change) {
    const nnb_matrix *m = side == NNB_INPUTS ? &samples->x : &samples->y;
    const nnbi_kernels *kernels = nnbi_kernels_for(m->type == NNB_F32 ? NNB_F32 : NNB_F64);
    for (size_t j = 0; j < m->cols; j++)
        summary->sum[j] = summary->squares[j] = 0;
    kernels->summarise(summary, m, &samples->rows,
                       nnbi_given(&samples->weights) ? &samples->weights : NULL, change);
}

void nnbi_survey_range(nnbi_survey *survey, const nnbi_samples *samples, nnb_side side) {
    const nnbi_summary *summary = &survey->columns[side];
    for (size_t j = 0; j < (side == NNB_INPUTS ? samples->x.cols : samples->y.cols); j++) {
        summary->lowest[j] = INFINITY;
        summary->highest[j] = -INFINITY;
    }
    summarise(summary, samples, side, (nnbi_affine){0});
}

/* Without `centred`, the scale is the root mean square, and signs are kept. */
static void standardise_side(nnb_model *net, nnbi_survey *survey, const nnbi_samples *samples,
                             nnbi_host *host, nnb_side side, bool centred) {
    const nnbi_summary *s = &survey->columns[side];
    size_t width = nnbi_side_width(net, side);
    double *offset = survey->centre, *factor = survey->factor;
    for (size_t j = 0; j < width; j++) {
        double size = fmax(fabs(s->lowest[j]), fabs(s->highest[j]));
        double half_range = centred ? s->highest[j] / 2 - s->lowest[j] / 2 : size;
        bool constant = half_range <= 2 * DBL_EPSILON * size || half_range < 0x1p-960;
        offset[j] = centred ? s->lowest[j] + half_range : 0;
        factor[j] = constant ? 0 : 1 / fmin(half_range, 0x1p1000);
    }
    summarise(s, samples, side, (nnbi_affine){offset, factor});
    nnbi_sum_ranks(host, s->sum, width);
    nnbi_sum_ranks(host, s->squares, width);
    double mass = samples->mass / samples->weight_factor; /* of the weights as they were given */
    for (size_t j = 0; j < width; j++) {
        double mean = centred ? s->sum[j] / mass : 0, scale = 1;
        if (factor[j] != 0) {
            offset[j] += mean / factor[j];
            scale = sqrt(fmax(s->squares[j] / mass - mean * mean, DBL_EPSILON)) / factor[j];
        }
        factor[j] = scale;
    }
    nnbi_assign_scaling(net, side, offset, factor);
}

void nnbi_settle_scaling(nnb_model *net, nnbi_survey *survey, const nnbi_samples *samples,
                         nnbi_host *host, bool standardise) {
    nnb_activation g = nnbi_output_activation(net);
    bool centred = g == NNB_LINEAR;
    bool targets_too = standardise && nnbi_awaits_scaling(net, NNB_OUTPUTS) &&
                       (centred || g == NNB_RELU || g == NNB_SOFTPLUS);
    for (nnb_side side = NNB_INPUTS; side <= (targets_too ? NNB_OUTPUTS : NNB_INPUTS); side++) {
        nnbi_extreme_of_ranks(host, survey->columns[side].lowest, nnbi_side_width(net, side), -1);
        nnbi_extreme_of_ranks(host, survey->columns[side].highest, nnbi_side_width(net, side), 1);
        if (standardise && nnbi_awaits_scaling(net, side))
            standardise_side(net, survey, samples, host, side, side == NNB_INPUTS || centred);
    }
}

void nnbi_undo_scaling(nnb_model *net) {
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        if (nnbi_awaits_scaling(net, side))
            nnbi_assign_scaling(net, side, NULL, NULL);
}

void nnbi_remember_range(nnb_model *net, const nnbi_survey *survey) {
    const nnbi_summary *s = &survey->columns[NNB_INPUTS];
    for (size_t j = 0; j < net->inputs; j++) {
        if (!net->has_range || s->lowest[j] < net->lowest[j])
            net->lowest[j] = s->lowest[j];
        if (!net->has_range || s->highest[j] > net->highest[j])
            net->highest[j] = s->highest[j];
    }
    net->has_range = true;
}
