"""Graphs from the real torch and skl2onnx, and exported ones, beside ONNX Runtime."""

import json
import unittest
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from command import DATA, Command, assert_close, numbers_from, sample_rows, table, write_every_model
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn import preprocessing
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from torch import nn

onnxruntime.set_default_logger_severity(3)


def runtime_outputs(path, x):
    """Row by row, in the shapes that the graph declares."""
    session = onnxruntime.InferenceSession(path)
    inputs, results = session.get_inputs(), []
    for row in np.array(x, "d" if "double" in inputs[0].type else "f"):
        parts = zip(inputs, np.split(row, len(inputs)), strict=True)
        feed = {
            i.name: v.reshape([n if isinstance(n, int) else 1 for n in i.shape]) for i, v in parts
        }
        last = session.run(None, feed)[-1]
        results.append(list(last[0].values()) if isinstance(last, list) else last.ravel().tolist())
    return results


class Scaled(nn.Module):
    def __init__(self, *modules):
        super().__init__()
        self.register_buffer("mean", torch.randn(3))
        self.register_buffer("deviation", torch.rand(3) + 0.5)
        self.net = nn.Sequential(*modules)
        for module in self.net:
            if isinstance(module, nn.BatchNorm1d):
                for numbers in [module.running_mean, *module.parameters()]:
                    numbers.data.normal_()
                module.running_var.uniform_(0.5, 2)

    def forward(self, x):
        return 5 - self.mean * self.net((x.view(x.size(0), -1) - self.mean) / self.deviation)


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.a, self.b, self.function = nn.Linear(3, 3), nn.Linear(3, 1), function

    def forward(self, *inputs):
        return self.function(self, *inputs)


def every_activation():
    hidden = [nn.Tanh(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.LeakyReLU(0.25), nn.PReLU()]
    hidden += [nn.Softplus(), nn.Softplus(beta=4), nn.ELU(), nn.ReLU(), nn.Sigmoid()]
    modules = [nn.BatchNorm1d(3), nn.Linear(3, 8), nn.BatchNorm1d(8)]
    for i, g in enumerate(hidden):
        layer = nn.Linear(8, 8, bias=i != 2)
        nn.init.orthogonal_(layer.weight, 1.7)
        modules += [g, nn.BatchNorm1d(8, affine=False) if i == 3 else nn.Dropout(), layer]
    return Scaled(*modules, nn.Linear(8, 3))


class Onnx(Command):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore")
        torch.manual_seed(1)

    def agrees(self, path, width, code="f", logarithms=False):
        self.ok("import", path, "-o", "model")
        x = sample_rows(width)[:7]
        expected = runtime_outputs(path, x)
        rows = self.predicted(table(x, None), "--no-header", "--separator", "comma")[1:]
        found = [[float(cell) for cell in row[-len(expected[0]) :]] for row in rows]
        assert_close(found, np.exp(expected) if logarithms else expected, code, path)
        return rows

    def export(self, net, shapes, dynamo, **options):
        x = tuple(torch.randn(shape) for shape in shapes)
        torch.onnx.export(net.eval(), x, "m.onnx", dynamo=dynamo, verbose=False, **options)
        return "m.onnx"

    def test_both_of_pytorchs_exporters(self):
        rows = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
        siren = Calls(lambda s, x, t: s.b(torch.sin(30 * s.a(torch.cat([x, t], 1))))[:, 0])
        for dynamo, opsets in ((False, (11, 17, 20)), (True, (18, 20))):
            for opset in opsets:
                path = self.export(
                    every_activation(), [(2, 3, 1)], dynamo, opset_version=opset, **rows
                )
                self.assertEqual(Path("m.onnx.data").exists(), dynamo)
                self.agrees(path, 3)
            self.agrees(
                self.export(nn.Sequential(nn.Linear(3, 4), nn.Softmax(-1)), [(3,)], dynamo), 3
            )
            siren.a = nn.Linear(4, 3)
            self.agrees(self.export(siren, [(1, 2), (1, 2)], dynamo), 4)

    def test_pytorchs_activations_in_double(self):
        for dynamo, opset in ((False, 17), (True, 18)):
            net = every_activation().double().eval()
            x = torch.tensor(sample_rows(3)[:7], dtype=torch.double)
            torch.onnx.export(net, (x,), "m.onnx", dynamo=dynamo, opset_version=opset)
            self.ok("import", "m.onnx", "-o", "model")
            assert_close(numbers_from("predict", "model", rows=x.tolist()), net(x).tolist(), "f")

    def test_a_gate_that_opens_at_equality(self):
        gate = Calls(lambda s, x: (s.b(x) >= 0).float())
        nn.init.ones_(gate.b.weight)
        nn.init.constant_(gate.b.bias, -1)
        for dynamo in (False, True):
            self.ok("import", self.export(gate, [(1, 3)], dynamo), "-o", "model")
            found = numbers_from("predict", "model", rows=[[0, 0, 0], [0, 1, 0], [1, 1, 0]])
            self.assertEqual(found, [[0], [1], [1]])

    def test_what_pytorch_can_add_to_a_perceptron_is_refused(self):
        for dynamo in (False, True):
            for net, message in (
                (Calls(lambda s, x: s.b(x + torch.relu(s.a(x)))), "(Add) joins two branches"),
                (nn.Sequential(nn.Linear(3, 3), nn.LayerNorm(3)), "(LayerNormalization)"),
                (Calls(lambda s, x: nn.Softplus()(s.a(x)).clamp(min=1e-6)), "like softplus"),
                (Calls(lambda s, x: s.a(x).sigmoid().clamp(1e-7, 1 - 1e-7)), "like sigmoid"),
            ):
                self.refused(["import", self.export(net, [(1, 3)], dynamo), "-o", "model"], message)

    def test_scikit_learns_pipelines(self):
        x = np.random.default_rng(1).normal(size=(60, 3)) * [1, 2, 3]
        words = np.where(x[:, 0] > 0, "up", "down")
        columns = {"initial_types": [(name, FloatTensorType([None, 1])) for name in "abc"]}
        for scaler, y, code, options in (
            (preprocessing.StandardScaler, x[:, 0], "f", columns),
            (preprocessing.StandardScaler, x[:, :2], "d", {}),
            (preprocessing.MinMaxScaler, x[:, :2], "f", {}),
            (preprocessing.RobustScaler, words, "f", {}),
            (preprocessing.MaxAbsScaler, x.argmax(1) + 5, "f", {"options": {"zipmap": False}}),
            (preprocessing.StandardScaler, x > 0, "f", {"options": {"zipmap": False}}),
        ):
            for g in ("relu", "tanh", "logistic", "identity"):
                kind = MLPRegressor if y.dtype == float else MLPClassifier
                net = kind(hidden_layer_sizes=(5, 4), activation=g, max_iter=20, random_state=1)
                pipeline = make_pipeline(scaler(), net).fit(x, y)
                self.write(
                    to_onnx(pipeline, x[:1].astype(code), **options).SerializeToString(), "m.onnx"
                )
                rows = self.agrees("m.onnx", 3, code)
                if kind is MLPClassifier and y.ndim == 1:
                    expected = pipeline.predict(sample_rows(3)[:7])
                    self.assertEqual([row[0] for row in rows], list(map(str, expected)))
            names = [i["name"] for i in json.loads(self.ok("info", "model", "--json"))["inputs"]]
            self.assertEqual(names == list("abc"), options is columns)

    @unittest.skipUnless(DATA.is_dir(), "NNBLAS_DATA_DIR is not set")
    def test_published_models(self):
        for name in ("", "_relu", "_sigmoid"):
            self.agrees(str(DATA / f"onnx/keras_linear_131{name}.onnx"), 1)
        for name in ("gemm_transB", "gemm_not_transB"):
            self.agrees(str(DATA / f"onnx/{name}.onnx"), 2)
        self.agrees(str(DATA / "onnx/gemm.onnx"), 784, logarithms=True)

    def test_exported_graphs_are_valid_and_run(self):
        for name, code, widths in write_every_model():
            self.ok("export", name, "-o", "m.onnx")
            onnx.checker.check_model("m.onnx", full_check=True)
            x = sample_rows(widths[0])
            digits = "f" if name == "gelu_d" else code  # ONNX Runtime has erf in float only
            assert_close(
                runtime_outputs("m.onnx", x), numbers_from("predict", name, rows=x), digits, name
            )
