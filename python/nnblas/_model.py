"""Model, learn and load."""

import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _buffers, _command
from ._arrays import NONE, Array, Views
from ._columns import class_names, input_names, inputs_for, output_names
from ._fit import Fit, FitOptions
from ._library import c_string, check, ffi, lib, value_of
from ._network import Architecture, Network, Spec
from ._progress import Monitor
from ._report import Report
from ._residuals import Equations, Residuals

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Model:
    """A multilayer perceptron. `widths` counts the inputs, each hidden layer and the outputs.

    x has a sample in each row. Results have a first axis for the rows and a second for the outputs,
    which is left out if there is only one. A one-dimensional x is a single sample, with no axis for
    the rows, unless the model has one input. Results are float32 if x is, and else float64."""

    report: Report | None = None
    """Of the latest fit."""

    def __init__(
        self, widths: Sequence[int], *, seed: int = 0, **architecture: Unpack[Architecture]
    ) -> None:
        spec = Spec(widths, architecture, seed)
        spec.pointer.type = spec.pointer.type or lib.NNB_F64
        self._network = Network.made_by(lib.nnb_create, spec.pointer)

    def __repr__(self) -> str:
        layers = zip(self.widths[1:], self.activations, strict=True)
        text = " - ".join([str(self.widths[0]), *(f"{width} ({g})" for width, g in layers)])
        members = f", {self.members} members" if self.members > 1 else ""
        return f"<nnblas.Model {text}, {self.dtype}{members}>"

    # ---- What it is ----

    @property
    def widths(self) -> tuple[int, ...]:
        return self._network.widths

    @property
    def activations(self) -> tuple[str, ...]:
        """Of each layer after the inputs."""
        return self._network.activations()

    @property
    def dtype(self) -> np.dtype[Any]:
        return FLOAT32 if self._network.spec.type == lib.NNB_F32 else FLOAT64

    @property
    def members(self) -> int:
        """How many networks it averages."""
        return max(int(self._network.spec.members), 1)

    @property
    def input_names(self) -> list[str] | None:
        return input_names(self._network)

    @property
    def output_names(self) -> list[str] | None:
        return output_names(self._network)

    @property
    def classes(self) -> list[str] | None:
        """The class of each output, if they have names."""
        return class_names(self._network)

    @property
    def has_error_bars(self) -> bool:
        network = self._network
        return bool(lib.nnb_has_error_bars(network.pointer))

    def importance(self) -> Array:
        """How much each input matters: see nnb_get_importance."""
        network = self._network
        return numbers_from(lib.nnb_get_importance, network, network.inputs)

    def parameters(self) -> Array:
        """All weights and biases, in the order of nnb_get_parameters."""
        network = self._network
        return numbers_from(
            lib.nnb_get_parameters, network, lib.nnb_parameter_count(network.pointer)
        )

    def weights(self, layer: int) -> tuple[Array, Array]:
        """A layer's weights (outputs × inputs) and biases, from 0. They act on scaled data."""
        network, views = self._network, Views()
        layer = network.layer_at(layer)
        w, b = (
            np.empty(network.widths[layer : layer + 2][::-1]),
            np.empty(network.widths[layer + 1]),
        )
        check(lib.nnb_get_weights(network.pointer, layer, views.of(w, "w"), views.of(b, "b")))
        return w, b

    def set_weights(self, layer: int, w: ArrayLike | None, b: ArrayLike | None) -> None:
        network, views = self._network.copy(), Views()
        layer = network.layer_at(layer)
        check(lib.nnb_set_weights(network.pointer, layer, views.of(w, "w"), views.of(b, "b")))
        self._network = network

    # ---- Prediction ----

    def predict(self, x: ArrayLike) -> Array:
        """The values, or the probabilities of the classes."""
        network = self._network
        if type(x) is np.ndarray and x.ndim == 2:
            shape = len(x) if network.outputs == 1 else (len(x), network.outputs)
            y = np.empty(shape, FLOAT32 if x.dtype.char == "f" else FLOAT64)
            if not _buffers.predict(network.address, x, y):
                return y
        batch = Batch(network, x)
        y, view = batch.result()
        check(lib.nnb_predict(network.pointer, batch.x, view, ffi.NULL))
        return batch.shaped(y)

    def predict_std(self, x: ArrayLike, kind: str = "observation") -> tuple[Array, Array]:
        """The values, and one standard deviation of a new "observation" or of the "curve"."""
        batch = Batch(self._network, x)
        (y, y_view), (std, std_view) = batch.result(), batch.result()
        chosen = value_of(ffi.typeof("nnb_std_kind"), kind, "kind")
        check(
            lib.nnb_predict_std(batch.network.pointer, batch.x, y_view, std_view, chosen, ffi.NULL)
        )
        return batch.shaped(y), batch.shaped(std)

    def predict_classes(self, x: ArrayLike) -> Array:
        """The likeliest class of each row: its name, or else its number. Names that are all whole
        numbers come back as such. A row with NaN gets None, or -1 among numbers."""
        batch = Batch(self._network, x)
        names = class_names(batch.network)
        is_one_value = batch.network.outputs == 1 and batch.network.activations()[-1] != "sigmoid"
        if is_one_value or (not names and len(set(output_names(batch.network) or [])) > 1):
            raise ValueError("the model's outputs are no classes; use predict")
        numbers = np.empty(batch.x.rows, np.int64)
        view = batch.views.of(numbers, "classes")
        check(lib.nnb_predict_classes(batch.network.pointer, batch.x, view, ffi.NULL))
        if names and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
            numbers = np.array([*map(int, names), -1])[numbers]
        elif names:
            numbers = np.array([*names, None], object)[numbers]
        return cast(Array, numbers[0]) if batch.is_one_sample else numbers

    def jacobian(self, x: ArrayLike) -> Array:
        """∂y_k/∂x_i, as rows × outputs × inputs."""
        batch = Batch(self._network, x)
        jacobian, view = batch.result(batch.network.inputs)
        check(lib.nnb_jacobian(batch.network.pointer, batch.x, NONE, view, ffi.NULL))
        return batch.shaped(jacobian)

    def hessian(self, x: ArrayLike) -> Array:
        """∂²y_k/∂x_i∂x_j, as rows × outputs × inputs × inputs."""
        batch = Batch(self._network, x)
        hessian, view = batch.result(batch.network.inputs, batch.network.inputs)
        check(lib.nnb_hessian(batch.network.pointer, batch.x, NONE, NONE, view, ffi.NULL))
        return batch.shaped(hessian)

    # ---- Training ----

    def fit(
        self, x: ArrayLike, y: ArrayLike | None = None, **options: Unpack[FitOptions]
    ) -> Report:
        """Trains the model, as nnb_fit does. After Ctrl-C, or an exception in `progress`, it has
        the best weights so far. After any other exception it is as it was."""
        fit = Fit(self._network, x, y, options)
        outcome = fit.run()
        if outcome:
            self._network, self.report = outcome
        fit.raise_any_error()
        return cast(Report, self.report)

    def check_residuals(self, x: ArrayLike, residuals: Residuals) -> None:
        """Raises ValueError for the first partial derivative that disagrees with differences."""
        batch, monitor = Batch(self._network, x), Monitor(False)
        equations = Equations(residuals, batch.network.inputs, batch.network.outputs, monitor.fail)
        status = lib.nnb_check_residuals(batch.network.pointer, batch.x, equations.pointer)
        if monitor.exception:
            raise monitor.exception
        check(status)

    # ---- Files ----

    def save(self, path: str | os.PathLike[str]) -> None:
        """For nnblas.load, nnb_load in C and Fortran, and the nnblas command."""
        if Path(path).suffix.lower() in _command.FORMS:
            raise ValueError(
                f"{os.fspath(path)!r} is a name for `export`; save to a .safetensors file"
            )
        network = self._network
        check(lib.nnb_save(network.pointer, c_string(path)))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes ONNX, or C or Fortran that needs no library: to a .onnx, .c or .f90 file."""
        _command.export(self._network, path)


class Batch:
    """The rows of a prediction, and room for its results."""

    def __init__(self, network: Network, x: ArrayLike) -> None:
        array = inputs_for(network, x)
        self.is_one_sample = array.ndim == 0 or (array.ndim == 1 and network.inputs > 1)
        self.network, self.views = network, Views()
        self.dtype = FLOAT32 if array.dtype == FLOAT32 else FLOAT64
        self.x = self.views.of(array.reshape(1, -1) if self.is_one_sample else array, "x")

    def result(self, *each: int) -> tuple[Array, Any]:
        shape = (self.network.outputs, *each)
        flat = np.empty((self.x.rows, math.prod(shape)), self.dtype)
        return flat.reshape(self.x.rows, *shape), self.views.of(flat, "the result")

    def shaped(self, result: Array) -> Array:
        whole = slice(None)
        return result[0 if self.is_one_sample else whole, 0 if self.network.outputs == 1 else whole]


def numbers_from(function: Callable[..., int], network: Network, count: int) -> Array:
    numbers = np.empty(count)
    check(function(network.pointer, ffi.from_buffer("double[]", numbers)))
    return numbers


def model_of(network: Network, report: Report | None = None) -> Model:
    model = Model.__new__(Model)
    model._network, model.report = network, report
    return model


class LearnOptions(FitOptions, Architecture, total=False):
    pass


def learn(
    x: ArrayLike,
    y: ArrayLike,
    *,
    widths: Sequence[int] | None = None,
    **options: Unpack[LearnOptions],
) -> Model:
    """Makes a model by choosing its architecture too, as nnb_learn does; its `report` says how well
    it fits. `widths` fixes the hidden layers. Text or whole numbers in y are classes.

    After Ctrl-C, or an exception in `progress`, the exception has the best `model` so far."""
    given: dict[str, Any] = dict(options)
    parts = {name: given.pop(name) for name in Architecture.__annotations__ if name in given}
    spec = Spec(
        None if widths is None else [0, *np.ravel(widths).tolist(), 0],
        cast(Architecture, parts),
        given.get("seed"),
    )
    fit = Fit(None, x, y, given)
    if fit.labels.classes:
        is_softmax = spec.pointer.output in (0, lib.NNB_SOFTMAX, lib.NNB_LOG_SOFTMAX)
        if not is_softmax or fit.options.loss not in (0, lib.NNB_CROSS_ENTROPY):
            raise ValueError("y is text, which needs the softmax output and its cross-entropy")
    outcome = fit.run(spec)
    if outcome and fit.monitor.exception:
        fit.monitor.exception.model = model_of(*outcome)  # type: ignore[attr-defined]
        fit.monitor.exception.add_note("The best model so far is this exception's `model`.")
    fit.raise_any_error()
    return model_of(*cast(tuple[Network, Report], outcome))


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a saved model, or imports a file whose name ends in .onnx."""
    if Path(path).suffix.lower() == ".onnx":
        return model_of(_command.import_onnx(path))
    return model_of(Network.made_by(lib.nnb_load, c_string(path)))
