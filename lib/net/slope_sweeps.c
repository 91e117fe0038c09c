#include "net/slope_sweeps.h"

#include "net/layer_gradient.h"
#include "net/layer_products.h"

void nnbi_slope_sweeps_init(nnbi_slope_sweeps *sweeps, nnbi_pool *pool, nnbi_tile *tile) {
    void **arrays[] = {&tile->bends, &sweeps->deltas, &sweeps->tangents, &sweeps->bent,
                       &sweeps->sources};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = nnbi_allocate_scratch(pool, nnbi_times(tile->net->units, tile->capacity),
                                           tile->net->element_size);
}

static nnbi_tile with_deltas(nnbi_tile tile, void *deltas) {
    tile.deltas = deltas;
    return tile;
}

/* The elements of a layer's outputs. */
static size_t count_of(const nnbi_tile *tile, size_t layer) {
    return tile->net->layers[layer].outputs * tile->lanes;
}

/* to = a ∘ b, in a layer's outputs. */
static void multiply(const nnbi_tile *tile, size_t layer, void *to, const void *a, const void *b) {
    tile->kernels->multiply(nnbi_units(tile, to, layer + 1), 0, nnbi_units(tile, a, layer + 1),
                            nnbi_units(tile, b, layer + 1), 1, count_of(tile, layer));
}

static void add(const nnbi_tile *tile, size_t layer, void *to, const void *from) {
    tile->kernels->add(nnbi_units(tile, to, layer + 1), nnbi_units(tile, from, layer + 1),
                       count_of(tile, layer));
}

const void *nnbi_sweep_back(const nnbi_slope_sweeps *sweeps, const nnbi_tile *tile, size_t k) {
    const nnb_model *net = tile->net;
    nnbi_tile back = with_deltas(*tile, sweeps->deltas);
    nnbi_range nonzero = {k, 1};
    tile->kernels->fill(nnbi_units(tile, back.deltas, net->depth), 0, net->outputs * tile->lanes);
    tile->kernels->fill(nnbi_unit_at(tile, back.deltas, net->depth, k), 1, tile->lanes);
    for (size_t layer = net->depth; layer-- > 0;) {
        multiply(tile, layer, sweeps->bent, tile->bends, back.deltas);
        nnbi_chain_back(&back, layer);
        nnbi_layer_backward(&back, layer, nonzero);
        nonzero = (nnbi_range){0, net->widths[layer]};
    }
    return back.deltas;
}

void nnbi_sweep_tangent(const nnbi_slope_sweeps *sweeps, const nnbi_tile *tile, size_t k,
                        void *gradient, void *scratch) {
    nnbi_tile along = with_deltas(*tile, sweeps->tangents),
              factors = with_deltas(*tile, sweeps->deltas);
    factors.values = sweeps->tangents;
    factors.row_inputs = 0;
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        size_t inputs = tile->net->widths[layer]; /* then the bias unit, which is constant */
        tile->kernels->fill(nnbi_unit_at(tile, sweeps->tangents, layer, inputs), 0, tile->lanes);
        nnbi_layer_gradient(&factors, layer, gradient, true, scratch);
        nnbi_layer_tangent(&along, layer, (nnbi_range){0, inputs});
        multiply(tile, layer, k == 0 ? sweeps->sources : sweeps->bent, sweeps->bent,
                 sweeps->tangents);
        if (k > 0)
            add(tile, layer, sweeps->sources, sweeps->bent);
        nnbi_chain_back(&along, layer); /* g′ is diagonal, so this is the way forward too */
    }
}

void nnbi_backward_with_sources(const nnbi_slope_sweeps *sweeps, const nnbi_tile *tile) {
    size_t layer = tile->net->depth - 1;
    for (; layer > 0; layer--) {
        add(tile, layer, tile->deltas, sweeps->sources);
        nnbi_layer_backward(tile, layer, (nnbi_range){0, tile->net->widths[layer + 1]});
        nnbi_chain_back(tile, layer - 1);
    }
    add(tile, layer, tile->deltas, sweeps->sources);
}
