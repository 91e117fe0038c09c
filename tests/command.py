"""What the tests of the nnblas command share. NNBLAS names the program."""

import contextlib
import csv
import io
import json
import os
import random
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["NNBLAS"]
DATA = Path(os.environ.get("NNBLAS_DATA_DIR", "missing"))
QUICK = ["--hidden", "2", "--epochs", "3", "--lambda", "0.1", "-q"]

rng = random.Random(1)
HEADER = ["size", "colour", "flow rate", "yield"]
ROWS = []
for i in range(30):
    size, rate = round(rng.uniform(-2, 2), 2), rng.randrange(900, 1200) / 4
    ROWS.append([f"{size}", ["red", "green", "blue"][i % 3], f"{rate}", f"{size + i % 3:.2f}"])


def table(rows=ROWS, header=HEADER, separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in [header] * bool(header) + rows)


def changed(row, column, text):
    rows = [list(r) for r in ROWS]
    rows[row][column] = text
    return table(rows)


@contextlib.contextmanager
def edited_metadata(path):
    content = Path(path).read_bytes()
    end = 8 + struct.unpack("<Q", content[:8])[0]
    header = json.loads(content[8:end])
    yield header["__metadata__"]
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + content[end:])


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def write(self, content, name="data.csv"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def ok(self, *arguments, **options):
        done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def figures(self, *arguments):
        return json.loads(self.ok(*arguments, "--json"))

    def refused(self, arguments, *messages, code=1):
        done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stderr)
        for message in messages:
            self.assertIn(message, done.stderr)

    def train(self, content, *flags):
        self.ok("train", self.write(content), "-o", "model", *QUICK, *flags)

    def predicted(self, content, *flags):
        return list(
            csv.reader(io.StringIO(self.ok("predict", "model", self.write(content), *flags)))
        )

    def training_refuses(self, content, *messages):
        self.refused(["train", self.write(content), "-o", "new", *QUICK], *messages)
        self.assertFalse(Path("new").exists())


def npy(dtype, order, rows):
    code = (
        dtype[0].replace("|", "<")
        + {"f8": "d", "f4": "f", "i8": "q", "i2": "h", "u1": "B"}[dtype[1:]]
    )
    head = repr({"descr": dtype, "fortran_order": order == "F", "shape": (len(rows), len(rows[0]))})
    lines = zip(*rows, strict=True) if order == "F" else rows
    data = b"".join(struct.pack(code, v) for line in lines for v in line)
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(head)) + head.encode() + data


def write_safetensors(path, tensors, metadata=None):
    """tensors maps a name to its struct code, shape and numbers."""
    header, data = {"__metadata__": metadata or {}}, b""
    for name, (code, shape, numbers) in tensors.items():
        packed = struct.pack(f"<{len(numbers)}{code}", *numbers)
        span = [len(data), len(data) + len(packed)]
        header[name] = {
            "dtype": {"f": "F32", "d": "F64"}[code],
            "shape": shape,
            "data_offsets": span,
        }
        data += packed
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


HIDDEN = ["linear", "sigmoid", "tanh", "relu", "leaky_relu", "softplus", "silu", "gelu"]
HIDDEN += ["gelu_tanh", "elu", "sine", "step"]


def write_model(path, code, widths, activations, members=1, compressed=False, names=None):
    """Random weights and scaling. With `compressed`, the first input and output are."""
    draw = random.Random(str(path))

    def numbers(count, low, high):
        return [draw.uniform(low, high) for _ in range(count)]

    tensors = {}
    for m in range(members):
        for layer, (n, width) in enumerate(zip(widths, widths[1:], strict=False)):
            name, bound = f"member{m}." * (m > 0) + str(2 * layer), 2 / n**0.5
            tensors[f"{name}.weight"] = code, [width, n], numbers(width * n, -bound, bound)
            tensors[f"{name}.bias"] = code, [width], numbers(width, -1, 1)
    for side, n in (("input", widths[0]), ("output", widths[-1])):
        tensors[f"nnblas.{side}_offset"] = "d", [n], numbers(n, -1, 1)
        tensors[f"nnblas.{side}_scale"] = "d", [n], numbers(n, 0.5, 2)
        if compressed:
            tensors[f"{side}_knee"] = "d", [n], [0.03] + [0] * (n - 1)
            tensors[f"{side}_centre"] = "d", [n], [0.2] + [0] * (n - 1)
    if "leaky_relu" in activations:
        tensors["leaky_slope"] = "d", [], [0.25]
    metadata = {"nnblas": "2", "seed": "1", "fits": "0", "activations": json.dumps(activations)}
    metadata["output_names"] = json.dumps([f"y{k}" for k in range(widths[-1])])
    write_safetensors(
        path, tensors, metadata | ({"input_names": json.dumps(names)} if names else {})
    )


def write_every_model():
    """Each activation, hidden and last, in both precisions. Returns (name, code, widths)."""
    models = []
    for code in "fd":
        kinds = {f"{g}_{code}": ([3, 11, 2], [g, g]) for g in HIDDEN}
        kinds[f"softmax_{code}"] = [9, 4, 3], ["tanh", "softmax"], 2
        kinds[f"log_softmax_{code}"] = [2, 4, 3], ["relu", "log_softmax"]
        kinds[f"line_{code}"] = [1, 1], ["linear"], 1, True
        kinds[f"ensemble_{code}"] = [2, 40, 17, 5], ["silu", "tanh", "linear"], 3, True
        for name, kind in kinds.items():
            write_model(name, code, *kind)
            models.append((name, code, kind[0]))
    return models


def sample_rows(width):
    """Exact in float. The later ones saturate the units."""
    draw = random.Random(width)
    return [
        [draw.randrange(-999, 999) / 512 * size for _ in range(width)]
        for size in (1,) * 6 + (8, 128)
    ]


def numbers_from(*arguments, rows):
    text = "".join(",".join(map(repr, row)) + "\n" for row in rows)
    reading = ["--no-header", "--separator", "comma", "-q"]
    output = subprocess.check_output([PROGRAM, *arguments, *reading], input=text, text=True)
    return [[float(cell) for cell in line.split(",")] for line in output.splitlines()[1:]]


def assert_close(found, expected, code, what=""):
    """To rounding, beside the largest number of the row."""
    assert len(found) == len(expected) > 0, what
    for got, wanted in zip(found, expected, strict=True):
        allowed = {"f": 1e-4, "d": 1e-12}[code] * max(1, *map(abs, wanted))
        for a, b in zip(got, wanted, strict=True):
            assert abs(a - b) <= allowed, f"{what}: {got} is not {wanted}"
