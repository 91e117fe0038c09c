"""Writes ONNX files, sound or not, with no library."""

import struct


def varint(n):
    n &= 2**64 - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def tensor(name, dims, numbers=(), code="d", **external):
    start = field(1, dims) + field(2, {"f": 1, "q": 7, "e": 10, "d": 11}[code]) + field(8, name)
    if external:
        return (
            start
            + field(13, [field(1, k) + field(2, v) for k, v in external.items()])
            + field(14, 1)
        )
    return start + field(9, struct.pack(f"<{len(numbers)}{code}", *numbers))


def node(line, **attributes):
    """From "y = Add a b". The node has its output's name."""
    output, _, kind, *inputs = line.split()
    listed = [
        field(1, k) + field({float: 2, int: 3, list: 8}[type(v)], v) for k, v in attributes.items()
    ]
    return (
        field(1, inputs) + field(2, output) + field(3, output) + field(4, kind) + field(5, listed)
    )


def model(nodes, tensors, shape=(0, 2), inputs="x", outputs="y", element=11, opset=17):
    dims = field(1, [field(1, size) if size else field(2, "rows") for size in shape])
    declared = [
        field(1, name) + field(2, field(1, field(1, element) + field(2, dims))) for name in inputs
    ]
    graph = field(1, [node(n) if isinstance(n, str) else n for n in nodes]) + field(5, tensors)
    graph += field(11, declared) + field(12, [field(1, name) for name in outputs])
    return field(1, 8) + field(7, graph) + field(8, field(2, opset))
