"""A timed fit by libnnblas, and its results on test rows."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from request import Array

import nnblas

BUILD = Path(os.environ.get("NNBLAS_BUILD_DIR", Path(__file__).parents[2] / "build"))


@dataclass(frozen=True)
class Fit:
    seconds: float
    model: nnblas.Model
    report: nnblas.Report
    predictions: Array
    curve: Array | None = None  # standard deviations
    observation: Array | None = None

    @property
    def layers(self) -> str:
        model = self.model
        return f"{model.members} x {'-'.join(map(str, model.widths))} {model.activations[0]}"


def fit(
    x: Array,
    y: Array,
    test: Array,
    widths: Sequence[int] | None = None,
    hidden: str = "tanh",
    output: str = "linear",
    dtype: type = np.float64,
    seed: int = 1,
    **options: Any,
) -> Fit:
    """By nnblas.learn, unless there are widths."""
    x, y = x.astype(dtype), y.astype(dtype)
    start = time.perf_counter()
    if widths:
        model = nnblas.Model(widths, hidden=hidden, output=output, dtype=dtype, seed=seed)
        model.fit(x, y, progress=False, **options)
    else:
        model = nnblas.learn(x, y, output=output, seed=seed, progress=False, **options)
    seconds = time.perf_counter() - start
    kinds = ("curve", "observation") if model.has_error_bars else ()
    bars = (model.predict_std(test, kind)[1] for kind in kinds)
    assert model.report
    return Fit(seconds, model, model.report, model.predict(test), *bars)
