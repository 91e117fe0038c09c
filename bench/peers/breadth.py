"""The default fit on classes, spectra and two hard functions, beside scikit-learn's models.

usage: breadth.py [TABLE...]. Real data needs NNBLAS_DATA_DIR.
"""

from __future__ import annotations

import statistics

import numpy as np
import ours
import pandas as pd
from functions import BOWL, FILM, GLOW, Function, ripple_in, rmse
from quality import coverage, head, row, run_sections
from references import DATA, classifiers, component_process, remembered
from request import Array
from sklearn.metrics import r2_score

FOLDS = 3
SEEDS = range(1, 6)


def labelled(name: str) -> tuple[Array, Array]:
    """A table's inputs, and its classes counted from 0."""
    if name == "speech":
        frame = pd.concat(pd.read_csv(DATA / f"speech/data{i}.csv", header=None) for i in "1234")
        labels = frame.pop(0)
    else:
        frame = pd.read_csv(DATA / f"classes/{name}.csv")
        labels = frame.pop(frame.columns[-1])
    return frame.to_numpy(float), np.unique(labels, return_inverse=True)[1]


def log_loss(probabilities: Array, truth: Array) -> float:
    """With a floor, or one row that no tree votes for would decide a small table."""
    right = probabilities[np.arange(len(truth)), truth]
    return -float(np.log(np.maximum(right, 1e-6)).mean())


def cross_validate(x: Array, y: Array) -> tuple[Array, float]:
    """Errors in per cent and log loss, with our row first and then the peers'; a fit's seconds."""
    scores, sizes, seconds = [], [], []
    for fold in range(FOLDS):
        held = np.arange(len(y)) % FOLDS == fold
        given, truth = (x[~held], y[~held], x[held]), y[held]
        fit = ours.fit(*given, output="softmax")
        answers = [(fit.predictions.argmax(1), fit.predictions), *remembered(classifiers)(*given)]
        scores.append(
            [(100 * np.mean(chosen != truth), log_loss(p, truth)) for chosen, p in answers]
        )
        sizes.append(len(truth))
        seconds.append(fit.seconds)
    return np.average(scores, 0, sizes), statistics.mean(seconds)


def classes() -> None:
    """The best peer is chosen for each figure apart."""
    head("Table", "Errors, %", "Over the best peer's", "Log loss", "Over the best's", "Seconds")
    ratios = []
    for name in ("glass", "satellite", "sonar", "spam", "vehicle", "vowel", "speech"):
        scores, seconds = cross_validate(*labelled(name))
        ratios.append(scores[0] / scores[1:].min(0))
        row(name, scores[0, 0], ratios[-1][0], scores[0, 1], ratios[-1][1], seconds)
    for name, summary in (("geometric mean", statistics.geometric_mean), ("worst", max)):
        errors, losses = map(summary, np.transpose(ratios))
        row(name, "", errors, "", losses, "")


def samples(f: Function, rows: int, fresh: int) -> tuple[Array, Array, Array, Array]:
    """x, y, test and truth."""
    return *f.sample(rows, 1), *f.sample(fresh, 2)


def spectra() -> None:
    """Glow spans decades: its error is relative, and the peer is given its logarithm."""
    head(
        "Spectra",
        "Rows x bins",
        "RMSE",
        "Over the GP's",
        "Covered, %",
        "In the worst bin",
        "Seconds",
        "Model",
    )
    for f, rows, fresh in (
        (ripple_in(1000), 300, 100),
        (ripple_in(50), 40, 100),
        (FILM, 1000, 300),
        (GLOW, 1000, 300),
    ):
        x, y, test, truth = samples(f, rows, fresh)
        fit, process = ours.fit(x, y, test), remembered(component_process)
        peer = np.exp(process(x, np.log(y), test)) if f is GLOW else process(x, y, test)
        unit = truth if f is GLOW else 1
        error, peer_error = (rmse(p / unit, truth / unit) for p in (fit.predictions, peer))
        bars = [None] * y.shape[1] if fit.observation is None else list(fit.observation.T)
        by_bin = list(map(coverage, (fit.predictions - truth).T, bars))
        row(
            f.name,
            f"{rows:,} x {y.shape[1]:,}",
            error,
            error / peer_error,
            statistics.mean(by_bin),
            min(by_bin),
            fit.seconds,
            fit.layers,
        )


def bins() -> None:
    """Finer bins of the same spectra should change the error little."""
    head("Bins of 300 ripples", "RMSE", "Seconds", "Model")
    errors = []
    for count in (100, 1000, 10_000):
        x, y, test, truth = samples(ripple_in(count), 300, 100)
        fit = ours.fit(x, y, test)
        errors.append(rmse(fit.predictions, truth))
        row(f"{count:,}", errors[-1], fit.seconds, fit.layers)
    row("greatest / least", max(errors) / min(errors), "", "")


def hard() -> None:
    """A noisy bowl in 30 inputs, whose true curve has an R² of 0.54, and cos(70 x⁴)."""
    head("By seed", *map(str, SEEDS), "Worst", "Most seconds")
    x, y, test, truth = samples(BOWL, 1000, 1000)
    y, seen = np.array([y, truth]) + np.random.default_rng(3).normal(0, 1.5, (2, len(y)))
    fits = [ours.fit(x, y, test, seed=seed) for seed in SEEDS]
    scores = [r2_score(seen, fit.predictions) for fit in fits]
    row("bowl, R²", *scores, min(scores), max(fit.seconds for fit in fits))

    x = np.linspace(0, 1, 1000)[:, None]
    test = (x[1:] + x[:-1]) / 2
    y, truth = (np.cos(70 * v[:, 0] ** 4) for v in (x, test))
    fits = [ours.fit(x, y, test, seed=seed) for seed in SEEDS]
    errors = [rmse(fit.predictions, truth) for fit in fits]
    row("chirp, RMSE", *errors, max(errors), max(fit.seconds for fit in fits))


if __name__ == "__main__":
    run_sections(classes, spectra, bins, hard)
