"""What the Python package adds to a prediction: against the C call, and against ONNX Runtime."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import ours
import with_onnx
from contender import best_time
from request import Call, Request

import nnblas

BATCH, ROUNDS = 4096, 7
NETWORKS = [(2, 12, 12, 12, 4), (6, 20, 20, 20, 1), (24, 25, 4), (16, 64, 64, 4), (400, 25, 10)]


def best_times(calls: Sequence[Call]) -> list[float]:
    rounds = [[best_time(call) for call in calls] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def compare(widths: tuple[int, ...]) -> None:
    model = nnblas.Model(widths, hidden="tanh", dtype=np.float32)
    one_row = Request("predict", "float32", widths, "tanh", "linear", 1, 1)
    x = np.random.default_rng(1).standard_normal((BATCH, widths[0]), np.float32)
    in_c = ours.prediction_in_c(model, x, with_workspace=False)
    from_c, from_python = best_times([in_c, partial(model.predict, x)])
    own, *peers = best_times([partial(model.predict, x[:1]), *with_onnx.ways(one_row, 1)])
    print(
        f"| {'-'.join(map(str, widths))} | {from_python * 1e6:.0f} "
        f"| {from_python / from_c - 1:+.1%} | {own * 1e6:.2f} | {min(peers) / own:.1f} |",
        flush=True,
    )


if __name__ == "__main__":
    print(
        f"| Network | {BATCH} rows, µs | Over the C call | One row, µs | ONNX Runtime's over ours |"
    )
    print("|---|---:|---:|---:|---:|")
    for network in NETWORKS:
        compare(network)
