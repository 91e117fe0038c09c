"""An activation that is only declared must not build. The argument is a build's folder."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
COMMANDS = Path(sys.argv.pop(1)) / "compile_commands.json"


@unittest.skipUnless(COMMANDS.exists(), "the build does not list its commands")
class NewActivation(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.headers = Path(folder.name)
        self.change("include", "nnblas.h", r"(= \d+)([^,\n]*\n} nnb_activation;)", r"\1, NNB_NEW\2")

    def change(self, folder, header, pattern, replacement):
        text, count = re.subn(pattern, replacement, (SOURCE / folder / header).read_text())
        self.assertEqual(count, 1)
        (self.headers / header).parent.mkdir(exist_ok=True)
        (self.headers / header).write_text(text)

    def fails(self, file, message):
        entry = next(e for e in json.loads(COMMANDS.read_text()) if e["file"].endswith(file))
        compiler, *flags = shlex.split(entry["command"].split(" -o ")[0])
        flags = [flag for flag in flags if flag != "-Werror"]
        command = [compiler, "-I", self.headers, *flags, "-fsyntax-only", entry["file"]]
        done = subprocess.run(command, capture_output=True, text=True, cwd=entry["directory"])
        with self.subTest(file):
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(message, done.stderr)

    def test_each_switch_misses_it(self):
        for file in ("lib/simd/jet_isa.c", "cli/onnx/write.c", "cli/export/program.c"):
            self.fails(file, "NNB_NEW")

    def test_each_table_misses_it_once_it_is_counted(self):
        self.change("lib", "simd/kernels.h", r"(NNBI_ACTIVATION_COUNT =) \w+", r"\1 NNB_NEW")
        for file in ("lib/simd/activation_isa.c", "lib/net/activation.c"):
            self.fails(file, "each activation needs")


if __name__ == "__main__":
    unittest.main()
