"""The command on a numeric CSV of 1,000,000 x 20, against NumPy, and pandas with scikit-learn.

The peers' times leave out starting Python and importing them. usage: tables.py NNBLAS_COMMAND
"""

import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from request import Call
from sklearn.neural_network import MLPRegressor

ROWS, COLUMNS = 1_000_000, 20
PROGRAM = str(Path(sys.argv[1]).resolve())


def best_of_three(call: Call) -> float:
    best = math.inf
    for _ in range(3):
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return best


def command(*arguments: str) -> None:
    with open("out.csv", "w") as out:
        subprocess.run([PROGRAM, *arguments, "-q"], stdout=out, check=True)


def peak_megabytes(*arguments: str) -> float:
    """Through GNU time, since a child of this process would start with its peak."""
    timed = ["/usr/bin/time", "-f", "%M", PROGRAM, *arguments, "-q"]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr) * 1024 / 1e6


def compare(digits: int) -> None:
    values = np.random.default_rng(1).standard_normal((ROWS, COLUMNS))
    names = ",".join(f"c{i}" for i in range(COLUMNS))
    np.savetxt("data.csv", values, f"%.{digits}g", ",", header=names, comments="")
    peer = MLPRegressor(hidden_layer_sizes=(64, 64), activation="tanh", max_iter=1).fit(
        values[:999, :-1], values[:999, -1]
    )

    def predict_with_pandas() -> None:
        x = pd.read_csv("data.csv").to_numpy()[:, :-1]
        pd.DataFrame(peer.predict(x)).to_csv("out.csv", index=False)

    # A fit of no epochs: the time also holds the checks, the scaling and the held-out score.
    reading = best_of_three(
        lambda: command(
            "train", "data.csv", "-o", "model", "--epochs", "0", "--hidden", "0", "--solver", "sgd"
        )
    )
    loadtxt = best_of_three(lambda: np.loadtxt("data.csv", delimiter=",", skiprows=1))
    print(f"| reading, {digits} digits | {reading:.2f} | {loadtxt:.2f} | {loadtxt / reading:.2f} |")
    command("train", "data.csv", "-o", "model", "--epochs", "1")
    ours, theirs = (
        best_of_three(lambda: command("predict", "model", "data.csv")),
        best_of_three(predict_with_pandas),
    )
    print(f"| predicting, {digits} digits | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |")


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("\n| 1,000,000 x 20 | nnblas, s | Peer, s | Ratio |\n|---|---:|---:|---:|")
        compare(6)
        compare(17)
        training = peak_megabytes("train", "data.csv", "-o", "model", "--epochs", "1")
        predicting = peak_megabytes("predict", "model", "data.csv")
        size = ROWS * COLUMNS * 8 / 1e6
        print(f"\nPeak memory: {training:.0f} MB to train on {size:.0f} MB of doubles, ", end="")
        print(f"{predicting:.0f} MB to predict")


if __name__ == "__main__":
    main()
