#include "goal.h"

#include "fail.h"
#include "memory.h"
#include "model.h"
#include "text.h"

#include <math.h>
#include <stdio.h>

double goal_ratio_on(const nnb_model *net, nnb_matrix rows, const nnb_fit_options *options) {
    size_t inputs = width_of(net, NNB_INPUTS), outputs = width_of(net, NNB_OUTPUTS);
    double *predictions = resize(NULL, rows.rows * outputs, sizeof *predictions), worst = 0;
    check(nnb_predict(net, nnb_block(rows, 0, 0, rows.rows, inputs),
                      nnb_rows(predictions, rows.rows, outputs), NULL));
    for (size_t i = 0; i < rows.rows; i++)
        for (size_t k = 0; k < outputs; k++) { /* a missing target gives NaN, which fmax skips */
            double y = ((const double *)rows.data)[i * rows.cols + inputs + k];
            double allowed = options->goal + options->relative_goal * fabs(y);
            worst = fmax(worst, fabs(predictions[i * outputs + k] - y) / allowed);
        }
    return worst;
}

static char *describe_goal(const nnb_fit_options *options) {
    if (options->relative_goal == 0)
        return format_text("%g", options->goal);
    if (options->goal == 0)
        return format_text("%g%%", 100 * options->relative_goal);
    return format_text("%g + %g%%", options->goal, 100 * options->relative_goal);
}

static const char NOISE_ADVICE[] = "more rows would not help, since the model misses its own too: "
                                   "look for noise, a jump, a wrong value or a missing input";

void print_goal(const nnb_fit_options *options, double ratio, nnb_limit limit) {
    static const char *const advice[] = {
        [NNB_NO_LIMIT] = "the fit was stopped first",
        [NNB_LIMIT_BUDGET] = "the work allowed ran out, and more rows would not help yet",
        [NNB_LIMIT_ROWS] =
            "more rows would help, since the model fits its own better than new ones",
        [NNB_LIMIT_NOISE] = NOISE_ADVICE};
    if (ratio <= 1)
        printf("goal of %s met: the worst error is %.2g of it\n", describe_goal(options), ratio);
    else
        printf("goal of %s MISSED: the worst error is %.3g times that; %s\n",
               describe_goal(options), ratio, advice[limit]);
}
