! libnnblas for Fortran. nnblas.h states each function's contract.
!
! Functions return a status, NNB_OK on success, and nnb_last_error() gives the cause of a failure.
! Arrays are real32 or real64 (classes, weights and inputs to a fit may be integers) and are shaped
! x(features, n), or x(n, features) with layout=NNB_SAMPLES_FIRST. An array of rank 1 is one value a
! sample where one is wanted, and otherwise one sample. Classes count from 0, as in C.
module nnblas
  use, intrinsic :: iso_c_binding
  implicit none
  private

  integer(c_int), parameter, public :: NNB_OK = 0, NNB_BAD_ARGUMENT = 1, NNB_BAD_DATA = 2, &
    NNB_TOO_LARGE = 3, NNB_NO_MEMORY = 4, NNB_IO_ERROR = 5, NNB_BAD_FILE = 6, &
    NNB_UNAVAILABLE = 7, NNB_DIVERGED = 8
  integer(c_int), parameter, public :: NNB_F32 = 1, NNB_F64 = 2, NNB_I32 = 3, NNB_I64 = 4
  integer(c_int), parameter, public :: NNB_DEFAULT_ACTIVATION = 0, NNB_LINEAR = 1, &
    NNB_SIGMOID = 2, NNB_TANH = 3, NNB_RELU = 4, NNB_LEAKY_RELU = 5, NNB_SOFTPLUS = 6, &
    NNB_SILU = 7, NNB_GELU = 8, NNB_STEP = 9, NNB_SOFTMAX = 10
  integer(c_int), parameter, public :: NNB_INPUTS = 0, NNB_OUTPUTS = 1
  integer(c_int), parameter, public :: NNB_CURVE = 0, NNB_OBSERVATION = 1
  integer(c_int), parameter, public :: NNB_AUTO = 0, NNB_SGD = 1, NNB_ADAM = 2, NNB_LBFGS = 3, &
    NNB_LM = 4
  integer(c_int), parameter, public :: NNB_DEFAULT_LOSS = 0, NNB_CROSS_ENTROPY = 1, &
    NNB_SQUARED = 2, NNB_HUBER = 3
  integer(c_int), parameter, public :: NNB_DEFAULT_SCHEDULE = 0, NNB_CONSTANT = 1, NNB_COSINE = 2
  integer(c_int), parameter, public :: NNB_STOP_EPOCHS = 0, NNB_STOP_CONVERGED = 1, &
    NNB_STOP_VALIDATION = 2, NNB_STOP_CALLBACK = 3, NNB_STOP_DIVERGED = 4
  integer(c_int), parameter, public :: NNB_AUTOMATIC = -1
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
    integer(c_int64_t) :: reserved(4) = 0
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

  ! A variable of this type starts as NNB_FIT_DEFAULTS. nnb_fit fills in the size and the views.
  type, bind(c), public :: nnb_fit_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: solver = NNB_AUTO, loss = NNB_DEFAULT_LOSS
    integer(c_int64_t) :: epochs = -1
    real(c_double) :: lambda = -1, huber_delta = -1, tolerance = -1
    integer(c_int64_t) :: patience = -1
    real(c_double) :: validation_fraction = -1
    type(nnb_matrix) :: validation_x, validation_y, weights, sigma
    integer(c_int) :: scale = -1, error_bars = -1, threads = -1
    integer(c_int64_t) :: seed = -1, batch_size = -1
    real(c_double) :: learning_rate = -1, momentum = -1, weight_decay = -1
    integer(c_int) :: schedule = NNB_DEFAULT_SCHEDULE, shuffle = -1, resume = 0
    type(c_funptr) :: progress = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    type(nnb_ranks) :: ranks
  end type

  type, bind(c), public :: nnb_fit_report
    integer(c_int) :: solver, stop
    integer(c_int64_t) :: epochs
    real(c_double) :: loss, validation_loss, lambda, effective_parameters
    integer(c_int) :: threads
    integer(c_int64_t) :: reserved(8)
  end type

  ! Assignment copies the handle, not the model. Free each model once.
  type, public :: nnb_model
    type(c_ptr) :: handle = c_null_ptr
    integer :: inputs = 0, outputs = 0
  end type

  type, public :: nnb_workspace
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! An array's dimensions. Those that it lacks are 1, and a single one is the first.
  type :: extents
    integer :: rank
    integer(c_size_t) :: first, between, last
  end type

  public :: nnb_last_error, nnb_create, nnb_free, nnb_workspace_create, nnb_workspace_free, &
    nnb_set_scaling, nnb_fit, nnb_predict, nnb_predict_invariant, nnb_predict_classes, &
    nnb_predict_std, nnb_outside_range, nnb_jacobian, nnb_save, nnb_save_checkpoint, nnb_load, &
    nnb_import

  ! The calls that a simulation makes for each cell have a procedure for each kind, which saves
  ! looking up the arrays' types.
  interface nnb_predict
    module procedure predict_real32, predict_real64
  end interface

  interface nnb_predict_invariant
    module procedure invariant_real32, invariant_real64
  end interface

  interface nnb_predict_classes
    module procedure classes_real32, classes_real64
  end interface

  interface nnb_jacobian
    module procedure jacobian_real32, jacobian_real64
  end interface

  interface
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
  end interface

contains

  ! ---- From arrays to views ----

  ! Cheaper than shape(), whose result is an array of unknown length.
  type(extents) function extents_of(a) result(e)
    type(*), intent(in) :: a(..)
    integer :: i
    e = extents(rank(a), 1, 1, 1)
    if (e%rank > 0) e%first = size(a, 1, c_size_t)
    if (e%rank > 1) e%last = size(a, e%rank, c_size_t)
    do i = 2, e%rank - 1
      e%between = e%between*size(a, i, c_size_t)
    end do
  end function

  ! A view of a contiguous array. The samples are its last dimension, or its first if the layout
  ! says so, and the other dimensions are joined. `width` is the number of columns that is wanted.
  type(nnb_matrix) function dense_view(data, element, e, width, layout) result(m)
    type(c_ptr), value :: data
    integer(c_int), value :: element
    type(extents), intent(in) :: e
    integer, value :: width
    integer, intent(in), optional :: layout
    integer(c_size_t) :: rows, cols
    logical :: by_column

    by_column = merge(samples_first(layout), width == 1, e%rank > 1)
    rows = merge(e%first, e%last, by_column)
    cols = merge(e%last, e%first, by_column)*e%between
    m = nnb_matrix(data, element, rows, cols, merge(1_c_size_t, cols, by_column), &
                   merge(rows, 1_c_size_t, by_column), 0)
  end function

  logical function samples_first(layout)
    integer, intent(in), optional :: layout
    samples_first = .false.
    if (present(layout)) samples_first = layout == NNB_SAMPLES_FIRST
  end function

  type(nnb_matrix) function view_real32(a, width, layout) result(m)
    real(c_float), intent(in), target, contiguous :: a(..)
    integer, value :: width
    integer, intent(in), optional :: layout
    m = dense_view(c_loc(a), NNB_F32, extents_of(a), width, layout)
  end function

  type(nnb_matrix) function view_real64(a, width, layout) result(m)
    real(c_double), intent(in), target, contiguous :: a(..)
    integer, value :: width
    integer, intent(in), optional :: layout
    m = dense_view(c_loc(a), NNB_F64, extents_of(a), width, layout)
  end function

  type(nnb_matrix) function view_int32(a, width, layout) result(m)
    integer(c_int32_t), intent(in), target, contiguous :: a(..)
    integer, value :: width
    integer, intent(in), optional :: layout
    m = dense_view(c_loc(a), NNB_I32, extents_of(a), width, layout)
  end function

  ! The address and type code of one element; the code is 0 for a type that C lacks.
  subroutine locate(item, address, element)
    class(*), intent(in), target :: item
    integer(c_intptr_t), intent(out) :: address
    integer(c_int), intent(out) :: element
    address = 0
    element = 0
    select type (item)
    type is (real(c_float))
      address = transfer(c_loc(item), address)
      element = NNB_F32
    type is (real(c_double))
      address = transfer(c_loc(item), address)
      element = NNB_F64
    type is (integer(c_int32_t))
      address = transfer(c_loc(item), address)
      element = NNB_I32
    type is (integer(c_int64_t))
      address = transfer(c_loc(item), address)
      element = NNB_I64
    end select
  end subroutine

  ! A view of an array of rank 1 or 2, of any type and strides. No matrix if it is absent.
  type(nnb_matrix) function view(a, width, layout) result(m)
    class(*), intent(in), target, optional :: a(..)
    integer, value :: width
    integer, intent(in), optional :: layout
    integer(c_intptr_t) :: first, next(2), strides(2)
    integer(c_int) :: element

    if (.not. present(a)) return
    first = 0
    next = 0
    element = merge(NNB_F64, 0, rank(a) == 1 .or. rank(a) == 2)
    if (size(a) > 0) then
      select rank (a)
      rank (1)
        call locate(a(1), first, element)
        call locate(a(min(2, size(a))), next(1), element)
        next(2) = next(1)
      rank (2)
        call locate(a(1, 1), first, element)
        call locate(a(min(2, size(a, 1)), 1), next(1), element)
        call locate(a(1, min(2, size(a, 2))), next(2), element)
      end select
    end if
    m = dense_view(transfer(first, c_null_ptr), element, extents_of(a), width, layout)
    strides = (next - first) / merge(4, 8, element == NNB_F32 .or. element == NNB_I32)
    m%row_stride = strides(merge(1, 2, samples_first(layout)))
    m%col_stride = strides(merge(2, 1, samples_first(layout)))
  end function

  type(c_ptr) function handle_of(workspace)
    type(nnb_workspace), intent(in), optional :: workspace
    handle_of = c_null_ptr
    if (present(workspace)) handle_of = workspace%handle
  end function

  ! ---- Models ----

  function nnb_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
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
  end subroutine

  ! `hidden` is one activation, or an array with one for each hidden layer.
  type(nnb_spec) function spec_of(hidden, output, precision) result(spec)
    integer(c_int), intent(in), target, contiguous, optional :: hidden(..)
    integer(c_int), intent(in), optional :: output, precision
    integer(c_int), pointer :: only
    if (present(output)) spec%output = output
    if (present(precision)) spec%type = precision
    if (.not. present(hidden)) return
    if (rank(hidden) == 0) then
      call c_f_pointer(c_loc(hidden), only)
      spec%hidden = only
    else
      spec%hidden_activations = c_loc(hidden)
      spec%n_layers = size(hidden) + 2
    end if
  end function

  ! The defaults are tanh hidden layers, a linear output, NNB_F64 and seed 0.
  integer function nnb_create(net, widths, hidden, output, precision, seed) result(status)
    type(nnb_model), intent(inout) :: net
    integer, intent(in) :: widths(:)
    integer(c_int), intent(in), target, contiguous, optional :: hidden(..)
    integer(c_int), intent(in), optional :: output, precision
    integer, intent(in), optional :: seed
    integer(c_size_t), target :: c_widths(size(widths) + 1)
    integer(c_int), target :: each(size(widths) + 1)
    integer(c_int), pointer :: given(:)
    type(nnb_spec) :: spec
    type(c_ptr) :: handle

    spec = spec_of(hidden, output, precision)
    if (spec%n_layers > 0) then ! a list of the wrong length is refused as unknown activations
      call c_f_pointer(spec%hidden_activations, given, [spec%n_layers - 2])
      each = -1
      if (spec%n_layers == size(widths)) each(:size(given)) = given
      spec%hidden_activations = c_loc(each)
    end if
    c_widths = [max(widths, 0), 0]
    spec%n_layers = size(widths)
    spec%widths = c_loc(c_widths)
    if (.not. present(precision)) spec%type = NNB_F64
    if (present(seed)) spec%seed = seed
    status = c_create(handle, spec)
    call adopt(net, handle)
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
    integer(c_int), intent(in) :: side
    real(c_double), intent(in) :: offset(:), scale(:)
    real(c_double) :: zeros(merge(net%inputs, net%outputs, side == NNB_INPUTS))
    zeros = 0
    if (size(offset) == size(zeros) .and. size(scale) == size(zeros)) then
      status = c_set_scaling(net%handle, side, offset, scale)
    else
      status = c_set_scaling(net%handle, side, zeros, zeros)
    end if
  end function

  ! ---- Training ----

  integer function nnb_fit(net, x, y, options, report, weights, sigma, validation_x, validation_y, &
                           layout) result(status)
    type(nnb_model), intent(inout) :: net
    class(*), intent(in), target :: x(..), y(..)
    type(nnb_fit_options), intent(in), optional :: options
    type(nnb_fit_report), intent(inout), optional :: report
    class(*), intent(in), target, optional :: weights(..), sigma(..)
    class(*), intent(in), target, optional :: validation_x(..), validation_y(..)
    integer, intent(in), optional :: layout
    type(nnb_fit_options) :: full

    full = nnb_fit_options(validation_x=nnb_matrix(), validation_y=nnb_matrix(), &
                           weights=nnb_matrix(), sigma=nnb_matrix(), ranks=nnb_ranks())
    if (present(options)) full = options
    full%size = c_sizeof(full)
    if (present(weights)) full%weights = view(weights, 1, layout)
    if (present(sigma)) full%sigma = view(sigma, 1, layout)
    if (present(validation_x)) full%validation_x = view(validation_x, net%inputs, layout)
    if (present(validation_y)) full%validation_y = view(validation_y, 1, layout)
    status = c_fit(net%handle, view(x, net%inputs, layout), view(y, 1, layout), full, report)
  end function

  ! ---- Prediction ----

  integer function predict_real32(net, x, y, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_float), intent(in), target, contiguous :: x(..)
    real(c_float), intent(inout), target, contiguous :: y(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict(net%handle, view_real32(x, net%inputs, layout), &
                       view_real32(y, net%outputs, layout), handle_of(workspace))
  end function

  integer function predict_real64(net, x, y, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), intent(in), target, contiguous :: x(..)
    real(c_double), intent(inout), target, contiguous :: y(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict(net%handle, view_real64(x, net%inputs, layout), &
                       view_real64(y, net%outputs, layout), handle_of(workspace))
  end function

  integer function invariant_real32(net, x, y, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_float), intent(in), target, contiguous :: x(..)
    real(c_float), intent(inout), target, contiguous :: y(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_invariant(net%handle, view_real32(x, net%inputs, layout), &
                                 view_real32(y, net%outputs, layout), handle_of(workspace))
  end function

  integer function invariant_real64(net, x, y, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), intent(in), target, contiguous :: x(..)
    real(c_double), intent(inout), target, contiguous :: y(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_invariant(net%handle, view_real64(x, net%inputs, layout), &
                                 view_real64(y, net%outputs, layout), handle_of(workspace))
  end function

  integer function classes_real32(net, x, classes, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_float), intent(in), target, contiguous :: x(..)
    integer(c_int32_t), intent(inout), target, contiguous :: classes(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_classes(net%handle, view_real32(x, net%inputs, layout), &
                               view_int32(classes, 1, layout), handle_of(workspace))
  end function

  integer function classes_real64(net, x, classes, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), intent(in), target, contiguous :: x(..)
    integer(c_int32_t), intent(inout), target, contiguous :: classes(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_classes(net%handle, view_real64(x, net%inputs, layout), &
                               view_int32(classes, 1, layout), handle_of(workspace))
  end function

  integer function nnb_predict_std(net, x, y, std, kind, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    class(*), intent(in), target :: x(..)
    class(*), intent(inout), target :: y(..), std(..)
    integer(c_int), intent(in) :: kind
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = c_predict_std(net%handle, view(x, net%inputs, layout), view(y, net%outputs, layout), &
                           view(std, net%outputs, layout), kind, handle_of(workspace))
  end function

  integer function nnb_outside_range(net, x, outside, layout) result(status)
    type(nnb_model), intent(in) :: net
    class(*), intent(in), target :: x(..)
    class(*), intent(inout), target :: outside(..)
    integer, intent(in), optional :: layout
    status = c_outside_range(net%handle, view(x, net%inputs, layout), view(outside, 1, layout))
  end function

  ! jacobian(i, k, sample) is dy(k)/dx(i); with NNB_SAMPLES_FIRST, jacobian(sample, i, k). For one
  ! sample given as x(:), it is jacobian(i, k).
  integer function jacobian_real32(net, x, y, jacobian, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_float), intent(in), target, contiguous :: x(..)
    real(c_float), intent(inout), target, contiguous :: y(..), jacobian(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = jacobian_of_views(net, view_real32(x, net%inputs, layout), &
                               view_real32(y, net%outputs, layout), c_loc(jacobian), &
                               extents_of(jacobian), workspace, layout)
  end function

  integer function jacobian_real64(net, x, y, jacobian, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    real(c_double), intent(in), target, contiguous :: x(..)
    real(c_double), intent(inout), target, contiguous :: y(..), jacobian(..)
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    status = jacobian_of_views(net, view_real64(x, net%inputs, layout), &
                               view_real64(y, net%outputs, layout), c_loc(jacobian), &
                               extents_of(jacobian), workspace, layout)
  end function

  integer function jacobian_of_views(net, x, y, data, e, workspace, layout) result(status)
    type(nnb_model), intent(in) :: net
    type(nnb_matrix), intent(in) :: x, y
    type(c_ptr), value :: data
    type(extents), intent(in) :: e
    type(nnb_workspace), intent(in), optional :: workspace
    integer, intent(in), optional :: layout
    type(nnb_matrix) :: jacobian
    integer(c_size_t) :: inputs

    jacobian = dense_view(data, x%type, e, net%inputs*net%outputs, layout)
    if (e%rank == 2 .and. x%rows == 1 .and. e%first == net%inputs) then
      jacobian = dense_view(data, x%type, extents(1, e%first*e%last, 1, 1), 0)
    else if (e%rank == 3) then ! (outputs, inputs) has the right size, but is refused
      inputs = merge(e%between, e%first, samples_first(layout))
      if (inputs /= net%inputs) jacobian%cols = inputs
    end if
    status = c_jacobian(net%handle, x, y, jacobian, handle_of(workspace))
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

  integer function nnb_import(net, path, hidden, output, precision) result(status)
    type(nnb_model), intent(inout) :: net
    character(*), intent(in) :: path
    integer(c_int), intent(in), target, contiguous :: hidden(..)
    integer(c_int), intent(in) :: output
    integer(c_int), intent(in), optional :: precision
    type(c_ptr) :: handle
    status = c_import(handle, trim(path)//c_null_char, spec_of(hidden, output, precision))
    call adopt(net, handle)
  end function

end module
