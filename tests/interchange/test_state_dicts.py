"""Both directions with the real torch and safetensors. The PyTorch side is the manual's code."""

import io
import re
import subprocess
from pathlib import Path

import numpy as np
import torch
from command import DATA, PROGRAM, Command, write_model
from safetensors.torch import load_file, save_file, save_model
from torch import nn

PAGE = (Path(__file__).parent.parent.parent / "docs/interchange.md").read_text()
documented = {}
exec(
    next(b for b in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "def load" in b),
    documented,
)


def run(*arguments):
    return subprocess.check_output([PROGRAM, *arguments], text=True)


def predictions(x):
    np.savetxt("x.csv", x.numpy(), delimiter=",")
    return np.loadtxt(
        io.StringIO(run("predict", "model", "x.csv", "-q")), delimiter=",", skiprows=1, ndmin=2
    )


def check_import(path, net, activations, *scaling):
    run(
        "import",
        path,
        "-o",
        "model",
        "--activation",
        activations,
        "--output-activation",
        "linear",
        *scaling,
    )
    x = torch.randn(50, net[0].in_features, dtype=torch.float64)
    expected = net.double()((x - 1) / 2 if scaling else x).numpy()
    np.testing.assert_allclose(predictions(x), expected, atol=2e-5)


def check_refusal(path, message):
    activations = ["--activation", "relu", "--output-activation", "linear"]
    refusal = subprocess.run(
        [PROGRAM, "import", path, "-o", "m", *activations], capture_output=True, text=True
    )
    assert refusal.returncode == 1 and message in refusal.stderr, refusal


def from_pytorch():
    for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16):
        hidden = [nn.Tanh(), nn.GELU(), nn.SiLU(), nn.LeakyReLU(), nn.Softplus(), nn.Sigmoid()]
        modules = [
            m
            for i, g in enumerate(hidden)
            for m in (nn.Linear(2 if i == 0 else 9, 9, bias=i != 2), g)
        ]
        net = nn.Sequential(*modules, nn.Linear(9, 3)).to(dtype)
        save_file(net.state_dict(), "state")
        names = "tanh,gelu,silu,leaky_relu,softplus,sigmoid"
        check_import("state", net, names, "--input-offset", "1,1", "--input-scale", "2,2")
    hidden = [nn.ELU(), nn.GELU("tanh"), nn.LeakyReLU(0.3)]
    net = nn.Sequential(*[m for g in hidden for m in (nn.Linear(2, 2), g)], nn.Linear(2, 3))
    save_file(net.state_dict(), "state")
    scaling = ["--input-offset", "1,1", "--input-scale", "2,2", "--leaky-slope", "0.3"]
    check_import("state", net, "elu,gelu_tanh,leaky_relu", *scaling)
    x = torch.randn(50, 2, dtype=torch.float64)
    np.testing.assert_allclose(predictions(x), documented["load"]("model")(x).numpy(), atol=2e-5)
    save_file(
        nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1)).state_dict(), "state"
    )
    check_refusal("state", 'tensor "1.')
    if DATA.is_dir():
        path = DATA / "models/connect4.safetensors"
        net = nn.Sequential(
            nn.Linear(42, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 7)
        )
        net.load_state_dict({f"{2 * int(k[5]) - 2}{k[6:]}": v for k, v in load_file(path).items()})
        check_import(path, net, "relu")


def shared_tensors():
    def saved(*layers):
        net = nn.Sequential(*[m for layer in layers for m in (layer, nn.Tanh())][:-1])
        save_model(net, "state")
        return net

    def tied(weight, bias=True):
        layer = nn.Linear(*reversed(weight.shape), bias=bias).double()
        layer.weight = nn.Parameter(weight)
        return layer

    first, square, other, last = (
        nn.Linear(*shape).double() for shape in ((2, 4), (4, 4), (4, 4), (4, 2))
    )
    other.bias = square.bias
    for layers in (
        (first, square, square, last),
        (first, square, last, first, square, square, last),
        (first, square, other, last),
        (first, last, tied(first.weight)),
        (first, square, tied(square.weight), last),
        (first, square, tied(square.weight, bias=False), last),
    ):
        check_import("state", saved(*layers), "tanh")
    # The metadata could not show a transposed tie, so the import relies on this refusal.
    np.testing.assert_raises(RuntimeError, saved, square, tied(square.weight.t()))
    save_model(nn.ModuleDict({"net": saved(first, square), "top": square}), "state")
    check_refusal("state", '"top.weight"')


def to_pytorch():
    x = 100 + 5 * torch.randn(80, 3, dtype=torch.float64)
    np.savetxt("train.csv", torch.cat([x, 1000 + x[:, :2] * x[:, 1:]], 1).numpy(), delimiter=",")
    for precision in ("float", "double"):
        run(
            "train",
            "train.csv",
            "-o",
            "model",
            "--target",
            "4,5",
            "--hidden",
            "6,5",
            "--activation",
            "gelu,sine",
            "--epochs",
            "5",
            "--precision",
            precision,
            "-q",
        )
        np.testing.assert_allclose(
            predictions(x), documented["load"]("model")(x).numpy(), rtol=1e-6
        )


class StateDicts(Command):
    def setUp(self):
        super().setUp()
        torch.manual_seed(1)
        torch.set_grad_enabled(False)

    def test_from_pytorch(self):
        from_pytorch()

    def test_shared_tensors(self):
        shared_tensors()

    def test_to_pytorch(self):
        to_pytorch()
        write_model("model", "d", [3, 5, 2], ["silu", "tanh"], members=3, compressed=True)
        x = torch.randn(9, 3, dtype=torch.float64)
        np.testing.assert_allclose(predictions(x), documented["load"]("model")(x).numpy())
