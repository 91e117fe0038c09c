#include "net/jet.h"

#include "base/assert.h"
#include "net/transform.h"

nnbi_tile nnbi_load_jet(nnbi_tile tile, nnbi_jet_shape shape, const nnb_matrix *x,
                        const nnbi_rows *rows) {
    const nnb_model *net = tile.net;
    tile.rows = tile.lanes = nnbi_channels(shape) * shape.lanes;
    tile.jet = shape;
    tile.row_inputs = 0;
    tile.invariant = false;
    NNBI_ASSERT(tile.lanes <= tile.capacity && rows->count <= shape.lanes);
    tile.kernels->load_tile(tile.values, tile.lanes, x, rows, nnbi_into_network(net, NNB_INPUTS));
    nnbi_compress_columns(net->state.scaling, x, rows, (nnbi_range){0, net->inputs},
                          nnbi_view_units(&tile, tile.values, net->inputs));
    return tile;
}
