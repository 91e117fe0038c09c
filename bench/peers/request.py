"""One timing that a contender is asked for, and the data to run it on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Call = Callable[[], object]


@dataclass(frozen=True)
class Request:
    task: str
    dtype: str
    widths: tuple[int, ...]
    hidden: str
    output: str
    batch: int
    rows: int

    def line(self) -> str:
        widths = "-".join(map(str, self.widths))
        fields = (self.task, self.dtype, widths, self.hidden, self.output, self.batch, self.rows)
        return " ".join(map(str, fields))

    @staticmethod
    def parse(line: str) -> Request:
        task, dtype, widths, hidden, output, batch, rows = line.split()
        layers = tuple(map(int, widths.split("-")))
        return Request(task, dtype, layers, hidden, output, int(batch), int(rows))

    @property
    def classifies(self) -> bool:
        return self.output == "softmax"

    def data(self) -> tuple[Array, Array]:
        rng = np.random.default_rng(1)
        x = rng.standard_normal((self.rows, self.widths[0])).astype(self.dtype)
        if self.classifies:
            return x, np.arange(self.rows) % self.widths[-1]
        return x, rng.standard_normal((self.rows, self.widths[-1])).astype(self.dtype)

    def layers(self) -> list[tuple[Array, Array]]:
        """Weights (inputs x outputs) and biases."""
        rng = np.random.default_rng(2)
        return [
            ((rng.standard_normal((m, n)) / np.sqrt(m)).astype(self.dtype), np.zeros(n, self.dtype))
            for m, n in pairwise(self.widths)
        ]
