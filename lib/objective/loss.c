#include "objective/loss.h"

static double unit_variance(const nnbi_activation *output, double h) {
    (void)output, (void)h;
    return 1;
}

static double variance_of_class(const nnbi_activation *output, double h) {
    return output->variance(h);
}

static const nnbi_loss losses[] = {
    [NNB_CROSS_ENTROPY] = {"cross-entropy", .of_probabilities = true,
                           .variance = variance_of_class},
    [NNB_SQUARED] = {"squared", .least_squares = true, .variance = unit_variance},
    [NNB_HUBER] = {"huber", .takes_delta = true},
};

const nnbi_loss *nnbi_loss_of(nnb_loss loss) {
    bool known = loss != NNB_DEFAULT_LOSS && (unsigned)loss < sizeof losses / sizeof *losses;
    return known ? &losses[loss] : NULL;
}

const char *nnb_loss_name(nnb_loss loss) {
    const nnbi_loss *known = nnbi_loss_of(loss);
    return known ? known->name : NULL;
}
