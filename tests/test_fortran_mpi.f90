! Each rank has one stretch of a line, and only together can they find it.
program test_fortran_mpi
  use mpi
  use nnblas
  use nnblas_mpi
  implicit none
  type(nnb_model) :: net
  type(nnb_fit_options) :: options
  real(8) :: x(1), y(1)
  integer :: rank, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 1) error = nnb_create(net, [1, 1], seed=7)
  if (nnb_mpi_broadcast(net, 1, MPI_COMM_WORLD) /= NNB_OK) error stop 'broadcast'
  options%ranks = nnb_mpi_ranks(MPI_COMM_WORLD)
  options%lambda = 0
  x = rank
  if (nnb_fit(net, x, 3*x + 1, options) /= NNB_OK) error stop 'fit'
  if (nnb_predict(net, [5d0], y) /= NNB_OK .or. abs(y(1) - 16) > 1d-6) error stop 'prediction'
  call nnb_free(net)
  call MPI_Finalize(error)
end program
