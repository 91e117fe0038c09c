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
            model.predict(self.frame[["ρ", "ρ"]])

    def test_classes_are_known_to_the_command(self):
        for low, high in (("low", "high"), (0, 1)):
            kinds = pd.Series(np.where(self.frame.rate > 0.3, high, low), name="kind")
            model = nnblas.learn(self.inputs, kinds, **QUICK)
            model.save("model")
            found = model.predict_classes(self.inputs)
            self.assertGreater(np.mean(found == kinds), 0.9)
            self.assertEqual(predicted_by_command(self.inputs).iloc[:, 0].tolist(), found.tolist())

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
