"""IREE on the CPU, as a back end of `harrow diff`. It compiles through MLIR."""

import os
import subprocess
from collections.abc import Callable
from typing import Any

import iree.runtime
import numpy as np
import onnx
from iree.compiler.extras import onnx_importer
from iree.compiler.ir import Context
from iree.compiler.tools.binaries import find_tool

# Each is `--iree-NAME`. None of them trades accuracy for speed.
SWITCHES = (
    "opt-const-eval",
    "opt-const-expr-hoisting",
    "opt-data-tiling",
    "opt-generalize-matmul",
    "opt-outer-dim-concat",
    "opt-aggressively-propagate-transposes",
    "opt-strip-assertions",
    "global-opt-propagate-transposes",
    "global-opt-propagate-transposes-through-conv",
    "global-opt-enable-sink-transpose-through-pad",
    "global-opt-use-im2col-for-convs",
    "dispatch-creation-enable-aggressive-fusion",
    "dispatch-creation-enable-aggressive-reshape-movement",
    "dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops",
    "dispatch-creation-enable-split-reduction",
    "dispatch-creation-fuse-multi-use",
    "llvmcpu-loop-interleaving",
    "llvmcpu-loop-unrolling",
    "llvmcpu-loop-vectorization",
    "llvmcpu-slp-vectorization",
)
# None gives no flag, and so leaves the choice to the optimization level.
SETTINGS: dict[str, list[Any]] = {
    "opt-level": ["O0", "O1", "O2", "O3"],
    "llvmcpu-target-cpu": ["generic", "host"],
    "llvmcpu-enable-ukernels": ["none", "all"],
    **{name: [None, "true"] for name in SWITCHES},
}
COMPILE = (
    find_tool("iree-compile"),
    "-",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--mlir-disable-threading",
    "--mlir-print-op-on-diagnostic=false",
)
# IREE would take these to mean that it is a rank of the job, and try to join it.
for variable in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMI_RANK", "MPIEXEC_HOSTNAME"):
    os.environ.pop(variable, None)
RUNTIME = iree.runtime.Config("local-sync")


def imported(proto: onnx.ModelProto) -> str:
    """The model in MLIR, as the function `main`."""
    proto.graph.name = "main"
    facts = onnx_importer.ModelInfo(proto)
    module = facts.create_module(context=Context()).operation
    onnx_importer.NodeImporter.define_function(facts.main_graph, module).import_all()
    return str(module.get_asm())


def compile_model(model: bytes, settings: dict[str, Any]) -> Callable[[list[Any]], list[Any]]:
    flags = [f"--iree-{name}={value}" for name, value in settings.items() if value is not None]
    proto = onnx.shape_inference.infer_shapes(model, data_prop=True)
    if any(port.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE for port in proto.graph.input):
        flags.append("--iree-input-demote-f64-to-f32=false")  # or the program would take float32
    program = subprocess.run(
        [*COMPILE, *flags], input=imported(proto).encode(), capture_output=True, check=True
    ).stdout
    main = iree.runtime.load_vm_module(
        iree.runtime.VmModule.copy_buffer(RUNTIME.vm_instance, program), RUNTIME
    ).main

    def run(inputs: list[Any]) -> list[Any]:
        outputs = main(*inputs)
        return [np.array(one.to_host()) for one in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run
