! Data-parallel training from Fortran. Compile this file with your program, by your MPI's compiler.
!
!     options%ranks = nnb_mpi_ranks(MPI_COMM_WORLD)   ! with mpi_f08: MPI_COMM_WORLD%MPI_VAL
!     status = nnb_fit(net, my_x, my_y, options)
module nnblas_mpi
  use, intrinsic :: iso_c_binding
  use mpi
  use nnblas
  implicit none
  private
  public :: nnb_mpi_ranks, nnb_mpi_broadcast

  integer(c_size_t), parameter :: piece = 2**27 ! elements in one message

contains

  integer(c_int) function sum_ranks(values, count, context) bind(c, name='')
    integer(c_size_t), value :: count
    real(c_double), intent(inout) :: values(count)
    integer(c_intptr_t), value :: context
    integer(c_size_t) :: done
    integer :: error
    sum_ranks = 0
    do done = 0, count - 1, piece
      call MPI_Allreduce(MPI_IN_PLACE, values(done + 1:), int(min(piece, count - done)), &
                         MPI_DOUBLE_PRECISION, MPI_SUM, int(context), error)
      if (error /= MPI_SUCCESS) sum_ranks = 1
    end do
  end function

  ! The communicator must outlive the result.
  type(nnb_ranks) function nnb_mpi_ranks(comm) result(ranks)
    integer, intent(in) :: comm
    integer :: rank, size, error
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Comm_size(comm, size, error)
    ranks = nnb_ranks(c_funloc(sum_ranks), transfer(int(comm, c_intptr_t), c_null_ptr), rank, size)
  end function

  ! Gives every rank the root's model, but not its unfinished training. All return the same status.
  integer function nnb_mpi_broadcast(net, root, comm) result(status)
    type(nnb_model), intent(inout) :: net
    integer, intent(in) :: root, comm
    integer(c_int8_t), allocatable :: bytes(:)
    integer(c_int64_t) :: facts(2), done
    integer :: rank, error

    call MPI_Comm_rank(comm, rank, error)
    facts = 0
    if (rank == root) facts(1) = nnb_save_memory(net, bytes)
    if (allocated(bytes)) facts(2) = size(bytes, kind=c_int64_t)
    call MPI_Bcast(facts, 2, MPI_INTEGER8, root, comm, error)
    status = int(facts(1))
    if (status /= NNB_OK) return
    if (rank /= root) allocate (bytes(facts(2)))
    do done = 0, facts(2) - 1, piece
      call MPI_Bcast(bytes(done + 1:), int(min(piece, facts(2) - done)), MPI_BYTE, root, comm, error)
    end do
    if (rank /= root) status = nnb_load_memory(net, bytes)
    call MPI_Allreduce(MPI_IN_PLACE, status, 1, MPI_INTEGER, MPI_MAX, comm, error)
  end function

end module
