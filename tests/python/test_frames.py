"""DataFrames, and models that go to and from the command."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
from common import QUICK, Case, surface

import nnblas


def command(*arguments):
    start = [sys.executable, "-c", "import nnblas_command; nnblas_command.main()"]
    return subprocess.check_output([*start, *arguments], text=True, stderr=subprocess.DEVNULL)


def predicted_by_command(frame):
    frame.to_csv("new.csv", index=False)
    return pd.read_csv(io.StringIO(command("predict", "model", "new.csv")))


class Frames(Case):
    def setUp(self):
        super().setUp()
        x, y = surface()
        self.frame = pd.DataFrame({"T, in K": x[:, 0], "ρ": x[:, 1], "rate": y})
        self.inputs = self.frame.iloc[:, :2]

    def test_names_are_kept_checked_and_known_to_the_command(self):
        nnblas.learn(self.inputs, self.frame.rate, **QUICK).save("model")
        model, shuffled = nnblas.load("model"), self.frame.iloc[:, ::-1]
        self.assertEqual((model.input_names, model.output_names), (["T, in K", "ρ"], ["rate"]))
        self.near(model.predict(shuffled), model.predict(self.inputs.to_numpy()))
        self.near(predicted_by_command(shuffled).iloc[:, 0], model.predict(self.inputs), 1e-6)
        model.fit(shuffled, shuffled, solver="lm", epochs=3)
        self.near(model.predict(self.inputs), self.frame.rate, 0.05)
        with self.assertRaisesRegex(ValueError, "lacks the model's columns .'ρ'"):
            model.predict(self.frame.drop(columns="ρ"))
        with self.assertRaisesRegex(ValueError, "2 columns are named"):
            model.predict(self.frame[["T, in K", "ρ", "ρ"]])

    def test_classes_are_known_to_the_command(self):
        for low, high in (("low", "high"), (0, 1)):
            kinds = pd.Series(np.where(self.frame.rate > 0.3, high, low), name="kind")
            model = nnblas.learn(self.inputs, kinds, **QUICK)
            model.save("model")
            found = model.predict_classes(self.inputs)
            self.assertGreater(np.mean(found == kinds), 0.9)
            self.assertEqual(predicted_by_command(self.inputs).iloc[:, 0].tolist(), found.tolist())

    def test_rows_and_arrays_beside_x_are_matched_by_name_or_refused(self):
        model, backwards = (
            nnblas.learn(self.inputs, self.frame.rate, **QUICK),
            self.inputs.iloc[:, ::-1],
        )
        self.near(model.predict(backwards.iloc[3]), model.predict(self.inputs)[3], 1e-12)
        self.near(
            model.predict(backwards.join(pd.Series(0, name=7, index=range(60)))),
            model.predict(self.inputs),
        )
        gaps = self.inputs.astype("Float64").mask(self.inputs > 0.9)
        self.near(np.isnan(model.predict(gaps)) * 1, gaps.isna().any(axis=1) * 1)
        slopes = pd.DataFrame({"ρ": 2 * backwards["ρ"], "T, in K": np.cos(backwards["T, in K"])})
        model.fit(backwards, self.frame.rate, slopes=slopes, solver="lm", epochs=50)
        self.near(model.jacobian(backwards), slopes.iloc[:, ::-1], 0.1)
        with self.assertRaisesRegex(ValueError, "model's order"):
            model.fit(backwards, self.frame.rate, slopes=slopes.to_numpy())
        with self.assertRaisesRegex(ValueError, "model's order"):
            model.fit(backwards.assign(other=0), self.frame.rate, slopes=slopes.to_numpy())
        with self.assertRaisesRegex(TypeError, "x.'ρ'. must be real"):
            model.predict(self.inputs.assign(ρ="u"))

    def test_a_refit_never_renumbers_the_classes(self):
        high, short = self.frame.rate > 0.3, {"solver": "adam", "epochs": 1}
        words = high.map({True: "yes", False: "no"})
        one_hot = pd.DataFrame({"yes": high * 1.0, "no": 1.0 - high})
        numbers = high.map({True: 10, False: -1}).astype("category")
        for first, second, truth in (
            (one_hot, words, words),
            (words, one_hot, words),
            (high, high, high),
            (numbers, numbers, numbers),
        ):
            model = nnblas.learn(self.inputs, first, output="softmax", **QUICK)
            model.fit(self.inputs, second, **short)
            self.assertGreater(np.mean(model.predict_classes(self.inputs) == truth.to_numpy()), 0.9)
        for output in ("sigmoid", "linear"):
            with self.assertRaisesRegex(ValueError, "softmax"):
                nnblas.Model([2, 1], output=output).fit(self.inputs, words, **short)
            with self.assertRaisesRegex(ValueError, "softmax"):
                nnblas.learn(self.inputs, words, output=output)

    def test_a_model_of_numbered_columns_takes_names_from_a_refit(self):
        self.frame.to_csv("table.csv", index=False, header=False)
        command("train", "table.csv", "--hidden", "3", "--solver", "lm", "-o", "model")
        model = nnblas.load("model")
        model.fit(self.inputs, self.frame.rate, solver="lm", epochs=1)
        self.near(model.predict(self.frame.iloc[:, ::-1]), model.predict(self.inputs))

    def test_the_commands_categories_and_gaps_are_encoded_as_it_does(self):
        table = self.frame.assign(metal=["Cu", "Fe", "Ni"] * 20)
        table.loc[::4, "ρ"] = np.nan
        table.to_csv("table.csv", index=False)
        command(
            "train",
            "table.csv",
            "--target",
            "rate",
            "--fill-missing",
            "--hidden",
            "3",
            "--solver",
            "lm",
            "-o",
            "model",
        )
        model = nnblas.load("model")
        self.assertEqual(model.widths[0], 6)
        self.near(model.predict(table), predicted_by_command(table).iloc[:, 0], 1e-6)
        with self.assertRaisesRegex(ValueError, "'metal' has 'Au'"):
            model.predict(table.assign(metal="Au"))
