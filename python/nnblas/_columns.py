"""Named columns and classes, kept in a model's labels as the nnblas command keeps them."""

from collections import Counter
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._library import check, ffi, lib
from ._network import Network

EXCLUSIVE = ("softmax", "log_softmax")


def names_in(table: Any) -> list[str] | None:
    """Of a DataFrame's columns, or of a Series; None if none is text."""
    names = list(table.columns) if hasattr(table, "columns") else [getattr(table, "name", None)]
    return [str(name) for name in names] if any(isinstance(name, str) for name in names) else None


def is_text(values: Any) -> bool:
    """pandas' categories count as text."""
    array = np.asarray(values)
    if array.dtype.kind == "O" and any(isinstance(value, str) for value in array.flat):
        return True
    return array.dtype.kind in "UT" or str(getattr(values, "dtype", "")) == "category"


def is_numbered(network: Network) -> bool:
    """Whether the command trained it on a table without names."""
    return (network.label(lib.NNB_COLUMN_LAYOUT, 0) or "").startswith("numbered")


def input_names(network: Network) -> list[str] | None:
    return None if is_numbered(network) else network.labels(lib.NNB_INPUT_NAME, network.inputs)


def output_names(network: Network) -> list[str] | None:
    return None if is_numbered(network) else network.labels(lib.NNB_OUTPUT_NAME, network.outputs)


def class_names(network: Network) -> list[str] | None:
    """Outputs with a name each are the classes of a softmax, and else separate questions."""
    names = network.labels(lib.NNB_OUTPUT_NAME, network.outputs) or []
    if len(set(names)) > 1:
        return names if network.activations()[-1] in EXCLUSIVE else None
    return network.labels(lib.NNB_OUTPUT_CLASS, network.outputs) if network.outputs > 1 else None


def select(table: Any, wanted: list[str], what: str) -> Any:
    have = names_in(table) or []
    places, counts = {name: place for place, name in enumerate(have)}, Counter(have)
    if missing := sorted(set(wanted) - places.keys()):
        raise ValueError(f"{what} lacks the model's columns {missing}; it has {have}")
    for name in wanted:
        if counts[name] > 1:
            raise ValueError(f"{counts[name]} columns are named {name!r}")
    return table if have == wanted else table.iloc[:, [places[name] for name in wanted]]


def spelling(value: Any) -> str:
    return "" if value is None or str(value) in ("nan", "<NA>") else str(value)


def meaning(text: str) -> str | float:
    """The same for "01", "1.0" and "True", which pandas makes of one cell."""
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text


def numbers_for(values: Any, texts: list[str], what: str) -> Array:
    """Each value's place among the texts. A missing one is the empty text."""
    spellings, inverse = np.unique([spelling(v) for v in np.ravel(values)], return_inverse=True)
    places = []
    for text in map(str, spellings):
        alike = [known for known in texts if meaning(known) == meaning(text)]
        if text not in texts and len(alike) != 1:
            found = repr(text) if text else "a missing value"
            raise ValueError(f"{what} has {found}, but the model knows only {texts}")
        places.append(texts.index(text if text in texts else alike[0]))
    return np.array(places, np.int64)[inverse]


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
        x[:, first] = as_array(column, "x").ravel()
        if (fill := network.label(lib.NNB_INPUT_FILL, first)) is not None:
            x[:, first + 1] = gaps = np.isnan(x[:, first])
            x[gaps, first] = float(fill)
    return x


def is_row(x: Any) -> bool:
    """A Series that was a DataFrame's row is indexed by its columns."""
    return hasattr(x, "iloc") and x.ndim == 1 and any(isinstance(i, str) for i in x.index[:1])


def inputs_for(network: Network | None, x: Any, names: list[str] | None = None) -> Array:
    """Columns are taken by name where both they and the model have names, and else in order.
    `names` are those that a model is about to get."""
    names = names or (input_names(network) if network and hasattr(x, "iloc") else None)
    if names and is_row(x) and (len(names) > 1 or names[0] in x.index):
        return inputs_for(network, x.to_frame().T, names).ravel()
    if not names or not names_in(x):
        return as_array(x, "x")
    if network and any(
        network.label(lib.NNB_INPUT_CATEGORY, i) is not None for i in range(len(names))
    ):
        return encode(network, x, names)
    return as_array(select(x, names, "x"), "x")


class Labels:
    """What the data of a fit call the inputs, the outputs and the classes."""

    def __init__(self, network: Network | None, x: Any, y: Any) -> None:
        known = output_names(network) if network else None
        self.inputs = (input_names(network) if network else None) or names_in(x)
        self.outputs = list(dict.fromkeys(known)) if known else names_in(y)
        self.classes = class_names(network) if network else None
        self.is_reordered = any(
            names and wanted and len(wanted) > 1 and [n for n in names if n in wanted] != wanted
            for names, wanted in ((names_in(x), self.inputs), (names_in(y), self.outputs))
        )
        if self.classes or y is None or not is_text(y):
            return
        if len({isinstance(value, str) for value in np.ravel(y) if spelling(value)}) > 1:
            raise ValueError("y has both text and numbers")
        self.classes = [str(value) for value in sorted({v for v in np.ravel(y) if spelling(v)})]
        if network and (
            network.activations()[-1] not in EXCLUSIVE or network.outputs != len(self.classes)
        ):
            raise ValueError(f"y is text, so the model needs {len(self.classes)} softmax outputs")

    def targets(self, y: Any) -> Array | None:
        if y is None:
            return None
        names = names_in(y) if hasattr(y, "columns") else None
        if names and self.classes and set(self.classes) <= set(names):
            return as_array(select(y, self.classes, "y"), "y")
        if names and self.outputs and (len(names) > 1 or not self.classes):
            y = select(y, self.outputs, "y")
        if self.classes and np.size(y) == len(y):
            return numbers_for(y, self.classes, "y")
        return as_array(y, "y")

    def in_model_order(self, values: Any, names: list[str] | None, what: str) -> Any:
        """For an array that has a column for each of those."""
        if names and sorted(names_in(values) or []) == sorted(names):
            return select(values, names, what)
        if self.is_reordered:
            raise ValueError(f"beside {what}, x and y must have their columns in the model's order")
        return values

    def give_to(self, network: Network) -> None:
        if self.inputs and is_numbered(network):
            check(lib.nnb_set_label(network.pointer, lib.NNB_COLUMN_LAYOUT, 0, ffi.NULL))
        network.set_labels(lib.NNB_INPUT_NAME, self.inputs or [])
        outputs, classes = self.outputs or [], self.classes or []
        if network.activations()[-1] in EXCLUSIVE and len(outputs) == 1:
            outputs = outputs * network.outputs
            classes = classes or [str(k) for k in range(network.outputs)]
        network.set_labels(lib.NNB_OUTPUT_NAME, outputs)
        network.set_labels(lib.NNB_OUTPUT_CLASS, classes)
