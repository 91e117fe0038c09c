"""The caller's data as the library's views."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._buffers import fill_view
from ._library import address_of, ffi

Array = NDArray[Any]

NONE = ffi.new("nnb_matrix *")[0]


def as_array(values: Any, what: str) -> Array:
    """The same memory where the library can read it, and else a copy. Whole numbers stay whole,
    and what is masked becomes NaN."""
    if np.ma.is_masked(values):
        values = values.astype(float).filled(np.nan)
    array = np.asarray(values)
    if array.dtype.kind == "O" and hasattr(values, "columns"):
        return np.column_stack(
            [as_array(column, f"{what}[{name!r}]") for name, column in values.items()]
        )
    if array.dtype.kind == "O":
        numbers = [
            np.nan if value is None or str(value) == "<NA>" else value for value in array.flat
        ]
        array = np.array(numbers).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{what} must be real numbers, not {array.dtype}")
    if array.dtype.isnative and array.flags.aligned and array.dtype.char in "fdilq":
        return array
    is_whole = array.dtype.kind != "f" and array.max(initial=0) < 2.0**63
    return array.astype(np.int64 if is_whole else np.float64)


class Views:
    """Makes views, and keeps their arrays alive for as long as it lives itself."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def of(self, values: Any, what: str) -> Any:
        if values is None:
            return NONE
        array = as_array(values, what)
        view = ffi.new("nnb_matrix *")
        if not fill_view(address_of(view), array):
            raise ValueError(f"{what} must have one or two dimensions, not the shape {array.shape}")
        self.arrays.append(array)
        return view[0]

    def of_output(self, array: Any, what: str) -> Any:
        if not isinstance(array, np.ndarray) or not np.may_share_memory(
            as_array(array, what), array
        ):
            raise TypeError(f"{what} must be a NumPy array of float32 or float64")
        return self.of(array, what)
