/* Data-parallel training on MPI. Only this header uses MPI, so one libnnblas serves any of them.
 *
 *     options.ranks = nnb_mpi_ranks(MPI_COMM_WORLD);
 *     nnb_fit(net, my_x, my_y, &options, NULL);
 *
 * MPI is called only from the thread that calls libnnblas: MPI_THREAD_FUNNELED is enough. */
#ifndef NNBLAS_MPI_H
#define NNBLAS_MPI_H

#include <mpi.h>
#include <nnblas.h>
#include <stdlib.h>

/* Elements in one message, whose count is an int. */
#define NNB_MPI_PIECE_ ((size_t)1 << 27)

static inline int nnb_mpi_piece_(size_t left) {
    return (int)(left < NNB_MPI_PIECE_ ? left : NNB_MPI_PIECE_);
}

static inline int nnb_mpi_sum_(double *values, size_t count, void *context) {
    MPI_Comm comm = MPI_Comm_f2c((MPI_Fint)(intptr_t)context);
    for (size_t done = 0; done < count; done += NNB_MPI_PIECE_)
        if (MPI_Allreduce(MPI_IN_PLACE, values + done, nnb_mpi_piece_(count - done), MPI_DOUBLE,
                          MPI_SUM, comm) != MPI_SUCCESS)
            return 1;
    return 0;
}

/* The ranks of a communicator, for nnb_fit_options.ranks. The communicator must outlive them. */
static inline nnb_ranks nnb_mpi_ranks(MPI_Comm comm) {
    /* The communicator's integer handle is the context, so nothing needs to be kept alive. */
    nnb_ranks ranks = {nnb_mpi_sum_, (void *)(intptr_t)MPI_Comm_c2f(comm), 0, 0}; // NOLINT
    MPI_Comm_rank(comm, &ranks.rank);
    MPI_Comm_size(comm, &ranks.size);
    return ranks;
}

static inline nnb_status nnb_mpi_worst_(nnb_status status, MPI_Comm comm) {
    int worst = (int)status;
    return MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, comm) == MPI_SUCCESS
               ? (nnb_status)worst
               : NNB_IO_ERROR;
}

/* Gives every rank the root's model, but not its unfinished training. On the other ranks *net is
 * NULL, or a model that is freed and replaced.
 * All ranks return the same status; nnb_last_error() has the cause on the rank that failed. */
static inline nnb_status nnb_mpi_broadcast(nnb_model **net, int root, MPI_Comm comm) {
    int rank = 0;
    size_t size = 0;
    MPI_Comm_rank(comm, &rank);
    nnb_status status = rank == root ? nnb_save_memory(*net, NULL, 0, &size) : NNB_OK;
    if (MPI_Bcast(&size, (int)sizeof size, MPI_BYTE, root, comm) != MPI_SUCCESS)
        status = NNB_IO_ERROR;
    char *bytes = (char *)malloc(size + 1);
    if (status == NNB_OK)
        status = !bytes         ? NNB_NO_MEMORY
                 : rank == root ? nnb_save_memory(*net, bytes, size, &size)
                                : NNB_OK;
    status = nnb_mpi_worst_(status, comm);
    for (size_t done = 0; status == NNB_OK && bytes && done < size; done += NNB_MPI_PIECE_)
        if (MPI_Bcast(bytes + done, nnb_mpi_piece_(size - done), MPI_BYTE, root, comm) !=
            MPI_SUCCESS)
            status = NNB_IO_ERROR;
    nnb_model *copy = NULL;
    if (status == NNB_OK && rank != root)
        status = nnb_load_memory(&copy, bytes, size);
    free(bytes);
    status = nnb_mpi_worst_(status, comm);
    if (status != NNB_OK || rank == root) {
        nnb_free(copy);
        return status;
    }
    nnb_free(*net);
    *net = copy;
    return NNB_OK;
}

#endif
