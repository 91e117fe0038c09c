"""ONNX Runtime, with I/O binding. It only predicts."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from onnx import helper, load_from_string, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as MissingKernel
from onnxruntime.quantization import quantize_dynamic
from request import Call, Request


def serialised_model(request: Request) -> bytes:
    nodes, constants, current = [], [], "x"
    layers = request.layers()
    for i, (weights, biases) in enumerate(layers):
        constants += [
            numpy_helper.from_array(weights, f"w{i}"),
            numpy_helper.from_array(biases, f"b{i}"),
        ]
        nodes.append(helper.make_node("Gemm", [current, f"w{i}", f"b{i}"], [f"z{i}"]))
        activation = request.hidden if i + 1 < len(layers) else request.output
        current = f"z{i}" if activation == "linear" else f"a{i}"
        if activation == "silu":  # which it fuses
            nodes.append(helper.make_node("Sigmoid", [f"z{i}"], [f"s{i}"]))
            nodes.append(helper.make_node("Mul", [f"z{i}", f"s{i}"], [current]))
        elif activation != "linear":
            nodes.append(helper.make_node(activation.capitalize(), [f"z{i}"], [current]))
    element = helper.np_dtype_to_tensor_dtype(np.dtype(request.dtype))
    graph = helper.make_graph(
        nodes,
        "mlp",
        [helper.make_tensor_value_info("x", element, [request.rows, request.widths[0]])],
        [helper.make_tensor_value_info(current, element, [request.rows, request.widths[-1]])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return bytes(model.SerializeToString())


def in_int8(model: bytes) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantize_dynamic(load_from_string(model), path)
        return path.read_bytes()


def ways(request: Request, threads: int) -> list[Call]:
    if not request.task.startswith("predict"):
        return []
    model = serialised_model(request)
    if request.task == "predict-rough":
        model = in_int8(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if request.dtype == "float64":  # its fused Gemm has no kernel for double
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    try:
        session = onnxruntime.InferenceSession(model, options)
    except MissingKernel:
        return []
    x = onnxruntime.OrtValue.ortvalue_from_numpy(request.data()[0])
    y = onnxruntime.OrtValue.ortvalue_from_numpy(
        np.empty((request.rows, request.widths[-1]), request.dtype)
    )
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_ortvalue_output(session.get_outputs()[0].name, y)
    return [lambda: (session.run_with_iobinding(binding), x, y)]
