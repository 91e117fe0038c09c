"""Equations, as a function of NumPy arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array
from ._library import ffi

FUNCTION = dict(ffi.typeof("nnb_residuals").fields)["function"].type


@dataclass
class Block:
    """Some rows, and the network at them. The function fills in `residuals` and their partial
    derivatives, which start as zeros. What the order does not ask for is empty."""

    index: Array  # rows
    x: Array  # rows × inputs
    y: Array  # rows × outputs
    slopes: Array  # rows × outputs × inputs
    curvatures: Array  # as the slopes, and × inputs again if mixed
    unknowns: Array
    residuals: Array  # rows × count
    by_y: Array  # rows × count × outputs
    by_slopes: Array  # and so on
    by_curvatures: Array
    by_unknowns: Array

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning fills the array in, too."""
        if name in self.__dict__ or name not in Block.__annotations__:
            getattr(self, name)[...] = value
        else:
            self.__dict__[name] = value


@dataclass(frozen=True)
class Residuals:
    """As nnb_residuals. `unknowns` are first guesses; the report has the fitted values."""

    function: Callable[[Block], None]
    count: int
    order: int
    unknowns: Sequence[float] = ()
    summed: bool = False
    mixed: bool = False


def copy_of(pointer: Any, shape: tuple[int, ...], dtype: type) -> Array:
    """Empty for a null pointer."""
    array: Array = np.empty(shape if pointer else 0, dtype)
    ffi.memmove(array, pointer, array.nbytes)
    return array


class Equations:
    """Residuals as the library takes them. Once the function has raised an exception, `fail` has
    been called, and the function is not called again."""

    def __init__(
        self, given: Residuals, inputs: int, outputs: int, fail: Callable[..., None]
    ) -> None:
        if not isinstance(given, Residuals):
            raise TypeError("residuals must be an nnblas.Residuals")
        self.function, self.has_failed = given.function, False
        self.unknowns = np.array(given.unknowns, float).reshape(-1)
        self.unknown_std = np.full(len(self.unknowns), np.nan)
        self.residual_rms = np.full(given.count, np.nan)
        shapes = {
            "y": (outputs,),
            "slopes": (outputs, inputs),
            "curvatures": (outputs, inputs, inputs) if given.mixed else (outputs, inputs),
        }
        # The shapes of one row's part of the arrays that the function reads, and sets.
        self.read = shapes | {"index": (), "x": (inputs,)}
        self.written = {f"by_{name}": (given.count, *shape) for name, shape in shapes.items()}
        self.written |= {
            "residuals": (given.count,),
            "by_unknowns": (given.count, len(self.unknowns)),
        }
        self.fail = fail
        self.callback = ffi.callback(FUNCTION, self.call, onerror=self.give_up)
        self.pointer = struct = ffi.new("nnb_residuals *")
        struct.function, struct.count, struct.order = self.callback, given.count, given.order
        struct.summed, struct.mixed = bool(given.summed), bool(given.mixed)
        struct.residual_rms = ffi.from_buffer("double[]", self.residual_rms)
        if len(self.unknowns):
            struct.unknown_count = len(self.unknowns)
            struct.unknowns = ffi.from_buffer("double[]", self.unknowns)
            struct.unknown_std = ffi.from_buffer("double[]", self.unknown_std)

    def give_up(self, *exception: Any) -> None:
        self.has_failed = True
        self.fail(*exception)

    def call(self, block: Any, _: Any) -> None:
        """The function gets copies, since it could keep them for longer than the library does."""
        if self.has_failed:
            return
        rows, shown = block.rows, Block.__new__(Block)
        arrays = vars(shown)  # filled in directly, since Block's own assignment is slow
        arrays["unknowns"] = copy_of(block.unknowns, self.unknowns.shape, float)
        for name, shape in self.read.items():
            dtype = np.intp if name == "index" else float
            arrays[name] = copy_of(getattr(block, name), (rows, *shape), dtype)
        results = []
        for name, shape in self.written.items():
            pointer = getattr(block, name)
            array = arrays[name] = np.zeros((rows, *shape) if pointer else 0)
            if pointer:
                results.append((ffi.buffer(pointer, array.nbytes), array))
        if self.function(shown) is not None:
            raise TypeError("the function returns nothing: it fills in block.residuals[...]")
        for destination, array in results:
            destination[:] = array.tobytes()
