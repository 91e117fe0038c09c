"""Writes the fuzzers' first inputs into folders under the one given. NNBLAS names the command."""

import gzip
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

from command import PROGRAM, npy, write_every_model
from graphs import model, node, tensor

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"

TABLES = [
    "a,b,c\n1,2.5,x\n3,-4e2,y\n5,6,x\n",
    '\ufeffTitle;;\r\n\r\n"a a";b;c;\r\n1,5;2;3;\r\n"4,25";5;6;\r\n',
    "# x y z\n 1.0D+03   2\t3\n4 5 6\n# remark\n7 8 NA\n",
    'name\tnote\tv\n色\t"two\nlines ""q"""\t1\nb\tc\t2\n色\tc\t3\n',
    "1234567890123456789e-20",
    'TITLE = "t"\nVARIABLES = "x", "y"\n(m) kg/s\n--- ---\n1.5-101 5%\n% c\n2 -9999\n3 1,234.5\n',
    '"a" "b"\n"1" 2 3\n"2" e\u0301 5\n"3" 2020-01-01 6\n',
]


def state_dict(names):
    header, size = {}, 0
    for name, dtype, shape in names:
        length = shape[0] * (shape[1:] or [1])[0] * int(dtype[-2:]) // 8
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [size, size + length]}
        size += length
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


def fixture(name):
    """With and without its checksum, which would stop every change to the data."""
    whole = (FIXTURES / f"{name}-v1.safetensors").read_bytes()
    return [whole, whole.replace(b"crc32", b"other")]


def exported_graphs():
    for name, _, _ in write_every_model():
        subprocess.run([PROGRAM, "export", name, "-o", "m.onnx"], check=True, capture_output=True)
        yield Path("m.onnx").read_bytes()


def written_graphs():
    constants = [
        tensor("w", [2, 2], [1, 2, 3, 4], "e"),
        tensor("b", [2], [1, 2], "f"),
        tensor("o", [], [1]),
    ]
    constants += [tensor(f"i{k}", [1], [k - 1], "q") for k in range(3)] + [
        tensor("u", [2, 1], [1, 2])
    ]
    for nodes in (
        [
            "n = Shape x",
            "g = Gather n i1",
            "l = Slice n i1 i2",
            node("s = Concat g i0", axis=0),
            "f = Reshape x s",
            "e = Unsqueeze f i1",
            "q = Squeeze e i1",
            "t = Transpose w",
            "y = Gemm q t b",
        ],
        [
            "f = Flatten x",
            "k = ConstantOfShape i2",
            "e = Expand k i2",
            "d = Dropout f",
            "c = CastLike d e",
            "n = BatchNormalization c b b b b",
            node("s = Scaler n", offset=[1], scale=[2]),
            "z = MatMul s w",
            "r = Sqrt o",
            "h = PRelu z r",
            "y = Clip h o",
        ],
        [
            "z = MatMul x u",
            "p = Sigmoid z",
            "q = Sub o p",
            node("c = Concat q p", axis=1),
            node("a = ArgMax c", axis=1),
            "l = ArrayFeatureExtractor b a",
            "k = Binarizer p",
            node("y = ZipMap c", classlabels_int64s=[1, 2]),
        ],
    ):
        yield model(nodes, constants)
    yield model([node("c = Concat x t", axis=1), "y = MatMul c w"], constants, (0, 1), "xt")


os.makedirs(sys.argv[1], exist_ok=True)
os.chdir(sys.argv[1])
SEEDS = {
    "onnx": [*exported_graphs(), *written_graphs()],
    "model": fixture("model")
    + [
        state_dict(
            [("0.weight", "F32", [2, 1]), ("0.bias", "F16", [2]), ("2.weight", "BF16", [1, 2])]
        ),
        state_dict(
            [
                ("fc1.weight", "F64", [2, 1]),
                ("fc2.weight", "F16", [2, 2]),
                ("out.weight", "F32", [1, 2]),
            ]
        ),
    ],
    "checkpoint": fixture("checkpoint"),
    "table": [b"\0" + table.encode() for table in TABLES]
    + [b"\0" + gzip.compress(TABLES[0].encode())]
    + [b"\0" + npy(code, order, [[1, 2], [3, 5]]) for code, order in (("<f8", "C"), (">i2", "F"))],
}

for kind, seeds in SEEDS.items():
    folder = Path(kind)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
