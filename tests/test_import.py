"""nnblas import, on graphs that are written here. interchange/ has real exporters' own."""

import io
import json
import math
import os
import pickle
import re
import unittest
import zipfile
from pathlib import Path

from command import (
    DATA,
    Command,
    assert_close,
    numbers_from,
    sample_rows,
    table,
    write_every_model,
    write_safetensors,
)
from graphs import field, model, node, tensor

CONSTANTS = [
    tensor("w", [2, 2], [1, -2, 3, 0.5]),
    tensor("b", [2], [0.5, -4]),
    tensor("c", [2], [-3, 0]),
    tensor("v", [2], [2, 3]),
    tensor("zero", [], [0]),
    tensor("six", [], [6]),
    tensor("beta", [], [1.702]),
    tensor("big", [], [1e9]),
    tensor("small", [], [1e-9]),
]


def product(a, b):
    return [a + 3 * b, -2 * a + 0.5 * b]


def sigmoid(z):
    return 0.5 + math.tanh(z / 2) / 2


def spelt(formula, code="d", **options):
    """A graph of one unit z = x, from such as "a = Softplus z; y = Max a 1e-6"."""
    lines = ["z = MatMul x w", *formula.split(";")]
    numbers = {word for line in lines for word in line.split() if re.match(r"-?\d", word)}
    constants = [
        tensor("w", [1, 1], [1], code),
        *(tensor(n, [], [float(n)], code) for n in numbers),
    ]
    return model(lines, constants, (0, 1), element={"f": 1, "d": 11}[code], **options)


class Graphs(Command):
    def computes(self, nodes, function, constants=CONSTANTS, **options):
        self.ok("import", self.write(model(nodes, constants, **options), "m.onnx"), "-o", "model")
        x = sample_rows(2)
        assert_close(
            numbers_from("predict", "model", rows=x), [function(*r) for r in x], "d", nodes
        )

    def import_refuses(self, content, *messages):
        self.refused(["import", self.write(content, "m.onnx"), "-o", "new"], *messages)
        self.assertFalse(Path("new").exists())

    def test_every_model_comes_back_from_its_own_export(self):
        for name, code, widths in write_every_model():
            self.ok("export", name, "-o", "m.onnx")
            self.ok("import", "m.onnx", "-o", "back")
            x = sample_rows(widths[0])
            assert_close(*(numbers_from("predict", m, rows=x) for m in ("back", name)), code, name)
            before, after = (json.loads(self.ok("info", m, "--json")) for m in (name, "back"))
            for key in ("widths", "activations", "members", "precision"):
                self.assertEqual(after[key], before[key], name)

    def test_names_categories_and_classes_come_back(self):
        for flags in ([], ["--target", "colour"]):
            self.train(table(), *flags)
            before = self.predicted(table())
            self.ok("export", "model", "-o", "m.onnx")
            self.ok("import", "m.onnx", "-o", "model")
            after = self.predicted(table())
            self.assertEqual(after[0], before[0])
            self.assertAlmostEqual(float(after[5][-1]), float(before[5][-1]), 12)

    def test_scaling_of_any_sign_is_folded_wherever_it_stands(self):
        self.computes(
            ["s = Sub b x", "t = Mul s c", "y = MatMul t w"], lambda a, _: product(3 * a - 1.5, 0)
        )
        self.computes(
            ["z = MatMul x w", "h = Sigmoid z", "y = Mul h c"],
            lambda *x: [-3 * sigmoid(product(*x)[0]), 0],
        )
        self.computes(
            ["z = MatMul x w", "h = Sigmoid z", "y = Mul h v"],
            lambda *x: [s * sigmoid(z) for s, z in zip((2, 3), product(*x), strict=True)],
        )
        self.computes(
            ["h = Relu x", node("n = BatchNormalization h c b v v", epsilon=1.0), "y = MatMul n w"],
            lambda a, _: product(-3 * (max(a, 0) - 2) / 3**0.5 + 0.5, -4),
        )
        self.computes(
            [node("y = Gemm x w b", alpha=2.0, beta=3.0, transB=1)],
            lambda a, b: [2 * (a - 2 * b) + 1.5, 2 * (3 * a + 0.5 * b) - 12],
        )

    def test_half_precision_and_shapes_that_are_worked_out(self):
        constants = [tensor("w", [2, 2], [1, 3, -2, 0.5], "e"), tensor("rest", [1], [-1], "q")]
        nodes = [
            node("n = Shape x", end=1),
            node("s = Concat n rest", axis=0),
            "f = Reshape x s",
            "t = Transpose w",
            node("d = Cast t", to=11),
            "y = MatMul f d",
        ]
        self.computes(nodes, product, constants, shape=(0, 2, 1))

    def test_a_gate_in_either_order_and_a_vector_of_weights(self):
        for last in ("h = Mul z s", "h = Mul s z"):
            self.computes(
                ["z = MatMul x w", "u = Mul z beta", "s = Sigmoid u", last, "y = MatMul h v"],
                lambda *x: [sum(k * z * sigmoid(1.702 * z) for k, z in enumerate(product(*x), 2))],
            )

    def test_swish_with_any_alpha(self):
        for alpha in (None, 1.0, 1.75, -0.5, 0.0):
            swish = node("y = Swish z", **({} if alpha is None else {"alpha": alpha}))
            self.computes(
                ["z = MatMul x w", swish],
                lambda *x, a=alpha: [z * sigmoid(z if a is None else a * z) for z in product(*x)],
                opset=24,
            )

    def test_comparisons_hold_at_equality(self):
        for formula, expected in (
            ("y = Greater z 0", [0, 0, 1]),
            ("y = GreaterOrEqual z 0", [0, 1, 1]),
            ("y = LessOrEqual 0 z", [0, 1, 1]),
            ("c = Less z 0; y = Where c 0 3", [0, 3, 3]),
            ("u = Sub z 1; y = GreaterOrEqual u 0", [0, 0, 1]),
            ("c = GreaterOrEqual z 0; h = Tanh c; y = Greater h 0", [0, 1, 1]),
        ):
            with self.subTest(formula):
                self.ok("import", self.write(spelt(formula), "m.onnx"), "-o", "model")
                found = numbers_from("predict", "model", rows=[[-1], [0], [1]])
                self.assertEqual([y for (y,) in found], expected)

    def test_an_activation_is_known_however_it_is_spelt(self):
        gelu = "u = Div z 1.4142135; e = Erf u; p = Add e 1; h = Mul z 0.5; y = Mul h p"
        past_20 = "c = Greater u 20; y = Where c z d"
        cubic = "q = Mul z z; a = Mul q 0.035677407; b = Add a 0.7978846; u = Mul z b; t = Tanh u"
        for formula, name in (
            ("y = Clip z 0 3.4028234663852886e38", "relu"),
            ("a = Abs z; y = Add z a", "relu"),
            ("u = Sub z 0.3; c = Greater z 0.3; y = Where c u 0", "relu"),
            ("c = GreaterOrEqual z 0; u = Mul z 0.1; y = Where c z u", "leaky_relu"),
            ("n = Neg z; e = Exp n; d = Add e 1; y = Reciprocal d", "sigmoid"),
            ("s = Softplus z; c = Greater z 20; y = Where c z s", "softplus"),
            ("u = Mul z 0.1; s = Softplus u; d = Mul s 10; " + past_20, "softplus"),
            ("m = Min z 0; e = Exp m; d = Sub e 1; y = Max z d", "elu"),
            ("m = Min z 0; e = Exp m; d = Sub e 1; r = Relu z; y = Add r d", "elu"),
            ("u = Mul z 1e-9; s = Sigmoid u; y = Mul z s", "silu"),
            (gelu, "gelu"),
            (cubic + "; p = Add t 1; y = Mul z p", "gelu_tanh"),
        ):
            for code in "f" if "Clip" in formula else "fd":
                with self.subTest(formula, code=code):
                    path = self.write(spelt(formula, code), "m.onnx")
                    self.assertIn(f"1 - 1 ({name})\n", self.ok("import", path, "-o", "model"))

    def test_what_differs_from_an_activation_anywhere_is_refused(self):
        silu = "s = Sigmoid z; a = Mul z s"
        long_softplus = "b = Abs z; n = Neg b; e = Exp n; p = Add e 1; l = Log p; r = Relu z"
        window = "u = Sub z 10; v = Mul u z; c = Less v -24.999999"
        for formula, like in (
            ("a = Softplus z; y = Max a 1e-6", "softplus"),
            ("a = Softplus z; y = Max a 2.3e-308", "softplus"),
            (long_softplus + "; a = Add r l; y = Max a 1e-20", "softplus"),
            ("a = Softplus z; q = Mul a a; p = Add q 1e-30; y = Sqrt p", "softplus"),
            ("a = Sigmoid z; y = Clip a 1e-7 0.9999999", "sigmoid"),
            ("a = Sigmoid z; y = Min a 0.999999999999", "sigmoid"),
            ("a = Tanh z; y = Max a -0.9999999", "tanh"),
            ("a = Elu z; y = Max a -0.9999999", "elu"),
            (silu + "; y = Max a -0.27846", "silu"),
            ("s = Sigmoid z; g = Max s 1e-40; y = Mul z g", "silu"),
            ("a = Sin z; y = Min a 0.9999999", "sine"),
            ("a = Sin z; c = Greater z 1e7; y = Where c 0 a", "sine"),
            ("y = Clip z 0 1e35", "relu"),
            ("y = Clip z 0 1e300", "relu"),
            ("c = Greater z 1e-9; y = Where c z 0", "relu"),
            ("r = Relu z; u = Sub z 5; d = Abs u; c = Greater d 0; y = Where c r 0", "relu"),
            (window + "; r = Relu z; y = Where c 0 r", "relu"),
            ("y = Greater z 1e-30", "step"),
            ("a = Abs z; s = Add z a; d = Add a a; y = Div s d", "step"),
        ):
            with self.subTest(formula):
                self.import_refuses(spelt(formula), '"y"', f"it is like {like}, but differs")

    def test_whole_inputs_that_are_made_real_first(self):
        self.computes([node("r = Cast x", to=11), "y = MatMul r w"], product, element=7)
        halved = ["h = Div x two", node("r = Cast h", to=11), "y = MatMul r w"]
        constants = [*CONSTANTS, tensor("two", [], [2], "q")]
        self.import_refuses(model(halved, constants, element=7), '"h" (Div)', "whole numbers")

    def test_what_is_no_perceptron_is_refused_by_name_and_kind(self):
        start = ["z = MatMul x w", "h = Relu z"]
        for nodes, message in (
            (["y = Add h x"], '"y" (Add) joins two branches'),
            (["k = MatMul h w", "y = Sum k z"], '"y" (Sum) joins unlike'),
            (["y = Concat h x"], '"y" (Concat) joins branches'),
            (["y = LayerNormalization h b"], '"y" (LayerNormalization)'),
            (["unused = Conv h w", "y = Identity h"], '"unused" (Conv)'),
            (["y = Clip z zero six"], '"y" (Clip) computes a function'),
            (["y = Clip z zero big"], '"y" (Clip) computes a function'),
            ([node("y = Elu z", alpha=1.01)], '"y" (Elu)'),
            (["y = Max z small"], '"y" (Max) computes a function'),
            ([node("y = Gather z c", axis=1)], '"y" (Gather)'),
            (["y = PRelu z b"], '"y" (PRelu)'),
            (
                [node("k = LeakyRelu z", alpha=0.5), "y = LeakyRelu k"],
                '"y" (LeakyRelu) has a slope',
            ),
            ([node("y = Softmax z", axis=0)], '"y" (Softmax) acts along'),
            (["p = Softmax z", "y = MatMul p w"], '"y" (MatMul) follows a softmax'),
            (["y = Div z c"], '"y" (Div) divides by zero'),
            ([node("y = Cast z", to=7)], '"y" (Cast)'),
            (["y = Dropout h six six"], "training mode"),
            ([node("y = BatchNormalization z b b b v", training_mode=1)], "training mode"),
            ([node("n = Shape x", end=1), node("r = Cast n", to=11), "y = Div z r"], '"y" (Div)'),
            (["y = Transpose z"], '"y" (Transpose)'),
        ):
            with self.subTest(nodes):
                self.import_refuses(model(start + nodes, CONSTANTS), message)
        self.import_refuses(model([*start, "y = Tanh z"], CONSTANTS, outputs="hy"), "second output")
        self.import_refuses(model(["y = MatMul x w"], CONSTANTS, inputs="xt"), "2 inputs")
        self.import_refuses(
            model(["y = MatMul x w"], CONSTANTS, shape=(0, 5, 2)), "a row's 10 values"
        )
        self.import_refuses(
            model(["z = MatMul x w", "y = Add z w"], CONSTANTS, shape=(2, 2)), "row to row"
        )

    def test_damaged_and_hostile_files(self):
        whole = model(["y = MatMul x w"], CONSTANTS)
        for length in range(0, len(whole), 17):
            self.import_refuses(whole[:length], "m.onnx")
        self.import_refuses(field(1, 8) + field(7, field(1, b"") * 1000000), "cap of")
        self.import_refuses(field(1, 8) + field(7, field(1, b"")) * 100000, "cap of")
        self.import_refuses(
            model(["y = MatMul x w"], [tensor("w", [2, 2**40], [1])]), "does not hold"
        )
        self.import_refuses(model(["y = MatMul x w"], [tensor("w", [2, -1])]), "dimension of -1")
        huge = [tensor("s", [2], [2, 2**31], "q")]
        self.import_refuses(model(["w = ConstantOfShape s", "y = MatMul x w"], huge), "cap of")
        self.import_refuses(model(["y = Add x six"], CONSTANTS, shape=(0, 2**30)), "cap of")
        self.import_refuses(model(["y = Relu y"], []), "earlier node")
        squares = ["a0 = MatMul x w"] + [f"a{i + 1} = Mul a{i} a{i}" for i in range(200)]
        self.import_refuses(model([*squares, "y = Relu a200"], CONSTANTS), "(Mul) computes")
        nested = b""
        for _ in range(3000):
            nested = field(1, field(4, "If") + field(5, field(6, nested)))
        self.import_refuses(field(1, 8) + field(7, nested), "(If)")

    def test_external_weights_come_only_from_the_models_folder(self):
        def graph(location, **more):
            return model(["y = MatMul x w"], [tensor("w", [2, 2], location=location, **more)])

        weights = CONSTANTS[0][-32:]
        outside = Path(self.write(weights, "outside")).resolve()
        os.mkdir("folder")
        os.chdir("folder")
        self.write(b"12345678" + weights, "data")
        self.computes(
            ["y = MatMul x w"], product, [tensor("w", [2, 2], location="data", offset="8")]
        )
        os.symlink(outside, "link")
        os.mkfifo("pipe")
        for location in ("../outside", str(outside), "link"):
            self.import_refuses(graph(location), "outside its folder")
        self.import_refuses(graph("pipe"), "not a regular file")
        self.import_refuses(graph("absent"), "must lie beside it")
        self.import_refuses(graph("data", offset="9"), "does not hold")

    @unittest.skipUnless(DATA.is_dir(), "NNBLAS_DATA_DIR is not set")
    def test_published_models_that_are_no_perceptrons(self):
        self.import_refuses((DATA / "onnx/gbt_model.onnx").read_bytes(), "(TreeEnsembleRegressor)")
        self.import_refuses((DATA / "onnx/keras_conv_7x7_relu.onnx").read_bytes(), "(Conv)")


class OtherFiles(Command):
    def test_a_state_dict_is_saved_only_if_it_passes_its_check(self):
        layers = {"0.weight": ("d", [1, 1], [2]), "2.weight": ("d", [1, 1], [3])}
        write_safetensors("state", layers)
        command = ["import", "state", "--activation", "relu", "--output-activation", "linear"]
        self.assertIn("chain: 1 - 1 (relu) - 1 (linear)", self.ok(*command, "-o", "model"))
        self.write("old", "model")
        skipping = self.write("x,y\n-1,-1\n2,14\n")
        self.refused([*command, "-o", "model", "--check", skipping], "row 1", "expects -1")
        self.assertEqual(Path("model").read_text(), "old")
        self.refused([*command, "-o", skipping, "--check", skipping], "is an input")
        right = self.write("x,y\n-1,0\n2,12\n")
        self.assertIn("checked on 2 rows", self.ok(*command, "-o", "model", "--check", right))
        self.assertEqual(self.predicted("x\n2\n")[1], ["12"])

    def test_other_files_are_told_what_they_are(self):
        def archive(entry):
            with zipfile.ZipFile(content := io.BytesIO(), "w") as z:
                z.writestr(entry, "data")
            return content.getvalue()

        for content, messages in (
            (archive("net/data.pkl"), ["PyTorch", "torch.onnx.export"]),
            (archive("w.npy"), [".npz", "save_file"]),
            (pickle.dumps({}), ["pickle", "skl2onnx"]),
        ):
            self.refused(["import", self.write(content, "file"), "-o", "model"], *messages)
            self.refused(["info", "file"], *messages)
        self.refused(["predict", self.write(model([], []), "m.onnx")], "'nnblas import' converts")


if __name__ == "__main__":
    unittest.main()
