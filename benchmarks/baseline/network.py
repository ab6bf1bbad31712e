"""An ONNX model as eager PyTorch operations on a batch, and their speed."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import torch

Tensor = Any
functional = torch.nn.functional


def sign(x: Tensor) -> Tensor:
    """With the straight-through gradient."""
    result = x.clone()
    result.detach().sign_()
    return result


def attend(heads: int, *parts: Tensor) -> Tensor:
    """The queries, keys and values are [batch, token, feature]."""
    by_head = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in parts)
    return functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)


def operation_of(kind: str, attributes: dict[str, Any]) -> Callable[..., Tensor]:
    strides, pads = attributes.get("strides", [1, 1]), attributes.get("pads", [0] * 4)[:2]
    operations: dict[str, Callable[..., Tensor]] = {
        "Add": torch.add,
        "Sub": torch.sub,
        "Mul": torch.mul,
        "MatMul": torch.matmul,
        "Relu": torch.relu,
        "Gelu": functional.gelu,
        "Sign": sign,
        "Softmax": lambda x: x,  # it saturates, and the specs only compare outputs
        "Flatten": lambda x: x.flatten(1),
        "Reshape": lambda x, shape: x.reshape(len(x), *shape.tolist()[1:]),
        "Transpose": lambda x: x.permute(attributes["perm"]),
        "Gemm": functional.linear
        if attributes.get("transB")
        else lambda x, w, b: functional.linear(x, w.T, b),
        "Conv": lambda x, w, b=None: functional.conv2d(x, w, b, strides, pads),
        "MaxPool": lambda x: functional.max_pool2d(x, attributes["kernel_shape"], strides, pads),
        "GlobalAveragePool": lambda x: functional.adaptive_avg_pool2d(x, 1),
        "ReduceMean": lambda x, axes: x.mean(axes.tolist(), bool(attributes.get("keepdims", 1))),
        "Attention": lambda *parts: attend(attributes["q_num_heads"], *parts),
        "LayerNormalization": lambda x, scale, shift: functional.layer_norm(x, scale.shape, scale, shift),
        "BatchNormalization": lambda x, scale, shift, mean, variance: functional.batch_norm(
            x, mean, variance, scale, shift, eps=attributes.get("epsilon", 1e-5)
        ),
    }
    return operations[kind]


def fuse_biases(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes, with each MatMul and the Add of its bias as one Gemm, as torch.nn.Linear would have them."""
    constants = {weights.name for weights in graph.initializer}
    readers = Counter(name for node in graph.node for name in node.input)
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        follows = nodes and nodes[-1].op_type == "MatMul" and nodes[-1].output[0] == node.input[0]
        if follows and node.op_type == "Add" and node.input[1] in constants and readers[node.input[0]] == 1:
            nodes[-1] = helper.make_node("Gemm", [*nodes[-1].input, node.input[1]], node.output)
        else:
            nodes.append(node)
    return nodes


class Network:
    """Takes [batch, inputs] and gives [batch, outputs]. It is held to ONNX Runtime when it is made."""

    def __init__(self, file: bytes, device: str = "cpu") -> None:
        graph = onnx.load_from_string(file).graph
        self.device = device
        arrays = {w.name: numpy_helper.to_array(w) for w in graph.initializer}
        self._constants = {  # shapes and axes stay on the host
            name: torch.tensor(array, device=device if array.dtype.kind == "f" else "cpu")
            for name, array in arrays.items()
        }
        self._steps = []
        for node in fuse_biases(graph):
            attributes = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
            self._steps.append((operation_of(node.op_type, attributes), list(node.input), node.output[0]))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(file, options)
        self._input = self._session.get_inputs()[0]
        self.shape = list(self._input.shape[1:])
        self.inputs = int(np.prod(self.shape))
        self.channels_last = False
        self.dtype = torch.float32

        points = torch.rand(5, self.inputs, generator=torch.Generator().manual_seed(0))
        outputs = self(points.to(device)).cpu()
        if graph.node[-1].op_type == "Softmax":
            outputs = outputs.softmax(1)
        expected = np.stack([self.replay(point) for point in points])
        if np.median(np.abs(outputs.numpy() - expected).max(1)) > 1e-3 * np.abs(expected).max():
            raise ValueError("the baseline does not compute what ONNX Runtime does")
        self.outputs = len(expected[0])

    def to_bfloat16_channels_last(self) -> None:
        """As a module's `to` would."""
        self.dtype, self.channels_last = torch.bfloat16, len(self.shape) == 3
        for name, constant in self._constants.items():
            if constant.is_floating_point():
                layout = torch.channels_last if constant.dim() == 4 else torch.preserve_format
                self._constants[name] = constant.to(self.dtype, memory_format=layout)

    def __call__(self, points: Tensor) -> Tensor:
        x = points.reshape(-1, *self.shape)
        if self.channels_last:
            x = x.contiguous(memory_format=torch.channels_last)
        values = {**self._constants, self._input.name: x}
        for operation, inputs, output in self._steps:
            x = values[output] = operation(*(values[name] for name in inputs))
        return x.flatten(1)

    def replay(self, point: Tensor) -> Any:
        """ONNX Runtime's outputs."""
        return self._session.run(None, {self._input.name: point.numpy().reshape(1, *self.shape)})[0].ravel()


def rate_at(network: Network, batch: int, seconds: float) -> float:
    """As in `harrow bench`: the best of three spells, after one pass to warm up."""
    points = torch.rand(batch, network.inputs, device=network.device, dtype=network.dtype, requires_grad=True)
    weights = torch.rand(batch, network.outputs, device=network.device, dtype=network.dtype)

    def evaluate() -> None:
        torch.autograd.grad(network(points), points, weights)
        if network.device == "cuda":
            torch.cuda.synchronize()

    evaluate()
    best = 0.0
    for _ in range(3):
        done, started = 0, time.perf_counter()
        while time.perf_counter() - started < seconds / 3:
            evaluate()
            done += batch
        best = max(best, done / (time.perf_counter() - started))
    return best


def tune(network: Network, seconds: float = 0.3) -> tuple[float, int]:
    """Leaves the network in its faster memory format. Returns its best rate of forward passes plus input
    gradients, and the batch size for that."""
    trials = []
    for channels_last in (False, True) if len(network.shape) == 3 else (False,):
        network.channels_last = channels_last
        rates: list[float] = []
        for batch in (2**power for power in range(2, 15)):
            rates.append(rate_at(network, batch, seconds))
            trials.append((rates[-1], batch, network.channels_last))
            if max(rates) not in rates[-3:] or batch / rates[-1] > seconds:
                break
    rate, batch, network.channels_last = max(trials)
    return rate, batch
