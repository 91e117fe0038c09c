/* An atomic potential for clusters of seven copper atoms. One network gives each atom's energy from
 * its neighbours' distances, and only the cluster's energy and forces are known. So the residuals
 * are summed over a cluster's atoms. usage: copper [CLUSTERS [SEED]] */
#include <math.h>
#include <nnblas.h>
#include <stdio.h>
#include <stdlib.h>

enum { ATOMS = 7, AXES = 3 * ATOMS, FEATURES = 10, RESIDUALS = 1 + AXES, FRESH = 100 };

typedef struct {
    double energy, forces[AXES];                  /* eV, and eV/Å */
    double feature_slopes[ATOMS][AXES][FEATURES]; /* of each atom's features, by each coordinate */
} cluster;

static double distance(const double *r, int i, int j) {
    double squares = 0;
    for (int axis = 0; axis < 3; axis++)
        squares += (r[3 * i + axis] - r[3 * j + axis]) * (r[3 * i + axis] - r[3 * j + axis]);
    return sqrt(squares);
}

/* Stands for an expensive code: Gupta's potential, with Cleri and Rosato's constants. */
static double energy_of(const double *r) {
    double energy = 0;
    for (int i = 0; i < ATOMS; i++) {
        double density = 0;
        for (int j = 0; j < ATOMS; j++)
            if (j != i) {
                double strain = distance(r, i, j) / 2.556 - 1;
                energy += 0.0855 * exp(-10.96 * strain);
                density += exp(-2 * 2.278 * strain);
            }
        energy -= 1.224 * sqrt(density);
    }
    return energy;
}

/* A pentagonal bipyramid, after Metropolis steps at 700 K. */
static void shake(double *r) {
    for (int i = 0; i < ATOMS; i++) {
        r[3 * i] = i < 5 ? 2.1 * cos(1.2566 * i) : 0;
        r[3 * i + 1] = i < 5 ? 2.1 * sin(1.2566 * i) : 0;
        r[3 * i + 2] = i < 5 ? 0 : 2.6 * (i - 5.5);
    }
    double energy = energy_of(r);
    for (int step = 0; step < 30 * AXES; step++) {
        double old = r[step % AXES];
        r[step % AXES] += 0.4 * (drand48() - 0.5);
        double moved = energy_of(r);
        if (drand48() < exp((energy - moved) / 0.0603))
            energy = moved;
        else
            r[step % AXES] = old;
    }
}

/* An atom's features are Gaussians of the distance, summed over its neighbours. */
static void describe(double *r, cluster *c, double features[ATOMS][FEATURES]) {
    const double nearest = 1.9, spacing = 0.4, width = 0.5, step = 1e-5;
    c->energy = energy_of(r);
    for (int a = 0; a < AXES; a++) {
        r[a] += step;
        double above = energy_of(r);
        r[a] -= 2 * step;
        c->forces[a] = (energy_of(r) - above) / (2 * step);
        r[a] += step;
    }
    for (int i = 0; i < ATOMS; i++)
        for (int j = 0; j < ATOMS; j++)
            for (int f = 0; j != i && f < FEATURES; f++) {
                double d = distance(r, i, j), z = (d - nearest - spacing * f) / width;
                features[i][f] += exp(-z * z / 2);
                for (int axis = 0; axis < 3; axis++) {
                    double slope =
                        -z / width * exp(-z * z / 2) * (r[3 * i + axis] - r[3 * j + axis]) / d;
                    c->feature_slopes[i][3 * i + axis][f] += slope;
                    c->feature_slopes[i][3 * j + axis][f] -= slope;
                }
            }
}

/* A row is an atom, and gives its share of the errors in its cluster's energy and forces. */
static void atom_shares(const nnb_residual_block *b, void *clusters) {
    for (size_t t = 0; t < b->rows; t++) {
        const cluster *c = (const cluster *)clusters + b->index[t] / ATOMS;
        double *residuals = b->residuals + t * RESIDUALS;
        residuals[0] = b->y[t] - c->energy / ATOMS;
        b->by_y[t * RESIDUALS] = 1;
        for (size_t a = 0; a < AXES; a++) {
            const double *slopes = c->feature_slopes[b->index[t] % ATOMS][a];
            residuals[1 + a] = c->forces[a] / ATOMS;
            for (size_t f = 0; f < FEATURES; f++) {
                residuals[1 + a] += b->slopes[t * FEATURES + f] * slopes[f];
                b->by_slopes[(t * RESIDUALS + 1 + a) * FEATURES + f] = slopes[f];
            }
        }
    }
}

static void print_errors(const nnb_model *net, const cluster *clusters,
                         double (*features)[ATOMS][FEATURES]) {
    double of_energies = 0, of_forces = 0;
    for (int n = 0; n < FRESH; n++) {
        double energies[ATOMS], slopes[ATOMS][FEATURES], error = -clusters[n].energy;
        nnb_jacobian(net, nnb_rows(features[n][0], ATOMS, FEATURES), nnb_rows(energies, ATOMS, 1),
                     nnb_rows(slopes[0], ATOMS, FEATURES), NULL);
        for (int i = 0; i < ATOMS; i++)
            error += energies[i];
        of_energies += error * error / FRESH;
        for (int a = 0; a < AXES; a++) {
            error = clusters[n].forces[a];
            for (int at = 0; at < ATOMS * FEATURES; at++)
                error += slopes[at / FEATURES][at % FEATURES] *
                         clusters[n].feature_slopes[at / FEATURES][a][at % FEATURES];
            of_forces += error * error / FRESH / AXES;
        }
    }
    printf("RMSE on fresh clusters: %.2f meV, %.2f meV/Å\n", 1e3 * sqrt(of_energies),
           1e3 * sqrt(of_forces));
}

int main(int argc, char **argv) {
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 300, rows = count * ATOMS;
    cluster *clusters = calloc(count + FRESH, sizeof *clusters);
    double (*features)[ATOMS][FEATURES] = calloc(count + FRESH, sizeof *features);
    int *groups = calloc(rows, sizeof *groups);
    srand48(1);
    for (size_t n = 0; clusters && features && n < count + FRESH; n++) {
        double r[AXES];
        shake(r);
        describe(r, &clusters[n], features[n]);
    }
    for (size_t row = 0; groups && row < rows; row++)
        groups[row] = (int)(row / ATOMS);

    nnb_spec spec = {NNB_F64, 4, (size_t[]){FEATURES, 12, 12, 1}, NNB_SILU,
                     .seed = argc > 2 ? strtoul(argv[2], NULL, 10) : 1};
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = (nnb_residuals){atom_shares, clusters, RESIDUALS, .order = 1, .summed = 1};
    options.groups = nnb_rows(groups, rows, 1);
    nnb_model *net = NULL;
    int failed =
        !clusters || !features || !groups || nnb_create(&net, &spec) ||
        nnb_fit(net, nnb_rows((double *)features, rows, FEATURES), NNB_NONE, &options, NULL);
    if (failed)
        puts(nnb_last_error());
    else
        print_errors(net, clusters + count, features + count);
    nnb_free(net);
    free(clusters), free(features), free(groups);
    return failed;
}
