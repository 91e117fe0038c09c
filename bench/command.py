"""The time of each feature through the command, on one core. usage: command.py NNBLAS_COMMAND"""

import gzip
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = str(Path(sys.argv[1]).resolve())
ROW_COUNTS = (100, 10_000, 100_000)
WIDTHS = (30, 300, 3000)
ACTIVATIONS = ("sigmoid", "relu", "leaky_relu", "softplus", "silu", "gelu")
TRAIN = "train {}.csv -o {}.model --hidden 23,13 --precision double --lambda 0.1 --validation 0"
VALUES, CLASSES = "--target u,v,w --ignore class", "--target class --ignore u,v,w"


def write_table(rows: int) -> None:
    draw = random.Random(rows)
    with open(f"{rows}.csv", "w") as table:
        print("a,b,c,d,e,f,g,u,v,w,class", file=table)
        for _ in range(rows):
            x = [draw.uniform(-1, 1) for _ in range(7)]
            y = [math.sin(x[k] + 2 * x[k + 1] * x[k + 4]) + draw.gauss(0, 0.1) for k in range(3)]
            print(*(f"{v:.6g}" for v in x + y), "uvw"[y.index(max(y))], sep=",", file=table)


def write_other_forms(rows: int) -> None:
    text = Path(f"{rows}.csv").read_text()
    header, *lines = text.splitlines(keepends=True)
    Path(f"{rows}.gz").write_bytes(gzip.compress(text.encode(), 6))
    holes = [line[line.index(",") :] if i % 8 == 0 else line for i, line in enumerate(lines)]
    Path(f"{rows}-holes.csv").write_text(header + "".join(holes))
    head = repr({"descr": "<f8", "fortran_order": False, "shape": (rows, 7)}).encode()
    data = [struct.pack("<7d", *map(float, line.split(",")[:7])) for line in lines]
    start = b"\x93NUMPY\1\0" + struct.pack("<H", len(head)) + head
    Path(f"{rows}.npy").write_bytes(start + b"".join(data))


def milliseconds(arguments: str, runs: int = 3) -> float:
    """The whole process, as the best of some runs."""
    best = math.inf
    for _ in range(runs):
        with open("out", "w") as out:
            start = time.perf_counter()
            subprocess.run([PROGRAM, *arguments.split()], stdout=out, check=True)
            best = min(best, time.perf_counter() - start)
    return 1e3 * best


def training(rows: int | str, model: str, solver: str, epochs: int, rest: str = VALUES) -> str:
    return f"{TRAIN.format(rows, model)} --solver {solver} --epochs {epochs} {rest} -q"


def features(rows: int) -> dict[str, str]:
    return {
        "train, no epochs": training(rows, "other", "adam", 0),
        "train, 20 epochs of SGD": training(rows, "other", "sgd", 20),
        "train, 20 of Adam": training(rows, "plain", "adam", 20),
        "the same, --fill-missing": training(f"{rows}-holes", "other", "adam", 20)
        + " --fill-missing",
        "the same, --from": f"train {rows}.csv --from plain.model -o other.model --solver adam "
        "--epochs 20 --validation 0 -q",
        "train, 20 of L-BFGS": training(rows, "other", "lbfgs", 20),
        "train, 2 of LM, with error bars": training(rows, "bars", "lm", 2),
        "predict": f"predict plain.model {rows}.csv -q",
        "predict --error-bars": f"predict bars.model {rows}.csv --error-bars -q",
        "predict --jacobian": f"predict plain.model {rows}.csv --jacobian -q",
        "predict, from gzip": f"predict plain.model {rows}.gz -q",
        "predict, from .npy": f"predict plain.model {rows}.npy -q",
        "eval": f"eval plain.model {rows}.csv",
    }


def time_interchange() -> None:
    print("\n| 7-N-N-3, double: ms | export .onnx | import | export .c | export .f90 |")
    print("|---|---:|---:|---:|---:|")
    for width in WIDTHS:
        shape = f"{VALUES} --hidden {width},{width} --members 1"
        milliseconds(training(100, "wide", "sgd", 0, shape), 1)
        lines = [f"export wide.model -o wide.{form}" for form in ("onnx", "c", "f90")]
        lines.insert(1, "import wide.onnx -o other.model")
        print(f"| N = {width} | " + " | ".join(f"{milliseconds(s, 2):,.0f}" for s in lines) + " |")


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        columns = []
        for rows in ROW_COUNTS:
            write_table(rows)
            write_other_forms(rows)
            columns.append({name: milliseconds(line) for name, line in features(rows).items()})
        print("\n| The command, 7-23-13-3, double: ms | 100 rows | 10,000 | 100,000 |")
        print("|---|---:|---:|---:|")
        for name in columns[0]:
            print(f"| {name} | " + " | ".join(f"{c[name]:,.1f}" for c in columns) + " |")

        changes = {g: f"{VALUES} --activation {g}" for g in ACTIVATIONS}
        changes |= {"Huber": f"{VALUES} --loss huber", "cross-entropy": CLASSES}
        print("\n| 20 epochs of Adam on 100,000 rows, over tanh with squared error | |\n|---|---:|")
        for name, rest in changes.items():
            changed = milliseconds(training(ROW_COUNTS[-1], "other", "adam", 20, rest))
            print(f"| {name} | {changed / columns[-1]['train, 20 of Adam']:.2f} |")
        time_interchange()


if __name__ == "__main__":
    main()
