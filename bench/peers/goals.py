"""The fastest network for a given error, on one core.

The goal is the worst test error of JAX's network after 30,000 steps of Adam, at the best of three
rates. Each peer is timed on that network, and libnnblas on the one that it returns for the goal.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
from itertools import product
from pathlib import Path

import jax_training
import numpy as np
import ours
from accuracy import ADAM_BATCH, ADAM_STEPS, FUNCTIONS, RATES, ROWS, TEST_ROWS
from compare import OURS, Contender, race, start_contenders
from contender import best_time
from functions import Function, rmse
from request import Request

TITLE = "The fastest network for a given error"
BATCH, FRESH_ROWS, ROUNDS = 4096, 100_000, 3


def worst_error_of_jax(function: Function, run: jax_training.Run) -> float:
    (x, y), (test, truth) = function.sample(ROWS, 1), function.sample(TEST_ROWS, 2)
    fits = [jax_training.fit(run, x, y, test, ADAM_STEPS, rate)[1] for rate in RATES]
    return float(np.max(np.abs(min(fits, key=lambda fit: rmse(fit, truth)) - truth)))


def goal_for(function: Function, run: jax_training.Run, memo: Path) -> float:
    """`memo` keeps the goals, since finding them takes the longest."""
    goals = json.loads(memo.read_text()) if memo.exists() else {}
    name = f"{function.name} {run.widths[1]} {run.hidden}"
    if name not in goals:
        goals[name] = worst_error_of_jax(function, run)
        memo.write_text(json.dumps(goals))
    return float(goals[name])


def functions_table(peers: list[Contender], activations: list[str]) -> None:
    print("| JAX's network | Goal | Ours | Seconds to fit | Fresh rows within | ns a row | Ratio |")
    print("|---|---:|---|---:|---:|---:|---:|")
    ratios = []
    for f, width, hidden in product(FUNCTIONS, (64, 128), activations):
        widths = (len(f.ranges), width, width, width, 1)
        run = jax_training.Run("adam", widths, hidden, ADAM_BATCH)
        goal = goal_for(f, run, ours.BUILD / "adam-worst-errors.json")
        fresh, truth = f.sample(FRESH_ROWS, 3)
        fit = ours.fit(*f.sample(ROWS, 1), fresh, goal=goal)
        request = Request("predict", "float32", widths, hidden, "linear", BATCH, BATCH)
        seconds = best_time(
            ours.prediction_in_c(fit.model, fresh[:BATCH].astype(np.float32), with_workspace=True)
        )
        ratios.append(min(race(peers, request, ROUNDS).values()) / seconds)
        within = np.mean(np.abs(fit.predictions - truth) <= goal)
        print(
            f"| {f.name} {width} {hidden} | {goal:.1e} | {fit.layers} "
            f"| {fit.seconds:.0f} | {within:.3%} | {seconds / BATCH * 1e9:.1f} "
            f"| {ratios[-1]:.1f} |",
            flush=True,
        )
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}\n")


def carbon_dioxide(folder: Path) -> None:
    train, test = (
        np.loadtxt(folder / f"{part}.csv", delimiter=",", skiprows=1) for part in ("train", "test")
    )
    fit = ours.fit(train[:, :2], train[:, 2:], test[:, :2], relative_goal=1e-3)
    errors = np.max(np.abs(fit.predictions / test[:, 2:] - 1), axis=1)
    print(
        f"CO2 to 0.1%: {fit.layers}, {len(fit.model.parameters())} parameters, in "
        f"{fit.seconds:.0f} s; {np.mean(errors <= 1e-3):.2%} of the test rows are within, and the "
        f"worst is {errors.max():.3%} off\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mkl-python", required=True)
    parser.add_argument("--only", default="", help="the tables whose title holds this text")
    parser.add_argument("--avx2", action="store_true", help="hold everyone to AVX2")
    parser.add_argument("--activations", nargs="+", default=["silu", "tanh"], help="of JAX's")
    arguments = parser.parse_known_args()[0]
    if arguments.only not in TITLE:
        return
    if "NNBLAS_DATA_DIR" in os.environ:
        carbon_dioxide(Path(os.environ["NNBLAS_DATA_DIR"], "co2"))
    contenders = start_contenders(ours.BUILD, arguments.mkl_python, arguments.avx2, cores=(1,))
    try:
        functions_table([c for c in contenders if c.name != OURS], arguments.activations)
    finally:
        for contender in contenders:
            contender.process.kill()


if __name__ == "__main__":
    main()
