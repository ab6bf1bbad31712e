"""Small models as people deploy them: quantized, fused by ONNX Runtime, or recurrent."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization

node = helper.make_node
LEVELS = onnxruntime.GraphOptimizationLevel


def save(path, nodes, weights, inputs, outputs=("y",), opset=17, ir_version=9):
    """`inputs` gives each one's shape, or its type and shape."""
    typed = {
        name: one if isinstance(one, tuple) else (onnx.TensorProto.FLOAT, one) for name, one in inputs.items()
    }
    ports = [helper.make_tensor_value_info(name, *one) for name, one in typed.items()]
    results = [onnx.ValueInfoProto(name=one) if isinstance(one, str) else one for one in outputs]
    arrays = {name: np.asarray(value) for name, value in weights.items()}
    constants = [
        numpy_helper.from_array(np.float32(a) if a.dtype == float else a, name) for name, a in arrays.items()
    ]
    domains = {"": opset} | {one.domain: 1 for one in nodes if one.domain}
    opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
    graph = helper.make_graph(nodes, "net", ports, results, constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return path


def normal(*shape, seed=0):
    fan = np.prod(shape[1:]) if len(shape) > 2 else shape[0]
    return np.random.default_rng([seed, *shape]).normal(size=shape) * np.sqrt(2 / fan)


def convolutional(path):
    nodes = [
        node("Conv", ["x", "c1", "b1"], ["a"], pads=[1] * 4),
        node("Relu", ["a"], ["b"]),
        node("Conv", ["b", "c2", "b3"], ["c"], pads=[1] * 4),
        node("Add", ["c", "b"], ["d"]),
        node("Relu", ["d"], ["e"]),
        node("MaxPool", ["e"], ["f"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", ["f"], ["g"]),
        node("MatMul", ["g", "w1"], ["h"]),
        node("Add", ["h", "b2"], ["i"]),
        node("Relu", ["i"], ["j"]),
        node("Gemm", ["j", "w2"], ["y"]),
    ]
    weights = {"c1": normal(16, 1, 3, 3), "c2": normal(16, 16, 3, 3), "b1": normal(16) / 4, "b2": normal(32)}
    first = normal(256, 32)
    return save(
        path,
        nodes,
        weights | {"b3": normal(16, seed=1) / 4, "w1": first - first.mean(0), "w2": normal(32, 4)},
        {"x": [1, 1, 8, 8]},
    )


def optimized(source, path, level=LEVELS.ORT_ENABLE_EXTENDED):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.optimized_model_filepath = level, str(path)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(source, options)
    return path


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.feeds = iter([{"x": np.float32(sample[None])} for sample in samples])

    def get_next(self):
        return next(self.feeds, None)


def quantized(source, path, samples, form):
    """With 7-bit weights, whose sums saturate on no processor."""
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
    else:
        kinds = {"activation_type": quantization.QuantType.QUInt8, "per_channel": True, "reduce_range": True}
        quantization.quantize_static(
            source, path, Calibration(samples), quantization.QuantFormat[form], **kinds
        )
    return path


def recurrent(path, unrolled, steps=8, width=8, size=16):
    """One LSTM node, or the same network in plain operators."""
    weights = {"w": normal(width, 4 * size), "r": normal(size, 4 * size), "out": normal(size, 4)}
    if not unrolled:
        weights |= {"w": weights["w"].T[None], "r": weights["r"].T[None], "shape": [1, size]}
        nodes = [
            node("Transpose", ["x"], ["t"], perm=[1, 0, 2]),
            node("LSTM", ["t", "w", "r"], ["", "last"], hidden_size=size),
            node("Reshape", ["last", "shape"], [f"h{steps}"]),
        ]
    else:
        weights |= {"h0": np.zeros((1, size)), "c0": np.zeros((1, size))} | {f"n{t}": t for t in range(steps)}
        nodes = []
        for t in range(steps):
            i, o, f, g = (f"{gate}{t}" for gate in "iofg")
            nodes += [
                node("Gather", ["x", f"n{t}"], [f"x{t}"], axis=1),
                node("MatMul", [f"x{t}", "w"], [f"a{t}"]),
                node("Gemm", [f"h{t}", "r", f"a{t}"], [f"s{t}"]),
                node("Split", [f"s{t}"], [i, o, f, g], axis=1),
                *(node("Sigmoid", [gate], [gate.upper()]) for gate in (i, o, f)),
                node("Tanh", [g], [g.upper()]),
                node("Mul", [f.upper(), f"c{t}"], [f"k{t}"]),
                node("Mul", [i.upper(), g.upper()], [f"m{t}"]),
                node("Add", [f"k{t}", f"m{t}"], [f"c{t + 1}"]),
                node("Tanh", [f"c{t + 1}"], [f"u{t}"]),
                node("Mul", [o.upper(), f"u{t}"], [f"h{t + 1}"]),
            ]
    return save(
        path, [*nodes, node("MatMul", [f"h{steps}", "out"], ["y"])], weights, {"x": [1, steps, width]}
    )


def pinned_spec(path, point, outputs, unsafe):
    lines = [
        f"(declare-const X_{i} Real) (assert (= X_{i} {x!r}))" for i, x in enumerate(np.ravel(point).tolist())
    ]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    path.write_text("\n".join([*lines, f"(assert {unsafe})\n"]))
    return path
