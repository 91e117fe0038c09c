/* The optimisers' steps, with the penalty and weight decay in the same pass. */
#include "simd/vector.h"

typedef enum { PLAIN, MOMENTUM, ADAM } optimiser;

/* Inlined for each optimiser. The block's fields are copied, because stores could alias them. */
INLINE bool update_with(optimiser kind, const nnbi_update_rule *rule, nnbi_update_block block) {
    const real rate = (real)rule->rate, epsilon = (real)rule->epsilon;
    const real beta1 = (real)rule->momentum, rest1 = (real)(1 - rule->momentum);
    const real beta2 = (real)rule->beta2, rest2 = (real)(1 - rule->beta2);
    const real penalty = (real)rule->penalty, decay = (real)rule->decay;
    real *weights = block.weights, *first = block.first_moment, *second = block.second_moment;
    vec overflowed = {0};
    for (size_t line = 0; line < block.lines; line++)
        for (size_t j = 0, i = line * block.stride; j < block.columns; j += LANES, i += LANES) {
            vec w = load(weights + i), shrinking = w, m = {0}, v = {0};
            if (j + LANES > block.penalised)
                shrinking =
                    choose(first_lanes(block.penalised - nnbi_min(j, block.penalised)), w, m);
            vec g = load((const real *)block.gradient + i) + penalty * shrinking, direction = g;
            if (kind == MOMENTUM)
                direction = m = beta1 * load(first + i) + g;
            if (kind == ADAM) {
                m = beta1 * load(first + i) + rest1 * g;
                v = beta2 * load(second + i) + rest2 * g * g;
                direction = m / (square_root(v) + epsilon);
            }
            vec moved = w - decay * shrinking - rate * direction;
            vec probe = (kind == ADAM ? moved + v : moved) * 0; /* NaN unless all is finite */
            mask finite = probe == 0;
            overflowed += probe;
            store(weights + i, choose(finite, moved, w));
            if (kind != PLAIN)
                store(first + i, choose(finite, m, splat(0)));
            if (kind == ADAM)
                store(second + i, choose(finite, v, splat(0)));
        }
    return sum_lanes(overflowed)[0] == 0;
}

bool VARIANT(update)(const nnbi_update_rule *rule, const nnbi_update_block *block) {
    return rule->adam            ? update_with(ADAM, rule, *block)
           : block->first_moment ? update_with(MOMENTUM, rule, *block)
                                 : update_with(PLAIN, rule, *block);
}
