/* The optimisers' steps, with the penalty and weight decay in the same pass. */
#include "simd/vector.h"

typedef struct {
    real rate, epsilon, momentum, first_gain, second_gain, penalty, decay;
} constants;

typedef struct {
    vec weight, first, second;
} moved;

/* The step of the vector at i, of which `penalised` lanes are weights and not biases. */
INLINE moved move(nnbi_update_kind kind, const constants *c, const nnbi_update_block *block,
                  size_t i, size_t penalised) {
    vec w = load((const real *)block->weights + i), m = {0}, v = {0};
    vec shrinking = penalised < LANES ? choose(first_lanes(penalised), w, m) : w;
    vec g = load((const real *)block->gradient + i) + c->penalty * shrinking, direction = g;
    if (kind != NNBI_PLAIN)
        m = load((const real *)block->first_moment + i);
    if (kind == NNBI_MOMENTUM)
        direction = m = c->momentum * m + g;
    if (kind == NNBI_ADAPTIVE) {
        v = load((const real *)block->second_moment + i);
        m += c->first_gain * (g - m);
        v = v - c->second_gain * v + c->second_gain * g * g;
        direction = m / (square_root(v) + c->epsilon);
    }
    return (moved){w - c->decay * shrinking - c->rate * direction, m, v};
}

/* Returns false if a value overflowed, and so kept its old one. */
INLINE bool update_group(nnbi_update_kind kind, const constants *c, const nnbi_update_block *block,
                         size_t at, size_t penalised, int vectors) {
    moved to[GROUP];
    vec total = {0};
    UNROLL for (int k = 0; k < vectors; k++) {
        to[k] = move(kind, c, block, at + (size_t)k * LANES, penalised);
        total = k == 0 ? to[k].weight : total + to[k].weight;
        total = kind == NNBI_ADAPTIVE ? total + to[k].second : total;
    }
    bool sound = true;
    if (__builtin_expect(!all_finite(total), 0)) {
        UNROLL for (int k = 0; k < vectors; k++) {
            vec probe = to[k].weight * 0 + to[k].second * 0;
            mask finite = probe == 0;
            sound &= all_finite(probe);
            to[k] = (moved){
                choose(finite, to[k].weight, load((const real *)block->weights + at + k * LANES)),
                choose(finite, to[k].first, splat(0)), choose(finite, to[k].second, splat(0))};
        }
    }
    UNROLL for (int k = 0; k < vectors; k++, at += LANES) {
        store_for(block->shared, (real *)block->weights + at, to[k].weight);
        if (kind != NNBI_PLAIN)
            store((real *)block->first_moment + at, to[k].first);
        if (kind == NNBI_ADAPTIVE)
            store((real *)block->second_moment + at, to[k].second);
    }
    return sound;
}

/* Inlined for each optimiser. The block's fields are copied, because stores could alias them. */
INLINE bool update_with(nnbi_update_kind kind, const nnbi_update_rule *rule,
                        nnbi_update_block block) {
    const constants c = {(real)rule->rate,           (real)rule->epsilon,     (real)rule->momentum,
                         (real)(1 - rule->momentum), (real)(1 - rule->beta2), (real)rule->penalty,
                         (real)rule->decay};
    /* Lines that are all weights, with nothing between them, are one run. */
    bool joined = block.penalised_columns == block.stride;
    bool sound = true;
    for (size_t line = 0, lines; line < block.lines; line += lines) {
        bool biases = line >= block.penalised_lines;
        lines = joined && !biases ? block.penalised_lines : 1;
        size_t i = line * block.stride, end = i + lines * block.columns;
        size_t penalised = i + (biases ? 0 : lines * block.penalised_columns);
        for (; i + GROUP * LANES <= penalised; i += GROUP * LANES)
            sound &= update_group(kind, &c, &block, i, LANES, GROUP);
        for (; i < end; i += LANES)
            sound &= update_group(kind, &c, &block, i, penalised - nnbi_min(i, penalised), 1);
    }
    return sound;
}

bool VARIANT(update)(const nnbi_update_rule *rule, const nnbi_update_block *block) {
    NNBI_ASSERT(nnbi_is_aligned(block->weights) && nnbi_is_aligned(block->gradient));
    NNBI_ASSERT(nnbi_is_padded(block->columns, sizeof(real)) && block->columns <= block->stride);
    if (rule->kind == NNBI_ADAPTIVE)
        return update_with(NNBI_ADAPTIVE, rule, *block);
    if (rule->kind == NNBI_MOMENTUM)
        return update_with(NNBI_MOMENTUM, rule, *block);
    return update_with(NNBI_PLAIN, rule, *block);
}
