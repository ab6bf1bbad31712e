"""PyTorch's Inductor on the CPU, as a back end of `harrow diff`. It is what `torch.compile` uses."""

from collections.abc import Callable
from typing import Any

import onnx
from torch._inductor.cpp_builder import get_cpp_compiler

import torch

get_cpp_compiler()  # raises if there is none, which would make every case a refusal

SWITCHES = (
    "aggressive_fusion",
    "allow_buffer_reuse",
    "conv_1x1_as_mm",
    "freezing",
    "inplace_buffers",
    "joint_graph_constant_folding",
    "layout_optimization",
    "loop_ordering_after_fusion",
    "memory_planning",
    "pattern_matcher",
    "permute_fusion",
    "pick_loop_orders",
    "split_cat_fx_passes",
    "split_reductions",
    "cpp.enable_loop_tail_vec",
)
# All but `dynamic` are in `torch._inductor.config`. A `cpp.simdlen` of None is the processor's widest.
SETTINGS: dict[str, list[Any]] = {
    "dynamic": [False, True],
    "cpp.simdlen": [1, 256, None],
    "max_fusion_size": [1, 64],
    "unroll_reductions_threshold": [1, 8, 32],
    **{name: [False, True] for name in SWITCHES},
}


def compile_calls(calls: str, model: bytes, settings: dict[str, Any]) -> Callable[[list[Any]], list[Any]]:
    """PyTorch reads no ONNX, so Harrow gives `calls`: the source of `run(aten, *constants, *inputs)`."""
    network: dict[str, Any] = {"__name__": "network"}
    exec(calls, network)
    constants = [
        torch.from_numpy(onnx.numpy_helper.to_array(one).copy())
        for one in onnx.load_from_string(model).graph.initializer
    ]
    config = {name: value for name, value in settings.items() if name != "dynamic"} | {"compile_threads": 1}
    # Freezing folds parameters alone.
    constants = [torch.nn.Parameter(one, requires_grad=False) for one in constants]
    torch.compiler.reset()
    compiled = torch.compile(
        lambda *inputs: network["run"](torch.ops.aten, *constants, *inputs),
        fullgraph=True,
        dynamic=settings["dynamic"],
    )

    def run(inputs: list[Any]) -> list[Any]:
        with torch.no_grad(), torch._inductor.config.patch(config):
            return [one.numpy() for one in compiled(*map(torch.from_numpy, inputs))]

    return run
