"""Whole runs of Adam and of SOAP in JAX, each compiled as one scan over shuffled minibatches."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from request import Array

jax.config.update("jax_cpu_enable_async_dispatch", False)
ACTIVATIONS = {"tanh": jnp.tanh, "silu": jax.nn.silu, "relu": jax.nn.relu}
# As lib/solvers has them.
SOAP_BETAS, SOAP_WARM_UP, SOAP_MEMORY = (0.95, 0.99), 50, 0.5
SOAP_PERIOD, SOAP_EARLY_STEPS, SOAP_LATE_PERIOD = 32, 256, 64


def soap_defaults(widths: tuple[int, ...]) -> tuple[int, float]:
    """The batch size and rate of lib/fit/plan.c."""
    return 256, 4 * 0.03 / max(widths) ** 0.5


@dataclass(frozen=True)
class Run:
    solver: str
    widths: tuple[int, ...]
    hidden: str
    batch: int
    classifies: bool = False


def forward(run: Run, layers: Any, x: Any) -> Any:
    """A layer is one matrix, with its biases last."""
    for layer in layers[:-1]:
        x = ACTIVATIONS[run.hidden](x @ layer[:-1] + layer[-1])
    return x @ layers[-1][:-1] + layers[-1][-1]


def loss(run: Run, layers: Any, x: Any, y: Any) -> Any:
    z = forward(run, layers, x)
    return (
        -jnp.sum(jax.nn.log_softmax(z) * y) if run.classifies else jnp.sum((z - y) ** 2) / 2
    ) / len(x)


def adam(betas: tuple[float, float], step: Any, g: Any, first: Any, second: Any) -> Any:
    first = betas[0] * first + (1 - betas[0]) * g
    second = betas[1] * second + (1 - betas[1]) * g * g
    size = jnp.sqrt(second / (1 - betas[1] ** step)) + 1e-8
    return first / (1 - betas[0] ** step) / size, first, second


def adam_direction(step: Any, g: Any, state: Any) -> Any:
    direction, *moments = adam((0.9, 0.999), step, g, *state)
    return direction, tuple(moments)


def soap_direction(step: Any, g: Any, state: Any) -> Any:
    first, second, factors, bases = state
    factors = (factors[0] + g @ g.T, factors[1] + g.T @ g)

    def renewed() -> Any:
        new = tuple(jnp.linalg.eigh(f, symmetrize_input=False)[1] for f in factors)
        moment = new[0].T @ bases[0] @ first @ bases[1].T @ new[1]
        return moment, tuple(SOAP_MEMORY * f for f in factors), new

    period = jnp.where(step < SOAP_EARLY_STEPS, SOAP_PERIOD, SOAP_LATE_PERIOD)
    due = (step % period == 0) | ((step < SOAP_PERIOD) & (step & (step - 1) == 0))
    first, factors, bases = jax.lax.cond(due, renewed, lambda: (first, factors, bases))
    direction, first, second = adam(SOAP_BETAS, step, bases[0].T @ g @ bases[1], first, second)
    warm_up = jnp.minimum(step / SOAP_WARM_UP, 1)
    return warm_up * bases[0] @ direction @ bases[1].T, (first, second, factors, bases)


def first_state(run: Run, layer: Any) -> Any:
    moments = (jnp.zeros_like(layer), jnp.zeros_like(layer))
    if run.solver == "adam":
        return moments
    bases = tuple(jnp.eye(n) for n in layer.shape)
    return (*moments, tuple(0 * q for q in bases), bases)


def train(run: Run, layers: Any, x: Any, y: Any, batches: Any, rate: Any) -> Any:
    direction_of: Callable[..., Any] = adam_direction if run.solver == "adam" else soap_direction

    def step(carried: Any, rows: Any) -> Any:
        layers, states, done = carried
        gradients = jax.grad(partial(loss, run))(layers, x[rows], y[rows])
        moves = [direction_of(done + 1, g, s) for g, s in zip(gradients, states, strict=True)]
        size = rate * (1 + jnp.cos(jnp.pi * done / len(batches))) / 2
        layers = [w - size * move[0] for w, move in zip(layers, moves, strict=True)]
        return (layers, [move[1] for move in moves], done + 1), None

    return jax.lax.scan(step, (layers, [first_state(run, w) for w in layers], 0), batches)[0][0]


@cache
def compiled(run: Run, rows: int, steps: int) -> Any:
    def floats(*shape: int) -> Any:
        return jax.ShapeDtypeStruct(shape, jnp.float32)

    layers = [floats(m + 1, n) for m, n in pairwise(run.widths)]
    data = floats(rows, run.widths[0]), floats(rows, run.widths[-1])
    batches = jax.ShapeDtypeStruct((steps, run.batch), jnp.int32)
    return jax.jit(partial(train, run)).lower(layers, *data, batches, floats()).compile()


def first_layers(widths: tuple[int, ...], rng: np.random.Generator) -> list[Array]:
    return [
        np.vstack([rng.uniform(-1, 1, (m, n)) * np.sqrt(3 / m), rng.uniform(-1, 1, n) / np.sqrt(m)])
        for m, n in pairwise(widths)
    ]


def fit(run: Run, x: Array, y: Array, test: Array, steps: int, rate: float) -> tuple[float, Array]:
    """The seconds of the steps alone, without compiling, shuffling or scaling; and predictions."""
    rng = np.random.default_rng(1)
    layers = first_layers(run.widths, rng)
    offset, scale = (0.0, 1.0) if run.classifies else (y.mean(), y.std())
    targets = np.eye(run.widths[-1])[y] if run.classifies else (y[:, None] - offset) / scale
    x, test = ((a - x.mean(0)) / x.std(0) for a in (x, test))
    order = np.concatenate(
        [rng.permutation(len(x)) for _ in range(steps * run.batch // len(x) + 1)]
    )
    batches = jnp.asarray(order[: steps * run.batch].reshape(steps, run.batch), jnp.int32)
    layers, x, targets, size = jax.tree.map(jnp.float32, (layers, x, targets, rate))
    function = compiled(run, len(x), steps)
    start = time.perf_counter()
    layers = jax.block_until_ready(function(layers, x, targets, batches, size))
    seconds = time.perf_counter() - start
    return seconds, np.squeeze(forward(run, layers, jnp.float32(test)) * scale + offset)
