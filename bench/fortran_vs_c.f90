! The time of calls through the Fortran module over the same calls from C.
program fortran_vs_c
  use, intrinsic :: iso_c_binding
  use nnblas
  implicit none

  interface
    subroutine repeat_in_c(task, calls, net, workspace, options, rows, x, y, extra) bind(c)
      import
      integer(c_int), value :: task, calls, rows
      type(c_ptr), value :: net, workspace
      type(nnb_fit_options), intent(in) :: options
      real(c_double), intent(inout) :: x(*), y(*), extra(*)
    end subroutine

    real(c_double) function now() bind(c)
      import
    end function
  end interface

  character(*), parameter :: names(4) = ['nnb_predict    ', 'nnb_jacobian   ', 'nnb_predict_std', &
                                         'nnb_fit        ']
  integer, parameter :: row_counts(3) = [1, 100, 10000]
  type(nnb_model) :: net
  type(nnb_workspace) :: workspace
  type(nnb_fit_options) :: options
  real(c_double), allocatable :: x(:, :), y(:, :), std(:, :), jacobian(:, :, :)
  integer :: task, i

  print '(/,a)', '| Fortran''s time over C''s, 7-23-13-3 | 1 row | 100 | 10,000 |'
  print '(a)', '|---|---:|---:|---:|'
  do task = 1, size(names)
    write (*, '(3a)', advance='no') '| ', trim(names(task)), ' |'
    do i = 1, size(row_counts)
      write (*, '(f5.2,a)', advance='no') ratio(row_counts(i)), ' |'
    end do
    print '(a)', ''
  end do

contains

  subroutine ok(status)
    integer, intent(in) :: status
    if (status /= NNB_OK) error stop nnb_last_error()
  end subroutine

  subroutine repeat_in_fortran(calls)
    integer, intent(in) :: calls
    integer :: k
    do k = 1, calls
      select case (task)
      case (1); call ok(nnb_predict(net, x, y, workspace))
      case (2); call ok(nnb_jacobian(net, x, y, jacobian, workspace))
      case (3); call ok(nnb_predict_std(net, x, y, std, NNB_CURVE, workspace))
      case (4); call ok(nnb_fit(net, x, y, options))
      end select
    end do
  end subroutine

  real(c_double) function ratio(rows)
    integer, intent(in) :: rows
    real(c_double) :: best(2), marks(3), start
    integer :: calls

    allocate (x(7, rows), y(3, rows), std(3, rows), jacobian(7, 3, rows))
    call random_number(x)
    call random_number(y)
    call ok(nnb_create(net, [7, 23, 13, 3]))
    call ok(nnb_workspace_create(workspace, net))
    options%size = c_sizeof(options)
    options%solver = NNB_ADAM
    options%epochs = 1
    options%threads = 1
    options%error_bars = 1
    call ok(nnb_fit(net, x, y, options))
    options%error_bars = 0
    calls = max(1, 300/rows)
    best = huge(start)
    start = now()
    do while (now() < start + 1)
      marks(1) = now()
      call repeat_in_fortran(calls)
      marks(2) = now()
      call repeat_in_c(task, calls, net%handle, workspace%handle, options, rows, x, y, jacobian)
      marks(3) = now()
      best = min(best, marks(2:) - marks(:2))
    end do
    ratio = best(1)/best(2)
    call nnb_workspace_free(workspace)
    deallocate (x, y, std, jacobian)
  end function

end program
