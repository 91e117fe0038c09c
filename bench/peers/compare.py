"""Times libnnblas and its peers on the same work, interleaved, and prints Markdown tables.

Each contender is a process on its own cores, suspended while another is timed.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import signal
import statistics
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from request import Request

OURS = "libnnblas"
CORES = {1: "one core", 2: "two cores"}
STEPS = {
    "speech": Request("step", "float32", (24, 25, 4), "sigmoid", "softmax", 32, 32 * 256),
    "digits": Request("step", "float32", (400, 25, 10), "sigmoid", "softmax", 100, 100 * 100),
    "surrogate": Request("step", "float32", (16, 64, 64, 4), "tanh", "linear", 256, 256 * 64),
    "fashion": Request("step", "float32", (784, 256, 128, 10), "relu", "softmax", 128, 128 * 32),
    "wide": Request("step", "float32", (1024, 1024, 1024, 10), "relu", "softmax", 512, 512 * 4),
}
SCALAR = replace(STEPS["surrogate"], widths=(32, 64, 64, 1))
POTENTIAL = replace(STEPS["surrogate"], widths=(3, 16, 16, 1))
SPECTRUM = replace(STEPS["fashion"], widths=(3000, 100, 10))
# Of the kinds that nnb_learn returns: to a goal, for a smooth function, and for a spectrum; and one
# that is deep and narrow.
LEARNT = {
    name: replace(STEPS["surrogate"], widths=widths, hidden=hidden)
    for name, widths, hidden in (
        ("2-12-12-12-4 tanh", (2, 12, 12, 12, 4), "tanh"),
        ("6-20-20-20-1 silu", (6, 20, 20, 20, 1), "silu"),
        ("6-4x64-500 silu", (6, 64, 64, 64, 64, 500), "silu"),
        ("8-5x48-4 relu", (8, 48, 48, 48, 48, 48, 4), "relu"),
    )
}
# ONNX Runtime has no such switch, and sits these tables out.
HELD_TO_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}

Timings = dict[str, dict[str, float]]  # seconds, by workload and contender


class Contender:
    def __init__(self, name: str, command: list[str], cores: int, avx2: bool) -> None:
        self.name, self.cores = name, cores
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        limits = {f"{library}_NUM_THREADS": str(cores) for library in ("OMP", "OPENBLAS", "MKL")}
        self.process = subprocess.Popen(
            ["taskset", "-c", cpus, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **limits, **(HELD_TO_AVX2 if avx2 else {})},
        )

    def time(self, request: Request) -> float:
        assert self.process.stdin and self.process.stdout
        if self.name == OURS:  # which has nothing rougher than float
            request = replace(request, task=request.task.removesuffix("-rough"))
        else:
            request = replace(request, task=request.task.removesuffix("-workspace"))
        self.process.send_signal(signal.SIGCONT)
        print(request.line(), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self.name} failed on {request.line()}")
        self.process.send_signal(signal.SIGSTOP)
        return float(answer)


def start_contenders(
    build: Path, mkl_python: str, avx2: bool, cores: tuple[int, ...] = (1, 2)
) -> list[Contender]:
    script = str(Path(__file__).with_name("contender.py"))
    peers = [
        ("PyTorch", sys.executable, "torch"),
        ("PyTorch", mkl_python, "torch"),
        ("JAX", sys.executable, "jax"),
        ("scikit-learn", sys.executable, "sklearn"),
        *([] if avx2 else [("ONNX Runtime", sys.executable, "onnx")]),
    ]
    commands = [(OURS, [str(build / "bench/contender-ours"), *["avx2"] * avx2], n) for n in cores]
    for name, python, module in peers:
        commands += [(name, [python, script, module, str(n)], n) for n in cores]
    commands += [("FANN", [str(build / f"bench/contender-fann{b}")], 1) for b in (32, 64)]
    return [Contender(*command, avx2) for command in commands]


def race(contenders: list[Contender], request: Request, rounds: int) -> dict[Contender, float]:
    """Each one's best time. Those that are far behind after two rounds run no more."""
    best: dict[Contender, float] = {}
    if request.task.endswith("-rough"):
        contenders = [c for c in contenders if c.name in (OURS, "PyTorch", "ONNX Runtime")]
    for done in range(rounds):
        for contender in contenders:
            seconds = contender.time(request)
            if not math.isnan(seconds):
                best[contender] = min(seconds, best.get(contender, math.inf))
        fastest = min((s for c, s in best.items() if c.name != OURS), default=math.inf)
        contenders = [
            c
            for c, s in best.items()
            if done < 1 or c.name == OURS or s < fastest * 2 * (3 - c.cores)
        ]
    return best


def on_cores(best: dict[Contender, float], cores: int) -> dict[str, float]:
    """A peer gets its best time on up to that many cores; libnnblas gets its default."""
    times: dict[str, float] = {}
    for contender, seconds in best.items():
        if contender.cores == cores or (contender.cores < cores and contender.name != OURS):
            times[contender.name] = min(seconds, times.get(contender.name, math.inf))
    return times


def print_table(title: str, timings: Timings) -> None:
    def row(label: str, cells: list[str]) -> None:
        print(f"| {label} | " + " | ".join(cells) + " |")

    def microseconds(seconds: float | None) -> str:
        return (
            f"{seconds * 1e6:,.{max(0, 2 - math.floor(math.log10(seconds * 1e6)))}f}"
            if seconds
            else "-"
        )

    row(f"{title}, µs", list(timings))
    row("---", ["---:"] * len(timings))
    for name in dict.fromkeys(name for times in timings.values() for name in times):
        row(name, [microseconds(times.get(name)) for times in timings.values()])
    ratios = [min(s for name, s in t.items() if name != OURS) / t[OURS] for t in timings.values()]
    row(
        f"**ratio** (mean {statistics.geometric_mean(ratios):.2f})",
        [f"**{r:.2f}**" for r in ratios],
    )


def print_shares_of_peak(ours: Contender, requests: dict[str, Request], times: Timings) -> None:
    """A row of the table before."""
    shares = []
    for name, request in requests.items():
        peak = min(ours.time(replace(request, task=f"peak-{request.task}")) for _ in range(3))
        shares.append(f"{peak / ours.cores / times[name][OURS]:.0%}")
    print("| our share of the FMA peak | " + " | ".join(shares) + " |")


def print_overheads(ours: list[Contender], rounds: int) -> None:
    print("| Shuffling and scaling, in a step | " + " | ".join(STEPS) + " |")
    print("|---|" + "---:|" * len(STEPS))
    for contender in ours:
        overheads = []
        for request in STEPS.values():
            tasks = [replace(request, task=task) for task in ("step", "step-shuffled")]
            runs = [[contender.time(task) for task in tasks] for _ in range(rounds)]
            plain, shuffled = map(min, zip(*runs, strict=True))
            overheads.append(f"{shuffled / plain - 1:+.0%}")
        print(f"| {CORES[contender.cores]} | " + " | ".join(overheads) + " |")
    print()


def events() -> list[tuple[str, dict[str, Request], tuple[int, ...]]]:
    """Title, requests by workload, and the numbers of cores."""

    def each(
        task: str, dtype: str, rows: int, of: dict[str, Request] = STEPS
    ) -> dict[str, Request]:
        return {
            name: replace(r, task=task, dtype=dtype, rows=rows or r.rows) for name, r in of.items()
        }

    differentiated = {"surrogate": STEPS["surrogate"], "32-64-64-1": SCALAR}
    curved = differentiated | {"3-16-16-1": POTENTIAL}
    predicted = STEPS | {"spectrum": SPECTRUM}
    large = {name: STEPS[name] for name in ("fashion", "wide")}
    return [
        ("Adam step, float", each("step", "float32", 0), (1, 2)),
        ("Adam step, double", each("step", "float64", 0), (1, 2)),
        ("4,096 predictions, float", each("predict", "float32", 4096, predicted), (1, 2)),
        ("4,096 predictions, double", each("predict", "float64", 4096, predicted), (1, 2)),
        (
            "4,096 predictions with a workspace, float",
            each("predict-workspace", "float32", 4096),
            (1,),
        ),
        ("One prediction, float", each("predict-workspace", "float32", 1), (1,)),
        ("Small networks: Adam step", each("step", "float32", 0, LEARNT), (1,)),
        ("Small networks: 4,096 predictions", each("predict", "float32", 4096, LEARNT), (1,)),
        (
            "Small networks: the same with a workspace",
            each("predict-workspace", "float32", 4096, LEARNT),
            (1,),
        ),
        ("4,096 Jacobians, float", each("jacobian", "float32", 4096, differentiated), (1, 2)),
        ("1,024 Hessians, double", each("hessian", "float64", 1024, curved), (1,)),
        ("Adam step, peers in bfloat16", each("step-rough", "float32", 0, large), (1,)),
        (
            "4,096 predictions, peers in bfloat16 or int8",
            each("predict-rough", "float32", 4096, large),
            (1,),
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument(
        "--mkl-python", required=True, help="a Python whose PyTorch is built on MKL"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="the tables whose title holds this text")
    parser.add_argument("--avx2", action="store_true", help="hold everyone to AVX2")
    parser.add_argument("--json", type=Path, help="also write the timings here")
    arguments = parser.parse_args()
    contenders = start_contenders(arguments.build, arguments.mkl_python, arguments.avx2)
    tables: dict[str, Timings] = {}
    try:
        for title, requests, core_counts in events():
            if arguments.only not in title:
                continue
            entered = [c for c in contenders if c.cores in core_counts]
            races = {name: race(entered, r, arguments.rounds) for name, r in requests.items()}
            for cores in core_counts:
                full_title = f"{title}, {CORES[cores]}"
                tables[full_title] = {name: on_cores(best, cores) for name, best in races.items()}
                print_table(full_title, tables[full_title])
                if all(r.task.startswith(("step", "predict")) for r in requests.values()):
                    print_shares_of_peak(contenders[cores - 1], requests, tables[full_title])
                print(flush=True)
        if arguments.only in "Adam step, float":
            print_overheads(contenders[:2], arguments.rounds)
    finally:
        for contender in contenders:
            contender.process.kill()
    if arguments.json:
        arguments.json.write_text(json.dumps(tables, indent=1))


if __name__ == "__main__":
    main()
