"""JAX: everything jitted, and a whole epoch compiled as one scan."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from request import Call, Request

ACTIVATIONS = {
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
}


def logits(request: Request, layers: Any, x: Any) -> Any:
    for weights, biases in layers[:-1]:
        x = ACTIVATIONS[request.hidden](x @ weights + biases)
    return x @ layers[-1][0] + layers[-1][1]


def outputs(request: Request, layers: Any, x: Any) -> Any:
    z = logits(request, layers, x)
    return jax.nn.softmax(z) if request.classifies else z


def loss(request: Request, layers: Any, x: Any, y: Any) -> Any:
    z = logits(request, layers, x)
    if request.classifies:
        return -jnp.sum(jax.nn.log_softmax(z) * y) / len(x)
    return jnp.sum((z - y) ** 2) / (2 * len(x))


def adam_step(request: Request, state: Any, batch: Any) -> Any:
    layers, first, second, step = state
    gradient = jax.grad(partial(loss, request))(layers, *batch)
    step += 1
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
    rate = 1e-3 * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    layers = jax.tree.map(
        lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, first, second
    )
    return (layers, first, second, step), None


def training(request: Request, layers: Any, x: Any, y: Any) -> Call:
    if request.classifies:
        y = jax.nn.one_hot(y, request.widths[-1], dtype=request.dtype)
    batches = tuple(a.reshape(-1, request.batch, a.shape[-1]) for a in (x, y))
    first, second = (jax.tree.map(jnp.zeros_like, layers) for _ in range(2))
    state = (layers, first, second, jnp.zeros((), request.dtype))
    scan = jax.jit(
        lambda s, b: jax.lax.scan(partial(adam_step, request), s, b)[0], donate_argnums=0
    )

    def epoch() -> None:
        nonlocal state
        state = jax.block_until_ready(scan(state, batches))

    return epoch


def in_parts(function: Any, rows: int, layers: Any, x: Any) -> Any:
    """So many rows at a time, whose second derivatives stay in cache."""
    return jax.lax.map(partial(function, layers), x, batch_size=rows)


def ways(request: Request, threads: int) -> list[Call]:
    del threads  # XLA takes its threads from the affinity mask
    jax.config.update("jax_enable_x64", request.dtype == "float64")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    layers = jax.tree.map(jnp.asarray, request.layers())
    x, y = map(jnp.asarray, request.data())
    if request.task == "step":
        return [training(request, layers, x, y)]
    network = partial(outputs, request)
    functions = [network]
    if request.task == "jacobian":
        functions = [jax.vmap(d(network, 1), (None, 0)) for d in (jax.jacrev, jax.jacfwd)]
    if request.task == "hessian":
        firsts = [d(network, 1) for d in (jax.jacrev, jax.jacfwd)]
        functions = [partial(in_parts, jax.jacfwd(f, 1), n) for f in firsts for n in (16, 64, 256)]
    return [partial(lambda f: f(layers, x).block_until_ready(), jax.jit(f)) for f in functions]
