"""Models, their results and their files. These need only NumPy."""

import copy
import pickle
import subprocess
import threading
import tracemalloc
from pathlib import Path

import numpy as np
from common import QUICK, Case, fitted, surface

import nnblas


class Results(Case):
    def test_a_default_fit_predicts_with_error_bars_and_reports_its_trials(self):
        x, y = surface()
        model = nnblas.learn(x, y + np.random.default_rng(1).normal(0, 0.01, len(y)))
        fresh, truth = surface(200, seed=2)
        values, std = model.predict_std(fresh)
        self.near(values, truth, 0.15)
        self.assertTrue(0.005 < np.median(std) < 0.03)
        self.assertTrue((model.predict_std(fresh, "curve")[1] < std).all())
        self.assertEqual(sum(trial.chosen for trial in model.report.trials), 1)
        self.assertRegex(str(model.report), r"(?s)held_out_error +0\.0.*\n\* ")
        self.assertEqual(model.importance().shape, (2,))

    def test_results_follow_from_the_weights_in_every_shape(self):
        model = nnblas.Model([3, 4, 2], hidden="sine", seed=5)
        model.set_weights(0, None, [1, 2, 3, 4])
        (w0, b0), (w1, b1) = model.weights(0), model.weights(-1)
        x = np.random.default_rng(0).normal(size=(5, 3))
        z = x @ w0.T + b0
        self.near(b0, [1, 2, 3, 4])
        self.near(model.parameters()[:4], b0)
        self.near(model.predict(x), np.sin(z) @ w1.T + b1, 1e-12)
        self.near(model.jacobian(x), np.einsum("ku,ru,ui->rki", w1, np.cos(z), w0), 1e-12)
        self.near(model.hessian(x), np.einsum("ku,ru,ui,uj->rkij", w1, -np.sin(z), w0, w0), 1e-12)
        self.near(model.jacobian(x[0]), model.jacobian(x)[0], 1e-12)
        self.assertEqual(model.predict(x[:0]).shape, (0, 2))
        self.assertEqual(nnblas.Model([1, 1]).predict([1, 2, 3]).shape, (3,))
        self.assertEqual(nnblas.Model([3, 1]).jacobian(x).shape, (5, 3))
        self.assertEqual(repr(model), "<nnblas.Model 3 - 4 (sine) - 2 (linear), float64>")

    def test_any_layout_and_type_gives_the_same(self):
        model, x = fitted(), np.arange(24.0).reshape(12, 2) % 2 + np.eye(12, 2)
        records = np.zeros(12, [("tag", "i1"), ("x", "f8", 2)])
        records["x"] = x
        forms = [
            np.asfortranarray(x),
            x[::-1].copy()[::-1],
            x.tolist(),
            records["x"],
            np.ma.array(x),
        ]
        forms += [x.astype(t) for t in ("f4", "f2", ">f8", "i4", "i8", "u1", "u8", object)]
        for form in forms:
            self.near(model.predict(form), model.predict(x), 1e-6)
        self.assertTrue(np.isnan(model.predict(np.ma.masked_equal(x, 1))[0]))

    def test_arrays_are_not_copied(self):
        model, big = fitted(), np.zeros((400_000, 4))
        for x in (big[::2, ::-2], np.asfortranarray(big[:200_000, :2], np.float32)):
            tracemalloc.start()
            result = model.predict(x)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, 1.1 * result.nbytes)

    def test_text_is_classes(self):
        x, y = surface()
        kinds = np.where(y > 0.3, "high", "low")
        model = nnblas.learn(x, kinds, **QUICK)
        self.assertGreater(np.mean(model.predict_classes(x) == kinds), 0.9)
        self.assertEqual(model.predict_classes([[1, 1], [np.nan, 0]]).tolist(), ["high", None])
        model.fit(x[kinds == "low"], kinds[kinds == "low"], solver="adam", epochs=1)
        self.assertEqual(model.predict_classes([-1, 0]), "low")


class Options(Case):
    def test_options_have_the_headers_names(self):
        x, y = surface(12)
        slopes = np.column_stack([np.cos(x[:, 0]), 2 * x[:, 1]])
        fresh, truth = surface(seed=3)
        model = nnblas.Model([2, 8, 1])
        report = model.fit(x, y, slopes=slopes[:, None], solver="lm", lambda_=1e-9, epochs=300)
        self.assertEqual((report.solver, report.lambda_), ("lm", 1e-9))
        self.near(model.predict(fresh), truth, 0.05)

    def test_sigma_groups_and_held_out_predictions(self):
        x, y = surface()
        line, held_out = {"widths": [], "sigma": 0.5}, np.zeros(len(y))
        model = nnblas.learn(
            x, y, groups=["ab"[int(v > 0.3)] for v in y], held_out_predictions=held_out, **line
        )
        self.assertAlmostEqual(
            np.sqrt(np.mean((held_out - y) ** 2)), model.report.held_out_error, 5
        )
        self.assertGreater(
            model.report.held_out_error, 1.3 * nnblas.learn(x, y, **line).report.held_out_error
        )
        self.assertGreater(model.predict_std(x)[1].min(), 0.5)

    def test_a_goal_is_met_in_float(self):
        x = np.linspace(0, 1, 200)
        model = nnblas.learn(x, np.exp(x), goal=0.01)
        self.assertTrue(model.report.goal_ratio <= 1 and model.dtype == np.float32)

    def test_residuals_are_a_function_of_arrays(self):
        def decay(b):
            b.residuals[:, 0] = b.slopes[:, 0, 0] + b.unknowns[0] * b.y[:, 0]
            b.by_slopes += 1
            b.by_y[:] = b.unknowns[0]
            b.by_unknowns[:, 0, 0] = b.y[:, 0] * factor

        t, model, factor = np.linspace(0, 1, 20), nnblas.Model([1, 5, 1]), 1
        residuals = nnblas.Residuals(decay, count=1, order=1, unknowns=[1])
        model.check_residuals(t, residuals)
        report = model.fit(t, np.exp(-2 * t), residuals=residuals, solver="lm", epochs=100)
        self.near(report.unknowns, [2], 1e-3)
        self.assertTrue(report.unknown_std[0] < 1e-2 and report.residual_rms[0] < 1e-2)
        factor = 2
        with self.assertRaisesRegex(ValueError, "by_unknowns"):
            model.check_residuals(t, residuals)


class Files(Case):
    def test_a_model_survives_files_pickles_and_onnx(self):
        model, x = fitted(), surface()[0]
        model.save(Path("a.safetensors"))
        for other in (
            nnblas.load("a.safetensors"),
            pickle.loads(pickle.dumps(model)),
            copy.deepcopy(model),
        ):
            self.near(other.predict_std(x), model.predict_std(x))
        self.assertEqual(pickle.loads(pickle.dumps(model)).report.loss, model.report.loss)
        model.export("-a.onnx")
        self.near(nnblas.load("-a.onnx").predict(x), model.predict(x), 1e-5)

    def test_exported_c_gives_the_same_values(self):
        model = fitted()
        model.export("net.c")
        model.export("net.f90")
        self.assertIn("module net", Path("net.f90").read_text())
        Path("main.c").write_text(
            '#include "net.c"\n#include <stdio.h>\n'
            'int main(void) { double y; net((double[]){0.5, 0.25}, &y); printf("%.17g", y); }'
        )
        subprocess.run(["cc", "main.c", "-lm"], check=True)
        self.near(float(subprocess.check_output("./a.out")), model.predict([0.5, 0.25]), 1e-12)


class Misuse(Case):
    def test_each_mistake_is_an_exception_that_names_it_and_loses_nothing(self):
        model, (x, y) = fitted(), surface()
        before = model.parameters()
        Path("text").write_text("no model")
        Path("text.onnx").write_text("no graph")

        def residuals(function=print, count=1, order=0):
            return {"residuals": nnblas.Residuals(function, count, order)}

        mistakes = [
            (ValueError, "column", lambda: model.predict(np.zeros((4, 3)))),
            (ValueError, "dimensions", lambda: model.predict(np.zeros((4, 2, 2)))),
            (TypeError, "real numbers", lambda: model.predict(x * 1j)),
            (TypeError, "real numbers", lambda: model.predict([["a", "b"]])),
            (TypeError, "real numbers", lambda: model.predict(object())),
            (ValueError, "NaN at row 0", lambda: model.fit(x * np.nan, y)),
            (ValueError, "rows", lambda: model.fit(x, y[1:])),
            (ValueError, "y", lambda: model.fit(x)),
            (TypeError, "'epoch' is not an option", lambda: model.fit(x, y, epoch=1)),
            (TypeError, "'user' is not", lambda: model.fit(x, y, user=1)),
            (TypeError, "epochs", lambda: model.fit(x, y, epochs=1.5)),
            (TypeError, "threads", lambda: model.fit(x, y, threads=2**40)),
            (ValueError, "lbfgs, lm", lambda: model.fit(x, y, solver="newton")),
            (TypeError, "NumPy array", lambda: model.fit(x, y, held_out_predictions=[0.0] * 60)),
            (FloatingPointError, "", lambda: model.fit(x, y, solver="sgd", learning_rate=1e9)),
            (ZeroDivisionError, "", lambda: model.fit(x, y, **residuals(lambda b: 1 / 0))),
            (TypeError, "returns nothing", lambda: model.fit(x, y, **residuals(lambda b: b.y))),
            (ValueError, "order", lambda: model.fit(x, y, **residuals(order=7))),
            (IndexError, "", lambda: model.weights(2)),
            (ValueError, "w", lambda: model.set_weights(0, np.zeros((2, 2)), None)),
            (RuntimeError, "error bars", lambda: nnblas.Model([2, 1]).predict_std(x)),
            (ValueError, "", lambda: nnblas.Model([])),
            (ValueError, "", lambda: nnblas.Model([10**10] * 3)),
            (ValueError, "activations", lambda: nnblas.Model([2, 3, 1], hidden=["tanh"] * 2)),
            (FileNotFoundError, "absent", lambda: nnblas.load("absent")),
            (FileNotFoundError, "NNB_RUNS", lambda: nnblas.load("NNB_RUNS/model")),
            (OSError, "absent", lambda: nnblas.load("absent.onnx")),
            (ValueError, "text", lambda: nnblas.load("text")),
            (ValueError, "text.onnx", lambda: nnblas.load("text.onnx")),
            (ValueError, "export", lambda: model.save("a.onnx")),
            (ValueError, "no classes", lambda: model.predict_classes(x)),
            (ValueError, 'loss = "squared"', lambda: nnblas.learn(range(9), np.arange(9) ** 2)),
            (ValueError, "null", lambda: model.save("a\0b")),
            (FileNotFoundError, "absent", lambda: model.save("absent/a")),
            (ValueError, r"\.f90", lambda: model.export("a.txt")),
        ]
        for number, (exception, text, call) in enumerate(mistakes):
            with self.subTest(number), self.assertRaisesRegex(exception, text):
                call()
        self.near(model.parameters(), before)

    def test_threads_and_callbacks_may_use_a_model_that_is_being_trained(self):
        model, (x, y) = fitted(), surface()

        def meddle(_):
            model.set_weights(0, None, np.ones(6))
            model.predict(x)

        def train():
            for _ in range(20):
                model.fit(x, y, solver="lm", epochs=20, progress=meddle)

        threads = [threading.Thread(target=train) for _ in range(3)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            self.assertTrue(np.isfinite(model.predict(x)).all())
        self.assertLess(model.report.loss, 1)
