/* A trained network at other widths, as near to the same function as those allow. */
#ifndef NNBI_RESIZE_H
#define NNBI_RESIZE_H

#include "data/samples.h"

/* `to` has random weights, and the layers and activations of `from`. It takes over that network's
 * units, scaling and penalties. Collective. */
nnb_status nnbi_resize_network(nnb_model *to, const nnb_model *from, const nnbi_samples *seen,
                               nnbi_host *host);

#endif
