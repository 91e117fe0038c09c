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


def fit(x: Array, y: Array, test: Array, sigma: Array | None = None, **options: object) -> Fit:
    """Arrays have a sample a row. With one output, the results are one value a sample."""
    given = [x, y, test] if sigma is None else [x, y, sigma, test]
    sizes = {
        "rows": len(x),
        "test_rows": len(test),
        "inputs": x.shape[1],
        "targets": y.size // len(y),
    }
    settings = sizes | {"sigma": len(given) - 3} | options
    command = [str(BUILD / "bench/nnblas-fit"), *(f"{k}={v}" for k, v in settings.items())]
    data = b"".join(np.ascontiguousarray(a, np.float64).tobytes() for a in given)
    line, output = subprocess.check_output(command, input=data).split(b"\n", 1)
    report = json.loads(line)
    results = np.frombuffer(output).reshape(-1, len(test), report["outputs"])
    return Fit(report["seconds"], report, *(results[..., 0] if report["outputs"] == 1 else results))
