"""Franke's function to a test RMSE of 1e-4: libnnblas, SciPy and a plain NumPy LM.

All start from the same weights, on the same standardised data.
usage: least_squares.py NNBLAS_SMOOTH
"""

import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import ours
from functions import friedman, rmse, waves
from request import Array
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.linalg.blas import dsyrk
from scipy.optimize import least_squares

WIDTHS, POINTS, GOAL, PATIENCE = (2, 20, 20, 1), 2000, 1e-4, 60


class Finished(Exception):
    pass


class Problem:
    def __init__(self, table: Array) -> None:
        spread = table[:POINTS].std(axis=0)
        scaled = (table - table[:POINTS].mean(axis=0)) / spread
        self.training, self.test, self.unit = scaled[:POINTS], scaled[POINTS:], spread[2]
        self.start = self.seconds = 0.0

    @staticmethod
    def forward(p: Array, rows: Array) -> tuple[list[Array], list[Array], Array]:
        """Each layer's inputs with the bias unit, its weights, and the residuals."""
        inputs, weights, a = [], [], rows[:, :2]
        for m, n in pairwise(WIDTHS):
            inputs.append(np.hstack([np.ones((len(a), 1)), a]))
            weights.append(p[: (m + 1) * n].reshape(m + 1, n))
            p, z = p[(m + 1) * n :], inputs[-1] @ weights[-1]
            a = np.tanh(z) if len(p) else z
        return inputs, weights, a[:, 0] - rows[:, 2]

    def residuals(self, p: Array) -> Array:
        return self.forward(p, self.training)[2]

    def jacobian(self, p: Array) -> Array:
        self.check(p)
        inputs, weights, _ = self.forward(p, self.training)
        blocks, delta = [], np.ones((POINTS, 1))
        for a, w in zip(inputs[::-1], weights[::-1], strict=True):
            blocks.append((a[:, :, None] * delta[:, None, :]).reshape(POINTS, -1))
            delta = (delta @ w[1:].T) * (1 - a[:, 1:] ** 2)
        return np.hstack(blocks[::-1])

    def check(self, p: Array) -> None:
        """The clock stands still while the test error is measured."""
        self.seconds = time.perf_counter() - self.start
        rmse = self.unit * math.sqrt(np.mean(self.forward(p, self.test)[2] ** 2))
        if rmse <= GOAL or self.seconds > PATIENCE:
            raise Finished
        self.start = time.perf_counter() - self.seconds

    def time(self, solver: Callable[["Problem", Array], object], p: Array) -> float:
        self.start = time.perf_counter()
        try:
            solver(self, p)
        except Finished:
            return self.seconds
        return math.inf


def with_numpy(problem: Problem, p: Array) -> None:
    damping, r = 1.0, problem.residuals(p)
    while damping < 1e12:
        j = problem.jacobian(p)
        h, gradient = dsyrk(1.0, j.T), j.T @ r
        while damping < 1e12:
            try:
                trial = p - cho_solve(
                    cho_factor(h + damping * np.eye(len(p)), check_finite=False), gradient
                )
            except LinAlgError:
                trial = p
            trial_r = problem.residuals(trial)
            if trial_r @ trial_r < r @ r:
                p, r, damping = trial, trial_r, damping / 3
                break
            damping *= 2


def with_scipy(problem: Problem, p: Array) -> None:
    """The default method, with tolerances that let it run to the goal."""
    least_squares(problem.residuals, p, problem.jacobian, ftol=1e-15, xtol=1e-15, gtol=1e-15)


def extreme_shapes() -> None:
    rng = np.random.default_rng(1)
    wide = rng.uniform(size=(100, 20_000))
    print("| LM, default options | Rows | Iterations | Seconds | Test RMSE |")
    print("|---|---:|---:|---:|---:|")
    for widths, x, formula in (
        ("5-32-32-1", rng.uniform(size=(200, 5)), friedman),
        ("20000-25-1", wide, friedman),
        ("2-20-20-1", rng.uniform(size=(39_000, 2)), waves),
        ("2-20-20-1", rng.uniform(size=(1_000_000, 2)), waves),
    ):
        test = rng.uniform(size=(1000, x.shape[1]))
        fit = ours.fit(x, formula(*x.T), test, [*map(int, widths.split("-"))], solver="lm")
        error = rmse(fit.predictions, formula(*test.T))
        print(f"| {widths} | {len(x):,} | {fit.report.epochs} | {fit.seconds:.1f} | {error:.1e} |")
    print()


def main() -> None:
    times: dict[str, list[float]] = {
        "libnnblas": [],
        "NumPy LM on dsyrk": [],
        "SciPy least_squares": [],
    }
    for seed in range(1, 6):
        lines = subprocess.check_output([sys.argv[1], "franke", str(seed)], text=True).splitlines()
        problem, start = Problem(np.loadtxt(lines[2:])), np.loadtxt(lines[1:2])
        results = (
            float(lines[0].split()[0]),
            problem.time(with_numpy, start),
            problem.time(with_scipy, start),
        )
        for series, seconds in zip(times.values(), results, strict=True):
            series.append(seconds)
    print("| Franke's function | Seconds to 1e-4 | Ratio |\n|---|---:|---:|")
    for name, series in times.items():
        median = statistics.median(series)
        print(f"| {name} | {median:.2f} | {median / statistics.median(times['libnnblas']):.1f} |")
    print()
    extreme_shapes()


if __name__ == "__main__":
    main()
