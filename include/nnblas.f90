! libnnblas for Fortran. nnblas.h states each function's contract.
!
! Functions return a status, NNB_OK on success, and nnb_last_error() gives the cause of a failure.
! Arrays are real32, real64, int32 or int64 in any mix, and are shaped x(features, n), or
! x(n, features) with layout=NNB_SAMPLES_FIRST. An array of rank 1 is one value a sample where one
! is wanted, and otherwise one sample. Classes count from 0, as in C.
!
! Declare every array argument `type(*), target` and give it to `view` or `numbers`. gfortran 12
! passes wrong addresses or shapes to class(*) and `contiguous` arguments, and to typed ones it
! passes some components wrongly in a way that cannot be detected.
module nnblas
  use, intrinsic :: iso_c_binding
  implicit none
  private

  integer, parameter, public :: NNB_OK = 0, NNB_BAD_ARGUMENT = 1, NNB_BAD_DATA = 2, &
    NNB_TOO_LARGE = 3, NNB_NO_MEMORY = 4, NNB_IO_ERROR = 5, NNB_BAD_FILE = 6, &
    NNB_UNAVAILABLE = 7, NNB_DIVERGED = 8
  integer, parameter, public :: NNB_F32 = 1, NNB_F64 = 2, NNB_I32 = 3, NNB_I64 = 4
  integer, parameter, public :: NNB_DEFAULT_ACTIVATION = 0, NNB_LINEAR = 1, &
    NNB_SIGMOID = 2, NNB_TANH = 3, NNB_RELU = 4, NNB_LEAKY_RELU = 5, NNB_SOFTPLUS = 6, &
    NNB_SILU = 7, NNB_GELU = 8, NNB_STEP = 9, NNB_SOFTMAX = 10, NNB_ELU = 11, NNB_SINE = 12, &
    NNB_GELU_TANH = 13, NNB_LOG_SOFTMAX = 14
  integer, parameter, public :: NNB_INPUTS = 0, NNB_OUTPUTS = 1
  integer, parameter, public :: NNB_INPUT_NAME = 0, NNB_INPUT_CATEGORY = 1, NNB_OUTPUT_NAME = 2, &
    NNB_OUTPUT_CLASS = 3, NNB_NOTE = 4, NNB_COLUMN_LAYOUT = 5, NNB_INPUT_FILL = 6
  integer, parameter, public :: NNB_CURVE = 0, NNB_OBSERVATION = 1
  integer, parameter, public :: NNB_AUTO = 0, NNB_SGD = 1, NNB_ADAM = 2, NNB_LBFGS = 3, &
    NNB_LM = 4, NNB_SOAP = 5
  integer, parameter, public :: NNB_DEFAULT_LOSS = 0, NNB_CROSS_ENTROPY = 1, &
    NNB_SQUARED = 2, NNB_HUBER = 3
  integer, parameter, public :: NNB_DEFAULT_SCHEDULE = 0, NNB_CONSTANT = 1, NNB_COSINE = 2
  integer, parameter, public :: NNB_STOP_EPOCHS = 0, NNB_STOP_CONVERGED = 1, &
    NNB_STOP_VALIDATION = 2, NNB_STOP_CALLBACK = 3, NNB_STOP_DIVERGED = 4
  integer, parameter, public :: NNB_NO_LIMIT = 0, NNB_LIMIT_BUDGET = 1, NNB_LIMIT_ROWS = 2, &
    NNB_LIMIT_NOISE = 3
  integer, parameter, public :: NNB_AUTOMATIC = -1
  integer, parameter, public :: NNB_FEATURES_FIRST = 1, NNB_SAMPLES_FIRST = 2

  type, bind(c), public :: nnb_matrix
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = 0
    integer(c_size_t) :: rows = 0, cols = 0
    integer(c_ptrdiff_t) :: row_stride = 0, col_stride = 0
    integer(c_int) :: flags = 0
  end type

  type, bind(c), public :: nnb_spec
    integer(c_int) :: type = 0
    integer(c_size_t) :: n_layers = 0
    type(c_ptr) :: widths = c_null_ptr
    integer(c_int) :: hidden = 0, output = 0
    integer(c_int64_t) :: seed = 0
    type(c_ptr) :: hidden_activations = c_null_ptr
    real(c_double) :: leaky_slope = 0
    integer(c_size_t) :: members = 0
    integer(c_int64_t) :: reserved(2) = 0
  end type

  type, bind(c), public :: nnb_transform
    real(c_double) :: centre = 0, knee = 0, offset = 0, scale = 0
  end type

  type, bind(c), public :: nnb_progress
    integer(c_int64_t) :: epoch, epochs
    real(c_double) :: loss, validation_loss
    integer(c_int) :: trial
  end type

  type, bind(c), public :: nnb_ranks
    type(c_funptr) :: sum = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
    integer(c_int) :: rank = 0, size = 0
  end type

  ! c_f_pointer gives the arrays, with their indices in reverse: slopes(input, output, row).
  type, bind(c), public :: nnb_residual_block
    integer(c_size_t) :: rows
    type(c_ptr) :: index, x, y, slopes, curvatures, residuals, by_y, by_slopes, by_curvatures
    type(c_ptr) :: unknowns, by_unknowns
  end type

  type, bind(c), public :: nnb_residuals
    type(c_funptr) :: function = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    integer(c_size_t) :: count = 0
    integer(c_int) :: order = 0
    type(c_ptr) :: unknowns = c_null_ptr ! c_loc of an array of doubles, as the two results are
    integer(c_size_t) :: unknown_count = 0
    type(c_ptr) :: unknown_std = c_null_ptr, residual_rms = c_null_ptr
    integer(c_int) :: summed = 0, mixed = 0
  end type

  integer, parameter, public :: NNB_MOST_TRIALS = 64

  ! The recipe's text ends at c_null_char.
  type, bind(c), public :: nnb_trial
    character(kind=c_char) :: recipe(128)
    real(c_double) :: error, work, goal_ratio
    integer(c_int) :: complete, chosen
  end type

  ! A variable of this type starts as NNB_FIT_DEFAULTS. nnb_fit fills in the size and the views.
  type, bind(c), public :: nnb_fit_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: solver = NNB_AUTO, loss = NNB_DEFAULT_LOSS
    integer(c_int64_t) :: epochs = -1
    real(c_double) :: lambda = -1, huber_delta = -1, tolerance = -1
    integer(c_int64_t) :: patience = -1
    real(c_double) :: validation_fraction = -1
    type(nnb_matrix) :: validation_x = nnb_matrix(), validation_y = nnb_matrix()
    type(nnb_matrix) :: weights = nnb_matrix(), sigma = nnb_matrix()
    integer(c_int) :: scale = -1, error_bars = -1, threads = -1
    integer(c_int64_t) :: seed = -1, batch_size = -1
    real(c_double) :: learning_rate = -1, momentum = -1, weight_decay = -1
    integer(c_int) :: schedule = NNB_DEFAULT_SCHEDULE, shuffle = -1, resume = 0
    type(c_funptr) :: progress = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    type(nnb_ranks) :: ranks = nnb_ranks()
    integer(c_int) :: compress = -1
    type(c_ptr) :: architecture = c_null_ptr
    type(nnb_matrix) :: held_out_predictions = nnb_matrix()
    type(nnb_matrix) :: slopes = nnb_matrix(), slope_sigma = nnb_matrix()
    type(nnb_residuals) :: residuals = nnb_residuals()
    type(nnb_matrix) :: groups = nnb_matrix()
    type(c_ptr) :: trials = c_null_ptr ! c_loc of an array of NNB_MOST_TRIALS
    real(c_double) :: goal = 0, relative_goal = 0
  end type

  type, bind(c), public :: nnb_fit_report
    integer(c_int) :: solver, stop
    integer(c_int64_t) :: epochs
    real(c_double) :: loss, validation_loss, lambda, effective_parameters
    integer(c_int) :: threads, limit
    integer(c_int64_t) :: held_out_rows
    real(c_double) :: held_out_error, relative_error, worst_error, within_level_error, slope_error
    real(c_float) :: log_loss, coverage, goal_ratio
    integer(c_int) :: trials
  end type

  ! Where this compiler's C descriptors hold the fields whose place the standard leaves open.
  type :: descriptor_format
    integer :: extent_word = 0, stride_word = 0 ! of the first dimension; each takes three words
    integer :: type_byte = 0
    integer(c_int8_t) :: codes(NNB_F32:NNB_I64) = 0
  end type

  ! Assignment copies the handle, not the model. Free each model once.
  type, public :: nnb_model
    type(c_ptr) :: handle = c_null_ptr
    integer :: inputs = 0, outputs = 0
    type(descriptor_format), private :: format = descriptor_format()
  end type

  type, public :: nnb_workspace
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, public :: nnb_trainer
    type(c_ptr) :: handle = c_null_ptr
    type(nnb_model), private :: net = nnb_model()
  end type

  type, public :: nnb_backend
    character(:), allocatable :: version, blas, blas_kernel, instruction_set
  end type

  type, bind(c) :: c_backend
    type(c_ptr) :: texts(4)
  end type

  ! The caller's array. Strides count elements, and dimensions that it lacks have extent 1.
  type :: array
    integer(c_intptr_t) :: address
    integer(c_int) :: element ! 0, which every C call refuses, if the array cannot be used
    integer :: rank
    integer(c_ptrdiff_t) :: extent(3), stride(3)
  end type

  integer, parameter :: element_bytes(0:NNB_I64) = [1, 4, 8, 4, 8]
  integer, parameter :: word_bytes = storage_size(0_c_intptr_t)/8, descriptor_words = 32

  public :: nnb_last_error, nnb_create, nnb_free, nnb_workspace_create, nnb_workspace_free, &
    nnb_set_scaling, nnb_fit, nnb_predict, nnb_predict_invariant, nnb_predict_classes, &
    nnb_predict_std, nnb_outside_range, nnb_jacobian, nnb_save, nnb_save_checkpoint, nnb_load, &
    nnb_import, nnb_clone, nnb_get_spec, nnb_is_fresh, nnb_activation_name, nnb_solver_name, &
    nnb_loss_name, nnb_parameter_count, nnb_get_parameters, nnb_set_parameters, nnb_get_weights, &
    nnb_set_weights, nnb_get_scaling, nnb_get_transforms, nnb_set_transforms, nnb_fold_scaling, &
    nnb_set_label, nnb_get_label, nnb_layer_outputs, nnb_vjp, nnb_hessian, nnb_has_error_bars, &
    nnb_get_input_range, nnb_get_importance, nnb_check_residuals, nnb_learn, nnb_cost, &
    nnb_trainer_create, nnb_trainer_step, nnb_trainer_free, nnb_save_memory, nnb_load_memory, &
    nnb_get_backend, nnb_set_instruction_set

  interface
    ! C receives the descriptor of `a`, so that is what is copied.
    subroutine copy_descriptor(words, a, bytes) bind(c, name='memcpy')
      import
      integer(c_intptr_t), intent(inout) :: words(*)
      type(*), intent(in), target :: a(..)
      integer(c_size_t), value :: bytes
    end subroutine

    integer(c_int) function c_predict(net, x, y, workspace) bind(c, name='nnb_predict')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, y
    end function

    integer(c_int) function c_predict_invariant(net, x, y, workspace) &
      bind(c, name='nnb_predict_invariant')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, y
    end function

    integer(c_int) function c_predict_classes(net, x, y, workspace) &
      bind(c, name='nnb_predict_classes')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, y
    end function

    integer(c_int) function c_save(net, path) bind(c, name='nnb_save')
      import
      type(c_ptr), value :: net
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_save_checkpoint(net, path) bind(c, name='nnb_save_checkpoint')
      import
      type(c_ptr), value :: net
      character(kind=c_char), intent(in) :: path(*)
    end function

    subroutine c_free(handle) bind(c, name='nnb_free')
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine c_workspace_free(handle) bind(c, name='nnb_workspace_free')
      import
      type(c_ptr), value :: handle
    end subroutine

    type(c_ptr) function c_last_error() bind(c, name='nnb_last_error')
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function c_create(net, spec) bind(c, name='nnb_create')
      import
      type(c_ptr), intent(out) :: net
      type(nnb_spec), intent(in) :: spec
    end function

    type(nnb_spec) function c_get_spec(net) bind(c, name='nnb_get_spec')
      import
      type(c_ptr), value :: net
    end function

    integer(c_int) function c_workspace_create(workspace, net) bind(c, name='nnb_workspace_create')
      import
      type(c_ptr), intent(out) :: workspace
      type(c_ptr), value :: net
    end function

    integer(c_int) function c_set_scaling(net, side, offset, scale) bind(c, name='nnb_set_scaling')
      import
      type(c_ptr), value :: net
      integer(c_int), value :: side
      real(c_double), intent(in) :: offset(*), scale(*)
    end function

    integer(c_int) function c_fit(net, x, y, options, report) bind(c, name='nnb_fit')
      import
      type(c_ptr), value :: net
      type(nnb_matrix), value :: x, y
      type(nnb_fit_options), intent(in) :: options
      type(nnb_fit_report), intent(inout), optional :: report
    end function

    integer(c_int) function c_predict_std(net, x, y, std, kind, workspace) &
      bind(c, name='nnb_predict_std')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, y, std
      integer(c_int), value :: kind
    end function

    integer(c_int) function c_outside_range(net, x, outside) bind(c, name='nnb_outside_range')
      import
      type(c_ptr), value :: net
      type(nnb_matrix), value :: x, outside
    end function

    integer(c_int) function c_jacobian(net, x, y, jacobian, workspace) bind(c, name='nnb_jacobian')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, y, jacobian
    end function

    integer(c_int) function c_load(net, path) bind(c, name='nnb_load')
      import
      type(c_ptr), intent(out) :: net
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_import(net, path, spec) bind(c, name='nnb_import')
      import
      type(c_ptr), intent(out) :: net
      character(kind=c_char), intent(in) :: path(*)
      type(nnb_spec), intent(in) :: spec
    end function

    integer(c_int) function c_clone(copy, net) bind(c, name='nnb_clone')
      import
      type(c_ptr), intent(out) :: copy
      type(c_ptr), value :: net
    end function

    integer(c_int) function c_is_fresh(net) bind(c, name='nnb_is_fresh')
      import
      type(c_ptr), value :: net
    end function

    integer(c_int) function c_has_error_bars(net) bind(c, name='nnb_has_error_bars')
      import
      type(c_ptr), value :: net
    end function

    integer(c_int) function c_fold_scaling(net) bind(c, name='nnb_fold_scaling')
      import
      type(c_ptr), value :: net
    end function

    integer(c_size_t) function c_parameter_count(net) bind(c, name='nnb_parameter_count')
      import
      type(c_ptr), value :: net
    end function

    type(c_ptr) function c_activation_name(value) bind(c, name='nnb_activation_name')
      import
      integer(c_int), value :: value
    end function

    type(c_ptr) function c_solver_name(value) bind(c, name='nnb_solver_name')
      import
      integer(c_int), value :: value
    end function

    type(c_ptr) function c_loss_name(value) bind(c, name='nnb_loss_name')
      import
      integer(c_int), value :: value
    end function

    integer(c_int) function c_get_parameters(net, p) bind(c, name='nnb_get_parameters')
      import
      type(c_ptr), value :: net
      real(c_double), intent(inout) :: p(*)
    end function

    integer(c_int) function c_set_parameters(net, p) bind(c, name='nnb_set_parameters')
      import
      type(c_ptr), value :: net
      real(c_double), intent(in) :: p(*)
    end function

    integer(c_int) function c_get_weights(net, layer, w, b) bind(c, name='nnb_get_weights')
      import
      type(c_ptr), value :: net
      integer(c_size_t), value :: layer
      type(nnb_matrix), value :: w, b
    end function

    integer(c_int) function c_set_weights(net, layer, w, b) bind(c, name='nnb_set_weights')
      import
      type(c_ptr), value :: net
      integer(c_size_t), value :: layer
      type(nnb_matrix), value :: w, b
    end function

    integer(c_int) function c_get_scaling(net, side, offset, scale) bind(c, name='nnb_get_scaling')
      import
      type(c_ptr), value :: net
      integer(c_int), value :: side
      real(c_double), intent(inout) :: offset(*), scale(*)
    end function

    integer(c_int) function c_get_transforms(net, side, columns) bind(c, name='nnb_get_transforms')
      import
      type(c_ptr), value :: net
      integer(c_int), value :: side
      type(nnb_transform), intent(inout) :: columns(*)
    end function

    integer(c_int) function c_set_transforms(net, side, columns) bind(c, name='nnb_set_transforms')
      import
      type(c_ptr), value :: net
      integer(c_int), value :: side
      type(nnb_transform), intent(in) :: columns(*)
    end function

    integer(c_int) function c_set_label(net, kind, index, text) bind(c, name='nnb_set_label')
      import
      type(c_ptr), value :: net
      integer(c_int), value :: kind
      integer(c_size_t), value :: index
      character(kind=c_char), intent(in), optional :: text(*)
    end function

    type(c_ptr) function c_get_label(net, kind, index) bind(c, name='nnb_get_label')
      import
      type(c_ptr), value :: net
      integer(c_int), value :: kind
      integer(c_size_t), value :: index
    end function

    integer(c_int) function c_layer_outputs(net, x, layer, z, a, workspace) &
      bind(c, name='nnb_layer_outputs')
      import
      type(c_ptr), value :: net, workspace
      integer(c_size_t), value :: layer
      type(nnb_matrix), value :: x, z, a
    end function

    integer(c_int) function c_vjp(net, x, v, y, product, workspace) bind(c, name='nnb_vjp')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, v, y, product
    end function

    integer(c_int) function c_hessian(net, x, y, jacobian, hessian, workspace) &
      bind(c, name='nnb_hessian')
      import
      type(c_ptr), value :: net, workspace
      type(nnb_matrix), value :: x, y, jacobian, hessian
    end function

    integer(c_int) function c_get_input_range(net, lowest, highest) &
      bind(c, name='nnb_get_input_range')
      import
      type(c_ptr), value :: net
      real(c_double), intent(inout) :: lowest(*), highest(*)
    end function

    integer(c_int) function c_get_importance(net, importance) bind(c, name='nnb_get_importance')
      import
      type(c_ptr), value :: net
      real(c_double), intent(inout) :: importance(*)
    end function

    integer(c_int) function c_check_residuals(net, x, residuals) &
      bind(c, name='nnb_check_residuals')
      import
      type(c_ptr), value :: net
      type(nnb_matrix), value :: x
      type(nnb_residuals), intent(in) :: residuals
    end function

    integer(c_int) function c_learn(net, x, y, options, report) bind(c, name='nnb_learn')
      import
      type(c_ptr), intent(out) :: net
      type(nnb_matrix), value :: x, y
      type(nnb_fit_options), intent(in) :: options
      type(nnb_fit_report), intent(inout), optional :: report
    end function

    integer(c_int) function c_cost(net, x, y, options, cost, gradient) bind(c, name='nnb_cost')
      import
      type(c_ptr), value :: net
      type(nnb_matrix), value :: x, y
      type(nnb_fit_options), intent(in) :: options
      real(c_double), intent(inout) :: cost
      real(c_double), intent(inout), optional :: gradient(*)
    end function

    integer(c_int) function c_trainer_create(trainer, net, x, y, rows, options) &
      bind(c, name='nnb_trainer_create')
      import
      type(c_ptr), intent(out) :: trainer
      type(c_ptr), value :: net
      type(nnb_matrix), value :: x, y
      integer(c_size_t), value :: rows
      type(nnb_fit_options), intent(in) :: options
    end function

    integer(c_int) function c_trainer_step(trainer, x, y, weights, loss) &
      bind(c, name='nnb_trainer_step')
      import
      type(c_ptr), value :: trainer
      type(nnb_matrix), value :: x, y, weights
      real(c_double), intent(inout), optional :: loss
    end function

    subroutine c_trainer_free(trainer) bind(c, name='nnb_trainer_free')
      import
      type(c_ptr), value :: trainer
    end subroutine

    integer(c_int) function c_save_memory(net, buffer, capacity, size) &
      bind(c, name='nnb_save_memory')
      import
      type(c_ptr), value :: net
      integer(c_int8_t), intent(inout), optional :: buffer(*)
      integer(c_size_t), value :: capacity
      integer(c_size_t), intent(out) :: size
    end function

    integer(c_int) function c_load_memory(net, buffer, size) bind(c, name='nnb_load_memory')
      import
      type(c_ptr), intent(out) :: net
      integer(c_int8_t), intent(in) :: buffer(*)
      integer(c_size_t), value :: size
    end function

    type(c_backend) function c_get_backend() bind(c, name='nnb_get_backend')
      import
    end function

    integer(c_int) function c_set_instruction_set(name) bind(c, name='nnb_set_instruction_set')
      import
      character(kind=c_char), intent(in), optional :: name(*)
    end function
  end interface

contains

  ! ---- From arrays to views ----

  ! From the array's C descriptor. A model keeps their format, to save finding it in each call.
  type(array) function array_of(a, net) result(s)
    type(*), intent(in), target :: a(..)
    type(nnb_model), intent(in) :: net
    type(descriptor_format) :: format
    integer(c_intptr_t) :: words(descriptor_words)
    integer(c_ptrdiff_t) :: stride
    integer :: i, last

    format = net%format
    if (format%type_byte == 0) format = find_format()
    last = max(format%extent_word, format%stride_word) + 3*(min(rank(a), 3) - 1)
    call copy_descriptor(words, a, int(last*word_bytes, c_size_t))
    s = start_array(words(1), rank(a), words(2), byte_in(words, format%type_byte), format%codes)
    do i = 1, min(s%rank, 3)
      call count_elements(s, words(format%stride_word + 3*(i - 1)), stride)
      call set_dimension(s, i, words(format%extent_word + 3*(i - 1)), stride)
    end do
  end function

  ! Finds the fields by looking at the descriptors of known arrays.
  type(descriptor_format) function find_format() result(format)
    integer(c_int32_t), target :: known(101, 2)
    integer(c_intptr_t) :: words(descriptor_words)
    integer :: i

    known = 0
    do i = 4, descriptor_words
      call copy_descriptor(words, known, int(i*word_bytes, c_size_t))
      if (words(i) == size(known, 1)) format%extent_word = i
      if (words(i) == c_sizeof(known)/2) exit
    end do
    format%stride_word = i - 3
    do i = 2*word_bytes + 1, format%stride_word*word_bytes
      if (byte_of([0.0_c_float], i) /= byte_of([0_c_int32_t], i)) exit
    end do
    format%type_byte = i
    format%codes = [byte_of([0.0_c_float], i), byte_of([0.0_c_double], i), &
                    byte_of([0_c_int32_t], i), byte_of([0_c_int64_t], i)]
  end function

  integer(c_int8_t) function byte_of(a, i)
    type(*), intent(in), target :: a(..)
    integer, intent(in) :: i
    integer(c_intptr_t) :: words(descriptor_words)
    words = 0
    call copy_descriptor(words, a, int(i, c_size_t))
    byte_of = byte_in(words, i)
  end function

  integer(c_int8_t) function byte_in(words, i)
    integer(c_intptr_t), intent(in) :: words(descriptor_words)
    integer, value :: i
    integer(c_int8_t) :: bytes(word_bytes)
    bytes = transfer(words((i - 1)/word_bytes + 1), bytes)
    byte_in = bytes(mod(i - 1, word_bytes) + 1)
  end function

  ! The element is the one with this size and type code.
  type(array) function start_array(address, rank, bytes, code, codes) result(s)
    integer(c_intptr_t), value :: address, bytes
    integer, value :: rank
    integer(c_int8_t), intent(in) :: code, codes(NNB_F32:NNB_I64)
    s = array(address, 0, rank, 1, 1)
    if (rank > 3) return
    if (bytes == 8) then
      if (code == codes(NNB_F64)) s%element = NNB_F64
      if (code == codes(NNB_I64)) s%element = NNB_I64
    else if (bytes == 4) then
      if (code == codes(NNB_F32)) s%element = NNB_F32
      if (code == codes(NNB_I32)) s%element = NNB_I32
    end if
  end function

  ! A distance that is no whole number of elements makes the array unusable.
  subroutine count_elements(s, bytes, count)
    type(array), intent(inout) :: s
    integer(c_ptrdiff_t), value :: bytes
    integer(c_ptrdiff_t), intent(out) :: count
    integer :: shift
    shift = merge(2, 3, btest(s%element, 0)) ! NNB_F32 and NNB_I32 are odd
    count = shifta(bytes, shift)
    if (shiftl(count, shift) /= bytes) s%element = 0
  end subroutine

  subroutine set_dimension(s, i, extent, stride)
    type(array), intent(inout) :: s
    integer, value :: i
    integer(c_ptrdiff_t), value :: extent, stride
    s%extent(i) = extent
    s%stride(i) = stride
    if (extent >= 0) return
    s%extent(i) = 0
    if (extent == -1 .and. i == s%rank) s%element = 0 ! assumed size
  end subroutine

  ! The samples are the array's last dimension, or its first if the layout says so. The other
  ! dimensions are joined, if one stride describes them. `width` is the number of columns wanted.
  type(nnb_matrix) function matrix_of(s, width, layout) result(m)
    type(array), intent(in) :: s
    integer, value :: width
    integer, intent(in), optional :: layout

    if (merge(samples_first(layout), width == 1, s%rank > 1)) then
      m = joined(s, 1, 2, 3)
    else if (s%rank < 3) then
      m = joined(s, 2, 1, 3)
    else
      m = joined(s, 3, 1, 2)
    end if
  end function

  type(nnb_matrix) function joined(s, samples, inner, outer) result(m)
    type(array), intent(in) :: s
    integer, value :: samples, inner, outer
    m = nnb_matrix(transfer(s%address, c_null_ptr), s%element, s%extent(samples), &
                   s%extent(inner)*s%extent(outer), s%stride(samples), s%stride(inner), 0)
    if (s%extent(outer) <= 1) return
    if (s%extent(inner) == 1) m%col_stride = s%stride(outer)
    if (s%stride(outer) /= s%extent(inner)*m%col_stride) m%type = 0
  end function

  type(nnb_matrix) function view(net, a, width, layout)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: a(..)
    integer, value :: width
    integer, intent(in), optional :: layout
    view = matrix_of(array_of(a, net), width, layout)
  end function

  ! No view if `a` is absent. Beside an `x` of rank 2, an `a` of rank 1 is one value a sample, as
  ! classes are.
  type(nnb_matrix) function optional_view(net, a, width, layout, x) result(m)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target, optional :: a(..), x(..)
    integer, value :: width
    integer, intent(in), optional :: layout
    m = nnb_matrix()
    if (present(x)) then
      if (rank(x) > 1 .or. net%inputs == 1) width = 1
    end if
    if (present(a)) m = view(net, a, width, layout)
  end function

  logical function samples_first(layout)
    integer, intent(in), optional :: layout
    samples_first = .false.
    if (present(layout)) samples_first = layout == NNB_SAMPLES_FIRST
  end function

  ! The address of element (i, j, k).
  type(c_ptr) function address_of(s, i, j, k)
    type(array), intent(in) :: s
    integer(c_ptrdiff_t), value :: i, j, k
    address_of = transfer(s%address + element_bytes(s%element)*((i - 1)*s%stride(1) + &
                          (j - 1)*s%stride(2) + (k - 1)*s%stride(3)), c_null_ptr)
  end function

  ! The values of a scalar or a list; none if it cannot be used, or holds reals and must be whole.
  function numbers(a, whole) result(values)
    type(*), intent(in), target :: a(..)
    logical, intent(in) :: whole
    real(c_double), allocatable :: values(:)
    real(c_float), pointer :: f32
    real(c_double), pointer :: f64
    integer(c_int32_t), pointer :: i32
    integer(c_int64_t), pointer :: i64
    integer(c_ptrdiff_t) :: i
    type(array) :: s
    type(c_ptr) :: item

    s = array_of(a, nnb_model())
    if (s%rank > 1 .or. s%element < merge(NNB_I32, NNB_F32, whole)) s%extent = 0
    allocate (values(s%extent(1)))
    do i = 1, s%extent(1)
      item = address_of(s, i, 1_c_ptrdiff_t, 1_c_ptrdiff_t)
      select case (s%element)
      case (NNB_F32); call c_f_pointer(item, f32); values(i) = f32
      case (NNB_F64); call c_f_pointer(item, f64); values(i) = f64
      case (NNB_I32); call c_f_pointer(item, i32); values(i) = i32
      case (NNB_I64); call c_f_pointer(item, i64); values(i) = real(i64, c_double)
      end select
    end do
  end function

  ! Copies contiguous elements, given as 4-byte pieces, into an array.
  subroutine scatter(pieces, s)
    integer(c_int32_t), intent(in) :: pieces(:, :, :, :)
    type(array), intent(in) :: s
    integer(c_int32_t), pointer :: item(:)
    integer(c_ptrdiff_t) :: i, j, k
    do k = 1, s%extent(3)
      do j = 1, s%extent(2)
        do i = 1, s%extent(1)
          call c_f_pointer(address_of(s, i, j, k), item, [size(pieces, 1)])
          item = pieces(:, i, j, k)
        end do
      end do
    end do
  end subroutine

  type(c_ptr) function handle_of(workspace)
    type(nnb_workspace), intent(in), optional :: workspace
    handle_of = c_null_ptr
    if (present(workspace)) handle_of = workspace%handle
  end function

  ! ---- Models ----

  ! A C string; empty for NULL.
  function text_at(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [c_strlen(address)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function

  function nnb_last_error() result(message)
    character(:), allocatable :: message
    message = text_at(c_last_error())
  end function

  function nnb_activation_name(activation) result(name)
    integer, intent(in) :: activation
    character(:), allocatable :: name
    name = text_at(c_activation_name(int(activation, c_int)))
  end function

  function nnb_solver_name(solver) result(name)
    integer, intent(in) :: solver
    character(:), allocatable :: name
    name = text_at(c_solver_name(int(solver, c_int)))
  end function

  function nnb_loss_name(loss) result(name)
    integer, intent(in) :: loss
    character(:), allocatable :: name
    name = text_at(c_loss_name(int(loss, c_int)))
  end function

  type(nnb_backend) function nnb_get_backend() result(backend)
    type(c_backend) :: found
    found = c_get_backend()
    backend%version = text_at(found%texts(1))
    backend%blas = text_at(found%texts(2))
    backend%blas_kernel = text_at(found%texts(3))
    backend%instruction_set = text_at(found%texts(4))
  end function

  integer function nnb_set_instruction_set(name) result(status)
    character(*), intent(in), optional :: name
    if (present(name)) status = c_set_instruction_set(trim(name)//c_null_char)
    if (.not. present(name)) status = c_set_instruction_set()
  end function

  ! On success the new model replaces the one that `net` held; on failure that one stays.
  subroutine adopt(net, handle)
    type(nnb_model), intent(inout) :: net
    type(c_ptr), intent(in) :: handle
    type(nnb_spec) :: spec
    integer(c_size_t), pointer :: widths(:)
    if (.not. c_associated(handle)) return
    call nnb_free(net)
    spec = c_get_spec(handle)
    call c_f_pointer(spec%widths, widths, [spec%n_layers])
    net = nnb_model(handle, int(widths(1)), int(widths(size(widths))))
    net%format = find_format()
  end subroutine

  ! `hidden` is one activation, or an array with one for each hidden layer. The spec points into
  ! `list`, which ends in an unknown activation so that it is never empty.
  subroutine make_spec(spec, list, hidden, output, precision, leaky_slope)
    type(nnb_spec), intent(out) :: spec
    integer(c_int), allocatable, target, intent(out) :: list(:)
    type(*), intent(in), target, optional :: hidden(..)
    integer, intent(in), optional :: output, precision
    real(c_double), intent(in), optional :: leaky_slope
    if (present(leaky_slope)) spec%leaky_slope = leaky_slope
    if (present(output)) spec%output = int(output, c_int)
    if (present(precision)) spec%type = int(precision, c_int)
    if (.not. present(hidden)) return
    list = [int(numbers(hidden, whole=.true.), c_int), -1_c_int]
    if (rank(hidden) == 0) then
      spec%hidden = list(1)
    else
      spec%hidden_activations = c_loc(list)
      spec%n_layers = size(list) + 1
    end if
  end subroutine

  ! The defaults are tanh hidden layers, a linear output, NNB_F64 and seed 0.
  integer function nnb_create(net, widths, hidden, output, precision, seed, leaky_slope, members) result(status)
    type(nnb_model), intent(inout) :: net
    type(*), intent(in), target :: widths(:)
    type(*), intent(in), target, optional :: hidden(..)
    integer, intent(in), optional :: output, precision, seed, members
    real(c_double), intent(in), optional :: leaky_slope
    integer(c_size_t), allocatable, target :: c_widths(:)
    integer(c_int), allocatable, target :: list(:)
    type(nnb_spec) :: spec
    type(c_ptr) :: handle

    call make_spec(spec, list, hidden, output, precision, leaky_slope)
    allocate (c_widths, source=[int(max(numbers(widths, whole=.true.), 0.0_c_double), c_size_t), &
                                0_c_size_t])
    if (spec%n_layers > 0 .and. spec%n_layers /= size(c_widths) - 1) list(1) = -1 ! wrong length
    spec%n_layers = size(c_widths) - 1
    spec%widths = c_loc(c_widths)
    if (.not. present(precision)) spec%type = NNB_F64
    if (present(seed)) spec%seed = seed
    if (present(members)) spec%members = members
    status = c_create(handle, spec)
    call adopt(net, handle)
  end function

  integer function nnb_clone(copy, net) result(status)
    type(nnb_model), intent(inout) :: copy
    type(nnb_model), intent(in) :: net
    type(c_ptr) :: handle
    status = c_clone(handle, net%handle)
    call adopt(copy, handle)
  end function

  ! c_f_pointer gives its widths and hidden activations.
  type(nnb_spec) function nnb_get_spec(net)
    type(nnb_model), intent(in) :: net
    nnb_get_spec = c_get_spec(net%handle)
  end function

  logical function nnb_is_fresh(net)
    type(nnb_model), intent(in) :: net
    nnb_is_fresh = c_is_fresh(net%handle) /= 0
  end function

  logical function nnb_has_error_bars(net)
    type(nnb_model), intent(in) :: net
    nnb_has_error_bars = c_has_error_bars(net%handle) /= 0
  end function

  subroutine nnb_free(net)
    type(nnb_model), intent(inout) :: net
    call c_free(net%handle)
    net = nnb_model()
  end subroutine

  integer function nnb_workspace_create(workspace, net) result(status)
    type(nnb_workspace), intent(out) :: workspace
    type(nnb_model), intent(in) :: net
    status = c_workspace_create(workspace%handle, net%handle)
  end function

  subroutine nnb_workspace_free(workspace)
    type(nnb_workspace), intent(inout) :: workspace
    call c_workspace_free(workspace%handle)
    workspace = nnb_workspace()
  end subroutine

  ! Arrays of the wrong length are refused, as a scale of 0.
  integer function nnb_set_scaling(net, side, offset, scale) result(status)
    type(nnb_model), intent(inout) :: net
    integer, intent(in) :: side
    type(*), intent(in), target :: offset(:), scale(:)
    real(c_double), allocatable :: offsets(:), scales(:)
    integer :: width

    width = merge(net%inputs, net%outputs, side == NNB_INPUTS)
    allocate (offsets, source=numbers(offset, whole=.false.))
    allocate (scales, source=numbers(scale, whole=.false.))
    if (size(offsets) /= width .or. size(scales) /= width) then
      offsets = spread(0.0_c_double, 1, width)
      scales = offsets
    end if
    status = c_set_scaling(net%handle, int(side, c_int), offsets, scales)
  end function

  ! ---- Training ----

  ! ---- Parts of a model. Lists that are read out are allocated. Layers and labels count from 0. ----

  pure integer function width_of(net, side)
    type(nnb_model), intent(in) :: net
    integer, intent(in) :: side
    width_of = merge(net%inputs, net%outputs, side == NNB_INPUTS)
  end function

  integer function nnb_get_scaling(net, side, offset, scale) result(status)
    type(nnb_model), intent(in) :: net
    integer, intent(in) :: side
    real(c_double), allocatable, intent(out) :: offset(:), scale(:)
    allocate (offset(width_of(net, side)), scale(width_of(net, side)))
    status = c_get_scaling(net%handle, int(side, c_int), offset, scale)
  end function

  integer function nnb_get_transforms(net, side, columns) result(status)
    type(nnb_model), intent(in) :: net
    integer, intent(in) :: side
    type(nnb_transform), allocatable, intent(out) :: columns(:)
    allocate (columns(width_of(net, side)))
    status = c_get_transforms(net%handle, int(side, c_int), columns)
  end function

  ! A list of the wrong length is refused, as a knee of -1.
  integer function nnb_set_transforms(net, side, columns) result(status)
    type(nnb_model), intent(inout) :: net
    integer, intent(in) :: side
    type(nnb_transform), intent(in) :: columns(:)
    type(nnb_transform) :: all(width_of(net, side))
    all = nnb_transform(knee=-1, scale=1)
    if (size(columns) == size(all)) all = columns
    status = c_set_transforms(net%handle, int(side, c_int), all)
  end function

  integer function nnb_fold_scaling(net) result(status)
    type(nnb_model), intent(inout) :: net
    status = c_fold_scaling(net%handle)
  end function

  integer(c_size_t) function nnb_parameter_count(net)
    type(nnb_model), intent(in) :: net
    nnb_parameter_count = c_parameter_count(net%handle)
  end function

  integer function nnb_get_parameters(net, p) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), allocatable, intent(out) :: p(:)
    allocate (p(nnb_parameter_count(net)))
    status = c_get_parameters(net%handle, p)
  end function

  ! A list of the wrong length is refused, as NaN.
  integer function nnb_set_parameters(net, p) result(status)
    type(nnb_model), intent(inout) :: net
    type(*), intent(in), target :: p(:)
    real(c_double), allocatable :: values(:)
    allocate (values, source=numbers(p, whole=.false.))
    if (size(values) /= nnb_parameter_count(net)) &
      values = spread(transfer(-1_c_int64_t, 0.0_c_double), 1, nnb_parameter_count(net))
    status = c_set_parameters(net%handle, values)
  end function

  ! w(output, input), as in matmul(w, a) + b.
  integer function nnb_get_weights(net, layer, w, b) result(status)
    type(nnb_model), intent(in) :: net
    integer, intent(in) :: layer
    type(*), intent(inout), target, optional :: w(..), b(..)
    status = c_get_weights(net%handle, int(layer, c_size_t), &
                           optional_view(net, w, 0, NNB_SAMPLES_FIRST), optional_view(net, b, 1))
  end function

  integer function nnb_set_weights(net, layer, w, b) result(status)
    type(nnb_model), intent(inout) :: net
    integer, intent(in) :: layer
    type(*), intent(in), target, optional :: w(..), b(..)
    status = c_set_weights(net%handle, int(layer, c_size_t), &
                           optional_view(net, w, 0, NNB_SAMPLES_FIRST), optional_view(net, b, 1))
  end function

  ! Without text, the label is removed.
  integer function nnb_set_label(net, kind, index, text) result(status)
    type(nnb_model), intent(inout) :: net
    integer, intent(in) :: kind, index
    character(*), intent(in), optional :: text
    if (present(text)) then
      status = c_set_label(net%handle, int(kind, c_int), int(index, c_size_t), text//c_null_char)
    else
      status = c_set_label(net%handle, int(kind, c_int), int(index, c_size_t))
    end if
  end function

  function nnb_get_label(net, kind, index) result(text)
    type(nnb_model), intent(in) :: net
    integer, intent(in) :: kind, index
    character(:), allocatable :: text
    text = text_at(c_get_label(net%handle, int(kind, c_int), int(index, c_size_t)))
  end function

  integer function nnb_get_input_range(net, lowest, highest) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), allocatable, intent(out) :: lowest(:), highest(:)
    allocate (lowest(net%inputs), highest(net%inputs))
    status = c_get_input_range(net%handle, lowest, highest)
  end function

  integer function nnb_get_importance(net, importance) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), allocatable, intent(out) :: importance(:)
    allocate (importance(net%inputs))
    status = c_get_importance(net%handle, importance)
  end function

  ! ---- Training. Slopes are shaped as nnb_jacobian's. ----

  ! The options as C takes them, with the arrays that define the cost.
  type(nnb_fit_options) function completed(net, options, layout, weights, sigma, slopes, &
                                           slope_sigma) result(full)
    type(nnb_model), intent(in) :: net
    type(nnb_fit_options), intent(in), optional :: options
    integer, intent(in), optional :: layout
    type(*), intent(in), target, optional :: weights(..), sigma(..), slopes(..), slope_sigma(..)
    full = nnb_fit_options()
    if (present(options)) full = options
    full%size = c_sizeof(full)
    if (present(weights)) full%weights = view(net, weights, 1, layout)
    if (present(sigma)) full%sigma = view(net, sigma, 1, layout)
    if (present(slopes)) full%slopes = view(net, slopes, 1, layout)
    if (present(slope_sigma)) full%slope_sigma = view(net, slope_sigma, 1, layout)
  end function

  ! With residuals of your own, y may be left out.
  integer function nnb_fit(net, x, y, options, report, weights, sigma, validation_x, validation_y, &
                           layout, slopes, slope_sigma, held_out_predictions, groups) result(status)
    type(nnb_model), intent(inout) :: net
    type(*), intent(in), target :: x(..)
    type(nnb_fit_options), intent(in), optional :: options
    type(nnb_fit_report), intent(inout), optional :: report
    type(*), intent(in), target, optional :: y(..), weights(..), sigma(..), slopes(..)
    type(*), intent(in), target, optional :: validation_x(..), validation_y(..), slope_sigma(..)
    type(*), intent(in), target, optional :: groups(..)
    type(*), intent(inout), target, optional :: held_out_predictions(..)
    integer, intent(in), optional :: layout
    type(nnb_fit_options) :: full

    full = completed(net, options, layout, weights, sigma, slopes, slope_sigma)
    if (present(groups)) full%groups = view(net, groups, 1, layout)
    if (present(validation_x)) full%validation_x = view(net, validation_x, net%inputs, layout)
    if (present(validation_y)) full%validation_y = view(net, validation_y, 1, layout)
    if (present(held_out_predictions)) &
      full%held_out_predictions = view(net, held_out_predictions, 1, layout)
    status = c_fit(net%handle, view(net, x, net%inputs, layout), optional_view(net, y, 1, layout), &
                   full, report)
  end function

  ! An x of rank 1 is one input a sample. The arguments from `widths` to `members` fix parts of the
  ! architecture; `widths` are those of the hidden layers.
  integer function nnb_learn(net, x, y, options, report, weights, sigma, layout, slopes, &
                             slope_sigma, held_out_predictions, widths, hidden, output, precision, &
                             members, groups) result(status)
    type(nnb_model), intent(inout) :: net
    type(*), intent(in), target :: x(..), y(..)
    type(nnb_fit_options), intent(in), optional :: options
    type(nnb_fit_report), intent(inout), optional :: report
    type(*), intent(in), target, optional :: weights(..), sigma(..), slopes(..), slope_sigma(..)
    type(*), intent(inout), target, optional :: held_out_predictions(..)
    type(*), intent(in), target, optional :: widths(:), hidden(..), groups(..)
    integer, intent(in), optional :: layout, output, precision, members
    integer(c_size_t), allocatable, target :: c_widths(:)
    integer(c_int), allocatable, target :: list(:)
    type(nnb_spec), target :: spec
    type(nnb_fit_options) :: full
    type(c_ptr) :: handle

    call make_spec(spec, list, hidden, output, precision)
    if (present(members)) spec%members = members
    if (present(widths)) then
      allocate (c_widths, source=int([0.0_c_double, max(numbers(widths, whole=.true.), &
                                                        0.0_c_double), 0.0_c_double], c_size_t))
      if (spec%n_layers > 0 .and. spec%n_layers /= size(c_widths)) list(1) = -1 ! wrong length
      spec%n_layers = size(c_widths)
      spec%widths = c_loc(c_widths)
    end if
    full = completed(net, options, layout, weights, sigma, slopes, slope_sigma)
    if (present(groups)) full%groups = view(net, groups, 1, layout)
    if (.not. c_associated(full%architecture)) full%architecture = c_loc(spec)
    if (present(held_out_predictions)) &
      full%held_out_predictions = view(net, held_out_predictions, 1, layout)
    status = c_learn(handle, view(net, x, 1, layout), view(net, y, 1, layout), full, report)
    call adopt(net, handle)
  end function

  integer function nnb_cost(net, x, y, cost, gradient, options, weights, sigma, layout, slopes, &
                            slope_sigma) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    real(c_double), intent(inout) :: cost
    real(c_double), allocatable, intent(out), optional :: gradient(:)
    type(nnb_fit_options), intent(in), optional :: options
    type(*), intent(in), target, optional :: y(..), weights(..), sigma(..), slopes(..)
    type(*), intent(in), target, optional :: slope_sigma(..)
    integer, intent(in), optional :: layout
    real(c_double), allocatable :: found(:) ! absent to C unless it is allocated
    if (present(gradient)) allocate (found(nnb_parameter_count(net)))
    status = c_cost(net%handle, view(net, x, net%inputs, layout), &
                    optional_view(net, y, net%outputs, layout, x), &
                    completed(net, options, layout, weights, sigma, slopes, slope_sigma), cost, found)
    if (present(gradient)) call move_alloc(found, gradient)
  end function

  integer function nnb_check_residuals(net, x, residuals, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(nnb_residuals), intent(in) :: residuals
    integer, intent(in), optional :: layout
    status = c_check_residuals(net%handle, view(net, x, net%inputs, layout), residuals)
  end function

  integer function nnb_trainer_create(trainer, net, sample_x, sample_y, rows, options, layout) &
    result(status)
    type(nnb_trainer), intent(out) :: trainer
    type(nnb_model), intent(inout) :: net
    type(*), intent(in), target, optional :: sample_x(..), sample_y(..)
    integer, intent(in), optional :: rows, layout
    type(nnb_fit_options), intent(in), optional :: options
    integer(c_size_t) :: count
    count = 0
    if (present(rows)) count = max(rows, 0)
    trainer%net = net
    status = c_trainer_create(trainer%handle, net%handle, &
                              optional_view(net, sample_x, net%inputs, layout), &
                              optional_view(net, sample_y, 1, layout), count, completed(net, options))
  end function

  integer function nnb_trainer_step(trainer, x, y, weights, loss, layout) result(status)
    type(nnb_trainer), intent(inout) :: trainer
    type(*), intent(in), target :: x(..), y(..)
    type(*), intent(in), target, optional :: weights(..)
    real(c_double), intent(inout), optional :: loss
    integer, intent(in), optional :: layout
    associate (net => trainer%net)
      status = c_trainer_step(trainer%handle, view(net, x, net%inputs, layout), &
                              optional_view(net, y, net%outputs, layout, x), &
                              optional_view(net, weights, 1, layout), loss)
    end associate
  end function

  subroutine nnb_trainer_free(trainer)
    type(nnb_trainer), intent(inout) :: trainer
    call c_trainer_free(trainer%handle)
    trainer = nnb_trainer()
  end subroutine

  ! ---- Prediction ----

  integer function nnb_predict(net, x, y, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target :: y(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict(net%handle, view(net, x, net%inputs, layout), &
                       view(net, y, net%outputs, layout), handle_of(workspace))
  end function

  integer function nnb_predict_invariant(net, x, y, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target :: y(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_invariant(net%handle, view(net, x, net%inputs, layout), &
                                 view(net, y, net%outputs, layout), handle_of(workspace))
  end function

  integer function nnb_predict_classes(net, x, classes, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target :: classes(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_classes(net%handle, view(net, x, net%inputs, layout), &
                               view(net, classes, 1, layout), handle_of(workspace))
  end function

  integer function nnb_predict_std(net, x, y, std, kind, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target :: y(..), std(..)
    integer, intent(in) :: kind
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_std(net%handle, view(net, x, net%inputs, layout), &
                           view(net, y, net%outputs, layout), view(net, std, net%outputs, layout), &
                           int(kind, c_int), handle_of(workspace))
  end function

  integer function nnb_outside_range(net, x, outside, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target :: outside(..)
    integer, intent(in), optional :: layout
    status = c_outside_range(net%handle, view(net, x, net%inputs, layout), &
                             view(net, outside, 1, layout))
  end function

  ! jacobian(i, k, sample) is dy(k)/dx(i); with NNB_SAMPLES_FIRST, jacobian(sample, i, k). For one
  ! sample given as x(:), it is jacobian(i, k).
  integer function nnb_jacobian(net, x, y, jacobian, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target :: y(..), jacobian(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    integer(c_int32_t), allocatable, target :: pieces(:, :, :, :)
    type(array) :: s, dense
    type(nnb_matrix) :: inputs, slopes
    integer :: order, no_memory

    inputs = view(net, x, net%inputs, layout)
    s = array_of(jacobian, net)
    order = merge(NNB_SAMPLES_FIRST, NNB_FEATURES_FIRST, samples_first(layout))
    if (s%rank == 2 .and. inputs%rows == 1 .and. s%extent(1) == net%inputs) then
      s%rank = 3
      order = NNB_FEATURES_FIRST
    end if
    slopes = matrix_of(s, net%inputs*net%outputs, order)
    if (s%rank == 3 .and. s%extent(order) /= net%inputs) then
      slopes%type = s%element ! (outputs, inputs) has the right size, but is refused
      slopes%cols = s%extent(order)
    else if (slopes%type /= s%element) then ! no view describes this section, so it is copied
      allocate (pieces(element_bytes(s%element)/4, s%extent(1), s%extent(2), s%extent(3)), &
                stat=no_memory)
      dense = s
      dense%address = 0
      if (no_memory == 0 .and. all(s%extent > 0)) dense%address = transfer(c_loc(pieces), s%address)
      dense%stride = [1_c_ptrdiff_t, s%extent(1), s%extent(1)*s%extent(2)]
      slopes = matrix_of(dense, 0, order)
    end if
    status = c_jacobian(net%handle, inputs, view(net, y, net%outputs, layout), slopes, &
                        handle_of(workspace))
    if (allocated(pieces) .and. status == NNB_OK) call scatter(pieces, s)
  end function

  integer function nnb_vjp(net, x, v, y, product, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..), v(..)
    type(*), intent(inout), target, optional :: y(..)
    type(*), intent(inout), target :: product(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_vjp(net%handle, view(net, x, net%inputs, layout), view(net, v, net%outputs, layout), &
                   optional_view(net, y, net%outputs, layout), &
                   view(net, product, net%inputs, layout), handle_of(workspace))
  end function

  ! For each sample, jacobian has inputs*outputs values and hessian inputs*inputs*outputs, with the
  ! output last. They may lie in one dimension or two: hessian(i, j, sample) for one output.
  integer function nnb_hessian(net, x, y, jacobian, hessian, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    type(*), intent(inout), target, optional :: y(..), jacobian(..)
    type(*), intent(inout), target :: hessian(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_hessian(net%handle, view(net, x, net%inputs, layout), &
                       optional_view(net, y, net%outputs, layout), &
                       optional_view(net, jacobian, net%inputs*net%outputs, layout), &
                       view(net, hessian, net%inputs**2*net%outputs, layout), handle_of(workspace))
  end function

  integer function nnb_layer_outputs(net, x, layer, z, a, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(*), intent(in), target :: x(..)
    integer, intent(in) :: layer
    type(*), intent(inout), target, optional :: z(..), a(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_layer_outputs(net%handle, view(net, x, net%inputs, layout), int(layer, c_size_t), &
                             optional_view(net, z, 0, layout, x), &
                             optional_view(net, a, 0, layout, x), handle_of(workspace))
  end function

  ! ---- Files. Trailing blanks of a path are dropped. ----

  integer function nnb_save(net, path) result(status)
    type(nnb_model), intent(in) :: net
    character(*), intent(in) :: path
    status = c_save(net%handle, trim(path)//c_null_char)
  end function

  integer function nnb_save_checkpoint(net, path) result(status)
    type(nnb_model), intent(in) :: net
    character(*), intent(in) :: path
    status = c_save_checkpoint(net%handle, trim(path)//c_null_char)
  end function

  integer function nnb_load(net, path) result(status)
    type(nnb_model), intent(inout) :: net
    character(*), intent(in) :: path
    type(c_ptr) :: handle
    status = c_load(handle, trim(path)//c_null_char)
    call adopt(net, handle)
  end function

  integer function nnb_save_memory(net, bytes) result(status)
    type(nnb_model), intent(in) :: net
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    integer(c_size_t) :: length
    status = c_save_memory(net%handle, capacity=0_c_size_t, size=length)
    if (status /= NNB_OK) return
    allocate (bytes(length))
    status = c_save_memory(net%handle, bytes, size(bytes, kind=c_size_t), length)
  end function

  integer function nnb_load_memory(net, bytes) result(status)
    type(nnb_model), intent(inout) :: net
    integer(c_int8_t), intent(in) :: bytes(:)
    type(c_ptr) :: handle
    status = c_load_memory(handle, bytes, size(bytes, kind=c_size_t))
    call adopt(net, handle)
  end function

  integer function nnb_import(net, path, hidden, output, precision, leaky_slope) result(status)
    type(nnb_model), intent(inout) :: net
    character(*), intent(in) :: path
    type(*), intent(in), target :: hidden(..)
    integer, intent(in) :: output
    integer, intent(in), optional :: precision
    real(c_double), intent(in), optional :: leaky_slope
    integer(c_int), allocatable, target :: list(:)
    type(nnb_spec) :: spec
    type(c_ptr) :: handle
    call make_spec(spec, list, hidden, output, precision, leaky_slope)
    status = c_import(handle, trim(path)//c_null_char, spec)
    call adopt(net, handle)
  end function

end module
