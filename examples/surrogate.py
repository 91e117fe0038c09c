"""What the surrogates of Cantera share. Their scripts take NNBLAS_COMMAND and FOLDER."""

import io
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

PROGRAM = str(Path(sys.argv[1]).resolve())
AIR, ATMOSPHERE = "O2:1, N2:3.76", 101325


def enter_folder() -> None:
    os.makedirs(sys.argv[2], exist_ok=True)
    os.chdir(sys.argv[2])


def random_states(lowest: list[float], highest: list[float], count: int, seed: int) -> Any:
    """Rows of temperature, pressure and equivalence ratio, uniform in their logarithms."""
    random = np.random.default_rng(seed)
    return np.exp(random.uniform(np.log(lowest), np.log(highest), (count, len(lowest))))


def write_table(name: str, rows: Any, targets: list[str]) -> None:
    """A row is a state, and then its targets."""
    np.savetxt(name, rows, "%.10g", ",", header=",".join(["T", "p", "phi", *targets]), comments="")


def nnblas(arguments: str) -> str:
    return subprocess.check_output([PROGRAM, *arguments.split(), "-q"], text=True)


def train(arguments: str) -> float:
    """Prints the report, and returns the seconds."""
    start = time.perf_counter()
    print(nnblas(f"train {arguments}"), end="")
    return time.perf_counter() - start


def predict(model: str, states: Any, flags: str = "") -> Any:
    """The command's columns, by name."""
    write_table("states.csv", states, [])
    output = nnblas(f"predict {model} states.csv {flags}")
    return np.genfromtxt(io.StringIO(output), delimiter=",", names=True)


def save_picture(figure: Any, name: str) -> None:
    """Text stays text, and the same picture gives the same file."""
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "libnnblas"}):
        figure.savefig(name, metadata={"Date": None})
