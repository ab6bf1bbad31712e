"""Writes ONNX models node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper


class ModelMaker:
    """Each method returns the name of the tensor that it adds. The input is called `x`."""

    def __init__(self, input_shape: Sequence[int]) -> None:
        self._input = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, input_shape)
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, kind: DTypeLike = np.float32) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def dense(self, x: str, weights: ArrayLike, bias: ArrayLike) -> str:
        """`weights` is [inputs, outputs]."""
        return self.node("Gemm", x, self.constant(weights), self.constant(bias))

    def finish(self, output: str, width: int, opset: int = 17) -> bytes:
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, [1, width])
        graph = helper.make_graph(self._nodes, "model", [self._input], [result], self._weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
        return bytes(model.SerializeToString())
