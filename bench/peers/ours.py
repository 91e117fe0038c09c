"""A fit by libnnblas, in a process of its own: bench/fit.c."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from request import Array

BUILD = Path(os.environ.get("NNBLAS_BUILD_DIR", Path(__file__).parents[2] / "build"))


@dataclass(frozen=True)
class Fit:
    seconds: float
    report: dict[str, Any]
    predictions: Array
    curve: Array | None = None  # standard deviations
    observation: Array | None = None


def run(given: list[Array], test: Array, **options: object) -> tuple[dict[str, Any], Array]:
    """`given` is x, y and the rest, in the order that the program reads them."""
    x, y = given[:2]
    sizes = {
        "rows": len(x),
        "test_rows": len(test),
        "inputs": x.shape[1],
        "targets": y.size // len(y),
    }
    settings = sizes | options
    command = [str(BUILD / "bench/nnblas-fit"), *(f"{k}={v}" for k, v in settings.items())]
    data = b"".join(np.ascontiguousarray(a, np.float64).tobytes() for a in given)
    line, output = subprocess.check_output(command, input=data).split(b"\n", 1)
    return json.loads(line), np.frombuffer(output)


def fit(x: Array, y: Array, test: Array, sigma: Array | None = None, **options: object) -> Fit:
    """Arrays have a sample a row. With one output, the results are one value a sample."""
    given = [x, y, test] if sigma is None else [x, y, sigma, test]
    report, output = run(given, test, sigma=len(given) - 3, **options)
    results = output.reshape(-1, len(test), report["outputs"])
    return Fit(report["seconds"], report, *(results[..., 0] if report["outputs"] == 1 else results))


def fit_slopes(x: Array, y: Array, slopes: Array, test: Array, **options: object) -> Fit:
    """The predictions are the test rows' slopes."""
    report, output = run([x, y, test, slopes], test, slopes=1, **options)
    return Fit(report["seconds"], report, output.reshape(len(test), -1))
