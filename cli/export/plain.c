#include "export/plain.h"

#include "fail.h"
#include "memory.h"
#include "model.h"

#include <float.h>
#include <math.h>

const char *const PART_NAMES[] = {"centre", "knee", "offset", "scale"};

/* What the network sees as h, in the caller's units. */
static double unscaled(nnb_transform t, double h) {
    double v = t.offset + t.scale * h;
    return t.knee > 0 ? t.centre + t.knee * sinh(v) : v;
}

static void check_float_holds(const nnb_model *net, nnb_side side) {
    const nnb_transform *t = transforms_of(net, side);
    const double *range = side == NNB_INPUTS ? input_range_of(net) : NULL;
    for (size_t i = 0, width = width_of(net, side); i < width; i++, t++) {
        const struct {
            const char *what;
            double number;
            bool is_unit; /* others are measured by it, so it may not vanish */
        } needed[] = {{"a centre of", t->centre, false},
                      {"a knee of", t->knee, t->knee > 0},
                      {"an offset of", t->offset, false},
                      {"a scale of", t->scale, true},
                      {"values near", range ? range[i] : unscaled(*t, -1), false},
                      {"values near", range ? range[width + i] : unscaled(*t, 1), false}};
        for (size_t k = 0; k < sizeof needed / sizeof *needed; k++) {
            double size = fabs(needed[k].number);
            if (size > FLT_MAX || (needed[k].is_unit && size < FLT_MIN))
                FAIL("the model is in float, which cannot hold %s %zu%s: it has %s %g; train or "
                     "import it with --precision double",
                     side == NNB_INPUTS ? "input" : "output", i + 1, describe_unit(net, side, i),
                     needed[k].what, needed[k].number);
        }
    }
}

static void check_float_resolves(const nnb_model *net) {
    const double coarsest = 1e-3; /* rounding, beside the input's scale */
    const nnb_transform *t = transforms_of(net, NNB_INPUTS);
    const double *range = input_range_of(net);
    for (size_t i = 0, inputs = width_of(net, NNB_INPUTS); i < inputs; i++, t++) {
        double size = t->knee > 0 ? t->centre : t->offset, scale = t->knee > 0 ? t->knee : t->scale;
        bool constant = range && range[i] == range[inputs + i];
        if (!constant && fabs(size) * FLT_EPSILON / 2 > coarsest * scale)
            FAIL("the model is in float, which cannot resolve input %zu%s: it lies near %g, and "
                 "varies by %g; train or import it with --precision double",
                 i + 1, describe_unit(net, NNB_INPUTS, i), size, scale);
    }
}

plain_model plain_model_of(const nnb_model *net) {
    nnb_spec spec = nnb_get_spec(net);
    /* The library changes units in double, but an export takes and gives the model's precision. */
    if (spec.type == NNB_F32) {
        check_float_holds(net, NNB_INPUTS);
        check_float_holds(net, NNB_OUTPUTS);
        check_float_resolves(net);
    }
    double *parameters = resize(NULL, nnb_parameter_count(net), sizeof *parameters);
    check(nnb_get_parameters(net, parameters));
    size_t *starts = zeroed(spec.n_layers + 1, sizeof *starts);
    for (size_t l = 1; l < spec.n_layers; l++)
        starts[l + 1] = starts[l] + (spec.widths[l - 1] + 1) * spec.widths[l];
    return (plain_model){spec,
                         spec.n_layers - 1,
                         parameters,
                         starts,
                         {transforms_of(net, NNB_INPUTS), transforms_of(net, NNB_OUTPUTS)}};
}

const double *layer_numbers(const plain_model *p, size_t member, size_t layer) {
    return p->parameters + member * p->starts[p->depth + 1] + p->starts[layer];
}

size_t side_width(const plain_model *p, nnb_side side) {
    return p->spec.widths[side == NNB_INPUTS ? 0 : p->depth];
}

double *transform_numbers(const plain_model *p, nnb_side side, transform_part part) {
    double *numbers = resize(NULL, side_width(p, side), sizeof *numbers);
    for (size_t i = 0; i < side_width(p, side); i++) {
        nnb_transform t = p->transforms[side][i];
        numbers[i] = (const double[]){t.centre, t.knee, t.offset, t.scale}[part];
    }
    return numbers;
}

bool is_compressed(const plain_model *p, nnb_side side) {
    for (size_t i = 0; i < side_width(p, side); i++)
        if (p->transforms[side][i].knee > 0)
            return true;
    return false;
}
