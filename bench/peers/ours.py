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
    predictions: Array
    report: dict[str, Any]


def fit(x: Array, y: Array, test: Array, **options: object) -> Fit:
    """Arrays have a sample a row; y may be one value a sample, and the predictions then are too."""
    sizes = {"rows": len(x), "test_rows": len(test), "targets": y.size // len(y)}
    command = [BUILD / "bench/nnblas-fit", *(f"{k}={v}" for k, v in (sizes | options).items())]
    data = b"".join(np.ascontiguousarray(a, np.float64).tobytes() for a in (x, y, test))
    line, results = subprocess.check_output(list(map(str, command)), input=data).split(b"\n", 1)
    report = json.loads(line)
    predictions = np.frombuffer(results).reshape(len(test), -1)
    return Fit(
        report["seconds"], predictions[:, 0] if predictions.shape[1] == 1 else predictions, report
    )
