"""Exports without their weights. Filling one in takes a hundredth of the time of an export."""

from typing import Any

import onnx

from harrow._tape import bytes_of, state_of

# Values decide their shapes, so one recorded pass does not stand for all.
SHAPED_BY_VALUES = ("NonZero", "Compress", "Unique")


def template_of(model: onnx.ModelProto, module: Any) -> bytes | None:
    """Takes the module's parameters and buffers out of `model`, which is its export. None unless the export
    has them as they are and by their names alone."""
    nodes = (node for graph in (model.graph, *model.functions) for node in graph.node)
    if any(node.op_type in SHAPED_BY_VALUES for node in nodes):
        return None
    try:
        state = {name: bytes_of(tensor) for name, tensor in state_of(module).items()}
    except (RuntimeError, TypeError, ValueError):  # one is sparse, lazy or otherwise no plain array
        return None
    for weights in model.graph.initializer:
        if weights.name not in state:
            if weights.raw_data in state.values():
                return None
        elif weights.raw_data == state[weights.name]:
            weights.ClearField("raw_data")
        else:
            return None
    return bytes(model.SerializeToString())


def filled(template: bytes, module: Any) -> bytes:
    """The file for a module with the structure of the template's own."""
    model, state = onnx.load_from_string(template), state_of(module)
    for weights in model.graph.initializer:
        if weights.name in state:
            weights.raw_data = bytes_of(state[weights.name])
    return bytes(model.SerializeToString())
