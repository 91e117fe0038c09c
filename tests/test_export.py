"""Exported C and Fortran, compiled and run beside the library. CC, CXX and FC are the compilers."""

import os
import re
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from command import (
    PROGRAM,
    Command,
    assert_close,
    numbers_from,
    sample_rows,
    table,
    write_every_model,
    write_model,
)

STRICT = ["-O1", "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Werror"]
FORTRAN = ["-O1", "-std=f2008", "-Wall", "-Wextra", "-Werror", "-ffpe-trap=invalid,zero,overflow"]


def c_call(name, code, widths):
    real, n, k = {"f": "float", "d": "double"}[code], widths[0], widths[-1]
    jacobian = "" if "step" in name else f"{name}_jacobian(x, y + {k}, y + 2 * {k});"
    return f"""for (int row = 0; row < 8; row++) {{
        {real} x[{n}], y[{k} * ({n} + 2)] = {{0}};
        for (int i = 0; i < {n}; i++) x[i] = ({real})next();
        {name}(x, y); {jacobian}
        for (int i = 0; i < {k} * ({n} + 2); i++) printf("%.17g ", (double)y[i]);
        puts("");
    }}
    """


def fortran_call(name, code, widths):
    kind, n, k = {"f": 4, "d": 8}[code], widths[0], widths[-1]
    jacobian = "" if "step" in name else f"call {name}_jacobian(x, again, j)"
    return f"""do row = 1, 8
      block
        use {name}_module
        real({kind}) :: x({n}), y({k}), again({k}) = 0, j({n}, {k}) = 0
        read *, x
        call {name}(x, y)
        {jacobian}
        print '(*(es26.17e3))', y, again, j
      end block
    end do
    """


class Programs(Command):
    def export_all(self, extension):
        self.models = write_every_model()
        for name, _, _ in self.models:
            self.ok("export", name, "-o", name + extension)
        return "".join(Path(name + extension).read_text() for name, _, _ in self.models)

    def compare(self, *compiler):
        subprocess.run(compiler, check=True)
        rows = [row for _, _, widths in self.models for row in sample_rows(widths[0])]
        given = "".join(" ".join(map(repr, row)) + "\n" for row in rows)
        lines = iter(subprocess.check_output(["./a.out"], input=given, text=True).splitlines())
        for name, code, widths in self.models:
            x, k = sample_rows(widths[0]), widths[-1]
            found = [[float(v) for v in next(lines).split()] for _ in x]
            assert_close(
                [row[:k] for row in found], numbers_from("predict", name, rows=x), code, name
            )
            if "step" not in name:
                expected = numbers_from("predict", name, "--jacobian", rows=x)
                assert_close([row[k:] for row in found], expected, code, name)

    def test_c_matches_the_library_and_compiles_as_cpp(self):
        code = (
            self.export_all(".c")
            + """#include <stdio.h>
            static double next(void) { double v; return scanf("%lf", &v) == 1 ? v : 0; }
            int main(void) {"""
        )
        self.write(code + "".join(c_call(*model) for model in self.models) + "}\n", "all.c")
        self.compare(os.environ["CC"], "-std=c99", *STRICT, "all.c", "-lm")
        if os.environ["CXX"]:
            subprocess.run(
                [os.environ["CXX"], "-xc++", *STRICT, "-fsyntax-only", "all.c"], check=True
            )

    @unittest.skipUnless(os.environ["FC"], "there is no gfortran")
    def test_fortran_matches_the_library(self):
        code = self.export_all(".f90") + "program all\ninteger :: row\n"
        self.write(code + "".join(fortran_call(*m) for m in self.models) + "end\n", "all.f90")
        self.compare(os.environ["FC"], *FORTRAN, "all.f90")

    def test_these_models_have_every_activation_of_the_library(self):
        listed = re.search(r"linear, sigmoid(,\s+\w+)+", self.ok("--help"))[0]
        tested = {name.rsplit("_", 1)[0] for name, _, _ in write_every_model()}
        self.assertEqual(set(re.findall(r"\w+", listed)) - tested, set())

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_a_replaced_file_keeps_its_owner(self):
        write_model("plain", "d", [4, 1], ["linear"])
        self.ok("export", "plain", "-o", "owned.c")
        os.chown("owned.c", 1234, 5678)
        self.ok("export", "plain", "-o", "owned.c")
        self.assertEqual(os.stat("owned.c")[4:6], (1234, 5678))

    def test_the_head_states_the_columns_and_names_stay_text(self):
        names = ["*/ #error\\", "a\n#error", "??/", "\u202e色"]
        write_model("odd", "d", [4, 1], ["linear"], names=names)
        self.ok("export", "odd", "-o", "my-model.c")
        subprocess.run([os.environ["CC"], "-std=c99", *STRICT, "-c", "my-model.c"], check=True)
        needed = subprocess.check_output(["nm", "my-model.o"], text=True).splitlines()
        self.assertEqual(
            {line.split()[-1] for line in needed if line.split()[-2] not in "rt"},
            {"my_model", "my_model_jacobian"},
        )
        self.assertIn('x[0]  "*/ #error\\"\n', Path("my-model.c").read_text())
        self.train(table())
        self.ok("export", "model", "-o", "crop.f90")
        for line in ('x(2)  1 if "colour" is "blue", else 0', '"flow rate"  2', 'y(1)  "yield"'):
            self.assertIn(line, Path("crop.f90").read_text())

    def test_an_input_that_float_cannot_resolve_is_refused_and_its_range_is_shown(self):
        clock = table([[1700000000 + 60 * i, i % 7] for i in range(40)], "ty")
        self.train(clock, "--precision", "float")
        for name in ("f.c", "f.f90", "f.onnx"):
            self.refused(["export", "model", "-o", name], '"t"', "--precision double")
        self.train(
            table([[101325, i % 5, i % 7] for i in range(40)], "pxy"), "--precision", "float"
        )
        self.ok("export", "model", "-o", "f.c")
        self.train(clock)
        self.ok("export", "model", "-o", "f.c")
        self.assertIn("1700000000 to 1700002340", Path("f.c").read_text())

    def test_columns_beyond_the_range_of_float_are_refused_in_every_form(self):
        def rows(size, outlier=0):
            return [[size * (1 + i % 7) + outlier * (i == 0), i % 5] for i in range(40)]

        for content, flags, column in (
            (table(rows(1e-47), "ty"), [], 'input 1  "t"'),
            (table(rows(1e42), "ty"), [], 'input 1  "t"'),
            (table(rows(1e37, 4e38), "ty"), ["--no-compress"], 'input 1  "t"'),
            (table(rows(1e-47), "ty"), ["--target", "t"], 'output 1  "t"'),
            (table(rows(1e42), "ty"), ["--target", "t"], 'output 1  "t"'),
            (table(rows(7e37), "ty"), ["--target", "t"], 'output 1  "t"'),
        ):
            self.train(content, "--precision", "float", *flags)
            for name in ("f.c", "f.f90", "f.onnx"):
                with self.subTest(name, content=content[:20], flags=flags):
                    self.refused(["export", "model", "-o", name], column, "--precision double")
            self.train(content, "--precision", "double", *flags)
            self.ok("export", "model", "-o", "f.c")
        for size in (1e-30, 1e30):
            self.train(table(rows(size), "ty"), "--precision", "float")
            self.ok("export", "model", "-o", "f.c")

    def test_names_that_would_not_compile_are_refused(self):
        write_model("model", "d", [1, 1], ["linear"])
        for name in ("exp.c", "class.c", "compl.c", "2d.c", "Sum.f90", "weights1.f90", "model.txt"):
            self.refused(["export", "model", "-o", name], code=2)
            self.assertFalse(Path(name).exists())

    def calls_compile(self, compiler, functions):
        """functions maps each file's name to the function that it should define."""
        write_model("model", "d", [1, 1], ["linear"])
        for name in functions:
            self.ok("export", "model", "-o", f"{name}.c")
        included = "".join(f'#include "{name}.c"\n' for name in functions)
        calls = "".join(f"{function}(x, y);" for function in functions.values())
        self.write(f"{included}void call_all(double *x, double *y) {{ {calls} }}\n", "all")
        subprocess.run([*compiler, "-c", "all", "-o", "all.o"], check=True)

    def test_a_name_is_changed_only_where_the_headers_have_it(self):
        kept = {name: name for name in ("drag", "MLP", "cudaNet", "norm", "uint", "dim3", "EOF")}
        changed = {
            name: f"{name}_model" for name in ("math_errhandling", "INT8_MAX", "NNBLAS_DEVICE")
        }
        self.calls_compile([os.environ["CC"], "-xc", "-std=c99", *STRICT], kept | changed)
        changed["uint"] = "uint_model"
        if os.environ["CXX"]:
            self.calls_compile([os.environ["CXX"], "-xc++", *STRICT], kept | changed)
        changed |= {name: f"{name}_model" for name in ("norm", "dim3", "EOF", "max", "cudaFree")}
        if shutil.which("nvcc"):
            device = "-DNNBLAS_DEVICE=__host__ __device__"
            self.calls_compile(["nvcc", "-x", "cu", device], kept | changed)

    @unittest.skipUnless(os.environ["CXX"], "there is no C++ compiler")
    def test_every_word_of_the_headers_is_refused_or_compiles(self):
        write_model("model", "d", [1, 1], ["linear"])
        self.ok("export", "model", "-o", "drag.c")
        compiler = [os.environ["CXX"], "-xc++"]
        text = subprocess.check_output([*compiler, "-E", "-P", "-dD", "drag.c"], text=True)
        included = ""
        for word in sorted(set(re.findall(r"\b(?!drag)[A-Za-z]\w*", text))):
            export = [PROGRAM, "export", "model", "-o", f"{word}.c"]
            if subprocess.run(export, capture_output=True).returncode == 0:
                included += f'#include "{word}.c"\n'
        subprocess.run([*compiler, "-fsyntax-only", self.write(included, "all")], check=True)

    def test_a_failed_write_leaves_the_old_file(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        write_model("model", "d", [1, 1], ["linear"])
        arguments = [PROGRAM, "export", "model", "-o", self.write("old", "f.c")]
        done = subprocess.run(arguments, preexec_fn=limit, capture_output=True, text=True)
        self.assertIn("cannot write f.c", done.stderr)
        self.assertEqual((Path("f.c").read_text(), sorted(os.listdir())), ("old", ["f.c", "model"]))


if __name__ == "__main__":
    unittest.main()
