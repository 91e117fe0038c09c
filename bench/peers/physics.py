"""Fits to slopes and to a differential equation, beside JAX with Adam and then L-BFGS.

libnnblas is timed for its whole fit, and JAX until it is within 5% of its best test error, without
compiling or scoring. Needs NNBLAS_DATA_DIR.
"""

from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import ours
from functions import rmse
from jax.flatten_util import ravel_pytree
from jax_training import Run, adam_direction, first_layers, forward
from references import DATA
from scipy.optimize import minimize

ADAM_STEPS, LBFGS_ITERATIONS, LBFGS_MEMORY, SCORING_PERIOD = 2000, 10_000, 50, 50
SEEDS = range(1, 6)


def values_and_slopes(run: Run, layers: Any, x: Any) -> Any:
    y, back = jax.vjp(lambda x: forward(run, layers, x)[:, 0], x)
    return y, back(jnp.ones_like(y))[0]


def slope_loss(run: Run, layers: Any, x: Any, y: Any, slopes: Any, balance: float = 1) -> Any:
    found = values_and_slopes(run, layers, x)
    return (jnp.sum((found[0] - y) ** 2) + balance * jnp.sum((found[1] - slopes) ** 2)) / len(x) / 2


def with_adam(loss: Callable[..., Any], layers: Any, batches: Any) -> tuple[float, Any]:
    """The seconds and the layers, after a step on each of `batches`, which are loss's arguments."""

    def step(carried: Any, batch: Any) -> Any:
        layers, states, done = carried
        gradients = jax.grad(loss)(layers, *batch)
        moves = [adam_direction(done + 1, g, s) for g, s in zip(gradients, states, strict=True)]
        layers = [w - 3e-3 * move[0] for w, move in zip(layers, moves, strict=True)]
        return (layers, [move[1] for move in moves], done + 1), None

    def train(layers: Any, batches: Any) -> Any:
        return jax.lax.scan(step, (layers, [(0 * w, 0 * w) for w in layers], 0), batches)[0][0]

    function = jax.jit(train).lower(layers, batches).compile()
    start = time.perf_counter()
    layers = jax.block_until_ready(function(layers, batches))
    return time.perf_counter() - start, layers


def best_of_jax(run: Run, loss: Callable[..., Any], error: Callable[..., Any]) -> tuple[float, ...]:
    """The best test error, and the seconds to it."""
    layers = jax.tree.map(jnp.asarray, first_layers(run.widths, np.random.default_rng(1)))
    seconds, layers = with_adam(lambda w, _: loss(w), layers, (jnp.arange(ADAM_STEPS),))
    p, unravel = ravel_pytree(layers)
    cost = jax.jit(jax.value_and_grad(lambda p: loss(unravel(p)))).lower(p).compile()
    path, start = [], time.perf_counter() - seconds
    minimize(
        lambda p: tuple(map(np.asarray, cost(p))),
        p,
        jac=True,
        method="L-BFGS-B",
        callback=lambda p: path.append((time.perf_counter() - start, p)),
        options={"maxiter": LBFGS_ITERATIONS, "maxcor": LBFGS_MEMORY, "ftol": 0, "gtol": 0},
    )
    scores = [(float(error(unravel(p))), t) for t, p in path[::SCORING_PERIOD]]
    best = min(scores)[0]
    return best, next(t for e, t in scores if e <= 1.05 * best)


def compare(name: str, fits: list[tuple[float, float]], peer: tuple[float, ...]) -> None:
    error, seconds = (statistics.median(column) for column in zip(*fits, strict=True))
    print(f"| {name} | {error:.2g} | {seconds:.2f} | {peer[0]:.2g} | {peer[1]:.1f} |", flush=True)


def water() -> None:
    train, test = (
        np.loadtxt(DATA / f"water/{name}.csv", delimiter=",", skiprows=1)
        for name in ("train", "test")
    )
    x, y, slopes = train[:100, :3], train[:100, 3], train[:100, 4:]
    fits = [
        ours.fit(x, y, x[:1], (3, 16, 16, 1), "silu", seed=seed, slopes=slopes) for seed in SEEDS
    ]
    run, unit = Run("adam", (3, 16, 16, 1), "silu", len(x)), x.std(0) / y.std()
    scaled, scaled_test = ((a - x.mean(0)) / x.std(0) for a in (x, test[:, :3]))
    targets, balance = (y - y.mean()) / y.std(), 1 / float(np.mean((slopes * unit) ** 2))
    peer = best_of_jax(
        run,
        lambda w: slope_loss(run, w, scaled, targets, slopes * unit, balance),
        lambda w: rmse(values_and_slopes(run, w, scaled_test)[1] / unit, test[:, 4:]),
    )
    compare(
        "Water's slopes",
        [(rmse(f.model.jacobian(test[:, :3]), test[:, 4:]), f.seconds) for f in fits],
        peer,
    )


def poisson() -> None:
    """The problem of examples/poisson.c."""
    fits = []
    for seed in SEEDS:
        start = time.perf_counter()
        printed = subprocess.check_output([str(ours.BUILD / "examples/poisson"), str(seed)])
        fits.append((float(printed.split()[-1]), time.perf_counter() - start))
    x = np.indices((32, 32)).reshape(2, -1).T / 31
    exact, edge = np.sin(np.pi * x).prod(1), (x * (1 - x)).prod(1) == 0
    run = Run("adam", (2, 64, 1), "tanh", len(x))

    def u(layers: Any, points: Any) -> Any:
        return forward(run, layers, (points - x.mean(0)) / x.std(0))[:, 0]

    def curvature(layers: Any, axis: int) -> Any:
        along = np.tile(np.eye(2)[axis], (len(x[~edge]), 1))
        return jax.jvp(
            lambda at: jax.jvp(partial(u, layers), (at,), (along,))[1], (x[~edge],), (along,)
        )[1]

    def loss(layers: Any) -> Any:
        inner = curvature(layers, 0) + curvature(layers, 1) + 2 * np.pi**2 * exact[~edge]
        return (jnp.sum(inner**2) + jnp.sum((100 * u(layers, x[edge])) ** 2)) / len(x) / 2

    peer = best_of_jax(run, loss, lambda w: rmse(u(w, x), exact) / rmse(0 * exact, exact))
    compare("Poisson's equation", fits, peer)


def steps() -> None:
    print("\n| Adam with slopes, 16-64-64-1, float | µs a step | JAX's | Ratio |")
    print("|---|---:|---:|---:|")
    rng, rows = np.random.default_rng(1), 1 << 17
    x = rng.standard_normal((rows, 16))
    y, slopes = np.sin(x).sum(1), np.cos(x)
    for batch in (32, 256):
        run, count = Run("adam", (16, 64, 64, 1), "tanh", batch), rows // batch
        layers = jax.tree.map(jnp.float32, first_layers(run.widths, rng))
        batches = [jnp.float32(a.reshape(count, batch, *a.shape[1:])) for a in (x, y, slopes)]
        settings: dict[str, Any] = {"solver": "adam", "batch_size": batch, "epochs": 5}
        fit = ours.fit(
            x, y, x[:1], run.widths, dtype=np.float32, slopes=slopes.astype(np.float32), **settings
        )
        own = fit.seconds / 5 / count
        peer = (
            min(with_adam(partial(slope_loss, run), layers, batches)[0] for _ in range(3)) / count
        )
        print(f"| Batch of {batch} | {own * 1e6:.0f} | {peer * 1e6:.0f} | {peer / own:.2f} |")


def main() -> None:
    print("| Problem | Error | Seconds | JAX's best error | Seconds to it |")
    print("|---|---:|---:|---:|---:|")
    with jax.enable_x64():
        water()
        poisson()
    steps()


if __name__ == "__main__":
    main()
