! The calls beyond fitting and predicting, each on a result that is known.
module decay_equation
  use, intrinsic :: iso_c_binding
  use nnblas
  implicit none
contains
  ! y' = -y, with y = 1 in the first row.
  subroutine decay(block, user) bind(c)
    type(nnb_residual_block), intent(in) :: block
    type(c_ptr), value :: user
    integer(c_size_t), pointer :: index(:)
    real(c_double), pointer :: y(:), slopes(:), residuals(:), by_y(:), by_slopes(:)
    if (c_associated(user)) error stop 'user'
    call c_f_pointer(block%index, index, [block%rows])
    call c_f_pointer(block%y, y, [block%rows])
    call c_f_pointer(block%slopes, slopes, [block%rows])
    call c_f_pointer(block%residuals, residuals, [block%rows])
    call c_f_pointer(block%by_y, by_y, [block%rows])
    call c_f_pointer(block%by_slopes, by_slopes, [block%rows])
    residuals = y + merge(-1d0, slopes, index == 0)
    by_y = 1
    by_slopes = merge(0, 1, index == 0)
  end subroutine

  ! Each group's sum of y is to be k times its sum of x. Row 0 is a group that says y = 6.
  subroutine proportion(block, user) bind(c)
    type(nnb_residual_block), intent(in) :: block
    type(c_ptr), value :: user
    integer(c_size_t), pointer :: index(:)
    real(c_double), pointer :: x(:), y(:), k, residuals(:), by_y(:), by_k(:)
    if (c_associated(user)) error stop 'user'
    call c_f_pointer(block%index, index, [block%rows])
    call c_f_pointer(block%x, x, [block%rows])
    call c_f_pointer(block%y, y, [block%rows])
    call c_f_pointer(block%unknowns, k)
    call c_f_pointer(block%residuals, residuals, [block%rows])
    call c_f_pointer(block%by_y, by_y, [block%rows])
    call c_f_pointer(block%by_unknowns, by_k, [block%rows])
    residuals = y - merge(6d0, k*x, index == 0)
    by_y = 1
    by_k = merge(0d0, -x, index == 0)
  end subroutine
end module

program test_fortran_calls
  use decay_equation
  implicit none
  call parts_of_a_model()
  call training_by_steps()
  call groups()
  call physics()
  call sums_and_unknowns()
contains
  subroutine ok(status)
    integer, intent(in) :: status
    if (status == NNB_OK) return
    print *, nnb_last_error()
    error stop
  end subroutine

  subroutine near(what, actual, expected, tolerance)
    character(*), intent(in) :: what
    real(8), intent(in) :: actual(:), expected(:), tolerance
    if (all(abs(actual - expected) <= tolerance)) return
    print *, what, actual, expected
    error stop
  end subroutine

  subroutine parts_of_a_model()
    type(nnb_model) :: net, copy
    type(nnb_backend) :: backend
    type(nnb_transform), allocatable :: columns(:)
    real(8) :: w(2, 3), back(2, 3), y(2), product(3), z(2), cost
    real(8), allocatable :: p(:), offset(:), scale(:), gradient(:)
    integer(c_int8_t), allocatable :: bytes(:)

    w = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    call ok(nnb_create(net, [3, 2]))
    if (.not. nnb_is_fresh(net) .or. nnb_has_error_bars(net)) error stop 'fresh'
    call ok(nnb_set_weights(net, 0, w, [10, 20]))
    call ok(nnb_set_label(net, NNB_INPUT_NAME, 2, 'pressure'))
    call ok(nnb_save_memory(net, bytes))
    call ok(nnb_load_memory(copy, bytes))
    call ok(nnb_clone(net, copy))
    if (nnb_get_label(net, NNB_INPUT_NAME, 2) /= 'pressure') error stop 'label'
    call ok(nnb_get_parameters(net, p))
    call near('parameters', p, [10d0, 20d0, reshape(w, [6])], 0d0)
    if (nnb_set_parameters(net, p(2:)) /= NNB_BAD_DATA) error stop 'a short list'
    call ok(nnb_vjp(net, [1d0, 0d0, 1d0], [1, -2], y, product))
    call near('vjp', [y, product], [16d0, 28d0, matmul([1d0, -2d0], w)], 1d-12)
    call ok(nnb_layer_outputs(net, [1d0, 0d0, 1d0], 0, z))
    call near('z', z, y, 0d0)
    call ok(nnb_cost(net, [1d0, 0d0, 1d0], [15d0, 28d0], cost, gradient))
    call near('cost', [cost, gradient(:4)], [0.5d0, 1d0, 0d0, 1d0, 0d0], 1d-12)
    call ok(nnb_set_transforms(net, NNB_OUTPUTS, spread(nnb_transform(scale=2), 1, 2)))
    call ok(nnb_get_scaling(net, NNB_OUTPUTS, offset, scale))
    call ok(nnb_fold_scaling(net))
    call ok(nnb_get_transforms(net, NNB_OUTPUTS, columns))
    call ok(nnb_get_weights(net, 0, back))
    call near('folded', [scale(2), columns(2)%scale, back(1, 3)], [2d0, 1d0, 10d0], 0d0)
    call ok(nnb_set_instruction_set('baseline'))
    backend = nnb_get_backend()
    call ok(nnb_set_instruction_set())
    if (backend%instruction_set//nnb_activation_name(NNB_SILU)//nnb_solver_name(NNB_LM)// &
        nnb_loss_name(NNB_HUBER) /= 'baselinesilulmhuber') error stop 'names'
    call nnb_free(net)
    call nnb_free(copy)
  end subroutine

  subroutine training_by_steps()
    type(nnb_model) :: net
    type(nnb_trainer) :: trainer
    real(8) :: x(2, 20), y(20), loss
    real(8), allocatable :: lowest(:), highest(:)
    integer :: i

    x = reshape([(sin(1d0*i*i), i=1, 40)], [2, 20])
    y = x(1, :) - 2*x(2, :)
    call ok(nnb_create(net, [2, 1]))
    call ok(nnb_trainer_create(trainer, net, x, y))
    do i = 1, 2000
      call ok(nnb_trainer_step(trainer, x, y, loss=loss))
    end do
    call nnb_trainer_free(trainer)
    call ok(nnb_get_input_range(net, lowest, highest))
    call near('trainer', [loss, highest], [0d0, maxval(x, 2)], 1d-4)
    call nnb_free(net)
  end subroutine

  ! Each specimen has a level of its own, which a line can only guess for a new one.
  subroutine groups()
    type(nnb_model) :: net
    type(nnb_fit_report) :: by_rows, by_groups
    integer :: specimen(24), i, j
    real(8) :: x(7, 24), y(24)

    specimen = [(mod(i, 6) + 1, i=1, 24)]
    x = reshape([((merge(1d0, 0d0, j == specimen(i)) + 0.3d0*sin(1d0*i*j), j=1, 7), i=1, 24)], shape(x))
    y = (-1d0)**specimen
    call ok(nnb_create(net, [7, 1]))
    call ok(nnb_fit(net, x, y, report=by_rows))
    call nnb_free(net)
    call ok(nnb_create(net, [7, 1]))
    call ok(nnb_fit(net, x, y, report=by_groups, groups=specimen))
    call nnb_free(net)
    call near('groups', [by_rows%held_out_error, by_groups%held_out_error], [0.5d0, 1.4d0], 0.4d0)
  end subroutine

  subroutine physics()
    type(nnb_model) :: net
    type(nnb_fit_options) :: options
    real(8) :: x(2, 20), t(30), hessian(2, 2, 1), y(1)
    real(8), allocatable :: importance(:)
    integer :: i

    x = reshape([(sin(1d0*i*i), i=1, 40)], [2, 20])
    call ok(nnb_learn(net, x, x(1, :)*x(2, :), slopes=x(2:1:-1, :), widths=[6], hidden=NNB_SILU))
    call ok(nnb_hessian(net, x(:, 3:3), hessian=hessian))
    call near('hessian', reshape(hessian, [4]), [0d0, 1d0, 1d0, 0d0], 1d-2)
    call ok(nnb_get_importance(net, importance))
    call near('importance', importance, [1d0, 1d0], 0.3d0)

    t = [(i/29d0, i=0, 29)]
    options%residuals = nnb_residuals(c_funloc(decay), count=1, order=1)
    call ok(nnb_create(net, [1, 8, 1]))
    call ok(nnb_check_residuals(net, t, options%residuals))
    call ok(nnb_fit(net, t, options=options))
    call ok(nnb_predict(net, [0.7d0], y))
    call near('decay', y, [exp(-0.7d0)], 1d-6)
    call nnb_free(net)
  end subroutine

  subroutine sums_and_unknowns()
    type(nnb_model) :: net
    type(nnb_fit_options) :: options
    real(8), target :: k(1)
    real(8) :: x(21), no_targets(1, 0)
    integer :: i
    x = [(2 + i/10d0, i=0, 20)]
    k = 1
    options%residuals = nnb_residuals(c_funloc(proportion), count=1, order=0, unknowns=c_loc(k), &
                                      unknown_count=1, summed=1)
    call ok(nnb_learn(net, x, no_targets, options, widths=[integer ::], groups=[(ceiling(i/2.0), i=0, 20)]))
    call near('unknown', k, [3d0], 1d-3)
    call nnb_free(net)
  end subroutine
end program
