"""Time to the same test error, in float on one core: our SOAP against JAX's Adam and JAX's SOAP.

The goal is the error of JAX's Adam after 30,000 steps, at the best of three rates. A solver's time
is that of its shortest run which reaches the goal, with the schedule fitted to that run.
"""

from __future__ import annotations

import argparse
import gzip
import json
import math
import statistics
from collections.abc import Callable
from itertools import product
from pathlib import Path

import jax_training
import numpy as np
import ours
from functions import FRIEDMAN, HARTMANN, PARK, PISTON, Function, rmse
from jax_training import Run
from request import Array

ROWS, TEST_ROWS, ADAM_STEPS, ADAM_BATCH, RATES = 100_000, 20_000, 30_000, 512, (1e-3, 3e-3, 1e-2)
FUNCTIONS = (PARK, HARTMANN, PISTON, FRIEDMAN)
EPOCHS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 64)
FASHION = Path("/usr/share/datasets/fashion-mnist")
Attempt = Callable[[int], tuple[float, float]]  # from epochs to seconds and error


def shortest(attempt: Attempt, goal: float, guess: int) -> tuple[float, int]:
    """The seconds and epochs of a run that reaches the goal where the next shorter one does not."""
    at = EPOCHS.index(guess)
    seconds, error = attempt(guess)
    while error > goal:
        at += 1
        if at == len(EPOCHS):
            return math.inf, EPOCHS[-1]
        seconds, error = attempt(EPOCHS[at])
    while 0 < at <= EPOCHS.index(guess):
        sooner, error = attempt(EPOCHS[at - 1])
        if error > goal:
            break
        seconds, at = sooner, at - 1
    return seconds, EPOCHS[at]


def race(function: Function, width: int, hidden: str, rates: dict[str, float]) -> list[float]:
    """The goal; and the seconds of libnnblas, JAX's Adam and JAX's SOAP."""
    (x, y), (test, truth) = function.sample(ROWS, 1), function.sample(TEST_ROWS, 2)
    widths, name = (x.shape[1], width, width, width, 1), f"{function.name} {width} {hidden}"

    def with_jax(solver: str, batch: int, steps: int, rate: float) -> tuple[float, float]:
        run = Run(solver, widths, hidden, batch)
        seconds, predictions = jax_training.fit(run, x, y, test, steps, rate)
        return seconds, rmse(predictions, truth)

    def with_ours(epochs: int) -> tuple[float, float]:
        fit = ours.fit(x, y, test, widths, hidden, dtype=np.float32, solver="soap", epochs=epochs)
        return fit.seconds, rmse(fit.predictions, truth)

    tried = [rates[name]] if name in rates else RATES
    adam = {rate: with_jax("adam", ADAM_BATCH, ADAM_STEPS, rate) for rate in tried}
    rates[name] = min(adam, key=lambda rate: adam[rate][1])
    adam_seconds, goal = adam[rates[name]]
    seconds, epochs = shortest(with_ours, goal, 6)
    batch, rate = jax_training.soap_defaults(widths)
    soap_seconds, _ = shortest(
        lambda epochs: with_jax("soap", batch, epochs * ROWS // batch, rate), goal, epochs
    )
    return [goal, seconds, adam_seconds, soap_seconds]


def functions_table(memo: Path) -> None:
    """`memo` keeps the best of Adam's rates, since finding it takes the longest."""
    rates = json.loads(memo.read_text()) if memo.exists() else {}
    print("| Function | Width | Units | Goal | Seconds | JAX's Adam, ratio | JAX's SOAP, ratio |")
    print("|---|---:|---|---:|---:|---:|---:|")
    ratios = []
    for f, width, hidden in product(FUNCTIONS, (64, 128), ("tanh", "silu")):
        goal, seconds, *peers = race(f, width, hidden, rates)
        memo.write_text(json.dumps(rates))
        ratios.append([peer / seconds for peer in peers])
        cells = " | ".join(f"{ratio:.1f}" for ratio in ratios[-1])
        print(
            f"| {f.name} | {width} | {hidden} | {goal:.1e} | {seconds:.2f} | {cells} |", flush=True
        )
    for title, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        cells = " | ".join(f"{summary(column):.1f}" for column in zip(*ratios, strict=True))
        print(f"| {title} | | | | | {cells} |")
    print()


def fashion_part(part: str) -> tuple[Array, Array]:
    def read(kind: str, header: int) -> Array:
        data = gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def fashion_table() -> None:
    (x, y), (test, truth) = fashion_part("train"), fashion_part("t10k")
    widths = (784, 256, 128, 10)

    def with_ours(solver: str) -> Attempt:
        def attempt(epochs: int) -> tuple[float, float]:
            fit = ours.fit(
                x, y, test, widths, "relu", "softmax", np.float32, solver=solver, epochs=epochs
            )
            return fit.seconds, float(np.mean(fit.predictions.argmax(1) != truth))

        return attempt

    def with_jax(rate: float) -> Attempt:
        def attempt(epochs: int) -> tuple[float, float]:
            run = Run("adam", widths, "relu", 128, classifies=True)
            seconds, scores = jax_training.fit(run, x, y, test, epochs * len(x) // 128, rate)
            return seconds, float(np.mean(scores.argmax(1) != truth))

        return attempt

    print("| Fashion-MNIST to 89% | Epochs | Seconds |\n|---|---:|---:|")
    for name, attempts in {
        "libnnblas, SOAP": [with_ours("soap")],
        "libnnblas, Adam": [with_ours("adam")],
        "JAX, Adam": [with_jax(rate) for rate in RATES[:2]],
    }.items():
        seconds, epochs = min(shortest(attempt, 0.11, 4) for attempt in attempts)
        print(f"| {name} | {epochs} | {seconds:.1f} |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the tables whose title holds this text")
    only = parser.parse_known_args()[0].only
    if only in "Time to accuracy: functions":
        functions_table(ours.BUILD / "adam-rates.json")
    if only in "Time to accuracy: Fashion-MNIST":
        fashion_table()


if __name__ == "__main__":
    main()
