/* L-BFGS on the surrogate network and a million rows: one rank, then all of them. */
#include "harness.h"

#include <math.h>
#include <nnblas_mpi.h>
#include <stdio.h>

enum { ROWS = 1000000, EPOCHS = 10, ROUNDS = 3 };

static double time_fit(const problem *p, nnb_ranks ranks) {
    size_t share = ROWS / (size_t)(ranks.sum ? ranks.size : 1), first = share * (size_t)ranks.rank;
    nnb_model *net = make_model(&workloads[2], NNB_F32, 1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LBFGS;
    options.epochs = EPOCHS;
    options.threads = 1;
    options.ranks = ranks;
    double start = now();
    check(nnb_fit(net, nnb_block(p->x, first, 0, share, p->x.cols),
                  nnb_block(p->y, first, 0, share, p->y.cols), &options, NULL));
    nnb_free(net);
    return now() - start;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    nnb_ranks ranks = nnb_mpi_ranks(MPI_COMM_WORLD);
    problem p = make_problem(&workloads[2], NNB_F32, NNB_F32, ROWS, false);
    double alone = INFINITY, together = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        if (ranks.rank == 0)
            alone = fmin(alone, time_fit(&p, (nnb_ranks){0}));
        MPI_Barrier(MPI_COMM_WORLD);
        together = fmin(together, time_fit(&p, ranks));
    }
    if (ranks.rank == 0)
        printf("\n%d epochs of L-BFGS on a million rows: %.2f s on one rank, %.2f s on %d, %.2f "
               "times as fast\n",
               EPOCHS, alone, together, ranks.size, alone / together);
    free_problem(&p);
    MPI_Finalize();
    return 0;
}
