/* Ranges and standardisation. Moments are taken about the middle of a column's range, in units of
 * that range, so that data of any magnitude neither overflows nor cancels. */
#include "data/survey.h"

#include <float.h>
#include <math.h>

/* Within these, a range and its inverse are normal numbers, with room to spare. */
static const double NARROWEST_RANGE = 0x1p-960, WIDEST_RANGE = 0x1p1000;

void nnbi_survey_init(nnbi_survey *survey, nnbi_pool *pool, const nnb_model *net) {
    size_t width = nnbi_pad(nnbi_max(net->inputs, net->outputs), sizeof(float));
    enum { ARRAYS = 2 * 4 + 2 };
    double *next = nnbi_allocate(pool, ARRAYS * width, sizeof *next);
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
    const nnb_matrix *m = nnbi_side_view(samples, side);
    const nnbi_kernels *kernels = nnbi_kernels_for(m->type == NNB_F32 ? NNB_F32 : NNB_F64);
    for (size_t j = 0; j < m->cols; j++)
        summary->sum[j] = summary->squares[j] = 0;
    kernels->summarise(summary, m, &samples->rows,
                       nnbi_given(&samples->weights) ? &samples->weights : NULL, change);
}

void nnbi_survey_range(nnbi_survey *survey, const nnbi_samples *samples, nnb_side side) {
    const nnbi_summary *summary = &survey->columns[side];
    for (size_t j = 0; j < nnbi_side_view(samples, side)->cols; j++) {
        summary->lowest[j] = INFINITY;
        summary->highest[j] = -INFINITY;
    }
    if (side == NNB_INPUTS || !samples->has_gaps) {
        summarise(summary, samples, side, (nnbi_affine){0});
        return;
    }
    for (size_t j = 0; j < samples->y.cols; j++) {
        summary->sum[j] = 0;
        for (size_t i = 0; i < samples->rows.count; i++) {
            size_t row = nnbi_row_at(&samples->rows, i);
            if (!nnbi_is_measured(samples, row, j))
                continue;
            summary->lowest[j] = fmin(summary->lowest[j], nnbi_get(&samples->y, row, j));
            summary->highest[j] = fmax(summary->highest[j], nnbi_get(&samples->y, row, j));
        }
    }
}

void nnbi_survey_weighted_inputs(nnbi_survey *survey, const nnbi_samples *samples) {
    const nnbi_summary *inputs = &survey->columns[NNB_INPUTS];
    for (size_t j = 0; j < samples->x.cols; j++) {
        inputs->lowest[j] = INFINITY;
        inputs->highest[j] = -INFINITY;
    }
    for (size_t i = 0; i < samples->x.rows; i++)
        for (size_t j = 0; j < samples->x.cols && nnbi_row_weight(samples, i) > 0; j++) {
            inputs->lowest[j] = fmin(inputs->lowest[j], nnbi_get(&samples->x, i, j));
            inputs->highest[j] = fmax(inputs->highest[j], nnbi_get(&samples->x, i, j));
        }
}

/* The moments of a column that is compressed or has gaps, as `summarise` gives those of a plain
 * one. A gap counts as the middle of the range. */
static void summarise_column(const nnbi_summary *summary, const nnbi_samples *samples,
                             nnb_side side, const nnbi_scaling *scaling, size_t j,
                             nnbi_affine change) {
    summary->sum[j] = summary->squares[j] = 0;
    for (size_t i = 0; i < samples->rows.count; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        if (side == NNB_OUTPUTS && !nnbi_is_measured(samples, row, j))
            continue;
        double t = nnbi_compressed(scaling, j, nnbi_get(nnbi_side_view(samples, side), row, j));
        double weight = nnbi_row_weight(samples, row) / samples->weight_factor;
        t = (t - change.offset[j]) * change.factor[j];
        summary->sum[j] += weight * t;
        summary->squares[j] += weight * t * t;
    }
}

/* Without `centred`, the scale is the root mean square, and signs are kept. */
static void standardise_side(nnb_model *net, nnbi_survey *survey, const nnbi_samples *samples,
                             nnbi_host *host, nnb_side side, bool centred) {
    const nnbi_summary *s = &survey->columns[side];
    const nnbi_scaling *scaling = &net->state.scaling[side];
    size_t width = nnbi_side_width(net, side);
    double *offset = survey->centre, *factor = survey->factor;
    for (size_t j = 0; j < width; j++) {
        double lowest = nnbi_compressed(scaling, j, s->lowest[j]),
               highest = nnbi_compressed(scaling, j, s->highest[j]);
        if (lowest > highest) /* nothing was measured */
            lowest = highest = 0;
        double size = fmax(fabs(lowest), fabs(highest));
        double half_range = centred ? highest / 2 - lowest / 2 : size;
        bool constant = half_range <= 2 * DBL_EPSILON * size || half_range < NARROWEST_RANGE;
        offset[j] = centred ? lowest + half_range : 0;
        factor[j] = constant ? 0 : 1 / fmin(half_range, WIDEST_RANGE);
    }
    summarise(s, samples, side, (nnbi_affine){offset, factor});
    for (size_t j = 0; j < width; j++)
        if (scaling->knee[j] > 0 || (side == NNB_OUTPUTS && samples->has_gaps))
            summarise_column(s, samples, side, scaling, j, (nnbi_affine){offset, factor});
    nnbi_sum_ranks(host, s->sum, width);
    nnbi_sum_ranks(host, s->squares, width);
    double total_weight =
        samples->total_weight / samples->weight_factor; /* of the weights as they were given */
    for (size_t j = 0; j < width; j++) {
        double mean = centred ? s->sum[j] / total_weight : 0, scale = 1;
        if (factor[j] != 0) {
            offset[j] += mean / factor[j];
            scale = sqrt(fmax(s->squares[j] / total_weight - mean * mean, DBL_EPSILON)) / factor[j];
        }
        factor[j] = scale;
    }
    nnbi_assign_scaling(net, side, offset, factor);
}

void nnbi_share_range(nnbi_survey *survey, const nnb_model *net, nnb_side side, nnbi_host *host) {
    nnbi_extreme_of_ranks(host, survey->columns[side].lowest, nnbi_side_width(net, side), -1);
    nnbi_extreme_of_ranks(host, survey->columns[side].highest, nnbi_side_width(net, side), 1);
}

void nnbi_standardise(nnb_model *net, nnbi_survey *survey, const nnbi_samples *samples,
                      nnbi_host *host) {
    nnbi_target_scaling targets = nnbi_output_activation(net)->target_scaling;
    if (nnbi_awaits_scaling(net, NNB_INPUTS))
        standardise_side(net, survey, samples, host, NNB_INPUTS, true);
    if (nnbi_awaits_scaling(net, NNB_OUTPUTS) && targets != NNBI_UNSCALED) {
        nnbi_share_range(survey, net, NNB_OUTPUTS, host);
        standardise_side(net, survey, samples, host, NNB_OUTPUTS, targets == NNBI_STANDARDISED);
    }
}

void nnbi_remember_range(nnb_model *net, const nnbi_survey *survey) {
    const nnbi_summary *s = &survey->columns[NNB_INPUTS];
    for (size_t j = 0; j < net->inputs; j++) {
        if (!net->state.has_range || s->lowest[j] < net->state.lowest[j])
            net->state.lowest[j] = s->lowest[j];
        if (!net->state.has_range || s->highest[j] > net->state.highest[j])
            net->state.highest[j] = s->highest[j];
    }
    net->state.has_range = true;
}
