"""The nnblas command, as a user runs it."""

import json
import math
import os
import pty
import resource
import signal
import struct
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
    changed,
    edited_metadata,
    rng,
    table,
)


class Layouts(Command):
    def test_every_way_of_saving_gives_the_same_model_and_predictions(self):
        def fortran(cell):
            return f"{float(cell):.6E}".replace("E", "D") if cell[-1].isdigit() else cell

        variants = {
            "semicolons": table(separator=";", cell=lambda c: c.replace(".", ",")),
            "quoted decimal commas": table(cell=lambda c: f'"{c.replace(".", ",")}"'),
            "tabs": table(separator="\t"),
            "aligned": table(separator="  ", cell=lambda c: c.rjust(9)),
            "quoted in spaces": table(separator=" ", cell=lambda c: f'"{c}"'),
            "no header": table(header=None),
            "title": "Trial of May, plot 7\n\n" + table(),
            "spreadsheet title": "Trial,,,\n,,,\n" + table() + ",,,\n",
            "comments": "# made by a, b, c, d\n#\n" + table().replace("\n", "\n# more\n", 3),
            "header in a comment": "# " + table(),
            "windows": "\ufeff" + table(end="\r\n"),
            "old mac": table(end="\r"),
            "blank rows": "\n" + table(end="\n \n"),
            "trailing separators": table(end=",\n"),
            "no last line end": table().rstrip(),
            "fortran": table(cell=fortran),
            "stray spaces": table(
                header=[" SIZE", "Colour ", "Flow  Rate", "yield"], separator=" , "
            ),
        }
        self.train(table())
        expected = self.predicted(table())
        self.assertEqual(len(expected), 31)
        for name, content in variants.items():
            with self.subTest(name):
                self.assertEqual(self.predicted(content), expected)
        for name, content in variants.items():
            with self.subTest(name):
                self.train(content)
                self.assertEqual(self.predicted(table())[1:], expected[1:])

    def test_columns_match_by_name_or_position(self):
        self.train(table(), "--target", "SIZE", "--ignore", "3")
        expected = self.predicted(table())
        self.assertEqual(expected[0], ["size"])
        self.assertEqual(self.predicted(table([r[::-1] for r in ROWS], HEADER[::-1])), expected)
        self.assertEqual(self.predicted(table([r[1:] for r in ROWS], None)), expected)
        self.assertEqual(self.predicted(table([r[1::2] for r in ROWS], None)), expected)
        self.assertEqual(self.predicted(table([["", *r[1:]] for r in ROWS])), expected)
        self.assertEqual(self.predicted(table(cell=str.upper)), expected)
        self.assertEqual(self.predicted(table([])), expected[:1])
        self.assertEqual(
            self.ok("predict", "model", input=table()).split(), [r[0] for r in expected]
        )
        self.refused(
            ["predict", "model", self.write(table(header=[*HEADER[:3], "crop"]))], '"yield"'
        )
        self.refused(["predict", "model", self.write("1\n2\n")], "columns number 1")

    def rows_seen(self, content, *flags):
        self.train(content, *flags)
        reading = [flag for flag in flags if flag in ("--header", "--no-header")]
        return json.loads(self.ok("eval", "model", "data.csv", "--json", *reading))["rows"]

    def test_no_row_is_lost_or_taken_for_names(self):
        self.assertEqual(self.rows_seen("red,small,yes\nblue,big,no\nred,big,no\n"), 3)
        self.assertEqual(len(self.predicted("red,small\nblue,big\nblue,big\n")), 4)
        self.training_refuses("sun,hot,no\nrain,mild,yes\nrain,cool,yes\n", "--no-header")
        self.assertEqual(self.rows_seen("# a,b,y\n1,2,3\n4,5,6\n7,8,10\n", "--header"), 3)
        self.refused(["predict", "model", self.write("#DIV/0!,5\n1,2\n3,4\n")], "data.csv:1")
        self.refused(["predict", "model", self.write("# b,aa\n1,2\n")], 'no column named "a"')
        self.assertEqual(len(self.predicted("id,a,b\n# 1,1,2\n#2,3,4\nx,1,2\n")), 4)
        self.assertEqual(self.rows_seen("#1,2,3\n#2,3,4\nA3,4,5\nA4,5,6\n", "--ignore", "1"), 4)
        self.assertEqual(self.rows_seen("a,y\nu,cat\nv,dog\na,y\nv,cat\n", "--header"), 3)
        self.assertEqual(self.rows_seen("a,b,y\n1,2,n\n3,4,y\n5,6,n\n"), 3)
        self.assertEqual(self.rows_seen("c,y\nNA,1\nEU,4\nNA,5\n", "--text", "c"), 3)
        self.training_refuses('n,b,y\n"foo,2,3\nbar,5,6\n"baz",8,9\nbar,1,1\n', "never closed")
        self.training_refuses("1,2,\n1,2,3\n4,5,6\n7,8,9\n", "data.csv:1: column 3", "missing")
        self.training_refuses("0,1\n0.5,2.0\n1.0,3.5\n2.0,4.5\n", "--header or --no-header")
        self.assertEqual(self.rows_seen("0,1\n0.5,2.25\n1,3.5\n"), 3)
        self.training_refuses(",0,1\n0,2,3\n1,5,6\n", "--header")

    def test_numeric_names_and_single_columns(self):
        self.train("400,500,y\n1,2,3\n4,5,6\n7,8,10\n", "--header")
        self.assertEqual(self.predicted("500,400\n2,1\n"), self.predicted("1,2\n"))
        self.train("a b y\n1\t2\t3\n4\t5\t6\n7\t8\t10\n", "--target", "b")
        self.assertEqual(self.predicted("y,a\n3,1\n"), self.predicted("1,3\n"))
        self.train("x,y\n1,2\n2,4\n3,6\n")
        self.assertEqual(self.predicted("1,5\n", "--decimal", "comma"), self.predicted("1.5\n"))
        self.refused(["predict", "model", self.write("1,5\n2,5\n")], "--decimal")
        self.assertEqual(self.predicted('x\n1\n""\n3\n', "--drop-incomplete")[2], ["NA"])
        self.train("city,y\nNew York,1\nLos Angeles,2\nNew York,3\n")
        self.assertEqual(len(self.predicted("city\nNew York\nLos Angeles\n")), 3)

    def test_encodings(self):
        text = table().replace("red", "红")
        self.training_refuses(text.encode("gbk"), "data.csv:2", "--encoding")
        self.training_refuses(text.encode("utf-16"), "--encoding")
        self.training_refuses(table().encode("utf-16-le"), "--encoding")
        self.train(text)
        expected = self.predicted(text)
        for encoding in ("gbk", "utf-16"):
            self.assertEqual(
                self.predicted(text.encode(encoding), "--encoding", encoding), expected
            )

    def test_a_last_letter_that_could_take_an_accent_is_read(self):
        for encoding, word in (("cp1255", "אב"), ("cp1258", "ab"), ("tcvn", "ab")):
            with self.subTest(encoding):
                self.train("word,y\n" + f"{word[0]},1\n{word},2\n" * 3)
                for last in (word, word[0]):
                    text = f"word\n{word}\n{last}"
                    content = text.encode("ascii" if text.isascii() else encoding)
                    self.assertEqual(
                        self.predicted(content, "--encoding", encoding), self.predicted(text)
                    )

    def test_numbers_are_read_and_written_exactly(self):
        header = b'{"weight":{"dtype":"F64","shape":[1,1],"data_offsets":[0,8]}}'
        self.write(struct.pack("<Q", len(header)) + header + struct.pack("<d", 1), "state")
        self.ok(
            "import",
            "state",
            "-o",
            "model",
            "--activation",
            "relu",
            "--output-activation",
            "linear",
        )
        cells = ["9007199254740993", "0.1", "1e23", "123456789012345678901234567890", "-.5e-300"]
        for _ in range(20000):
            cells.append(
                f"{rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20):.{rng.randint(1, 21)}g}"
            )
        results = self.predicted("\n".join(cells))[1:]
        self.assertEqual([float(r[0]) for r in results], [float(c) for c in cells])


class Refusals(Command):
    def test_damaged_cells_are_located(self):
        self.training_refuses(changed(4, 2, ""), "data.csv:6: column 3", "missing")
        self.training_refuses(changed(4, 3, ""), "data.csv:6: column 4", "missing")
        self.training_refuses(changed(4, 1, "NA"), "data.csv:6: column 2", "missing")
        self.training_refuses(changed(9, 0, "1.o5"), "data.csv:11: column 1", "not a number")
        self.training_refuses(changed(9, 0, "1e999"), "data.csv:11: column 1", "too large")
        self.training_refuses(changed(9, 2, '"1,5"'), "data.csv:11: column 3", "--decimal")
        self.training_refuses(changed(9, 1, "7"), "data.csv:11: column 2", "--text 2")
        self.training_refuses(changed(9, 1, "Red"), "data.csv:11: column 2", "--text 2")
        self.training_refuses(changed(9, 1, '"red'), "data.csv:11", "never closed")
        self.training_refuses(table() + "1,red,2\n", "data.csv:32: column 4", "row has 3")
        self.training_refuses(table() + "1,red,2,3,4\n", "data.csv:32", "row has 5")
        self.training_refuses(changed(0, 0, "1.o5").partition("\n")[2], "data.csv:1: column 1")
        self.training_refuses("1,red,2\n" + table(header=None), "data.csv:1", "3 cells")
        self.train(table())
        self.refused(
            ["predict", "model", self.write(changed(2, 1, "pink"))], "data.csv:4: column 2"
        )

    def test_doubts_name_the_flag_that_settles_them(self):
        thousands = "a\tb\n" + "".join(f"1,{200 + i}\t{i}\n" for i in range(9))
        self.training_refuses(thousands, "--decimal")
        self.train(thousands, "--decimal", "comma")
        self.training_refuses(
            table([[r[0], r[2], r[3]] for r in ROWS], ["0", "1", "2"]), "--no-header"
        )
        self.training_refuses(table(header=["", *HEADER[1:]]), "--ignore 1")
        self.training_refuses(table(header=["Yield", *HEADER[1:]]), "repeats the name")
        self.training_refuses(table(header=HEADER[1:]), "--skip 1")
        self.training_refuses(table([["cm", "", "l/s", "kg"], *ROWS]), "data.csv:2")
        self.training_refuses(table([[f"{r[0]}%", *r[1:]] for r in ROWS]), "--text 1")
        self.training_refuses(table([[f"id{i}", *r[1:]] for i, r in enumerate(ROWS)]), "--ignore")

    def test_incomplete_rows_can_be_dropped(self):
        self.refused(
            ["train", self.write(changed(4, 2, "NA")), "-o", "model", "--drop-incomplete", *QUICK],
            "dropped: 1",
            code=0,
        )
        results = self.predicted(changed(4, 2, "NA"), "--drop-incomplete")
        self.assertEqual((len(results), results[5]), (31, ["NA"]))

    def test_limits(self):
        self.training_refuses("1" * (17 << 20), "16 MB")
        self.training_refuses("1," * 100001 + "1\n", "100000 columns")
        self.training_refuses(
            "a,b\n" + "".join(f"c{i // 2},1\n" for i in range(20002)), "10000 categories"
        )
        self.training_refuses("", "no rows")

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

    def test_a_fill_value_is_named_and_the_advice_works(self):
        rows = [[i, -9999 if i == 7 else 2 * i + i % 2] for i in range(20)]
        path = self.write(table(rows, ["x", "y"]))
        self.refused(["train", path, "-o", "model"], '"y" is -9999 in row 8')
        report = self.ok("train", path, "-o", "model", "--fill-values", "drop", "--hidden", "0")
        self.assertIn("R² 0.99", report)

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

    def test_an_interrupt_saves_the_model_and_a_terminal_gets_a_bar(self):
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
            process.send_signal(signal.SIGINT)
            self.assertIn(b"interrupted", process.communicate(timeout=60)[0])
        os.close(screen)
        os.close(terminal)
        self.assertEqual(process.returncode, 130)
        self.assertIn(b"\r[", shown)
        self.assertEqual(len(self.predicted(table())), 31)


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
        self.assertEqual(self.score(["watermelon/utf8.csv"])["accuracy"], 1)
        self.assertEqual(
            self.score(["watermelon/gbk.csv"], reading=["--encoding", "gbk"])["accuracy"], 1
        )
        self.assertEqual(self.score(["watermelon/utf8-bom.csv"], "--classify")["accuracy"], 1)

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
