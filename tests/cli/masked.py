"""One digit classifier behind layers that hardly change its answers, but spoil its gradients."""

import numpy as np
import onnx
from deployed import node, save

LEVELS = 15
LOOKUP = [
    node("Mul", ["f", "levels"], ["scaled"]),
    node("Round", ["scaled"], ["rounded"]),
    node("Cast", ["rounded"], ["index"], to=onnx.TensorProto.INT64),
]
# Each leads from `f` to `q`.
MASKS = {
    "none": [node("Identity", ["f"], ["q"])],
    "lookup": [*LOOKUP, node("Gather", ["table", "index"], ["q"])],
    "reversed": [
        *LOOKUP,
        node("Gather", ["table", "index"], ["near"]),
        node("Add", ["near", "near"], ["twice"]),
        node("Sub", ["twice", "f"], ["q"]),
    ],
    "ripples": [
        node("Mul", ["f", "fast"], ["phase"]),
        node("Sin", ["phase"], ["wave"]),
        node("Mul", ["wave", "slight"], ["ripple"]),
        node("Add", ["f", "ripple"], ["q"]),
    ],
}


def masked(source, path, mask):
    """`source` is from classifiers.train()."""
    model = onnx.load(source)
    weights = {one.name: onnx.numpy_helper.to_array(one) for one in model.graph.initializer}
    weights |= {"levels": float(LEVELS), "table": np.arange(LEVELS + 1) / LEVELS, "fast": 1e5, "slight": 1e-3}
    nodes = [model.graph.node[0], *MASKS[mask], *model.graph.node[2:]]
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    return save(path, nodes, weights, {"x": shape})
