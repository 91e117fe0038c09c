"""How the time of a default fit grows with each size of its table, from Python and the command.

usage: growth.py NNBLAS_COMMAND [TEXT], for the cases whose title holds that text
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import nnblas

Array = np.typing.NDArray[Any]


@dataclass(frozen=True)
class Table:
    x: Array
    y: Array
    groups: Array | None = None
    goal: float | None = None


def points(rows: int, inputs: int) -> Array:
    return np.random.default_rng(rows + inputs).uniform(-1, 1, (rows, inputs))


def response(x: Array, outputs: int, noise: float) -> Array:
    """A peak that moves over the outputs, and depends on three of the inputs."""
    place = np.linspace(-0.5, 0.5, outputs)
    peak = np.exp(-2 * (place - 0.5 * x[:, :1]) ** 2) * (2 + np.sin(2 * x[:, 1:2] + x[:, 2:3]))
    return np.asarray(peak + np.random.default_rng(1).normal(0, noise, peak.shape))


def values(rows: int = 3000, inputs: int = 7, outputs: int = 1, goal: float | None = None) -> Table:
    x = points(rows, inputs)
    return Table(x, response(x, outputs, 0 if goal else 0.05), goal=goal)


def classes(rows: int = 9000, count: int = 3) -> Table:
    table = values(rows)
    ranks = table.y.ravel().argsort().argsort()
    return Table(table.x, ranks * count // rows)


def runs(count: int, stated: bool) -> Table:
    """Each has 30 times, and settings of its own."""
    groups = np.arange(30 * count) // 30
    x = np.column_stack([np.tile(np.linspace(-1, 1, 30), count), points(count, 4)[groups]])
    return Table(x, response(x, 1, 0.05), groups if stated else None)


CASES: dict[str, tuple[Callable[[int], Table], tuple[int, ...]]] = {
    "Values: rows": (lambda n: values(rows=n), (7000, 70_000, 700_000)),
    "Values: inputs": (lambda n: values(inputs=n), (9, 90, 900)),
    "Values: outputs": (lambda n: values(rows=700, outputs=n), (60, 600, 6000)),
    "Classes: rows": (lambda n: classes(rows=n), (7000, 70_000, 700_000)),
    "Classes: classes": (lambda n: classes(count=n), (3, 30, 300)),
    "Runs that are stated": (lambda n: runs(n, True), (200, 2000, 20_000)),
    "Runs that are found": (lambda n: runs(n, False), (200, 2000, 20_000)),
    "A goal: rows": (lambda n: values(rows=n, inputs=3, goal=0.003), (7000, 70_000, 700_000)),
    "A goal: inputs": (lambda n: values(inputs=n, goal=0.01), (3, 30, 300)),
    "A goal: outputs": (lambda n: values(inputs=3, outputs=n, goal=0.01), (3, 30, 300)),
}


def flags_for(table: Table, columns: int) -> Iterator[str]:
    """The columns are the inputs, any groups, and then the targets."""
    inputs = table.x.shape[1]
    yield f"--target={inputs + 1 + (table.groups is not None)}-{columns}"
    if table.groups is not None:
        yield f"--group={inputs + 1}"
    if table.y.dtype.kind == "i":
        yield "--classify"
    if table.goal:
        yield f"--goal={table.goal}"


def from_command(table: Table, folder: Path) -> float:
    cells = np.column_stack([part for part in (table.x, table.groups, table.y) if part is not None])
    np.save(folder / "table.npy", cells)
    line = [sys.argv[1], "train", str(folder / "table.npy"), "-o", str(folder / "model"), "-q"]
    line += flags_for(table, cells.shape[1])
    start = time.perf_counter()
    done = subprocess.run(line, stdout=subprocess.DEVNULL)
    if done.returncode not in (0, 3):  # 3 is a goal that was missed
        done.check_returncode()
    return time.perf_counter() - start


def time_default_fits(only: str) -> None:
    print("| Default fit | Size | Python, s | Command, s | Held-out error | Goal ratio |")
    print("|---|---:|---:|---:|---:|---:|")
    for title, (make, sizes) in CASES.items():
        for size in sizes if only in title else ():
            table = make(size)
            start = time.perf_counter()
            report = nnblas.learn(table.x, table.y, groups=table.groups, goal=table.goal).report
            seconds = time.perf_counter() - start
            assert report
            with tempfile.TemporaryDirectory() as folder:
                command = f"{from_command(table, Path(folder)):.1f}" if size == sizes[-1] else ""
            print(
                f"| {title} | {size:,} | {seconds:.1f} | {command} | {report.held_out_error:.2g} "
                f"| {f'{report.goal_ratio:.2f}' if table.goal else ''} |",
                flush=True,
            )


def laplacian(block: nnblas.Block) -> None:
    block.residuals[:, 0] = block.curvatures[:, 0].sum(axis=1)
    block.by_curvatures[:, 0, 0] = 1


def time_residuals() -> None:
    """The same fits as those of features.c."""
    print(
        "\n| A Laplacian in Python, 7-23-13-3: ns a row and epoch | 1,000 rows | 10,000 | 100,000 |"
    )
    print("|---|---:|---:|---:|")
    for solver in ("adam", "lm"):
        cells = []
        for rows in (1000, 10_000, 100_000):
            x, model = points(rows, 7), nnblas.Model([7, 23, 13, 3])
            residuals, start = nnblas.Residuals(laplacian, count=1, order=2), time.perf_counter()
            report = model.fit(
                x, response(x, 3, 0), residuals=residuals, solver=solver, epochs=4, lambda_=0.1
            )
            cells.append(f"{(time.perf_counter() - start) / rows / report.epochs * 1e9:.0f}")
        print(f"| {solver} | {' | '.join(cells)} |")


if __name__ == "__main__":
    text = sys.argv[2] if len(sys.argv) > 2 else ""
    time_default_fits(text)
    if text in "Residuals":
        time_residuals()
