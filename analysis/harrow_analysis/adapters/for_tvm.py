"""Apache TVM on the CPU, as a back end of `harrow diff`."""

from collections.abc import Callable
from typing import Any

import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

# Passes of Relax that keep a graph's meaning. The chosen ones run in the order that they were drawn in: the
# first kind on operators, and the second once those have been lowered to loops.
GRAPH_PASSES: dict[str, Any] = {
    name: getattr(relax.transform, name)()
    for name in (
        "AdjustMatmulOrder",
        "CanonicalizeBindings",
        "CombineParallelMatmul",
        "DataflowUseInplaceCalls",
        "DeadCodeElimination",
        "EliminateCommonSubexpr",
        "ExpandMatmulOfSum",
        "FoldBatchnormToConv2D",
        "FoldConstant",
        "FuseTransposeMatmul",
        "RemoveRedundantReshape",
        "ReorderPermuteDimsAfterConcat",
        "ReorderTakeAfterMatmul",
    )
} | {"ConvertLayout": relax.transform.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]})}
LOOP_PASSES: dict[str, Any] = {
    "FuseOps": tvm.transform.Sequential(
        [relax.transform.AnnotateTIROpPattern(), relax.transform.FuseOps(), relax.transform.FuseTIR()]
    ),
    "TopologicalSort": relax.transform.TopologicalSort("depth-first", "from-outputs"),
}
SETTINGS: dict[str, list[Any]] = {
    "opt_level": [0, 1, 2, 3],
    "llvm.opt-level": [0, 2, 3],
    "llvm.mcpu": ["generic", "host"],
    "tirx.disable_vectorize": [True, False],
    "tirx.disable_storage_rewrite": [True, False],
    "tirx.disable_cse_tir": [True, False],
    "tirx.noalias": [False, True],
    **{name: [False, True] for name in GRAPH_PASSES | LOOP_PASSES},
}


def compile_model(model: bytes, settings: dict[str, Any]) -> Callable[[list[Any]], list[Any]]:
    def chosen(passes: dict[str, Any]) -> list[Any]:
        return [passes[name] for name, value in settings.items() if name in passes and value]

    cpu = tvm.target.codegen.llvm_get_system_cpu() if settings["llvm.mcpu"] == "host" else "generic"
    target = tvm.target.Target({"kind": "llvm", "mcpu": cpu, "opt-level": settings["llvm.opt-level"]})
    config = {name: value for name, value in settings.items() if name.startswith("tirx.")}
    module = from_onnx(onnx.load_from_string(model))
    with target, tvm.transform.PassContext(opt_level=settings["opt_level"], config=config):
        # Called one by one, since a Sequential would leave out those above the optimization level.
        for one in (
            *chosen(GRAPH_PASSES),
            relax.transform.DecomposeOpsForInference(),
            relax.transform.LegalizeOps(),
            *chosen(LOOP_PASSES),
        ):
            module = one(module)
        main = relax.VirtualMachine(tvm.compile(module, target), tvm.cpu())["main"]

    def run(inputs: list[Any]) -> list[Any]:
        outputs = main(*map(tvm.runtime.tensor, inputs))
        return [one.numpy() for one in ([outputs] if isinstance(outputs, tvm.runtime.Tensor) else outputs)]

    return run
