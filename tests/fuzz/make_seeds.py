"""Writes the fuzzers' first inputs into model/, checkpoint/ and table/ under the folder given."""

import json
import struct
import sys
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"

TABLES = [
    "a,b,c\n1,2.5,x\n3,-4e2,y\n5,6,x\n",
    '\ufeffTitle;;\r\n\r\n"a a";b;c;\r\n1,5;2;3;\r\n"4,25";5;6;\r\n',
    "# x y z\n 1.0D+03   2\t3\n4 5 6\n# remark\n7 8 NA\n",
    'name\tnote\tv\n色\t"two\nlines ""q"""\t1\nb\tc\t2\n色\tc\t3\n',
    "1234567890123456789e-20",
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


SEEDS = {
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
    "table": [b"\0" + table.encode() for table in TABLES],
}

for kind, seeds in SEEDS.items():
    folder = Path(sys.argv[1]) / kind
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
