! Fits y = 2x + 1, and succeeds if it predicts 7 at 3.
program use_nnblas
  use nnblas
  implicit none
  type(nnb_model) :: net
  real :: y(1) = 0
  if (nnb_create(net, [1, 1]) /= NNB_OK) error stop nnb_last_error()
  if (nnb_fit(net, [0, 1, 2], [1.0, 3.0, 5.0]) /= NNB_OK) error stop nnb_last_error()
  if (nnb_predict(net, [3.0], y) /= NNB_OK) error stop nnb_last_error()
  if (abs(y(1) - 7) > 1e-3) error stop 'wrong prediction'
  call nnb_free(net)
end program
