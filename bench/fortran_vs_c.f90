! The time of calls through the Fortran module over the same calls from C.
program fortran_vs_c
  use, intrinsic :: iso_c_binding
  use nnblas
  implicit none

  type, bind(c) :: arguments
    type(c_ptr) :: net, workspace, options, x, y, extra, hessian, classes, path
    integer(c_int) :: rows
  end type

  interface
    subroutine repeat_in_c(task, calls, a) bind(c)
      import
      integer(c_int), value :: task, calls
      type(arguments), intent(in) :: a
    end subroutine

    real(c_double) function now() bind(c)
      import
    end function
  end interface

  character(*), parameter :: names(*) = [character(21) :: 'nnb_predict', 'nnb_predict_invariant', &
    'nnb_predict_classes', 'nnb_jacobian', 'nnb_hessian', 'nnb_predict_std', 'nnb_save', &
    'nnb_load', 'nnb_fit, SGD', 'nnb_fit, Adam', 'nnb_fit, L-BFGS', 'nnb_fit, LM', 'nnb_fit, SOAP']
  character(*), parameter :: path = 'fortran_vs_c.safetensors'
  integer, parameter :: row_counts(3) = [1, 100, 10000], first_fit = 9
  character(len(path) + 1, c_char), target :: c_path = path//c_null_char
  type(nnb_model) :: net, loaded
  type(nnb_workspace) :: workspace
  type(nnb_fit_options), target :: options
  real(c_double), allocatable, target :: x(:, :), y(:, :), std(:, :), jacobian(:, :, :)
  real(c_double), allocatable, target :: hessian(:, :, :)
  integer(c_int), allocatable, target :: classes(:)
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
  open (newunit=i, file=path)
  close (i, status='delete')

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
      case (2); call ok(nnb_predict_invariant(net, x, y, workspace))
      case (3); call ok(nnb_predict_classes(net, x, classes, workspace))
      case (4); call ok(nnb_jacobian(net, x, y, jacobian, workspace))
      case (5); call ok(nnb_hessian(net, x, y, hessian=hessian, workspace=workspace))
      case (6); call ok(nnb_predict_std(net, x, y, std, NNB_CURVE, workspace))
      case (7); call ok(nnb_save(net, path))
      case (8); call ok(nnb_load(loaded, path))
      case default; call ok(nnb_fit(net, x, y, options))
      end select
    end do
  end subroutine

  ! The two take turns for a second, and each gets its best time.
  real(c_double) function ratio(rows)
    integer, intent(in) :: rows
    real(c_double) :: best(2), start, mark
    integer :: calls, side

    allocate (x(7, rows), y(3, rows), std(3, rows), jacobian(7, 3, rows), classes(rows))
    allocate (hessian(7*7, 3, rows))
    call random_number(x)
    call random_number(y)
    options%size = c_sizeof(options)
    options%epochs = 1
    options%lambda = 0.1
    options%threads = 1
    calls = merge(max(1, 300/rows), 1, task < 7)
    best = huge(start)
    start = now()
    do while (now() < start + 1)
      do side = 1, 2
        if (task >= first_fit .or. best(1) == huge(start)) call start_model()
        mark = now()
        if (side == 1) then
          call repeat_in_fortran(calls)
        else
          call repeat_in_c(task, calls, arguments(net%handle, workspace%handle, c_loc(options), &
                           c_loc(x), c_loc(y), c_loc(jacobian), c_loc(hessian), c_loc(classes), &
                           c_loc(c_path), rows))
        end if
        best(side) = min(best(side), now() - mark)
      end do
    end do
    ratio = best(1)/best(2)
    deallocate (x, y, std, jacobian, hessian, classes)
  end function

  ! A new model for a fit; for any other call, one with scaling and error bars.
  subroutine start_model()
    call ok(nnb_create(net, [7, 23, 13, 3]))
    options%solver = merge(NNB_SGD + task - first_fit, NNB_ADAM, task >= first_fit)
    options%error_bars = merge(0, 1, task >= first_fit)
    if (task >= first_fit) return
    call ok(nnb_fit(net, x, y, options))
    call nnb_workspace_free(workspace)
    call ok(nnb_workspace_create(workspace, net))
  end subroutine

end program
