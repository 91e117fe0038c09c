"""A model of the library, and its architecture.

Nothing changes one that a `Model` holds: a change is made to a copy, which then takes its place. So
threads and callbacks can use a `Model` at any time."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from ._library import address_of, c_string, check, ffi, lib, names_of, text_of, value_of

ACTIVATION = ffi.typeof("nnb_activation")
ACTIVATION_NAMES = names_of(ACTIVATION)


class Architecture(TypedDict, total=False):
    """The fields of nnb_spec. `hidden` is one activation, or one for each hidden layer."""

    hidden: str | Sequence[str] | None
    output: str | None
    dtype: DTypeLike | None
    members: int | None
    leaky_slope: float | None


class Spec:
    """An nnb_spec, with the arrays that it points to."""

    def __init__(self, widths: Sequence[int] | None, given: Architecture, seed: int | None) -> None:
        for unknown in given.keys() - Architecture.__annotations__.keys():
            raise TypeError(f"{unknown!r} is no part of an architecture")
        self.pointer = spec = ffi.new("nnb_spec *")
        spec.seed = seed or 0
        spec.members = given.get("members") or 0
        spec.leaky_slope = given.get("leaky_slope") or 0
        spec.output = value_of(ACTIVATION, given.get("output") or "default_activation", "output")
        if (dtype := given.get("dtype")) is not None:
            if np.dtype(dtype) not in (np.float32, np.float64):
                raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
            spec.type = lib.NNB_F32 if np.dtype(dtype) == np.float32 else lib.NNB_F64
        if widths is not None:
            spec.widths = self.widths = ffi.new("size_t[]", list(widths))
            spec.n_layers = len(self.widths)
        hidden = given.get("hidden") or "default_activation"
        if isinstance(hidden, str):
            spec.hidden = value_of(ACTIVATION, hidden, "hidden")
            return
        activations = [value_of(ACTIVATION, name, "hidden") for name in hidden]
        if widths is not None and len(activations) + 2 != spec.n_layers:
            raise ValueError(
                f"hidden has {len(activations)} activations for {spec.n_layers - 2} layers"
            )
        spec.n_layers = len(activations) + 2
        spec.hidden_activations = self.activations = ffi.new("nnb_activation[]", activations)


class Network:
    def __init__(self, pointer: Any) -> None:
        self.pointer = ffi.gc(pointer, lib.nnb_free)
        self.address = address_of(pointer)
        self.spec = lib.nnb_get_spec(pointer)
        self.widths: tuple[int, ...] = tuple(self.spec.widths[0 : self.spec.n_layers])
        self.inputs, self.outputs = self.widths[0], self.widths[-1]

    @classmethod
    def made_by(cls, function: Callable[..., int], *arguments: Any) -> "Network":
        made = ffi.new("nnb_model **")
        check(function(made, *arguments))
        return cls(made[0])

    def copy(self) -> "Network":
        return Network.made_by(lib.nnb_clone, self.pointer)

    def __reduce__(self) -> tuple[Any, ...]:
        size = ffi.new("size_t *")
        check(lib.nnb_save_memory(self.pointer, ffi.NULL, 0, size))
        contents = bytearray(size[0])
        check(lib.nnb_save_memory(self.pointer, ffi.from_buffer(contents), size[0], size))
        return from_bytes, (bytes(contents),)

    def layer_at(self, index: int) -> int:
        layers = len(self.widths) - 1
        if not -layers <= index < layers:
            raise IndexError(f"there is no layer {index}; the model has {layers} layers of weights")
        return index % layers

    def activations(self) -> tuple[str, ...]:
        hidden = [self.spec.hidden_activations[i] for i in range(len(self.widths) - 2)]
        return tuple(ACTIVATION_NAMES[value] for value in [*hidden, self.spec.output])

    def label(self, kind: int, index: int) -> str | None:
        text = lib.nnb_get_label(self.pointer, kind, index)
        return text_of(text) if text else None

    def labels(self, kind: int, count: int) -> list[str] | None:
        """None unless all are there."""
        found = [text for i in range(count) if (text := self.label(kind, i)) is not None]
        return found if len(found) == count else None

    def set_labels(self, kind: int, texts: Sequence[str]) -> None:
        for index, text in enumerate(texts):
            check(lib.nnb_set_label(self.pointer, kind, index, c_string(text)))


def from_bytes(contents: bytes) -> Network:
    return Network.made_by(lib.nnb_load_memory, ffi.from_buffer(contents), len(contents))
