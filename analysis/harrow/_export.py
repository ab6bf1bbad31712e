"""Exports a PyTorch module to ONNX, and checks the file against it."""

import copy
import inspect
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.inliner import inline_selected_functions

import torch
from harrow._data import LABEL_KEYS, Array, Samples
from harrow._errors import InputError, warn
from harrow._normalization import Normalization, arrays_of
from harrow._tape import structure_of
from harrow._templates import filled, template_of

CHECKED_SAMPLES = 16
TOLERANCE = 1e-3  # of the largest output
ROUNDING = 1e-6
MOST_REMEMBERED = 16
LOSSES = ("SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss")
# The inputs that hold a margin's target are called so, with a number. Their bytes are no pixels.
TARGET = "margin_target_"
# The older exporter would keep only the branch that the example takes.
LOST_BRANCH = re.compile("Converting a tensor to a (Python|NumPy)")

type Probe = tuple[Any, ...]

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


class Joined(torch.nn.Module):  # type: ignore[misc]
    """One that takes the keywords in `arguments`. Rounding alone may move its outputs by `rounding`."""

    arguments: list[str]
    rounding = ROUNDING


def arguments_of(module: Any) -> list[str]:
    if isinstance(module, Joined):
        return module.arguments
    return list(inspect.signature(module.forward).parameters)


def bound(module: Any, samples: Samples) -> tuple[Any, list[Array], list[str] | None]:
    """A module that takes the arrays in order, the arrays, and their names if they have any."""
    if not isinstance(samples, dict):
        return module, [samples], None
    arguments = arguments_of(module)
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


def prepared(
    module: Any, samples: Samples, normalization: Normalization | None
) -> tuple[Any, list[Array], list[str] | None]:
    """As `bound`, with a copy for inference that also normalizes."""
    module, arrays, names = bound(for_inference(module), samples)
    for place, name in enumerate(names or [None]):
        if normalization is not None and name == normalization.name:
            module = Normalizing(module, place, *normalization.along(arrays[place])).eval()
    return module, arrays, names


def typed(module: Any, batch: Array, *, has_pixels: bool = True) -> Any:
    """Real numbers get the type of the module's weights."""
    tensor = torch.tensor(batch)
    if has_pixels and tensor.dtype == torch.uint8:
        tensor = tensor / 255
    return tensor.to(type_of(module)) if tensor.is_floating_point() else tensor


def probes_of(module: Any, arrays: list[Array], names: list[str] | None = None) -> list[Probe]:
    """Evenly spread samples, each a batch of one."""
    are_pixels = [not name.startswith(TARGET) for name in names or [""] * len(arrays)]
    count = min(map(len, arrays))
    return [
        tuple(typed(module, x[[row]], has_pixels=has) for x, has in zip(arrays, are_pixels, strict=True))
        for row in range(0, count, -(-count // CHECKED_SAMPLES))
    ]


def copies(probe: Probe) -> Probe:
    """A module may write to its inputs."""
    return tuple(tensor.clone() for tensor in probe)


def named_tensors(output: Any, name: str = "") -> dict[str, Any]:
    """By their keys and places, as `hidden_states.0`. Other objects, such as a cache, are left out."""
    if isinstance(output, torch.Tensor):
        return {name.removeprefix("."): output}
    is_list = isinstance(output, list | tuple)
    parts = output.items() if isinstance(output, Mapping) else enumerate(output if is_list else ())
    return {key: one for place, part in parts for key, one in named_tensors(part, f"{name}.{place}").items()}


def tensors_in(output: Any) -> list[Array]:
    return [tensor.detach().double().numpy() for tensor in named_tensors(output).values()]


class Flat(torch.nn.Module):  # type: ignore[misc]
    """Gives a module's tensors as a tuple."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Any) -> Any:
        return tuple(named_tensors(self.module(*inputs)).values())


def answer_of(module: Any, probe: Probe) -> Any:
    try:
        with torch.no_grad():
            return module(*copies(probe))
    except Exception as fault:
        given = " and one of ".join(f"shape {list(one.shape)} and type {one.dtype}" for one in probe)
        raise InputError(
            f"the module fails on an input of {given}: {fault}\n"
            "Give example=, a batch of inputs as the module takes them"
        ) from fault


@dataclass(frozen=True)
class Ports:
    """The exporter chooses the names that are None."""

    inputs: list[str] | None
    outputs: list[str] | None
    # For each input.
    open_axes: list[list[int]]


def ports_for(module: Any, probes: list[Probe], names: list[str] | None, answer: Any) -> Ports:
    """A dict's keys name the outputs, and an axis is open if the probes differ in it."""
    shapes = [[tensor.shape for tensor in tensors] for tensors in zip(*probes, strict=True)]
    axes = [np.flatnonzero(np.ptp(one, axis=0)).tolist() for one in shapes]
    outputs = list(named_tensors(answer)) if isinstance(answer, Mapping) else None
    if outputs or any(axes):
        with suppress(ValueError):  # TorchScript has no signatures
            names = names or arguments_of(module)[:1]
        names = names or ["x"]
        outputs = outputs and [f"{name}.out" if name in names else name for name in outputs]
    return Ports(names, outputs, axes)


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


def with_plain_losses(model: onnx.ModelProto) -> onnx.ModelProto:
    """Writes each out as ONNX defines it, in operators that the search has gradients for."""
    if not any(node.op_type in LOSSES for node in model.graph.node):
        return model
    typed_model = onnx.shape_inference.infer_shapes(model)
    return inline_selected_functions(
        typed_model, [("", name) for name in LOSSES], inline_schema_functions=True
    )


def export_anew(module: Any, probe: Probe, ports: Ports, file: Path, *, dynamo: bool) -> onnx.ModelProto:
    options: dict[str, Any] = {"input_names": ports.inputs, "output_names": ports.outputs}
    if dynamo:
        # The optimizer of onnxscript 0.5 gives two convolutions with the same input the same folded bias.
        options |= {"optimize": False, "external_data": False}
    if any(ports.open_axes) and dynamo:
        options["dynamic_shapes"] = (tuple(dict.fromkeys(x, torch.export.Dim.AUTO) for x in ports.open_axes),)
    elif any(ports.open_axes):
        options["dynamic_axes"] = {
            name: {axis: f"{name}_{axis}" for axis in axes}
            for name, axes in zip(ports.inputs or (), ports.open_axes, strict=True)
        }
    with exporter_messages():
        torch.onnx.export(module, copies(probe), file, dynamo=dynamo, verbose=False, **options)
    model = with_plain_losses(onnx.load(file))
    for graph in (model.graph, *model.functions):
        for node in graph.node:  # a stack trace would make the hash depend on where the module's source lies
            node.ClearField("metadata_props")
    onnx.save(model, file)
    return model


def remember(key: object, template: bytes | None) -> None:
    remembered[key] = template
    for old in list(remembered)[:-MOST_REMEMBERED]:
        remembered.pop(old, None)


def check(
    file: Path, probes: list[Probe], names: list[str] | None, expected: list[list[Array]], rounding: float
) -> None:
    """Harrow sees only the file, so its findings hold for the module only if the two agree."""
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    ports = [port.name for port in session.get_inputs()]
    for probe, outputs in zip(probes, expected, strict=True):
        given = dict(zip(names or ports, probe, strict=True))
        for got, wanted in zip(
            session.run(None, {port: given[port].numpy() for port in ports}), outputs, strict=True
        ):
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            slack = max(TOLERANCE * scale, rounding)
            if got.shape != wanted.shape or not np.allclose(got, wanted, 0, slack, equal_nan=True):
                raise ValueError("the export's outputs differ from the module's")


def export_as_it_is(module: Any, probes: list[Probe], names: list[str] | None, file: Path) -> None:
    answers = [answer_of(module, probe) for probe in probes]
    expected = [tensors_in(answer) for answer in answers]
    rounding = next((part.rounding for part in module.modules() if isinstance(part, Joined)), ROUNDING)
    ports = ports_for(module, probes, names, answers[0])
    # TorchScript cannot be traced inside another module.
    if (ports.outputs or any(ports.open_axes)) and not isinstance(module, torch.jit.ScriptModule):
        module = Flat(module).eval()
    # One pass does not show what the module does at other sizes.
    structure = None if any(ports.open_axes) else structure_of(module, copies(probes[0]))
    key = (structure, str(ports))
    if template := remembered.get(key):
        with suppress(Exception):
            file.write_bytes(filled(template, module))
            return check(file, probes, names, expected, rounding)
    # The older exporter takes some modules that the newer one refuses. It folds weights, so has no template.
    for dynamo in (False, True) if key in remembered and not template else (True, False):
        try:
            model = export_anew(module, probes[0], ports, file, dynamo=dynamo)
            check(file, probes, names, expected, rounding)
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


def export(
    module: Any, samples: Samples | list[Samples], file: Path, normalization: Normalization | None
) -> None:
    """In the module's own type where ONNX Runtime runs that, and else in float32. A list holds whole
    batches, and the sizes in which they differ are left open."""
    module, arrays, names = prepared(
        module, samples[0] if isinstance(samples, list) else samples, normalization
    )

    def probes() -> list[Probe]:
        if not isinstance(samples, list):
            return probes_of(module, arrays, names)
        batches = map(arrays_of, samples)
        keys: list[str | None] = [*names] if names else [None]
        return [tuple(typed(module, batch[key]) for key in keys) for batch in batches]

    own_type = type_of(module)
    if own_type != torch.bfloat16:  # NumPy has none
        try:
            return export_as_it_is(module, probes(), names, file)
        except InputError:
            if own_type == torch.float32:
                raise
    export_as_it_is(module.float(), probes(), names, file)
    warn(f"ONNX Runtime cannot run the module in {own_type}, so all results are those of module.float()")
