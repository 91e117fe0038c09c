"""Which BLAS and LAPACKE libraries configuring accepts, on mocks.

CMAKE and CC name the tools. CACHE is a build's CMakeCache.txt, which knows the other dependencies.
"""

import os
import platform
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
FOUND = re.findall(
    r"^NNBLAS_(?:JANSSON|LBFGS|ZLIB)_.*", Path(os.environ["CACHE"]).read_text(), re.MULTILINE
)
CROSS = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={platform.machine()}"]


def cblas(integer="int"):
    return f"""void cblas_sgemm(void) {{}}
        double cblas_dasum({integer} n, const double *x, {integer} step) {{ return n > 0; }}
    """


def lapacke(integer="int"):
    return f"""int LAPACKE_dpotrf_work(void) {{ return 0; }}
        void LAPACKE_ilaver({integer} *a, {integer} *b, {integer} *c) {{ *a = *b = *c = 3; }}
    """


def openblas(config):
    return f'{cblas()} const char *openblas_get_config(void) {{ return "{config}"; }}\n'


class Mocks(unittest.TestCase):
    arguments = ()

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.root = Path(folder.name)

    def configure(self, blas, separate=None, name="mock", cblas_int="int", lapack_int="int"):
        """One build folder serves every call, so nothing may be remembered from the last."""
        prefix = Path(tempfile.mkdtemp(dir=self.root))
        (prefix / "lib").mkdir()
        (prefix / "include").mkdir()
        (prefix / "include/cblas.h").write_text(
            f"void cblas_sgemm(void); double cblas_dasum({cblas_int}, const double *, {cblas_int});"
        )
        (prefix / "include/lapacke.h").write_text(f"#define lapack_int {lapack_int}\n")
        libraries = {"BLAS": (name, blas), "LAPACKE_LIBRARY": ("second", separate or lapacke())}
        command = [os.environ["CMAKE"], "-S", SOURCE, "-B", self.root / "build", *self.arguments]
        for option, (stem, code) in libraries.items():
            path = prefix / f"lib/lib{stem}.so"
            compiler = [os.environ["CC"], "-shared", "-fPIC", "-xc", "-", "-o", path]
            subprocess.run(compiler, input=code, text=True, check=True)
            command.append(f"-DNNBLAS_{option}={path}")
        command += [f"-DNNBLAS_{part}=OFF" for part in ("FORTRAN", "CLI", "EXAMPLES", "TESTS")]
        command += ["-DCMAKE_Fortran_COMPILER=NOTFOUND", *(f"-D{entry}" for entry in FOUND)]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, " ".join(done.stderr.split())

    def linked(self, *mock, **options):
        code, errors = self.configure(*mock, **options)
        self.assertEqual(code, 0, errors)
        return re.findall(r" -l(mock|second)", (self.root / "build/nnblas.pc").read_text())

    def refused(self, message, *mock, **options):
        code, errors = self.configure(*mock, **options)
        self.assertNotEqual(code, 0)
        self.assertIn(message, errors)


class Native(Mocks):
    def test_64_bit_libraries_are_refused_whatever_their_headers_say(self):
        if platform.machine() in ("x86_64", "aarch64"):
            self.refused("libmock.so has 64-bit integers", cblas("long long"))
        self.refused("libsecond.so has 64-bit integers", cblas(), lapacke("long long"))

    def test_64_bit_headers_are_refused(self):
        self.refused("cblas.h has 64-bit integers", cblas(), cblas_int="long long")
        self.refused("lapacke.h has 64-bit integers", cblas(), lapack_int="long long")

    def test_old_openblas_is_refused(self):
        self.refused("is OpenBLAS 0.3.17. libnnblas needs 0.3.18", openblas("OpenBLAS 0.3.17.dev"))
        self.refused("too old to state its version", openblas("DYNAMIC_ARCH Haswell"))

    def test_a_second_lapacke_is_linked_only_if_needed(self):
        self.assertEqual(self.linked(openblas("OpenBLAS 0.3.18 ") + lapacke()), ["mock"])
        self.assertEqual(self.linked(cblas()), ["second", "mock"])


class Cross(Mocks):
    arguments = CROSS

    def test_libraries_are_judged_without_running_them(self):
        self.refused("64-bit integers", cblas("long long"), name="blis64")
        self.refused("64-bit integers", openblas("OpenBLAS 0.3.21  USE64BITINT "))
        self.refused("is OpenBLAS 0.3.9.", openblas("OpenBLAS 0.3.9 "))
        self.assertEqual(self.linked(openblas("OpenBLAS 0.3.18 ")), ["second", "mock"])


if __name__ == "__main__":
    unittest.main()
