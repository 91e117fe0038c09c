"""A timed fit by libnnblas, and its results on test rows."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from request import Array, Call

import nnblas
from nnblas._arrays import Views
from nnblas._library import check, ffi, lib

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


def prediction_in_c(model: nnblas.Model, x: Array, with_workspace: bool) -> Call:
    """nnb_predict on views that are made already, as a C program would call it."""
    views, net, made = Views(), model._network.pointer, ffi.new("nnb_workspace **")
    if with_workspace:
        check(lib.nnb_workspace_create(made, net))
    workspace = ffi.gc(made[0], lib.nnb_workspace_free)
    inputs, outputs = views.of(x, "x"), views.of(model.predict(x), "y")
    return lambda: (lib.nnb_predict(net, inputs, outputs, workspace), views)
