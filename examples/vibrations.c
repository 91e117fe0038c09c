/* A potential fitted to energies and forces, and its vibrational frequencies from the Hessian.
 *
 * The molecule is a straight A-B-A, with two Morse bonds and a coupling between them, in Å, eV and
 * atomic masses. Its two stretching modes are known exactly, for comparison. */
#include <nnblas.h>

#include <math.h>
#include <stdio.h>

enum { SIDE = 5, GEOMETRIES = SIDE * SIDE };
static const double DEPTH = 5.5, STIFFNESS = 3, BOND = 1.16, COUPLING = 8;
static const double END_MASS = 16, MIDDLE_MASS = 12,
                    WAVENUMBER = 521.471; /* of 1 √(eV/Å²u), in 1/cm */

static double energy_and_slopes(const double r[2], double slopes[2]) {
    double energy = COUPLING * (r[0] - BOND) * (r[1] - BOND);
    for (int i = 0; i < 2; i++) {
        double e = exp(-STIFFNESS * (r[i] - BOND));
        energy += DEPTH * (1 - e) * (1 - e);
        slopes[i] = 2 * DEPTH * STIFFNESS * e * (1 - e) + COUPLING * (r[1 - i] - BOND);
    }
    return energy;
}

static void print_frequencies(const char *source, double own, double mixed) {
    printf("%s: symmetric %.1f, antisymmetric %.1f\n", source,
           WAVENUMBER * sqrt((own + mixed) / END_MASS),
           WAVENUMBER * sqrt((own - mixed) * (1 / END_MASS + 2 / MIDDLE_MASS)));
}

int main(void) {
    double r[GEOMETRIES][2], energies[GEOMETRIES],
        slopes[GEOMETRIES][2]; /* a force is minus a slope */
    for (int a = 0, i = 0; a < SIDE; a++)
        for (int b = 0; b < SIDE; b++, i++) {
            r[i][0] = 1 + 0.09 * a;
            r[i][1] = 1 + 0.09 * b;
            energies[i] = energy_and_slopes(r[i], slopes[i]);
        }
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.slopes = nnb_rows(slopes[0], GEOMETRIES, 2);
    double rest[2] = {BOND, BOND}, hessian[4];
    nnb_model *net;
    if (nnb_learn(&net, nnb_rows(r[0], GEOMETRIES, 2), nnb_rows(energies, GEOMETRIES, 1), &options,
                  NULL) ||
        nnb_hessian(net, nnb_rows(rest, 1, 2), NNB_NONE, NNB_NONE, nnb_rows(hessian, 1, 4), NULL)) {
        (void)fprintf(stderr, "%s\n", nnb_last_error());
        nnb_free(net);
        return 1;
    }
    print_frequencies("fitted", (hessian[0] + hessian[3]) / 2, hessian[1]);
    print_frequencies("exact", 2 * DEPTH * STIFFNESS * STIFFNESS, COUPLING);
    nnb_free(net);
    return 0;
}
