"""Each allocation of the command fails in turn. It must then end with a message and leave the old
file, or give its usual result. usage: test_starvation.py PRELOADED_LIBRARY STEP

With a step above 1, only so many allocations are tried."""

import gzip
import os
import subprocess
import sys
import unittest
from pathlib import Path

from command import PROGRAM, QUICK, Command, changed, npy, write_model

LIBRARY, STEP = os.path.abspath(sys.argv.pop(1)), int(sys.argv.pop(1))


class Starvation(Command):
    def starve(self, *arguments, output="out"):
        def run(number):
            self.write("old", output)
            settings = {"LD_PRELOAD": LIBRARY, "FAIL_ALLOCATION": str(number)}
            settings |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            done = subprocess.run(
                [PROGRAM, *arguments], capture_output=True, env=os.environ | settings
            )
            return done.returncode, done.stdout, Path(output).read_bytes(), done.stderr

        usual, refusals = run(0), 0
        self.assertEqual(usual[0], 0, usual[3])
        for number in range(1, 10**6, STEP):
            code, printed, written, message = run(number)
            if b"not reached" in message:
                break
            with self.subTest(number=number, message=message):
                if code == 0:
                    self.assertEqual((printed, written), usual[1:3])
                else:
                    self.assertEqual(code, 1)
                    self.assertIn(b"memory", message)
                    self.assertIn(written, (b"old", usual[2]))
                    refusals += 1
        self.assertGreater(refusals, 0)

    def test_models_in_and_out(self):
        write_model("model", "d", [2, 3, 2], ["gelu", "linear"], 2, True, names=["a", "b"])
        for name in ("out.c", "out.f90", "out.onnx"):
            self.starve("export", "model", "-o", name, output=name)
        self.ok("export", "model", "-o", "m.onnx")
        self.starve("import", "m.onnx", "-o", "out")

    def test_tables(self):
        data = self.write(gzip.compress(("# a title\n" + changed(3, 0, "")).encode()))
        self.starve("train", data, "-o", "out", "--fill-missing", "--solver", "adam", *QUICK)
        self.train(changed(3, 0, ""), "--fill-missing")
        self.starve("predict", "model", data, "--jacobian")
        self.starve("eval", "model", data, "--json", "--plot", "out")
        write_model("model", "d", [2, 1], ["linear"])
        self.starve("predict", "model", self.write(npy("<f8", "F", [[1, 2], [3, 4]])))


if __name__ == "__main__":
    unittest.main()
