"""Named columns and classes, kept in a model's labels as the nnblas command keeps them."""

from collections import Counter
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._library import lib
from ._network import Network


def names_in(table: Any) -> list[str] | None:
    """Of a DataFrame's columns, or of a Series; None unless they are all text."""
    names = list(table.columns) if hasattr(table, "columns") else [getattr(table, "name", None)]
    if not all(isinstance(name, str) for name in names):
        return None
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}")
    return [str(name) for name in names]


def is_text(values: Any) -> bool:
    array = np.asarray(values)
    return array.dtype.kind == "U" or (
        array.dtype.kind == "O" and any(isinstance(v, str) for v in array.flat)
    )


def input_names(network: Network) -> list[str] | None:
    if (network.label(lib.NNB_COLUMN_LAYOUT, 0) or "").startswith("numbered"):
        return None
    return network.labels(lib.NNB_INPUT_NAME, network.inputs)


def class_names(network: Network) -> list[str] | None:
    """Several sigmoids have a word for yes each, and are no classes."""
    names = network.labels(lib.NNB_OUTPUT_NAME, network.outputs) or []
    if network.outputs == 1 or len(set(names)) > 1:
        return None
    return network.labels(lib.NNB_OUTPUT_CLASS, network.outputs)


def select(table: Any, wanted: list[str], what: str) -> Any:
    have = names_in(table) or []
    if missing := sorted(set(wanted) - set(have)):
        raise ValueError(f"{what} lacks the model's columns {missing}; it has {have}")
    return table if have == wanted else table[wanted]


def numbers_for(values: Any, texts: list[str], what: str) -> Array:
    """Each value's place among the texts. A missing one is the empty text."""
    places = {text: place for place, text in enumerate(texts)}
    spellings = ["" if v is None or str(v) in ("nan", "<NA>") else str(v) for v in np.ravel(values)]
    if unknown := sorted(set(spellings) - places.keys()):
        raise ValueError(f"{what} has {unknown[0]!r}, but the model knows only {texts}")
    return np.array([places[spelling] for spelling in spellings], np.int64)


def encode(network: Network, table: Any, names: list[str]) -> Array:
    """For the command's models of categories or gaps, where a column feeds several inputs."""
    x = np.zeros((len(table), network.inputs))
    for name, count in Counter(names).items():
        first, column = names.index(name), select(table, [name], "x")
        categories = [network.label(lib.NNB_INPUT_CATEGORY, first + i) for i in range(count)]
        if categories[0] is not None:
            places = numbers_for(column, [text or "" for text in categories], repr(name))
            x[np.arange(len(x)), first + places] = 1
            continue
        x[:, first] = as_array(column, repr(name)).ravel()
        if (fill := network.label(lib.NNB_INPUT_FILL, first)) is not None:
            x[:, first + 1] = gaps = np.isnan(x[:, first])
            x[gaps, first] = float(fill)
    return x


def inputs_for(network: Network | None, x: Any, names: list[str] | None = None) -> Array:
    """Columns are taken by name where both they and the model have names, and else in order.
    `names` are those that a model is about to get."""
    if not hasattr(x, "columns") or not names_in(x):
        return as_array(x, "x")
    names = names or (input_names(network) if network else None)
    if not names:
        return as_array(x, "x")
    if network and len(set(names)) < len(names):
        return encode(network, x, names)
    return as_array(select(x, names, "x"), "x")


class Labels:
    """What the data of a fit call the inputs, the outputs and the classes."""

    def __init__(self, network: Network | None, x: Any, y: Any) -> None:
        self.inputs = (input_names(network) if network else None) or names_in(x)
        self.classes = class_names(network) if network else None
        known = network.labels(lib.NNB_OUTPUT_NAME, network.outputs) if network else None
        self.outputs = list(dict.fromkeys(known)) if known else names_in(y)
        if not self.classes and y is not None and is_text(y):
            self.classes = sorted({value for value in np.ravel(y) if isinstance(value, str)})

    def targets(self, y: Any) -> Array | None:
        if y is None:
            return None
        if self.outputs and hasattr(y, "columns") and names_in(y):
            y = select(y, self.outputs, "y")
        if self.classes and np.size(y) == len(y):
            return numbers_for(y, self.classes, "y")
        return as_array(y, "y")

    def give_to(self, network: Network) -> None:
        network.set_labels(lib.NNB_INPUT_NAME, self.inputs or [])
        outputs, classes = self.outputs or [], self.classes or []
        has_classes = network.activations()[-1] in ("softmax", "log_softmax") and len(outputs) == 1
        if has_classes:
            outputs = outputs * network.outputs
            classes = classes or [str(k) for k in range(network.outputs)]
        network.set_labels(lib.NNB_OUTPUT_NAME, outputs)
        if len(classes) == network.outputs:
            network.set_labels(lib.NNB_OUTPUT_CLASS, classes)
