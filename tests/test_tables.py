"""How the nnblas command reads tables."""

import gzip
import io
import json
import math
import os
import random
import re
import resource
import struct
import subprocess
import unicodedata
import unittest
import zipfile
import zlib
from pathlib import Path

from command import HEADER, PROGRAM, QUICK, ROWS, Command, changed, npy, rng, table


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
            "spreadsheet title": "Trial,,,\n,,,\n" + table(),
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
        self.assertEqual(self.rows_seen("0,1\n0.5,2.25\n1,3\n"), 3)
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


class Ranges(Command):
    ROWS = [[round(math.sin(i * j), 3) for j in range(1, 7)] for i in range(1, 13)]

    def names(self, side):
        return [column["name"] for column in json.loads(self.ok("info", "model", "--json"))[side]]

    def test_a_range_stands_for_its_columns_unless_it_is_a_name(self):
        self.train(table(self.ROWS, "abcdef"), "--target", "4-5,f", "--ignore", "1-2")
        self.assertEqual((self.names("inputs"), self.names("targets")), (["c"], list("def")))
        self.train(table(self.ROWS, ["a", "4-5", *"cdef"]), "--target", "4-5,6-6")
        self.assertEqual(self.names("targets"), ["4-5", "f"])

    def test_a_wrong_range_is_refused_with_its_cause(self):
        train = ["train", self.write(table(self.ROWS, "abcdef")), "-o", "model", "--target"]
        self.refused([*train, "5-4"], "--target 5-4", "backwards", code=2)
        for beyond in ("4-7", "0-2", "2-" + "9" * 30):
            self.refused([*train, beyond], "beyond", "1 to 6")

    def test_the_work_grows_with_the_targets_and_no_faster(self):
        def seconds_for(count):
            rows = [[i / 8] + [(i + k) % 7 for k in range(count)] for i in range(4)]
            rows[1][2:] = [""] * (count - 1)
            path = self.write(table(rows, ["x"] + [f"Bin{k}" for k in range(count)]))
            run = ["--target", f"2-{count + 1}", "--solver", "adam", "--epochs", "1"]
            start = sum(os.times()[2:4])
            first = [PROGRAM, "train", path, "-o", "model", "--hidden", "0", "--threads", "1", *run]
            notes = subprocess.run(first, capture_output=True, text=True, check=True).stderr
            self.assertIn(f'predicting {count} targets, "Bin0" to "Bin{count - 1}"\n', notes)
            self.write(Path(path).read_text().lower())
            self.ok("train", path, "-o", "model", "--from", "model", "--threads", "1", *run)
            self.ok("predict", "model", path)
            self.ok("eval", "model", path, "--json")
            self.ok("info", "model")
            return sum(os.times()[2:4]) - start

        self.assertLess(seconds_for(20000), 30 * max(seconds_for(2000), 0.05))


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
        self.training_refuses(table(header=["yield", *HEADER[1:]]), "repeats the name")
        self.training_refuses(table(header=HEADER[1:]), "--skip 1")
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


draw = random.Random(2)
XZY = [[f"{draw.uniform(-1, 1):.4f}" for _ in range(3)] for _ in range(12)]
NAMES = ["x", "z", "y"]
ALIGNED = table(XZY, None, "  ")


class Reading(Command):
    def learnt(self, content, *flags):
        """What depends on every name and number that was read."""
        self.train(content, *flags)
        saved = Path("model").read_bytes()
        return self.ok("info", "model", "--json"), zlib.crc32(
            saved[8 + int.from_bytes(saved[:8], "little") :]
        )

    def names(self, content, *flags):
        self.train(content, *flags)
        described = json.loads(self.ok("info", "model", "--json"))
        return [column["name"] for column in described["inputs"] + described["targets"]]


class Instruments(Reading):
    def test_headings_of_solvers_and_instruments(self):
        named = {
            "tecplot": 'TITLE = "t"\nVARIABLES = "x", "z", "y"\nZONE I=12, F=POINT\n' + ALIGNED,
            "one keyword": 'variables="x" "z" "y"\n' + ALIGNED,
            "units in a comment": "# x z y\n# m kg/s K\n" + ALIGNED,
            "units": table([["m", "[lumps]", "1"], *XZY], NAMES),
            "commented units": "x,z,y\n# mm,°C,%\n" + table(XZY, None),
            "a remark under the header": "x,z,y\n# checked, twice, today\n" + table(XZY, None),
            "dashes under a comment": "% x z y\n--- --- ---\n" + ALIGNED,
            "units and dashes": " x  z  y\n(a) (b) (c)\n--- --- ---\n" + ALIGNED,
            "remarks below": "! x, z, y\n! made on 3 May 2020\n!\n" + ALIGNED,
            "a long preamble": "% a b c\n" * 300 + "% x z y\n" + ALIGNED + "% end of data\n",
            "at signs": "@ title \"it's\n@ x z y\n" + ALIGNED,
            "a log": "Some program 1.0\nstarting the run\nx z y\n" + ALIGNED,
            "row names": '"x" "z" "y"\n'
            + table([[f'"{3 * i}"', *r] for i, r in enumerate(XZY)], None, " "),
            "text row names": table([[f"run{i}", *r] for i, r in enumerate(XZY)], NAMES, "\t"),
            "keywords": "#! FIELDS x z y\n" + ALIGNED,
            "gzip": gzip.compress(table(XZY, NAMES).encode()),
            "percent": table([[f"{100 * float(r[0]):.2f}%", *r[1:]] for r in XZY], NAMES),
        }
        numbers = [[float(cell) for cell in row] for row in XZY]
        unnamed = {
            "plot commands": '# energies\n@TYPE xy\n@ s0 legend "z"\n' + ALIGNED,
            "names on many lines": 'TITLE = "t"\nVARIABLES = "X"\n"Z"\n"Y"\nZONE T="a"\n' + ALIGNED,
            "npy": npy("<f8", "C", numbers),
            "by column": gzip.compress(npy(">f8", "F", numbers)),
        }
        for clean, variants in ((table(XZY, NAMES), named), (ALIGNED, unnamed)):
            expected, predictions = self.learnt(clean), self.predicted(clean)
            for name, content in variants.items():
                with self.subTest(name):
                    self.assertEqual(self.learnt(content), expected)
                    self.assertEqual(self.predicted(content), predictions)

    def test_names_that_look_like_units_or_settings_are_still_names(self):
        for names in (["T", "V", "m"], ["T=1", "T=2", "y"], ["%RH", "b", "y"]):
            described = json.loads(self.learnt("# a, b, c\n" + table(XZY, names))[0])
            self.assertEqual([i["name"] for i in described["inputs"]], names[:2])
        self.training_refuses(table([["n.a."] * 3, *XZY], NAMES), "data.csv:2")
        self.training_refuses("c,y\nred,oops\nred,1\nblue,2\nred,3\n", "data.csv:2")

    def test_arrays_of_other_types_and_tiny_numbers(self):
        rows = [[7, 200], [3, 1], [9, 50]]
        expected = self.learnt(table(rows, None))
        for dtype in ("<f4", ">i2", "<i8", "|u1"):
            self.assertEqual(self.learnt(npy(dtype, "C", rows)), expected)
        negative = [[-7, 2], [3, -1]]
        self.assertEqual(self.learnt(npy("<i2", "F", negative)), self.learnt(table(negative, None)))
        self.assertEqual(
            self.learnt("1.2345-101 1\n-2.50+100 2\n"), self.learnt("1.2345e-101 1\n-2.5e100 2\n")
        )
        self.training_refuses(
            npy("<f8", "C", [[1, 2], [math.nan, 3]]), "data.csv:2: column 1", "missing"
        )
        self.training_refuses(npy("<f8", "F", rows).replace(b"(3,", b"(9,"), "cut short")
        self.training_refuses(npy("<f8", "C", rows).replace(b"<f8", b"<c8"), "no plain array")
        self.training_refuses(npy("<f8", "C", rows) * 2, "more than one array")

    def test_binary_files_are_not_blamed_on_their_encoding(self):
        with zipfile.ZipFile(workbook := io.BytesIO(), "w") as z:
            z.writestr("[Content_Types].xml", "<a/>")
        self.training_refuses(workbook.getvalue(), "workbook", "as CSV")
        self.training_refuses(struct.pack("<99d", *range(99)), "a binary file")
        self.training_refuses(gzip.compress(table().encode())[:-9], "cut short")

    def test_composed_and_decomposed_spellings_are_one_label(self):
        text = table().replace("red", "café").replace("size", "été")
        apart = unicodedata.normalize("NFD", text)
        self.train(text + apart.partition("\n")[2])
        described = json.loads(self.ok("info", "model", "--json"))
        self.assertEqual(described["inputs"][1]["categories"], ["blue", "café", "green"])
        self.assertEqual(self.predicted(apart), self.predicted(text))

    def test_a_category_that_is_typed_another_way_is_no_new_one(self):
        self.train(table())
        for spelling in ("red.", "\uff52\uff45\uff44"):
            self.training_refuses(changed(9, 1, spelling), "data.csv:11: column 2", "--text 2")
            self.assertEqual(self.predicted(changed(9, 1, spelling)), self.predicted(table()))

    def test_predictions_keep_the_place_of_empty_rows(self):
        self.train("a,b,y\n1,2,3\n4,5,6\n7,8,10\n")
        header, first, second = self.predicted("a,b\n1,2\n3,4\n")
        self.assertEqual(
            self.predicted("a,b\n,\n1,2\n\n3,4\n,\n\n"), [header, ["NA"], first, second, ["NA"]]
        )
        self.train("x,y\n1,2\n2,4\n3,6\n")
        self.assertEqual(
            [row == ["NA"] for row in self.predicted("x\n1\n\n3\n\n")[1:]], [False, True, False]
        )

    def test_a_table_that_would_grow_too_much_is_refused_before_it_does(self):
        self.write("a,b,y\n" + "".join(f"{i % 7},c{i % 9999},{i % 5}\n" for i in range(30000)))
        self.refused(
            ["train", "data.csv", "-o", "model"], "9999 categories", "--ignore 2", "2.4 GB"
        )
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 1 << 20)  # kB

    def follow(self, content, *answers):
        """Trains with the flags that the refusals name: of each, the one at that place."""
        flags = []
        for answer in answers:
            arguments = [PROGRAM, "train", self.write(content), "-o", "model", *QUICK, *flags]
            message = subprocess.run(arguments, capture_output=True, text=True).stderr
            advice = re.findall(r"(--[a-z-]+)(?: (\d+|point|comma|drop|keep)\b)?", message)
            self.assertGreater(len(advice), answer, message)
            flags += filter(None, advice[answer])
        info, weights = self.learnt(content, *flags)
        return [i.get("range", i.get("categories")) for i in json.loads(info)["inputs"]], weights

    def test_following_any_advice_gives_the_model_of_the_clean_table(self):
        def beside(cells, **style):
            return table(
                [[c, *r] for c, r in zip(cells, XZY, strict=True)],
                **{"header": ["a", *NAMES]} | style,
            )

        def with_first(cell):
            return table([*XZY[:5], [cell, *XZY[5][1:]], *XZY[6:]], NAMES)

        clean, shorter = table(XZY, NAMES), table(XZY[:5] + XZY[6:], NAMES)
        houses = [[draw.randrange(700, 3000), draw.randrange(1000, 9000)] for _ in range(12)]
        grouped = [[f"{v:,}" for v in row] for row in houses]
        dotted = [[cell.replace(",", ".") for cell in row] for row in grouped]
        large = [round(draw.uniform(1e6, 1e7), 2) for _ in XZY]
        counts, dates = list(range(1, 13)), [f"2020-01-{1 + i // 2:02}T12:00" for i in range(12)]
        squares = [[i, f"{i * i + 0.5}"] for i in range(9)]
        cases = {
            "thousands": (table(grouped, "ab", ";"), [0], table(houses, "ab")),
            "or decimals": (table(grouped, "ab", ";"), [1], table(dotted, "ab")),
            "points for thousands": (table(dotted, "ab", "\t"), [0], table(houses, "ab")),
            "typed with spaces": (
                table([[731, 1], *dotted], "ab", " "),
                [0],
                table([[731, 1], *houses], "ab"),
            ),
            "quoted thousands": (
                beside(f'"{row[1]}"' for row in grouped),
                [0],
                beside(h[1] for h in houses),
            ),
            "millions": (beside(f'"{v:,}"' for v in large), [0], beside(large)),
            "wavelengths": (table(XZY, [400, 450, 500]), [0], clean),
            "or a row": (table(XZY, [400, 450, 500]), [1], table([[400, 450, 500], *XZY], NAMES)),
            "beside text": (
                beside("pq" * 6, header=["kind", 400, 450, 500]),
                [0],
                beside("pq" * 6),
            ),
            "pandas": (table(squares, "01"), [0], table(squares, "xy")),
            "a word among numbers": (table(XZY, [400, 450, "y"]), [0], clean),
            "a counter": (beside(counts), [0], clean),
            "without a header": (beside(counts, header=None), [0], clean),
            "with gaps": (beside([*range(5), *range(9, 16)]), [0], clean),
            "an unnamed index": (beside(counts, header=["", *NAMES]), [0], clean),
            "a repeated name": (
                beside(counts, header=["x", *NAMES]),
                [0, 0],
                table([r[1:] for r in XZY], "zy"),
            ),
            "identifiers": (beside(f"run{i}" for i in counts), [0], clean),
            "dates": (beside(dates), [0], clean),
            "a fill value": (with_first("-9999"), [0], shorter),
            "a huge one": (with_first("9.97e36"), [0], shorter),
            "in the target": (table([*XZY, [0, 0, -999.9]], NAMES), [0], clean),
            "a missing cell": (with_first(""), [1], shorter),
            "a footer": (ALIGNED + "Loop time of 1.5 on 1 procs\nDone\n", [0], clean),
            "totals": (clean + "Total,1,2\n", [0], clean),
            "a title": ("12 5\n" + ALIGNED, [0], clean),
            "a long heading": ("a,b,c\nmade by 2,of 3\nd,e,e\n" + table(XZY, None), [0], clean),
            "settings": ("TITLE,a,b\nFIRST,8,9\nLAST,2,1\nDATA\n" + table(XZY, None), [0], clean),
            "numbered channels": ("t,1,2\ns,Volt,Volt\n" + table(XZY, None), [0], clean),
            "sections": ("STEP\n0\nBOX\n0 10\n0 10\nATOMS x z y\n" + ALIGNED, [0], clean),
            "of words": ("Our trial\n" + ALIGNED, [0], clean),
            "row names": (beside([i + 0.5 for i in counts], header=NAMES), [1], clean),
        }
        for name, (content, answers, meant) in cases.items():
            with self.subTest(name):
                self.assertEqual(self.follow(content, *answers), self.follow(meant))
        self.assertEqual(self.follow(beside(counts), 1)[0][0], [1, 12])
        self.assertEqual(self.follow(with_first("-9999"), 1)[0][0][0], -9999)
        self.assertEqual(self.follow(with_first(""), 0)[0][1:], self.follow(clean)[0][1:])
        self.assertEqual(self.follow(beside(["$5", "$7"] * 6), 0)[0][0], ["$5", "$7"])
        self.assertEqual(self.follow(beside(["Red", "red"] * 6), 0)[0][0], ["Red", "red"])

    def test_no_row_of_placeholders_is_lost_in_silence(self):
        self.train("a,b,y\n1,2,3\n4,5,6\n7,8,10\n")
        for cells in (
            "#REF!,#REF!",
            "#NV,#NV",
            "-,-",
            "****,****",
            "<0.1,<0.2",
            "O.5,O.6",
            "m,3.5",
        ):
            for rows in (f"{cells}\n1,2\n3,4\n", f"1,2\n{cells}\n3,4\n"):
                self.refused(["predict", "model", self.write("a,b\n" + rows)], "not a number")
        self.assertEqual(len(self.predicted("Title,\n,\n1,2\n3,4\n", "--skip", "2")), 3)
        self.train("who,kind,y\n@ann,p,1\n@bob,q,2\n@ann,q,4\n", "--ignore", "who")
        self.assertEqual(len(self.predicted("who,kind,note\n@ann,p,again\n@bob,q,\n")), 3)

    def test_columns_are_not_swapped_or_split_in_silence(self):
        self.train("t,T,y\n1,2,3\n4,1,6\n7,8,10\n")
        self.assertEqual(self.predicted("T,t\n2,1\n"), self.predicted("1,2\n"))
        self.refused(["predict", "model", self.write("t,y\n1,2\n")], 'no column named "T"')
        self.train("a,b,y\n1,2,3\n4,1,6\n7,8,10\n")
        self.refused(["predict", "model", self.write("# b (m) a (m)\n5 2\n")], '"b" before "a"')
        self.refused(["predict", "model", self.write("b (m) a (m)\n5 2\n")], 'named "a"')
        self.training_refuses("x,y\n0,5,1,25\n1,5,2,25\n2,5,6,75\n", "decimal commas")
        spaced = "a b\n0,5 100,5\n1,5 300,25\n2,5 200,5\n"
        self.assertEqual(self.learnt(spaced), self.learnt(spaced.replace(",", ".")))
        self.train("x,y\n1,2\n2,4\n3,6\n")
        self.refused(["predict", "model", self.write("x\n1,5\n2,5\n")], "--decimal comma")

    def test_a_heading_that_shows_another_order_is_not_passed_over(self):
        self.train(table(XZY, NAMES))
        for heading in ("# z[m] x[m]", "# 1:z 2:x", "# z x\n# run 3 of today"):
            path = self.write(heading + "\n0.5,0.25\n0.1,0.75\n")
            self.refused(["predict", "model", path], '"z" before "x"')
        prose = "# Scan along z at fixed x\n# on the second day\n"
        self.assertEqual(self.predicted(prose + "0.5,0.25\n"), self.predicted("0.5,0.25\n"))
        bare = table(XZY, None)
        self.assertEqual(self.learnt("# run 3, T set = 300, P set=2\n" + bare), self.learnt(bare))
        self.train("% x,z,T (K) @ t=0.1\n" + table(XZY, None))
        self.assertEqual(
            self.predicted("% z,x,T (K) @ t=0.1\n0.5,0.25,1\n"), self.predicted("0.25,0.5\n")
        )

    def test_unnamed_columns_that_fit_two_layouts_are_asked_about(self):
        self.train(table([[0.5, *row] for row in XZY], None), "--ignore", "1")
        expected = self.predicted("0.25,0.75\n")
        self.refused(["predict", "model", self.write("0.25,0.75,0.5\n")], "--with-targets")
        self.assertEqual(self.predicted("0.25,0.75,0.5\n", "--with-targets"), expected)
        self.assertEqual(self.predicted("0.5,0.25,0.75\n", "--no-targets"), expected)
        self.assertEqual(self.predicted("run7,0.25,0.75\n"), expected)
        self.train(table([[*row, 0.5] for row in XZY], None), "--ignore", "4")
        self.assertEqual(self.predicted("0.25,0.75,0.5\n")[1], expected[1])

    def test_categories_that_may_be_numbers_rule_out_no_layout(self):
        rows = [[i + 0.5, row[0], ["0", "1", "3+"][i % 3], row[2]] for i, row in enumerate(XZY)]
        self.train(table(rows, "ixcy"), "--ignore", "i", "--text", "c")
        self.refused(["predict", "model", self.write("7,0.5,3+\n")], "--no-targets")
        self.assertEqual(
            self.predicted("7,0.5,3+\n", "--no-targets"), self.predicted("x,c\n0.5,3+\n")
        )

    def test_a_fill_value_is_found_beside_wide_and_constant_columns(self):
        for usual, fill in (
            ([9 + 270 * i for i in range(12)], -999),
            ([10 ** (i / 2 - 1) for i in range(12)], -9999),
            ([40 * i - 200 for i in range(12)], 999),
            ([0.1] * 12, -9999),
        ):
            rows = [[r[0], v] for r, v in zip(XZY, usual, strict=True)]
            filled = table([*rows, [0.5, fill]], "xy")
            self.assertEqual(self.follow(filled, 0), self.follow(table(rows, "xy")))
        self.train(table([[r[0], (9, 19, 29, 99)[i % 4]] for i, r in enumerate(XZY)], "xy"))
        self.write(table([[x / 4, math.exp(x / 5)] for x in range(60)], "xy"))
        self.ok("train", "data.csv", "-o", "model", "--hidden", "0")
        self.refused(["eval", "model", self.write("x,y\n1,-9999\n")], "--fill-values")

    def test_a_damaged_row_among_others_is_not_called_a_footer(self):
        for line in ("1,2", "oops,1,2"):
            path = self.write(table([*XZY[:5], [line], *XZY[5:]], NAMES))
            done = subprocess.run(
                [PROGRAM, "train", path, "-o", "m"], capture_output=True, text=True
            )
            self.assertIn("data.csv:7", done.stderr)
            self.assertNotIn("--last-line", done.stderr)
        path = self.write(table([["12a", 1, 2], *XZY], NAMES))
        done = subprocess.run([PROGRAM, "train", path, "-o", "m"], capture_output=True, text=True)
        self.assertTrue(done.stderr.endswith('"12a" is not a number\n'), done.stderr)

    def test_a_fill_value_is_named_in_training_and_in_prediction(self):
        filled = changed(7, 0, "-9999")
        self.training_refuses(filled, "data.csv:9: column 1 (size)", "-9999")
        self.train(table())
        self.refused(
            ["predict", "model", self.write(filled)], "data.csv:9: column 1", "--fill-values"
        )
        self.refused(["eval", "model", self.write(changed(7, 3, "-9999"))], "data.csv:9: column 4")
        self.assertEqual(self.predicted(filled, "--fill-values", "drop")[8], ["NA"])


class Gzip(Reading):
    def test_a_cut_is_found_where_a_buffer_ends(self):
        self.train("x,y\n1,2\n2,4\n3,6\n")
        packer = zlib.compressobj(wbits=31)
        start = packer.compress(b"1.5\n" * 2**15 + b"2\n2\n2\n") + packer.flush(zlib.Z_SYNC_FLUSH)
        whole = start + packer.compress(b"2.5\n" * 9) + packer.flush()
        for size in (2, 10, len(start) - 5, len(start), len(whole) - 8, len(whole) - 1):
            self.refused(["predict", "model", self.write(whole[:size])], "cut short")
        rows = gzip.compress(b"1.5\n" * 2**17)
        for size in range(len(rows) - 400, len(rows), 3):
            self.refused(["predict", "model", self.write(rows[:size])], "cut short")
        array = gzip.compress(npy("<f8", "F", [[1.5]] * 2**14))
        for size in range(len(array) - 9, len(array)):
            self.refused(["predict", "model", self.write(array[:size])], "cut short")

    def test_every_member_is_read(self):
        for whole in (table().encode(), npy("<f8", "C", [[i % 5, i / 2] for i in range(40)])):
            expected = self.learnt(whole)
            first, second = gzip.compress(whole[:301]), gzip.compress(whole[301:])
            for padding in (b"", bytes(1), bytes(2**16 - len(first) - 1), gzip.compress(b"")):
                self.assertEqual(self.learnt(first + padding + second + padding), expected)

    def test_other_data_after_a_member_is_refused(self):
        packed, more = gzip.compress(table().encode()), table(header=None).encode()
        self.training_refuses(packed + more, "other data follows")
        self.training_refuses(packed + bytes(9) + more, "other data follows")
        self.training_refuses(packed + packed[:1], "cut short")
        self.training_refuses(gzip.compress(npy("<f8", "C", [[1, 2], [3, 5]])) + more, "follows")
        self.train(table())
        done = subprocess.run(
            [PROGRAM, "predict", "model"], input=packed + more, capture_output=True
        )
        self.assertIn(b"stdin: other data follows", done.stderr)

    def test_damage_above_the_last_line_is_found(self):
        packed = gzip.compress(b"x,y\n1,2\n2,4\n3,6\n" + b"4,8\n" * 10**5, compresslevel=0)
        path = self.write(packed.replace(b"2,4", b"2,5"))
        self.refused(["train", path, "-o", "model", "--last-line", "4", *QUICK], "damaged")


def npy_with_header(header, data, version=1):
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + data


class ArrayHeaders(Reading):
    BY_COLUMN = struct.pack("<6d", 7, 3, 9, 200, 1, 50)

    def test_any_spelling_of_the_dict_gives_the_same_table(self):
        expected = self.learnt("7,200\n3,1\n9,50\n")
        for header in (
            "{'descr': '<f8', 'fortran_order': True, 'shape': (3, 2, ), }    \n",
            '{"descr": "<f8", "fortran_order": True, "shape": (3, 2)}',
            "{'descr': '<f8', \"fortran_order\": True, 'shape': (3, 2)}",
            "{'descr':'<f8','fortran_order':\tTrue,'shape':(3,2)}",
            " { 'shape' : ( 3 , 2 ) ,\n 'fortran_order' :\n True , 'descr' : '<f8' }",
            "{u'descr': u'<f8', u'fortran_order': True, u'shape': (3L, 2L)}",
            "{'descr': '<f8', # 'shape': (2, 3)\n'fortran_order': True, 'shape': (3, 2)}",
        ):
            for version in (1, 2, 3):
                with self.subTest(header, version=version):
                    content = npy_with_header(header, self.BY_COLUMN, version)
                    self.assertEqual(self.learnt(content), expected)
        column = "{'descr': '<f8', 'fortran_order': True, 'shape': (6, ), }"
        self.assertEqual(
            self.predicted(npy_with_header(column, self.BY_COLUMN)),
            self.predicted("7\n3\n9\n200\n1\n50\n"),
        )

    def test_a_header_that_leaves_a_doubt_is_refused(self):
        header = "{'descr': '<f8', 'fortran_order': True, 'shape': (3, 2)}"
        for old, new, message in (
            ("'fortran_order': True, ", "", 'no "fortran_order"'),
            ("fortran_order", "order", "unknown key"),
            ("True", "true", "damaged"),
            ("(3, 2)", "(-3, 2)", "damaged"),
            ("}", "} 7", "damaged"),
            ("(3, 2)", "(3, 2, 1)", "two dimensions"),
            ("(3, 2)", "()", "two dimensions"),
            ("'<f8'", "[('x', '<f8')]", "no plain array"),
            ("'<f8'", "'<f8,<f8'", "no plain array"),
        ):
            with self.subTest(new):
                content = npy_with_header(header.replace(old, new), self.BY_COLUMN)
                self.training_refuses(content, message)


class Brackets(Reading):
    def test_a_separator_inside_brackets_is_part_of_the_name(self):
        for separator in ",;| ":
            for pattern in (
                ["speed (m/s, in)", "load [N, in]", "power (W, out)"],
                ["f(x,y)", "g(h(a,b),c)", "T{1,2}"],
                ["x", "bin(0,5]", "y"],
            ):
                names = [name.replace(",", separator) for name in pattern]
                expected = self.learnt(table(XZY, [f'"{name}"' for name in names]))
                content = table(XZY, names, separator)
                for text in (content, "# " + content, "A title\n" + content):
                    with self.subTest(text.partition("0.")[0]):
                        self.assertEqual(self.learnt(text), expected)

    def test_commas_in_brackets_above_columns_of_spaces(self):
        for names in (["f(x,y)", "g(x,y)", "h"], ["x (m)", "z (m, up)", "y"]):
            self.assertEqual(self.names("# " + table(XZY, names, " ")), names)

    def test_such_names_are_matched_and_listed(self):
        names = ["x", "f(x,t)", "g(x,t)"]
        content = table(XZY, names)
        self.assertEqual(self.names(content * 2, "--target", "f(x,t),g(x,t)"), names)
        self.train(content)
        swapped = table([row[::-1] for row in XZY], names[::-1])
        self.assertEqual(self.predicted(swapped), self.predicted(content))

    def test_a_category_may_have_them_too(self):
        content = table().replace("red", "red (dark, matt)")
        quoted = table().replace("red", '"red (dark, matt)"')
        self.assertEqual(self.learnt(content), self.learnt(quoted))


class Remarks(Reading):
    SWAPPED = table([[z, x, y] for x, z, y in XZY], None, "  ")

    def test_a_phrase_is_not_the_names(self):
        for names in ("x z y", "time speed load", "T V m", "time by bz", "time in out"):
            expected = self.learnt(f"{names}\n{ALIGNED}")
            for heading in (
                f"# {names}\n# generated by run.py\n",
                f"# generated by run.py\n# {names}\n",
                f"% {names}\n% Written with care\n% sorted on x\n",
                f"{names}\nresults from Monday\n",
                f"# Simulation results file\n# {names}\n" if names != "T V m" else f"# {names}\n",
            ):
                with self.subTest(heading):
                    self.assertEqual(self.learnt(heading + ALIGNED), expected)
        self.assertEqual(self.learnt("# generated by run.py\n" + ALIGNED), self.learnt(ALIGNED))

    def test_other_remarks_are_asked_about(self):
        for names, remark in (
            ("# x z y", "# checked twice today"),
            ("# time speed load", "# erzeugt mit run.py"),
            ("Time Speed Load", "seconds knots tonnes"),
        ):
            with self.subTest(remark):
                content, target = f"{names}\n{remark}\n{ALIGNED}", names.split()[-1]
                self.training_refuses(content, "line 1 or line 2", "--skip 1", "--target")
                self.assertEqual(self.names(content, "--skip", "1"), remark.split()[-3:])
                self.assertEqual(self.names(content, "--target", target), names.split()[-3:])

    def test_a_remark_that_mentions_columns_does_not_reorder_them(self):
        self.train("x z y\n" + ALIGNED)
        self.assertEqual(
            self.predicted("# x z y\n# z versus x\n" + ALIGNED), self.predicted(ALIGNED)
        )

    def test_files_are_joined_by_their_names(self):
        expected = self.learnt("x z y\n" + ALIGNED * 2)
        second = self.write("# z x y\n# generated by run.py\n" + self.SWAPPED, "second")
        self.assertEqual(
            self.learnt("# x z y\n# generated by run.py\n" + ALIGNED, second), expected
        )

    def test_files_are_not_joined_against_their_headings(self):
        for heading in (
            "# {}\n# run_3 v2 T_300\n",
            "# {}\n# made 3 May 2020\n# checked twice today\n",
            "# the columns are: {}\n",
        ):
            with self.subTest(heading):
                first = heading.format("x z y") + ALIGNED
                self.train(first, self.write(first, "second"))
                self.write(heading.format("z x y") + self.SWAPPED, "second")
                self.refused(
                    ["train", "data.csv", "second", "-o", "m"], "second:1", "another order"
                )
        sweep = "# T = {}, P = {}, steady\n" + ALIGNED
        self.train(sweep.format(1, 2), self.write(sweep.format(2, 1), "second"))


class Levels(Reading):
    def test_the_levels_of_a_header_are_joined(self):
        joined = ["a mean", "a std", "b mean"]
        indexed = [[(7 * i) % 12 + 0.5, *row] for i, row in enumerate(XZY)]
        labelled = [["pq"[i % 2], *row] for i, row in enumerate(XZY)]
        for heading, rows, names in (
            ("a,a,b\nmean,std,mean", XZY, joined),
            ("a,,b\nmean,std,mean", XZY, joined),
            ("b,a,\nmean,mean,std", XZY, ["b mean", "a mean", "a std"]),
            ("Trial,,\na,a,b\nmin,max,min", XZY, ["a min", "a max", "b min"]),
            ("u,u,v\na,a,a\np,q,p", XZY, ["u a p", "u a q", "v a p"]),
            ("in,in,out\nx,z,y", XZY, NAMES),
            ("Operator,Ann,\nx,>5,y", XZY, ["x", ">5", "y"]),
            ("in,in,out\nx,z,y\nm,m,s", XZY, NAMES),
            ("t,a,a,b\n,mean,std,mean", indexed, ["t", *joined]),
            ("t,a,a,b\n,mean,std,max", indexed, ["t", "a mean", "a std", "b max"]),
            ("t,a,c,b\n,mean,std,max", indexed, ["t", "a mean", "c std", "b max"]),
            ("t,x,z,y\n,m,m,s", indexed, ["t", *NAMES]),
            (",a,a,b\n,mean,std,mean\nt,,,", indexed, ["t", *joined]),
            (",a,a,b\n,mean,std,mean\nt,,,", labelled, ["t", *joined]),
            ("what,a,a,b\nhow,mean,std,mean\nt,,,", indexed, ["t", *joined]),
            (",a,c,b\n,sum,sum,sum\nt,,,", indexed, ["t", "a sum", "c sum", "b sum"]),
            (",v,v,v\nyear,2019,2020,2021\nt,,,", indexed, ["t", "v 2019", "v 2020", "v 2021"]),
        ):
            with self.subTest(heading):
                content, clean = heading + "\n" + table(rows, None), table(rows, names)
                self.assertEqual(self.learnt(content), self.learnt(clean))
                self.assertEqual(self.predicted(content), self.predicted(clean))

    def test_an_unnamed_index_is_all_that_the_advice_drops(self):
        content = ",a,a,b\n,mean,std,mean\n" + table([[i, *r] for i, r in enumerate(XZY)], None)
        self.training_refuses(content, "--ignore 1")
        self.assertEqual(self.names(content, "--ignore", "1"), ["a mean", "a std", "b mean"])
        self.assertEqual(self.predicted("a,a\nstd,mean\n0.5,0.25\n"), self.predicted("0.25,0.5\n"))

    def test_a_level_of_numbers_is_named_in_the_advice(self):
        content = "a,a,b\n1,2,1\n" + table(XZY, None)
        self.training_refuses(content, "--skip 2")
        self.assertEqual(self.learnt(content, "--skip", "2"), self.learnt(ALIGNED))


class FillsAmongClasses(Reading):
    def test_a_fill_value_is_no_class(self):
        for labels, flags in (
            ([["0"], ["1"], ["2"]], ["--classify"]),
            ([["cat"], ["dog"]], []),
            ([["yes", "0"], ["no", "1"], ["no", "0"]], ["--classify", "--target", "3,4"]),
        ):
            header = ["x", "z", "p", "q"][: 2 + len(labels[0])]
            rows = [[*row[:2], *labels[i % len(labels)]] for i, row in enumerate(XZY)]
            for fill in ("-9999", "-9999.0", "99"):
                with self.subTest(labels=labels, fill=fill):
                    filled = table([[0.5, 0.5, fill, *labels[0][1:]], *rows], header)
                    question = "data.csv:2: column 3 (p)", "--fill-values drop"
                    self.refused(["train", self.write(filled), "-o", "model", *flags], *question)
                    expected = self.learnt(table(rows, header), *flags)
                    self.assertEqual(self.learnt(filled, *flags, "--fill-values", "drop"), expected)
                    self.refused(["eval", "model", "data.csv"], *question)
                    report = self.ok("eval", "model", "data.csv", "--json", "--fill-values", "drop")
                    self.assertEqual(json.loads(report)["rows"], len(rows))

    def test_it_stays_a_class_if_it_is_kept_or_lies_among_the_others(self):
        for classes, flags in (([0, 1, -9999], ["--fill-values", "keep"]), ([97, 98, 99], [])):
            rows = [[row[0], classes[i % 3]] for i, row in enumerate(XZY)]
            self.assertIn(
                f'"{classes[2]}"', self.learnt(table(rows, "xy"), "--classify", *flags)[0]
            )
            self.ok("eval", "model", "data.csv")

    def test_a_row_that_is_dropped_leaves_no_category_behind(self):
        filled = table([["-9999", "pink", "250", "1"], *ROWS])
        self.assertEqual(self.learnt(filled, "--fill-values", "drop"), self.learnt(table()))


if __name__ == "__main__":
    unittest.main()
