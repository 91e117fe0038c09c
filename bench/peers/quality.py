"""The default fit and its error bars on fresh rows, beside a Gaussian process, trees and a line.

usage: quality.py [TABLE...]. Real data needs NNBLAS_DATA_DIR.
"""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable
from itertools import product

import numpy as np
import ours
from functions import BOREHOLE, FRIEDMAN, ISHIGAMI, PISTON, rmse
from references import DATA, gaussian_process, line, remembered, table, trees
from request import Array


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def head(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def run_sections(*sections: Callable[[], None]) -> None:
    """Those that the command line names, or else all."""
    named = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"There is no table {min(unknown)}. The tables are: {', '.join(named)}.")
    for name in sys.argv[1:] or named:
        named[name]()


def coverage(errors: Array, deviations: Array | None) -> float:
    """In per cent, of the 95% interval."""
    return np.nan if deviations is None else 100 * float(np.mean(abs(errors) <= 1.96 * deviations))


def likelihood(errors: Array, deviations: Array | None) -> float:
    if deviations is None:
        return np.nan
    return -float(np.mean((errors / deviations) ** 2 / 2 + np.log(deviations * np.sqrt(2 * np.pi))))


def textbook() -> None:
    head(
        "Function",
        "Rows",
        "Noise",
        "Error / GP's",
        "Reported / fresh",
        "Covered, %",
        "Log-likelihood - GP's",
        "Seconds",
        "Model",
    )
    ratios, gains = [], []
    for f, rows, noise in product((BOREHOLE, PISTON, FRIEDMAN, ISHIGAMI), (80, 400), (0, 0.1)):
        (x, y), (test, truth) = f.sample(rows, 1), f.sample(2000, 2)
        rng = np.random.default_rng(rows)
        y, seen = (v + noise * truth.std() * rng.standard_normal(len(v)) for v in (y, truth))
        fit, (mean, std) = ours.fit(x, y, test), remembered(gaussian_process)(x, y, test)
        errors = fit.predictions - seen
        ratios.append(rmse(fit.predictions, truth) / rmse(mean, truth))
        gains.append(likelihood(errors, fit.observation) - likelihood(mean - seen, std))
        honesty = fit.report.held_out_error / rmse(fit.predictions, seen)
        covered = coverage(errors, fit.observation if noise else fit.curve)
        row(
            f.name,
            rows,
            noise,
            ratios[-1],
            honesty,
            covered,
            gains[-1],
            fit.seconds,
            fit.layers,
        )
    row("mean", "", "", statistics.geometric_mean(ratios), "", "", statistics.mean(gains), "", "")
    row("worst", "", "", max(ratios), "", "", min(gains), "", "")


def tabular() -> None:
    head(
        "Table",
        "RMSE",
        "Over the better trees'",
        "Covered, %",
        "Log-likelihood",
        "Seconds",
        "Model",
    )
    for source in (
        ("winequality-white.csv", ";", "quality"),
        ("airfoil_self_noise.dat", "\t", "TARGET"),
        ("diamonds.csv", ",", "price"),
    ):
        x, y, test, truth = table(f"tabular/{source[0]}", *source[1:])
        fit, best = ours.fit(x, y, test), min(rmse(p, truth) for p in remembered(trees)(x, y, test))
        error, bars = rmse(fit.predictions, truth), (fit.predictions - truth, fit.observation)
        row(
            source[0],
            error,
            error / best,
            coverage(*bars),
            likelihood(*bars),
            fit.seconds,
            fit.layers,
        )


def chemistry() -> None:
    head("Table", "Median relative error", "Covered, %", "Seconds", "Model")
    train, test = (
        np.loadtxt(DATA / f"chemistry/ignition{end}.csv", delimiter=",", skiprows=1)
        for end in ("", "_test")
    )
    fit = ours.fit(train[:, :3], train[:, 3], test[:, :3])
    errors = fit.predictions - test[:, 3]
    row(
        "ignition",
        float(np.median(abs(errors / test[:, 3]))),
        coverage(errors, fit.curve),
        fit.seconds,
        fit.layers,
    )


def growth() -> None:
    """The error is the median of three seeds, and for classes the share that is wrong."""
    sizes = (10, 30, 100, 300, 1000, 5000, 20_000, 200_000)
    head("Error by rows", *(f"{n:,}" for n in sizes), "Worst rise", "Most seconds")
    for kind in ("noisy", "classes", "exact"):
        errors, seconds = [], 0.0
        for rows in sizes:
            found = []
            for seed in range(1, 4 if rows <= 1000 else 2):
                rng = np.random.default_rng(seed)
                x = rng.uniform(-1, 1, (rows + 5000, 2))
                truth = np.sin(2 * x[:, 0]) * np.cos(x[:, 1]) + x[:, 1] / 2
                y = truth + (kind != "exact") * 0.2 * rng.standard_normal(len(x))
                if kind == "classes":
                    fit = ours.fit(x[:rows], y[:rows] > 0, x[rows:], output="softmax", seed=seed)
                    found.append(float(np.mean(fit.predictions.argmax(1) != (y[rows:] > 0))))
                else:
                    fit = ours.fit(x[:rows], y[:rows], x[rows:], seed=seed)
                    found.append(rmse(fit.predictions, truth[rows:]))
                seconds = max(seconds, fit.seconds)
            errors.append(statistics.median(found))
        floored = np.maximum(errors, 1e-6)
        row(kind, *errors, float(max(floored / np.minimum.accumulate(floored))), seconds)


def few_rows() -> None:
    """Far worse is over twice the line's error, and over 1.5 times the noise more."""
    head(
        "Nearly linear tables of 6 to 18 rows",
        "Far worse than a line, %",
        "Covered under 10 rows, %",
    )
    for call in ("nnb_learn", "nnb_fit"):
        rng, worse, covered = np.random.default_rng(1), [], []
        for _ in range(200):
            rows, inputs, noise = rng.integers(6, 19), rng.integers(1, 4), rng.uniform(0.02, 0.2)
            x = rng.uniform(0, 2, (rows + 200, inputs))
            y = x @ rng.uniform(0.5, 2, inputs) + noise * (
                x[:, 0] ** 2 + rng.standard_normal(len(x))
            )
            given = x[:rows], y[:rows], x[rows:]
            fit = (
                ours.fit(*given)
                if call == "nnb_learn"
                else ours.fit(*given, widths=(int(inputs), 25, 1))
            )
            worse.append(rmse(fit.predictions, y[rows:]) > 2 * rmse(line(*given), y[rows:]))
            if rows < 10:
                covered.append(coverage(fit.predictions - y[rows:], fit.observation))
        row(call, 100 * float(np.mean(worse)), statistics.mean(covered))


def varying_noise() -> None:
    head("Covered in each fifth of the range, %", *"12345", "Log-likelihood", "GP's")
    rng = np.random.default_rng(1)
    x, test = rng.uniform(0, 1, (500, 1)), np.linspace(0, 1, 10_000)[:, None]
    for name, given in (("noise that grows tenfold", False), ("errors of 1%, given", True)):
        truths = [np.exp(8 * v[:, 0]) if given else np.sin(5 * v[:, 0]) for v in (x, test)]
        sigmas = [
            0.01 * t if given else 0.03 + 0.27 * v[:, 0]
            for t, v in zip(truths, (x, test), strict=True)
        ]
        y, seen = (t + s * rng.standard_normal(len(t)) for t, s in zip(truths, sigmas, strict=True))
        fit, (mean, std) = (
            ours.fit(x, y, test, sigma=sigmas[0] if given else None),
            remembered(gaussian_process)(x, y, test),
        )
        assert fit.observation is not None
        errors = fit.predictions - seen
        fifths = map(coverage, np.split(errors, 5), np.split(fit.observation, 5))
        row(name, *fifths, likelihood(errors, fit.observation), likelihood(mean - seen, std))


def gaps() -> None:
    """Random smooth curves, known exactly at 40 points of [0, 1] but not from 0.4 to 0.6."""
    head("Exact curves", "Covered, %", "GP's", "Log-likelihood, median", "GP's")
    regions = {
        "inside": np.append(np.arange(0.02, 0.38, 0.01), np.arange(0.62, 0.98, 0.01)),
        "in the gap": np.arange(0.41, 0.59, 0.01),
        "to 20% beyond": np.append(np.arange(-0.2, 0, 0.01), np.arange(1.01, 1.2, 0.01)),
    }
    test, results = np.concatenate(list(regions.values()))[:, None], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = np.r_[0, rng.uniform(0, 0.4, 19), rng.uniform(0.6, 1, 19), 1][:, None]
        a, b, c = rng.uniform((2, 0, 0), (10, 6, 1))
        y, truth = (np.sin(a * v[:, 0] + b) + 1 / (1 + 10 * (v[:, 0] - c) ** 2) for v in (x, test))
        fit, (mean, std) = ours.fit(x, y, test), remembered(gaussian_process)(x, y, test)
        results.append([[fit.predictions - truth, fit.curve], [mean - truth, std]])
    ends = np.cumsum([len(points) for points in regions.values()])
    for name, part in zip(regions, np.split(np.array(results), ends[:-1], axis=-1), strict=True):
        covered = [coverage(part[:, who, 0], part[:, who, 1]) for who in (0, 1)]
        row(
            name,
            *covered,
            *(statistics.median(likelihood(*curve[who]) for curve in part) for who in (0, 1)),
        )


def times() -> None:
    head("nnb_learn, 10 noisy columns", "Seconds")
    for rows in (100, 5000, 50_000):
        x, y = FRIEDMAN.sample(rows, 1)
        row(rows, ours.fit(x, y + np.random.default_rng(1).standard_normal(rows), x[:1]).seconds)


if __name__ == "__main__":
    run_sections(textbook, tabular, chemistry, growth, few_rows, varying_noise, gaps, times)
