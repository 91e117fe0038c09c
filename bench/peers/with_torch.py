"""PyTorch: fused Adam, and inference both eager and frozen."""

import warnings
from itertools import pairwise

import torch
from request import Call, Request
from torch import nn

ACTIVATIONS = {
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": lambda: nn.ReLU(inplace=True),
    "silu": lambda: nn.SiLU(inplace=True),
}


def ways(request: Request, threads: int) -> list[Call]:
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    stepping, rough = request.task.startswith("step"), request.task.endswith("-rough")
    torch.set_grad_enabled(stepping)
    modules = []
    for inputs, outputs in pairwise(request.widths):
        modules += [nn.Linear(inputs, outputs), ACTIVATIONS[request.hidden]()]
    net = nn.Sequential(*modules[:-1]).to(getattr(torch, request.dtype))
    x, y = map(torch.from_numpy, request.data())

    if rough:
        net, x = net.bfloat16(), x.bfloat16()

    if stepping:
        optimiser = torch.optim.Adam(net.parameters(), lr=1e-3, fused=True)
        loss = nn.CrossEntropyLoss() if request.classifies else nn.MSELoss()
        batches = list(zip(x.split(request.batch), y.split(request.batch), strict=True))

        def epoch() -> None:
            for batch_x, batch_y in batches:
                optimiser.zero_grad()
                loss(net(batch_x), batch_y).backward()
                optimiser.step()

        return [epoch]

    if request.classifies:
        net.append(nn.Softmax(dim=-1))
    net.eval().requires_grad_(False)
    if request.task == "jacobian":
        reverse = torch.vmap(torch.func.jacrev(net))
        forward = torch.vmap(torch.func.jacfwd(net))
        return [lambda: reverse(x), lambda: forward(x)]
    if request.task == "hessian":
        second = torch.vmap(torch.func.hessian(net))
        return [lambda: second(x)]
    frozen = torch.jit.freeze(torch.jit.trace(net, x))
    return [lambda: net(x), lambda: frozen(x)]
