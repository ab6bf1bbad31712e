"""Exports a PyTorch module to ONNX, and checks the file against it."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import torch
from harrow._data import Array
from harrow._errors import InputError

CHECKED_SAMPLES = 16
TOLERANCE = 1e-3  # of the largest output


def for_inference(module: Any) -> Any:
    """A copy on the CPU, in evaluation mode."""
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        module = module.module
    module = getattr(module, "_orig_mod", module)  # under torch.compile
    # deepcopy refuses computed tensors, such as the weights under weight_norm.
    values = (value for part in module.modules() for value in vars(part).values())
    computed = {id(x): x.detach().clone() for x in values if isinstance(x, torch.Tensor) and not x.is_leaf}
    return copy.deepcopy(module, computed).cpu().eval()


def probes_of(module: Any, samples: Array) -> list[Any]:
    """Evenly spread samples, each a batch of one, in the type of the module's weights."""
    chosen = torch.tensor(samples[:: -(-len(samples) // CHECKED_SAMPLES)])
    if chosen.dtype == torch.uint8:
        chosen = chosen / 255
    if chosen.is_floating_point():
        types = (weight.dtype for weight in module.parameters() if weight.is_floating_point())
        chosen = chosen.to(next(types, torch.float32))
    return [probe.clone() for probe in chosen.split(1)]


def tensors_in(output: Any) -> list[Array]:
    if isinstance(output, torch.Tensor):
        return [output.detach().double().numpy()]
    parts = output.values() if isinstance(output, Mapping) else output or ()
    return [tensor for part in parts for tensor in tensors_in(part)]


@contextmanager
def exporter_messages() -> Iterator[None]:
    """Hides the remarks on PyTorch's own insides, and makes an error of the one that matters."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.simplefilter("ignore", FutureWarning)
            # The older exporter would keep only the branch that the example takes.
            warnings.filterwarnings("error", "Converting a tensor to a Python")
            yield
    finally:
        logger.setLevel(level)


def drop_stack_traces(file: Path) -> None:
    """They would make the hash depend on where the module's source lies."""
    model = onnx.load(file)
    for graph in (model.graph, *model.functions):
        for node in graph.node:
            node.ClearField("metadata_props")
    onnx.save(model, file)


def check(file: Path, probes: list[Any], expected: list[list[Array]]) -> None:
    """Harrow sees only the file, so its findings hold for the module only if the two agree."""
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    for probe, outputs in zip(probes, expected, strict=True):
        for got, wanted in zip(session.run(None, {port.name: probe.numpy()}), outputs, strict=True):
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            slack = max(TOLERANCE * scale, 1e-6)
            if got.shape != wanted.shape or not np.allclose(got, wanted, 0, slack, equal_nan=True):
                raise ValueError("the export's outputs differ from the module's")


def export(module: Any, samples: Array, file: Path) -> None:
    module = for_inference(module)
    probes = probes_of(module, samples)
    try:
        with torch.no_grad():
            expected = [tensors_in(module(probe.clone())) for probe in probes]
    except Exception as fault:
        raise InputError(
            f"the module fails on an input of shape {list(probes[0].shape)} and type {probes[0].dtype}: "
            f"{fault}\nGive example=, a batch of inputs as the module takes them"
        ) from fault
    for dynamo in (True, False):  # the older exporter takes some modules that the newer one refuses
        # The optimizer of onnxscript 0.5 gives two convolutions with the same input the same folded bias.
        options = {"optimize": False, "external_data": False} if dynamo else {}
        try:
            with exporter_messages():
                torch.onnx.export(module, (probes[0].clone(),), file, dynamo=dynamo, verbose=False, **options)
            drop_stack_traces(file)
            check(file, probes, expected)
        except Exception as fault:
            cause = fault
        else:
            return
    raise InputError(
        f"the module cannot be exported to ONNX: {cause}\nExport it yourself, and give the file's path"
    ) from cause
