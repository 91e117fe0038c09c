"""The nnblas command, as a user runs it."""

import json
import math
import os
import pty
import resource
import signal
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

from command import (
    DATA,
    HEADER,
    PROGRAM,
    QUICK,
    ROWS,
    Command,
    edited_metadata,
    npy,
    rng,
    table,
)


class Usage(Command):
    def test_usage_and_outputs(self):
        data = self.write(table())
        for arguments in (
            [],
            ["fly"],
            ["train", data],
            ["info", "a", "--seed", "1"],
            ["eval", "--what"],
        ):
            self.refused(arguments, "--help", code=2)
        self.refused(["train", data, "-o", "m", "--hidden", "3,x"], "--hidden", code=2)
        self.refused(["train", data, "-o", "m", "--plot", "./m"], "same file", code=2)
        self.refused(["train", data, "-o", "m", "--target", "crop"], "size, colour")
        self.refused(["train", "absent.csv", "-o", "no/folder/m"], "cannot write no/folder/m")
        os.symlink(data, "link")
        self.refused(["train", data, "-o", "link"], "is an input")
        self.refused(["train", data, "-o", "m", "--plot", data], "is an input")
        self.assertEqual(Path(data).read_text(), table())
        self.refused(["info", data], "not safetensors")
        self.assertIn("examples:", self.ok("--help"))
        self.assertIn("kernel", self.ok("--version"))


class Results(Command):
    def test_a_note_does_not_move_the_columns(self):
        rows = [[r[3], r[0], r[2]] for r in ROWS]
        self.train(table(rows, header=None), "--target", "1")
        before = self.ok("eval", "model", "data.csv")
        for version, note in (("2", "calibrated in May"), ("1", "numbered columns: tii")):
            with edited_metadata("model") as metadata:
                metadata.update(nnblas=version, note=json.dumps([note]))
                if version == "1":
                    del metadata["column_layout"]
            self.assertEqual(self.ok("eval", "model", "data.csv"), before)

    def test_it_exits_under_a_limit_on_memory(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (150 << 20, 150 << 20))

        def limited(*arguments):
            two = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
            options = {"capture_output": True, "text": True, "timeout": 30, "env": two}
            return subprocess.run([PROGRAM, *arguments], preexec_fn=limit, **options)

        if "(pthread)" not in limited("--version").stdout:  # a sanitizer, or another BLAS
            self.skipTest("the program does not start within the limit")
        done = limited("train", self.write(table()), "-o", "model")
        self.assertEqual(done.returncode, 1)
        self.assertIn("out of memory", done.stderr)

    def test_the_help_and_the_flags_know_the_librarys_names(self):
        self.assertIn("gelu_tanh, log_softmax", self.ok("--help"))
        flags = ["--target", "colour", "--output-activation", "log_softmax"]
        self.train(table(), *flags, "--activation", "leaky_relu", "--leaky-slope", "0.2")
        self.assertAlmostEqual(sum(map(float, self.predicted(table())[1][1:])), 1)

    def test_missing_inputs_are_filled_in_and_marked(self):
        rows = [[rng.random(), "pq"[i % 2], 0] for i in range(60)]
        for i, row in enumerate(rows):
            row[2] = (5 if i % 5 == 0 else 2 * row[0]) + (3 if i % 7 == 0 else i % 2)
            row[:2] = "" if i % 5 == 0 else row[0], "NA" if i % 7 == 0 else row[1]
        report = self.ok(
            "train",
            self.write(table(rows, "aby")),
            "-o",
            "model",
            "--fill-missing",
            "--hidden",
            "0",
        )
        self.assertIn("on 60 rows", report)
        self.ok("export", "model", "-o", "m.onnx")
        for _ in range(2):
            results = self.predicted("a,b\n0.5,p\n,q\n1,\n")[1:]
            self.assertEqual([round(float(row[0]), 3) for row in results], [1, 6, 5])
            self.ok("import", "m.onnx", "-o", "model")

    def test_a_blank_among_several_targets_was_not_measured(self):
        rows = [
            [x, *[2 * x, "", 2 * x, "", 1 - x, 1 - x][i % 3 :: 3]]
            for i, x in enumerate(range(-15, 15))
        ]
        path = self.write(table(rows, "xuv"))
        report = self.ok("train", path, "-o", "model", "--target", "u,v", "--hidden", "0")
        self.assertIn("u, in the 20 rows that have it: RMSE", report)
        self.assertLess(json.loads(self.ok("eval", "model", path, "--json"))["rmse"], 1e-4)
        self.refused(["eval", "model", self.write("x,u,v\n1,,\n")], "missing")
        figures = json.loads(self.ok("eval", "model", self.write("x,u,v\n1,,2\n"), "--json"))
        self.assertAlmostEqual(figures["rmse"], 2, 3)

    def test_weights_and_errors_count_as_in_least_squares(self):
        rows = [[x, w, y, w**-0.5] for x in (0, 1) for y, w in ((0, 1), (4, 3))]
        for flags in (["--weights", "w", "--ignore", "s"], ["--sigma", "s", "--ignore", "w"]):
            self.ok(
                "train", self.write(table(rows, "xwys")), "-o", "model", "--hidden", "0", *flags
            )
            self.assertAlmostEqual(float(self.predicted("x\n0.5\n")[1][0]), 3, 3)
        self.assertGreater(float(self.predicted("x\n0.5\n", "--error-bars")[1][1]), 0.5)
        again = ["train", self.write(table(rows, "xwys")), "-o", "model", "--from", "model"]
        self.refused(again, "trained with --sigma", code=2)
        self.ok(*again, "--sigma", "s")
        self.write(table([*rows, [1, 1, -9999, 0]], "xwys"))
        self.ok(
            "train", "data.csv", "-o", "model", "--hidden", "0", "--fill-values", "drop", *flags
        )
        self.write(table([*rows, [1, 1, 1, 0]], "xwys"))
        self.refused(
            ["train", "data.csv", "-o", "model", *flags], "data.csv:6: column 4", "above 0"
        )

    def test_a_row_of_weight_zero_is_left_out_of_classes_and_slopes_too(self):
        rows = [[x, 2 * x, 2, "ab"[x > 0], 1] for x in range(-5, 6)] + [[-4, 90, 50, "b", 0]]
        path = self.write(table(rows, "xyscw"), "rows.csv")
        train = ["train", path, "-o", "model", "--hidden", "0", "--weights", "w"]
        self.ok(*train, "--target", "y", "--slopes", "s", "--ignore", "c")
        self.assertAlmostEqual(float(self.predicted("x\n-4\n")[1][0]), -8, 3)
        self.ok(*train, "--target", "c", "--ignore", "y,s")
        self.assertGreater(float(self.predicted("x\n-4\n")[1][1]), 0.95)
        report = self.ok(*train, "--target", "y", "--ignore", "s,c", "--holdout-last", "0.2")
        self.assertRegex(report, r"R² 1( - \S+e-\d+)?,")

    def test_what_classes_cannot_take_is_refused_before_the_fit(self):
        path = self.write(table([[x, "abc"[x // 4], x % 2, x // 6] for x in range(12)], "xcpq"))
        classes = ["train", path, "-o", "model", "--target", "c", "--ignore", "p,q"]
        self.refused([*classes, "--holdout-last", "0.4"], 'class "c"')
        self.refused([*classes, "--loss", "squared"], "cross-entropy", code=2)
        answers = ["train", path, "-o", "model", "--target", "p,q", "--classify", "--ignore", "c"]
        self.refused([*answers, "--output-activation", "softmax"], "sigmoid", code=2)
        self.assertFalse(Path("model").exists())

    def test_slopes_and_errors_follow_the_order_of_the_targets(self):
        content = table([[x, 2 * x, 5 * x, 2, 5, 0.01, 1] for x in range(9)], "xuvUVef")
        flags = ["--target", "v,u", "--hidden", "0", "--slopes", "V,U", "--sigma", "f,e,f,e"]
        again = ["--from", "model", *flags[4:]]
        for arguments in (flags, [*again, *flags[:2]]):
            self.ok("train", self.write(content), "-o", "model", *arguments)
            u, u_std, v, _ = map(float, self.predicted("x\n7\n", "--error-bars")[1])
            self.assertEqual((round(u, 2), round(v, 1), round(u_std, 2)), (14, 35, 0.01))
        unnamed = ["--from", "model", "--slopes", "5,4", "--sigma", "7,6,7,6", "--target", "3,2"]
        self.ok(
            "train", self.write(content.partition("\n")[2]), "-o", "model", *unnamed, "--no-header"
        )
        self.assertAlmostEqual(float(self.predicted("x\n7\n")[1][0]), 14, 2)
        for more in ([], ["--target", "v"], ["--target", "v,x"]):
            self.refused(
                ["train", self.write(content), "-o", "m", *again, *more], "--target", code=2
            )

    def test_a_saved_models_targets_are_named_in_any_letter_case(self):
        rows = [[x / 2, 2 * x, 5 * x] for x in range(9)]
        self.train(table(rows, "xÉv"), "--target", "É,v")
        again = ["train", self.write(table(rows, "xév")), "-o", "model", "--from", "model"]
        self.assertIn("É: RMSE", self.ok(*again, "--target", "v,é", *QUICK[2:]))

    def test_training_goes_on_from_a_saved_model(self):
        def error():
            return json.loads(self.ok("eval", "model", "data.csv", "--json"))["rmse"]

        self.train(table(), "--target", "size", "--solver", "lbfgs")
        first, before = error(), self.predicted(table())
        self.write(table([r[::-1] for r in ROWS], HEADER[::-1]))
        again = ["train", "data.csv", "--from", "model", "-o", "model"]
        self.ok(*again, "--solver", "lbfgs", "--epochs", "0")
        self.assertEqual(self.predicted(table()), before)
        self.ok(*again, "--solver", "lbfgs", "--epochs", "30")
        self.assertLess(error(), first / 2)
        self.assertIn("from the given weights", self.ok(*again, "--trials"))
        self.refused([*again, "--hidden", "3"], "--hidden", code=2)

    def test_the_jacobian_is_the_slope_of_the_predictions(self):
        for flags, name in (
            ([], "yield"),
            (["--target", "colour", "--output-activation", "log_softmax"], "p_red"),
        ):
            self.train(table(), *flags)
            rows = [[size, *ROWS[0][1:]] for size in (0.5, 0.50001, 0.49999)]
            header, *results = self.predicted(table(rows), "--jacobian")
            at, above, below = (dict(zip(header, row, strict=True)) for row in results)
            slope = (float(above[name]) - float(below[name])) / 2e-5
            self.assertAlmostEqual(float(at[f"d({name})/d(size)"]) / slope, 1, 5)

    def test_several_targets_of_yes_and_no(self):
        points = [(rng.choice((-1, 1)) + rng.random() / 2, rng.choice((-1, 1))) for _ in range(40)]
        path = self.write(
            table([[a, b, int(a > 0), ["No", "Yes"][b > 0]] for a, b in points], "abhw")
        )
        report = self.ok(
            "train", path, "-o", "model", "--target", "h,w", "--classify", "--hidden", "0"
        )
        self.assertIn("w: accuracy 1.0000", report)
        self.assertEqual(json.loads(self.ok("eval", "model", path, "--json"))["accuracy"], 1)
        self.refused(["train", path, "-o", "m", "--target", "a,w"], "neither yes nor no")
        header, row = self.predicted("a,b\n1,-1\n")
        self.assertEqual((header, row[:2]), (["h", "w", "p_h", "p_w"], ["1", "no"]))

    def test_a_compressed_target_is_plotted_on_logarithmic_axes(self):
        path = self.write(table([[x / 4, math.exp(x / 2)] for x in range(-30, 30)], "xy"))
        self.ok("train", path, "-o", "model", "--hidden", "0", "--plot", "plot.svg")
        parts = list(ElementTree.parse("plot.svg").iter())
        self.assertLessEqual({"1e-06", "1", "10000"}, {part.text for part in parts})
        across = sorted(float(part.get("cx")) for part in parts if part.get("cx"))
        self.assertAlmostEqual(across[30] - across[29], across[-1] - across[-2], delta=0.3)

    def test_the_last_rows_can_be_held_out_and_members_asked_for(self):
        path = self.write(table([[i, min(i, 14)] for i in range(20)], ["x", "y"]))
        flags = ["--holdout-last", "0.25", "--hidden", "0", "--members", "2"]
        self.assertIn("y: RMSE 3.3166", self.ok("train", path, "-o", "model", *flags))
        described = json.loads(self.ok("info", "model", "--json"))
        self.assertEqual(described["members"], 2)
        self.assertAlmostEqual(described["inputs"][0]["importance"], 1, 3)

    def test_slopes_are_fitted_in_the_order_given(self):
        rows = [[-3, a, 2, b, 2 * a - 3 * b] for a, b in [(0, 0), (1, 1), (2, 2)]]
        path = self.write(table(rows, ["db", "a", "da", "b", "y"]))
        self.ok("train", path, "-o", "model", "--slopes", "da,db", "--hidden", "0")
        flags = ["--slopes", "da", "--ignore", "db"]
        self.refused(["train", path, "-o", "model", *flags], "one for each input (2)", code=2)
        self.assertAlmostEqual(float(self.predicted("a,b\n1,0\n")[1][0]), 2, 4)

    def test_regression_figures_follow_from_the_predictions(self):
        report = self.ok(
            "train", self.write(table()), "-o", "model", "--target", "yield,1", "--hidden", "3"
        )
        self.assertIn("held-out quality, cross-validated on 30 of 30 rows (drawn at random", report)
        results = self.predicted(table(), "--error-bars")
        self.assertEqual(results[0], ["size", "size_std", "yield", "yield_std"])
        actual = [float(r[3]) for r in ROWS]
        errors = [float(r[2]) - a for r, a in zip(results[1:], actual, strict=True)]
        spread = sum((a - sum(actual) / 30) ** 2 for a in actual)
        figures = json.loads(self.ok("eval", "model", "data.csv", "--json"))["targets"][1]
        self.assertAlmostEqual(figures["rmse"], math.sqrt(sum(e * e for e in errors) / 30))
        self.assertAlmostEqual(figures["mae"], sum(map(abs, errors)) / 30)
        self.assertAlmostEqual(figures["r2"], 1 - sum(e * e for e in errors) / spread)

    def test_names_stay_text(self):
        names = ["=SUM(A1)", '<b>&"x",\x1b[1m', "@é"]
        rows = [[f"{i % 3 + rng.random() / 2}", names[i % 3]] for i in range(40)]
        content = table(rows, ["x", "+</text>"], cell=lambda c: '"' + c.replace('"', '""') + '"')
        report = self.ok("train", self.write(content), "-o", "model", "--plot", "plot.svg")
        self.assertNotIn("\x1b", report + self.ok("info", "model"))
        results = self.predicted(content)
        self.assertEqual(results[0][0], "'+</text>")
        self.assertEqual([r[0] for r in results[1:4]], ["'=SUM(A1)", names[1], "'@é"])
        self.assertAlmostEqual(sum(map(float, results[1][1:])), 1)
        figures = json.loads(self.ok("eval", "model", "data.csv", "--json", "--plot", "eval.svg"))
        self.assertEqual(figures["classes"], sorted(names))
        self.assertEqual((figures["accuracy"], figures["confusion"][1]), (1, [0, 14, 0]))
        self.assertEqual(
            json.loads(self.ok("info", "model", "--json"))["targets"][0]["name"], "+</text>"
        )
        for picture in ("plot.svg", "eval.svg"):
            self.assertIn("=SUM(A1)", [e.text for e in ElementTree.parse(picture).iter()])

    def test_a_signal_saves_the_model_and_a_terminal_gets_a_bar(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.stop_training(number)
            os.remove("model")

    def stop_training(self, number):
        screen, terminal = pty.openpty()
        arguments = [
            "train",
            self.write(table()),
            "-o",
            "model",
            "--solver",
            "adam",
            "--epochs",
            "1e9",
        ]
        with subprocess.Popen(
            [PROGRAM, *arguments], stdout=subprocess.PIPE, stderr=terminal
        ) as process:
            shown = b""
            while b"left" not in shown:
                shown += os.read(screen, 1000)
            process.send_signal(number)
            self.assertIn(b"interrupted", process.communicate(timeout=60)[0])
        os.close(screen)
        os.close(terminal)
        self.assertEqual(process.returncode, 128 + number)
        self.assertIn(b"\r[", shown)
        self.assertEqual(len(self.predicted(table())), 31)


LINE = ["-o", "model", "--hidden", "0"]


class Groups(Command):
    """Each run has an offset of its own, which only its other rows can tell."""

    def runs(self, name, sizes=(5,) * 10):
        return [
            [math.sin(7 * run + i * i), name(run), math.cos(run * run)]
            for i in range(max(sizes))
            for run, size in enumerate(sizes)
            if i < size
        ]

    def inputs(self):
        return [column["name"] for column in self.figures("info", "model")["inputs"]]

    def test_cross_validation_leaves_out_whole_groups(self):
        rows = [[*row, f"r{row[1]}"] for row in self.runs(int)]
        path = self.write(table(rows, ["x", "run", "y", "mark"]))
        train = ["train", path, *LINE, "--target", "y"]
        self.assertLess(self.figures(*train, "--ignore", "run")["quality"]["rmse"], 0.1)
        grouped = self.figures(*train, "--group", "run")
        self.assertGreater(grouped["quality"]["rmse"], 0.4)
        self.assertEqual((grouped["scored_on"], grouped["held_out"]), ("groups", True))
        self.assertIn('(whole groups of "run")', self.ok(*train, "--group", "run"))

    def test_any_values_name_groups_and_a_holdout_takes_them_whole(self):
        spellings = iter(["{}", "{}.0", "{}e0"] * 99)
        for name in (
            lambda run: next(spellings).format(run),
            lambda run: f"2024-01-{run + 1:02}",
            lambda run: 10**19 + run,
            lambda run: run or -9999,
        ):
            path = self.write(table(self.runs(name, [7] * 10), ["x", "run", "y"]))
            for flag, kind in (("--holdout", "groups"), ("--holdout-last", "last_groups")):
                figures = self.figures("train", path, *LINE, "--group", "run", flag, "0.23")
                self.assertEqual((figures["quality"]["rows"], figures["scored_on"]), (14, kind))
        spread = abs(math.cos(81) - math.cos(64)) / 2
        self.assertAlmostEqual(
            figures["quality"]["rmse"] / math.sqrt(1 - figures["quality"]["r2"]), spread
        )

    def test_a_class_keeps_a_group_to_train_on(self):
        rows = [[x, run, "b" if run else "a"] for x, run, _ in self.runs(int, [4] * 3)]
        train = ["train", self.write(table(rows, "xgc")), *LINE, "--group", "g", "--holdout", "0.9"]
        for seed in "1234":
            quality = self.figures(*train, "--seed", seed)["quality"]
            self.assertEqual([sum(counts) for counts in quality["confusion"]], [0, 4])

    def test_the_column_is_no_input_unless_it_is_kept(self):
        rows = [[x, y, 1 + run % 2, run] for x, run, y in self.runs(int)]
        for content in (table(rows, "xywg"), table(rows, None), npy("<f8", "C", rows)):
            path, flags = self.write(content), ["--group", "4", "--weights", "3"]
            for keep, inputs in ((["--keep", "4"], 2), ([], 1)):
                self.ok("train", path, *LINE, *flags, *keep)
                self.assertEqual(len(self.inputs()), inputs)
                again = ["train", path, "-o", "model", "--from", "model", "--holdout", "0.24"]
                self.assertEqual(self.figures(*again, *flags)["quality"]["rows"], 10)
                self.assertEqual(self.figures("eval", "model", path)["rows"], 50)
            alone = self.predicted(table([row[:1] for row in rows], None))
            self.assertEqual(self.predicted(content), alone)

    def test_a_model_that_knew_no_groups_takes_them_by_position(self):
        rows = self.runs(int)
        self.train(table([row[::2] for row in rows], None))
        again = ["train", self.write(table(rows, None)), "-o", "new", "--from", "model"]
        figures = self.figures(*again, "--group", "2", "--holdout", "0.24")
        self.assertEqual(figures["quality"]["rows"], 10)

    def test_what_cannot_be_a_group_is_refused(self):
        train = ["train", self.write(table(self.runs(lambda run: "a"), "xgy")), *LINE]
        self.refused([*train, "--group", "g"], "same in every row")
        self.refused([*train, "--group", "y", "--target", "y"], "another flag", code=2)
        self.write(table([[*row, 1] for row in self.runs(lambda run: run or "")], "xgyz"))
        self.refused([*train, "--group", "g,z"], "one column", code=2)
        self.refused([*train, "--group", "g", "--ignore", "z"], "column 2 (g)", "missing")
        self.ok(*train, "--group", "g", "--ignore", "z", "--drop-incomplete")
        self.refused([*train[:4], "--from", "model", "--group", "y"], "predicts", code=2)


class Reports(Command):
    def test_a_sweep_is_judged_between_its_levels_and_within_them(self):
        rows = [[a / 5, b / 39, math.sin(a) + b / 39] for a in range(6) for b in range(40)]
        train = ["train", self.write(table(rows, "aby")), *LINE]
        figures, report = self.figures(*train), self.ok(*train)
        self.assertEqual(figures["scored_on"], "levels")
        self.assertIn("at new runs, or between the levels):", report)
        self.assertIn(f"trained on have RMSE {figures['within_level_error']:.5g}\n", report)
        train += ["--holdout", "0.1"]
        figures, report = self.figures(*train), self.ok(*train)
        self.assertIn("at random, which flatters a table of runs or sweeps", report)
        self.assertIn(f"gives RMSE {figures['cross_validation_error']:.5g}\n", report)

    def test_rows_that_an_earlier_model_may_know_are_not_called_held_out(self):
        rows = [[i / 7, round(math.sin(i * i), 3)] for i in range(12)]
        path = self.write(table(rows, "xy"))
        by_heart = ["--hidden", "12", "--solver", "lm", "--lambda", "0", "--epochs", "300"]
        self.ok("train", path, "-o", "model", *by_heart)
        again = ["train", path, "-o", "new", "--from", "model"]
        figures, report = self.figures(*again), self.ok(*again)
        self.assertFalse(figures["held_out"])
        self.assertRegex(report, "^quality on the 12 training rows .* may have seen them before")
        best = min(t["error"] for t in figures["trials"] if t["complete"] and t["error"])
        self.assertIn(f"a fresh start has RMSE {best:.5g} ", report)
        again += ["--holdout", "0.25", "--epochs", "1"]
        self.assertFalse(self.figures(*again)["held_out"])
        self.assertRegex(self.ok(*again), "^quality, on 3 rows kept out .* earlier model may have")
        self.write(table([[x, 50 + x + y / 9] for x, y in rows], "xy"))
        figures = self.figures(*again[:6], "--fill-values", "keep")
        self.assertEqual(figures["held_out"], figures["cross_validation_error"] is not None)

    def test_layers_and_a_flag_of_the_run_give_that_one_run(self):
        path = self.write(table([[x / 4, math.exp(x / 2)] for x in range(-15, 15)], "xy"))
        one = ["train", path, "-o", "model", "--hidden", "3", "--solver", "adam", "--epochs", "5"]
        figures, model = self.figures(*one), self.figures("info", "model")
        self.assertEqual(
            (figures["trials"], figures["epochs"], figures["held_out"]), ([], 5, False)
        )
        self.assertEqual((model["members"], model["activations"][0]), (1, "tanh"))
        self.assertNotIn("compression", model["targets"][0])
        self.assertIn(
            "no trials", self.ok(*one, "--trials", "--members", "2", "--activation", "elu")
        )
        model = self.figures("info", "model")
        self.assertEqual((model["members"], model["activations"][0]), (2, "elu"))
        self.assertTrue(self.figures(*one, "--holdout", "0.2")["held_out"])
        self.assertTrue(
            self.figures(*one[:4], "--hidden", "0", "--solver", "lm", "--compress")["trials"]
        )
        self.assertIn("compression", self.figures("info", "model")["targets"][0])

    def test_the_chosen_trial_has_the_error_that_is_printed(self):
        train = ["train", self.write(table()), *LINE]
        figures = self.figures(*train)
        (chosen,) = [trial for trial in figures["trials"] if trial["chosen"]]
        self.assertAlmostEqual(chosen["error"] / figures["quality"]["rmse"], 1)
        report, error = self.ok(*train, "--trials"), f"{chosen['error']:.5g}"
        self.assertIn(f"* {error:>14}  {chosen['work']:.1e}  {chosen['recipe']}\n", report)
        self.assertIn(f"yield: RMSE {error},", report)
        self.assertEqual("the budget" in report, figures["limit"] == "budget")

    def test_a_goal_is_met_or_shows_in_the_exit_status(self):
        rows = [[i / 10, 100 + i + 0.1 * math.sin(i * i)] for i in range(40)]
        train = ["train", self.write(table(rows, "xy")), *LINE]
        self.assertIn("goal of 0.5% met", self.ok(*train, "--goal", "0.5%"))
        self.assertEqual(self.figures("info", "model")["precision"], "float")
        both = self.figures(*train, "--goal", "0.1", "--goal", "0.1%")
        self.assertAlmostEqual(both["goal_ratio"], 0.5, delta=0.1)
        os.remove("model")
        missed = subprocess.run([PROGRAM, *train, "--goal", "0.01"], capture_output=True, text=True)
        self.assertEqual(missed.returncode, 3)
        self.assertRegex(missed.stdout, r"MISSED: the worst error is 1\d.* would not help")
        self.assertTrue(os.path.exists("model"))
        rows[-1][1] += 5
        train[1] = self.write(table(rows, "xy"))
        kept_out = [PROGRAM, *train, "--goal", "1", "--holdout-last", "0.1"]
        self.assertEqual(subprocess.run(kept_out, capture_output=True).returncode, 3)

    def test_few_rows_are_held_out_unless_they_cannot_be(self):
        gate = [[a, b, "ny"[a & b]] for a in (0, 1) for b in (0, 1)]
        for rows, held_out in (
            ([[math.sin(i), i % 4 / 3, "ny"[i % 2]] for i in range(12)], True),
            ([[math.sin(i), i % 4 / 3, i % 2] for i in range(5)], False),
            ([[math.sin(i), i % 4 / 3, "abcdefgh"[i]] for i in range(8)], False),
            ([[c, *row] for c in (0, 1) for row in gate], False),
        ):
            figures = self.figures("train", self.write(table(rows, "wxyz"[: len(rows[0])])), *LINE)
            self.assertEqual(figures["held_out"], held_out, rows)


class Figures(Command):
    def line(self, rows, header, *flags):
        """Fits a straight line, which is exact where the rows lie on one."""
        exact = ["--hidden", "0", "--solver", "lm", "--lambda", "0"]
        return self.ok("train", self.write(table(rows, header)), "-o", "model", *exact, *flags)

    def test_small_values_show_in_the_relative_error_and_r2_is_not_rounded_to_1(self):
        self.line([[x, x] for x in (1, 3, 4, 8)], "xy")
        pairs = [[0.0116, 0.01], [1.01, 1], [1000, 1000], [0.05, 0], [0.03, 0], [0.02, 0]]
        report = self.ok("eval", "model", self.write(table(pairs, "xy")))
        self.assertIn("R² 1 - 4.7e-09, worst error 0.05\n", report)
        self.assertIn("relative error: median 1%, worst 16% (without 3 zeros)", report)
        figures = self.figures("eval", "model", "data.csv")
        for part in (figures, figures["targets"][0]):
            self.assertAlmostEqual(part["worst_error"], 0.05)
            self.assertAlmostEqual(part["median_relative_error"], 0.01)
            self.assertAlmostEqual(part["worst_relative_error"], 0.16)
        for others in ([[-1, -1], [1000, 1000]], [[1, 1], [98, 98]]):
            self.assertNotIn("relative", self.ok("eval", "model", self.write(table(others, "xy"))))
            self.assertIsNone(self.figures("eval", "model", "data.csv")["median_relative_error"])

    def test_the_bars_coverage_follows_from_the_predictions(self):
        rows = [[x / 9, x / 9 + math.sin(x * x)] for x in range(60)]
        self.assertIn("error bars:", self.line(rows, "xy", "--error-bars", "--holdout", "0.3"))
        results = self.predicted(table(rows[:4], "xy"), "--error-bars")[1:]
        moved = [
            [row[0], float(y) + deviations * float(std)]
            for row, (y, std), deviations in zip(
                rows, results, (0, 1.95, -1.95, -1.97), strict=False
            )
        ]
        self.assertIn(
            "75.0% of the values", self.ok("eval", "model", self.write(table(moved, "xy")))
        )
        self.assertEqual(self.figures("eval", "model", "data.csv")["targets"][0]["coverage"], 0.75)

    def test_slopes_are_scored_by_name_and_by_position(self):
        rows = [[x, 0, 2 * x, 5 * x] for x in range(9)]
        self.line(rows, "xnuv", "--target", "u,v", "--ignore", "n")
        scored = [[*row, 8, 6 if i else ""] for i, row in enumerate(rows)]
        for content, flags in (
            (table(scored, "xnuvVU"), ["--slopes", "V,U", "--target", "v,u"]),
            (table(scored, None), ["--slopes", "6,5", "--target", "3-4"]),
        ):
            figures = self.figures("eval", "model", self.write(content), *flags)
            self.assertEqual([round(t["slope_rmse"], 6) for t in figures["targets"]], [4, 3])
        self.assertIn("slopes: RMSE 4\n", self.ok("eval", "model", "data.csv", *flags))
        self.refused(["eval", "model", "data.csv", *flags[:2]], "--target must list", code=2)
        self.refused(["eval", "model", "data.csv", "--slopes", "5", *flags[2:]], "for each", code=2)
        rows = [[x, 2 * x, 2 + 3 * (x > 5)] for x in range(8)]
        report = self.line(rows, "xys", "--slopes", "s", "--holdout-last", "0.25")
        self.assertIn("slopes: RMSE 3\n", report)

    def test_slopes_may_stand_where_a_table_without_names_had_other_columns(self):
        self.line([[x, 0, 2 * x] for x in range(9)], None, "--ignore", "2")
        path = self.write(table([[x, 2 * x, 3] for x in range(9)], None))
        figures = self.figures("eval", "model", path, "--slopes", "3")
        self.assertEqual((round(figures["rmse"], 6), round(figures["slope_rmse"], 6)), (0, 1))

    def test_log_loss_follows_from_the_probabilities(self):
        for output in ("softmax", "log_softmax", "sigmoid"):
            self.train(table(), "--target", "colour", "--output-activation", output)
            header, *results = self.predicted(table())
            loss = -sum(
                math.log(float(p[header.index(f"p_{row[1]}")]) / sum(map(float, p[1:]))) / 30
                for row, p in zip(ROWS, results, strict=True)
            )
            self.assertAlmostEqual(self.figures("eval", "model", "data.csv")["log_loss"], loss)
            self.assertIn(f"log loss {loss:.4g}", self.ok("eval", "model", "data.csv"))
        rows = [[x / 3, x % 2, int(x > 4)] for x in range(12)]
        self.train(table(rows, "xpq"), "--target", "p,q", "--classify")
        results = self.predicted(table(rows, "xpq"))[1:]
        loss = -sum(
            math.log(abs(1 - row[2] - float(p[3]))) / 12
            for row, p in zip(rows, results, strict=True)
        )
        figures = self.figures("eval", "model", "data.csv")
        self.assertAlmostEqual(figures["targets"][1]["log_loss"], loss)

    def test_many_targets_are_summed_up_and_drawn_as_spectra(self):
        names = ["x"] + [f"<bin{k}>" for k in range(13)]
        rows = [[x] + [x + k for k in range(13)] for x in range(10, 18)]
        self.assertIn("<bin11>: RMSE", self.line(rows, names, "--target", "2-13", "--ignore", "14"))
        self.assertIn("13 targets together", self.line(rows, names, "--target", "2-14"))
        for row in rows:
            row[3:6] = row[3] + 2, row[4] + 3, row[5] + 1
        report = self.ok("eval", "model", self.write(table(rows, names)), "--plot", "plot.svg")
        self.assertIn(f"together: RMSE {math.sqrt(14 / 13):.5g},", report)
        self.assertIn("worst error 3\n", report)
        self.assertIn("largest RMSE: <bin3> (3), <bin2> (2), <bin4> (1)\n", report)
        self.assertLess(len(report.splitlines()), 7)
        self.assertEqual(len(self.figures("eval", "model", "data.csv")["targets"]), 13)
        parts = list(ElementTree.parse("plot.svg").iter())
        self.assertIn("target, from <bin0> to <bin12>", [part.text for part in parts])
        self.assertEqual(sum(part.get("d", "").count("L") == 12 for part in parts), 2 * 3 + 2)


@unittest.skipUnless(DATA.is_dir(), "NNBLAS_DATA_DIR is not set")
class PublishedTables(Command):
    def score(self, files, *flags, reading=()):
        paths = [str(DATA / name) for name in files]
        self.ok("train", *paths, "-o", "model", *flags, *reading)
        return json.loads(self.ok("eval", "model", *paths, "--json", *reading))

    def test_speech(self):
        files = [f"speech/data{i}.csv" for i in (1, 2, 3, 4)]
        self.assertGreater(self.score(files, "--target", "1", "--classify")["accuracy"], 0.93)

    def test_watermelons(self):
        run = ["--hidden", "4", "--solver", "lbfgs", "--lambda", "0.001"]
        for name, flags, reading in (
            ("utf8.csv", [], []),
            ("gbk.csv", [], ["--encoding", "gbk"]),
            ("utf8-bom.csv", ["--classify"], []),
        ):
            figures = self.score([f"watermelon/{name}"], *run, *flags, reading=reading)
            self.assertEqual((figures["rows"], figures["accuracy"]), (17, 1))

    def test_measurements(self):
        self.assertLess(self.score(["uci/yacht.txt"])["rmse"], 0.5)
        for name, rows in (
            ("winequality-red.csv", 1599),
            ("wine.txt", 1599),
            ("concrete.txt", 1030),
        ):
            self.assertEqual(self.score([f"uci/{name}"], *QUICK)["rows"], rows)


if __name__ == "__main__":
    unittest.main()
