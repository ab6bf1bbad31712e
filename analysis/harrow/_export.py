"""Exports a PyTorch module to ONNX, and checks the file against it."""

import copy
import inspect
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import torch
from harrow._data import LABEL_KEYS, Array, Samples
from harrow._errors import InputError, warn
from harrow._normalization import Normalization
from harrow._tape import structure_of
from harrow._templates import filled, template_of

CHECKED_SAMPLES = 16
TOLERANCE = 1e-3  # of the largest output
MOST_REMEMBERED = 16
# The older exporter would keep only the branch that the example takes.
LOST_BRANCH = re.compile("Converting a tensor to a (Python|NumPy)")

# By a module's structure and its inputs' names: its template, or None if it takes the older exporter.
remembered: dict[object, bytes | None] = {}


def for_inference(module: Any) -> Any:
    """A copy on the CPU, in evaluation mode."""
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        module = module.module
    module = getattr(module, "_orig_mod", module)  # under torch.compile
    # deepcopy refuses computed tensors, such as the weights under weight_norm.
    values = (value for part in module.modules() for value in vars(part).values())
    computed = {id(x): x.detach().clone() for x in values if isinstance(x, torch.Tensor) and not x.is_leaf}
    return copy.deepcopy(module, computed).cpu().eval()


class ByName(torch.nn.Module):  # type: ignore[misc]
    """Hands its inputs to a module as the arguments with these names."""

    def __init__(self, module: Any, names: list[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, *inputs: Any) -> Any:
        return self.module(**dict(zip(self.names, inputs, strict=True)))


def bound(module: Any, samples: Samples) -> tuple[Any, list[Array], list[str] | None]:
    """A module that takes the arrays in order, the arrays, and their names if they have any."""
    if not isinstance(samples, dict):
        return module, [samples], None
    arguments = list(inspect.signature(module.forward).parameters)
    names = [name for name in samples if name in arguments and name not in LABEL_KEYS]
    if not names:
        raise InputError(
            f"the module takes {', '.join(arguments)}, and the data has {', '.join(samples)}; name them alike"
        )
    return ByName(module, names).eval(), [samples[name] for name in names], names


def type_of(module: Any) -> Any:
    return next((weight.dtype for weight in module.parameters() if weight.is_floating_point()), torch.float32)


class Normalizing(torch.nn.Module):  # type: ignore[misc]
    """Normalizes the input at `place`, and hands all to a module."""

    def __init__(self, module: Any, place: int, mean: Array, std: Array) -> None:
        super().__init__()
        self.module, self.place = module, place
        wide = torch.promote_types(type_of(module), torch.float32)
        self.register_buffer("mean", torch.tensor(mean, dtype=wide))
        self.register_buffer("std", torch.tensor(std, dtype=wide))

    def forward(self, *inputs: Any) -> Any:
        pixels = inputs[self.place]
        normalized = (pixels - self.mean.to(pixels.dtype)) / self.std.to(pixels.dtype)
        return self.module(*inputs[: self.place], normalized, *inputs[self.place + 1 :])


def probes_of(module: Any, arrays: list[Array]) -> list[tuple[Any, ...]]:
    """Evenly spread samples, each a batch of one, in the type of the module's weights."""

    def chosen(samples: Array) -> list[Any]:
        some = torch.tensor(samples[:: -(-len(samples) // CHECKED_SAMPLES)])
        if some.dtype == torch.uint8:
            some = some / 255
        return [
            probe.clone()
            for probe in (some.to(type_of(module)) if some.is_floating_point() else some).split(1)
        ]

    return list(zip(*map(chosen, arrays), strict=True))


def copies(probe: tuple[Any, ...]) -> tuple[Any, ...]:
    """A module may write to its inputs."""
    return tuple(tensor.clone() for tensor in probe)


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
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.simplefilter("ignore", FutureWarning)
            warnings.filterwarnings("always", LOST_BRANCH.pattern)  # PyTorch can drop it as an error
            yield
    finally:
        logger.setLevel(level)
    for one in said:
        if LOST_BRANCH.match(str(one.message)):
            raise ValueError(
                f"{one.filename}:{one.lineno} takes a tensor's values into Python, where no export follows"
            )
    for one in said:
        warnings.showwarning(one.message, one.category, one.filename, one.lineno)


def export_anew(
    module: Any, probe: tuple[Any, ...], names: list[str] | None, file: Path, *, dynamo: bool
) -> onnx.ModelProto:
    # The optimizer of onnxscript 0.5 gives two convolutions with the same input the same folded bias.
    options = {"optimize": False, "external_data": False} if dynamo else {}
    with exporter_messages():
        torch.onnx.export(
            module, copies(probe), file, input_names=names, dynamo=dynamo, verbose=False, **options
        )
    model = onnx.load(file)
    for graph in (model.graph, *model.functions):
        for node in graph.node:  # a stack trace would make the hash depend on where the module's source lies
            node.ClearField("metadata_props")
    onnx.save(model, file)
    return model


def remember(key: object, template: bytes | None) -> None:
    remembered[key] = template
    for old in list(remembered)[:-MOST_REMEMBERED]:
        remembered.pop(old, None)


def check(file: Path, probes: list[Any], names: list[str] | None, expected: list[list[Array]]) -> None:
    """Harrow sees only the file, so its findings hold for the module only if the two agree."""
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    ports = [port.name for port in session.get_inputs()]
    for probe, outputs in zip(probes, expected, strict=True):
        given = dict(zip(names or ports, probe, strict=True))
        for got, wanted in zip(
            session.run(None, {port: given[port].numpy() for port in ports}), outputs, strict=True
        ):
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            slack = max(TOLERANCE * scale, 1e-6)
            if got.shape != wanted.shape or not np.allclose(got, wanted, 0, slack, equal_nan=True):
                raise ValueError("the export's outputs differ from the module's")


def export_as_it_is(module: Any, arrays: list[Array], names: list[str] | None, file: Path) -> None:
    probes = probes_of(module, arrays)
    try:
        with torch.no_grad():
            expected = [tensors_in(module(*copies(probe))) for probe in probes]
    except Exception as fault:
        given = " and one of ".join(f"shape {list(one.shape)} and type {one.dtype}" for one in probes[0])
        raise InputError(
            f"the module fails on an input of {given}: {fault}\n"
            "Give example=, a batch of inputs as the module takes them"
        ) from fault
    structure = structure_of(module, copies(probes[0]))
    key = (structure, str(names))
    if template := remembered.get(key):
        with suppress(Exception):
            file.write_bytes(filled(template, module))
            return check(file, probes, names, expected)
    # The older exporter takes some modules that the newer one refuses. It folds weights, so has no template.
    for dynamo in (False, True) if key in remembered and not template else (True, False):
        try:
            model = export_anew(module, probes[0], names, file, dynamo=dynamo)
            check(file, probes, names, expected)
        except Exception as fault:
            cause = fault
            continue
        if structure and not dynamo:
            remember(key, None)
        elif structure and (template := template_of(model, module)):
            remember(key, template)
        return None
    raise InputError(
        f"the module cannot be exported to ONNX: {cause}\nExport it yourself, and give the file's path"
    ) from cause


def export(module: Any, samples: Samples, file: Path, normalization: Normalization | None) -> None:
    """In the module's own type where ONNX Runtime runs that, and else in float32."""
    module, arrays, names = bound(for_inference(module), samples)
    for place, name in enumerate(names or [None]):
        if normalization is not None and name == normalization.name:
            module = Normalizing(module, place, *normalization.along(arrays[place])).eval()
    own_type = type_of(module)
    if own_type != torch.bfloat16:  # NumPy has none
        try:
            return export_as_it_is(module, arrays, names, file)
        except InputError:
            if own_type == torch.float32:
                raise
    export_as_it_is(module.float(), arrays, names, file)
    warn(f"ONNX Runtime cannot run the module in {own_type}, so all results are those of module.float()")
