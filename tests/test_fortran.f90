program test_fortran
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use nnblas
  implicit none
  integer, parameter :: n = 60
  real(real64) :: x(2, n), y(3, n), slopes(2, 3, n)
  character(200) :: path
  integer :: i

  path = 'fortran-test.safetensors'
  do i = 1, n
    x(:, i) = [sin(1.3_real64*i), cos(0.7_real64*i)]
    y(:, i) = [x(1, i) + 2*x(2, i), x(1, i)*x(2, i), 5 - x(2, i)]
    slopes(:, :, i) = reshape([1d0, 2d0, x(2, i), x(1, i), 0d0, -1d0], [2, 3])
  end do
  call regression()
  call layouts_and_sections()
  call classification()
  call refusals()
  call single_samples()
  print '(a)', 'Fortran: all checks passed'

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what//': '//nnb_last_error()
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call expect(status == NNB_OK, 'a call failed')
  end subroutine

  subroutine regression()
    type(nnb_model) :: net, loaded
    type(nnb_workspace) :: workspace
    type(nnb_fit_report) :: report
    real(real64) :: h(3, n), std(3, n), jacobian(2, 3, n), one(3), one_jacobian(2, 3), again(3, n)
    real(real32) :: h32(3, n), jacobian32(n, 2, 3), by_sample(n, 3), x32(n, 2)
    integer :: outside(n)

    call ok(nnb_create(net, [2, 8, 3], seed=1))
    call ok(nnb_fit(net, x, y, report=report))
    call expect(report%solver == NNB_LM .and. report%epochs > 0 .and. report%loss < 1d-4, 'report')
    call ok(nnb_workspace_create(workspace, net))
    call ok(nnb_jacobian(net, x, h, jacobian, workspace))
    call expect(maxval(abs(h - y)) < 1d-3 .and. maxval(abs(jacobian - slopes)) < 2d-2, 'Jacobian')
    call ok(nnb_jacobian(net, x(:, 7), one, one_jacobian))
    call expect(maxval(abs(one_jacobian - jacobian(:, :, 7))) < 1d-9, 'one Jacobian')
    x32 = transpose(real(x, real32))
    call ok(nnb_jacobian(net, x32, by_sample, jacobian32, layout=NNB_SAMPLES_FIRST))
    call expect(maxval(abs(jacobian32(7, :, :) - jacobian(:, :, 7))) < 1d-5, 'samples first')
    call ok(nnb_predict(net, x(:, 9), one, workspace))
    call ok(nnb_predict(net, real(x, real32), h32))
    call expect(maxval(abs(one - h(:, 9))) < 1d-9 .and. maxval(abs(h32 - h)) < 1d-5, 'predictions')
    call ok(nnb_predict_invariant(net, x, again))
    call ok(nnb_predict_invariant(net, x32, by_sample, layout=NNB_SAMPLES_FIRST))
    call expect(maxval(abs(again - h)) < 1d-9, 'invariant')
    call expect(maxval(abs(by_sample - transpose(h))) < 1d-5, 'invariant, samples first')
    call ok(nnb_outside_range(net, 3*x, outside))
    call expect(all(outside == count(abs(3*x) > 1, 1)), 'outside')

    call ok(nnb_save(net, path))
    call ok(nnb_load(loaded, path))
    call ok(nnb_predict_std(loaded, x, again, std, NNB_OBSERVATION, workspace))
    call expect(maxval(abs(again - h)) < 1d-9 .and. all(std > 0 .and. std < 1d-2), 'error bars')
    call nnb_workspace_free(workspace)
    call nnb_free(net)
    call nnb_free(loaded)
  end subroutine

  ! The same rows in the other layout, as sections of one padded table, give the same model.
  subroutine layouts_and_sections()
    type(nnb_model) :: nets(2)
    type(nnb_fit_options) :: options
    real(real64) :: table(0:2*n, 7), h(3, n), other(n, 3), weights(n)
    integer :: k

    table = huge(1d0)
    table(2::2, 2:3) = transpose(x)
    table(2::2, 5:7) = transpose(y)
    weights = [(1 + mod(k, 3), k=1, n)]
    options%solver = NNB_ADAM
    options%epochs = 5
    do k = 1, 2
      call ok(nnb_create(nets(k), [2, 4, 5, 3], hidden=[NNB_GELU, NNB_TANH], precision=NNB_F32))
    end do
    call ok(nnb_fit(nets(1), x, y, options, weights=weights, sigma=abs(y) + 1, &
                    validation_x=x(:, :9), validation_y=y(:, :9)))
    call ok(nnb_fit(nets(2), table(2::2, 2:3), table(2::2, 5:7), options, weights=nint(weights), &
                    sigma=transpose(abs(y) + 1), validation_x=table(2:18:2, 2:3), &
                    validation_y=table(2:18:2, 5:7), layout=NNB_SAMPLES_FIRST))
    call ok(nnb_predict(nets(1), x, h))
    call ok(nnb_predict(nets(2), table(2::2, 2:3), other, layout=NNB_SAMPLES_FIRST))
    call expect(maxval(abs(h - transpose(other))) < 1d-5, 'layouts')
    call nnb_free(nets(1))
    call nnb_free(nets(2))
  end subroutine

  subroutine classification()
    type(nnb_model) :: net
    integer :: labels(n), classes(n)
    real(real32) :: line(n), probability(n)
    labels = count(x > 0, 1)
    call ok(nnb_create(net, [2, 8, 3], NNB_TANH, NNB_SOFTMAX, NNB_F32))
    call ok(nnb_fit(net, real(x, real32), labels))
    call ok(nnb_predict_classes(net, x, classes))
    call expect(count(classes == labels) >= n - 2, 'classes')
    call ok(nnb_predict_classes(net, real(x(:, 5), real32), labels(1)))
    call expect(labels(1) == classes(5), 'one class')
    line = real(x(1, :), real32)
    call ok(nnb_create(net, [1, 1], output=NNB_SIGMOID))
    call ok(nnb_fit(net, x(1, :), merge(1, 0, line > 0)))
    call ok(nnb_predict(net, line, probability))
    call expect(all(probability > 0.5 .eqv. line > 0), 'one input')
    call nnb_free(net)
  end subroutine

  subroutine refusals()
    type(nnb_model) :: net
    real(real64) :: h(3, n), wrong_way(3, 2, n), rank_4(3, 1, 1, n)
    call expect(nnb_predict(net, x, h) == NNB_BAD_ARGUMENT, 'no model')
    call expect(nnb_create(net, [2, 3, 3, 1], hidden=[NNB_RELU]) == NNB_BAD_ARGUMENT, 'short list')
    call ok(nnb_create(net, [2, 3]))
    call expect(nnb_fit(net, transpose(x), transpose(y)) == NNB_BAD_ARGUMENT, 'never guessed')
    call expect(nnb_last_error() == 'x has 60 columns; the model takes 2', 'the message')
    call expect(nnb_fit(net, x > 0, y) == NNB_BAD_ARGUMENT, 'logicals')
    call expect(nnb_predict(net, cmplx(x, kind=real32), h) == NNB_BAD_ARGUMENT, 'complex')
    call expect(nnb_predict(net, x, rank_4) == NNB_BAD_ARGUMENT, 'rank 4')
    call expect(with_assumed_size(net, x, h) == NNB_BAD_ARGUMENT, 'assumed size')
    call expect(overlapping(net, h) == NNB_BAD_ARGUMENT, 'an overlap, hidden by a copy')
    call expect(nnb_create(net, [2.0, 3.0]) == NNB_BAD_ARGUMENT, 'real widths')
    call expect(nnb_create(net, [2, 3, 1], 2.0) == NNB_BAD_ARGUMENT, 'a real activation')
    call expect(nnb_jacobian(net, x, h, wrong_way) == NNB_BAD_ARGUMENT, 'a transposed Jacobian')
    call expect(nnb_load(net, 'no such file') == NNB_IO_ERROR .and. net%inputs == 2, 'load')
    call expect(nnb_import(net, path, NNB_RELU, NNB_LINEAR) == NNB_BAD_FILE, 'import')
    call expect(nnb_save_checkpoint(net, path) == NNB_UNAVAILABLE, 'checkpoint')
    call expect(nnb_set_scaling(net, NNB_INPUTS, [0d0], [1d0]) /= NNB_OK, 'short scaling')
    call ok(nnb_set_scaling(net, NNB_INPUTS, [0d0, 1d0], [1d0, 2d0]))
    call nnb_free(net)
  end subroutine

  integer function with_assumed_size(net, a, b) result(status)
    type(nnb_model), intent(in) :: net
    real(real64) :: a(2, *), b(3, *)
    status = nnb_predict(net, a, b)
  end function

  integer function overlapping(net, a) result(status)
    type(nnb_model), intent(in) :: net
    real(real64), target :: a(:, :)
    real(real64), pointer :: same(:, :)
    same => a(:2, :)
    status = nnb_predict(net, same, a)
  end function

  ! One sample's Jacobian is a matrix in both layouts, and may be a section.
  subroutine single_samples()
    type(nnb_model) :: net
    real(real64) :: one(3), plain(2, 3), padded(4, 5)
    integer :: layout
    call ok(nnb_create(net, [2, 8, 3], seed=1))
    call ok(nnb_jacobian(net, x(:, 7), one, plain))
    do layout = NNB_FEATURES_FIRST, NNB_SAMPLES_FIRST
      padded = 0
      call ok(nnb_jacobian(net, x(:, 7), one, padded(2:3, 4:2:-1), layout=layout))
      padded(2:3, 4:2:-1) = padded(2:3, 4:2:-1) - plain
      call expect(maxval(abs(padded)) < 1d-12, 'one Jacobian in a section')
    end do
    call nnb_free(net)
  end subroutine

end program
