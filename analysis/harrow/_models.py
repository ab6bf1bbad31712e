"""The files of a run's models, and where a normalization that was taken out of its data goes."""

import functools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harrow._data import Array, Samples, is_torch
from harrow._errors import InputError
from harrow._flags import is_path, items_of
from harrow._inputs import Inputs
from harrow._normalization import Normalization, arrays_of
from harrow._program import say
from harrow._sizes import in_several_sizes, keeps_own_sizes

MODEL_KEYWORDS = ("model", "agrees_with", "ensemble", "defended")
# By this name, a later run knows a file that takes pixels as they are.
NORMALIZING = "normalizing-model"
INSIDE = "is taken into the model, so epsilon and the findings are in the pixels' units"
OUTSIDE = "is taken as mean= and std=, so epsilon is in the pixels' units, and the findings are normalized"

type Models = dict[str, list[Any]]
# What a module is exported on: samples, or batches of several sizes. The first that it takes counts.
type Choices = list[Samples | list[Samples]]


def is_module(value: object) -> bool:
    return is_torch(value, "torch.nn", "Module")


def models_in(flags: Mapping[str, Any]) -> Models:
    """By keyword, the paths and the modules that it has."""
    models: Models = {}
    for keyword in MODEL_KEYWORDS:
        if (value := flags.get(keyword)) is None:
            continue
        is_one = keyword == "model" or is_path(value) or is_module(value) or not isinstance(value, Iterable)
        models[keyword] = [value] if is_one else list(value)
        for model in models[keyword]:
            if not is_path(model) and not is_module(model):
                raise InputError(
                    f"{keyword} must be an ONNX file's path or a torch.nn.Module, not {type(model).__name__}"
                )
    return models


def is_range_of_pixels(given: Any, pixels: Array) -> bool:
    """From 0 to 1, or to more where the pixels are whole levels. One of normalized values begins below 0."""
    with suppress(ValueError, ZeroDivisionError):
        low, high = map(Fraction, ",".join(items_of(given)).split(","))
        return low == 0 and (high == 1) == bool(np.nanmax(pixels) < 2)
    return False


def check_flags(flags: Mapping[str, Any], normalization: Normalization, samples: Samples) -> None:
    """Refuses what could speak of the samples either before or after the normalization."""
    for keyword in ("mean", "std"):
        if flags.get(keyword) is not None:
            raise InputError(
                f"{keyword}=: the data's {normalization} is used already, and this would normalize twice; "
                "leave out one of the two"
            )
    pixels = arrays_of(samples)[normalization.name]
    if flags.get("range") is not None and not is_range_of_pixels(flags["range"], pixels):
        raise InputError(
            f"range=: it is that of the pixels before the data's {normalization}, which lie from "
            f"{np.nanmin(pixels):.3g} to {np.nanmax(pixels):.3g}; give black and white, such as (0, 1)"
        )
    if str(flags.get("channels")).lower() == "bgr":
        raise InputError(
            f"channels=: it is not clear which order the data's {normalization} is for; "
            "swap the channels among the transforms instead"
        )


def has_normalizing_model(job: Any) -> bool:
    return is_path(job) and Path(job).is_file() and f"{NORMALIZING}-".encode() in Path(job).read_bytes()


def goes_into_modules(
    job: Any, models: Models, name: str | None, samples: Samples, example: Samples | None
) -> bool:
    """All models of a run take the same input. A file, which a job may also name, takes it normalized. And
    where the example has another shape, the program must first bring the samples into that."""
    shapes = {np.shape(arrays_of(one).get(name, ()))[1:] for one in (samples, example) if one is not None}
    has_files = any(is_path(model) for listed in models.values() for model in listed)
    has_files |= job is not None and not has_normalizing_model(job)
    return "model" in models and not has_files and len(shapes) == 1


def as_flags(models: Models, normalization: Normalization, samples: Samples) -> dict[str, Any]:
    for file in (model for listed in models.values() for model in listed if is_path(model)):
        if Path(file).name.startswith(f"{NORMALIZING}-"):
            raise InputError(
                f"{file}: this model has a Normalize in it, and so has the data; give the module instead"
            )
    if sum(array.dtype.kind == "f" for array in arrays_of(samples).values()) > 1:
        raise InputError(
            f"data: its {normalization} is for {normalization.name!r} alone, and other inputs have real "
            "numbers too; give modules in place of files, or take it out and give mean= and std="
        )
    return {"mean": normalization.mean, "std": normalization.std}


def export_first(module: Any, choices: Choices, file: Path, normalization: Normalization | None) -> None:
    from harrow._export import export  # it imports PyTorch

    for samples in choices[:-1]:
        with suppress(InputError):
            return export(module, samples, file, normalization)
    return export(module, choices[-1], file, normalization)


def export_modules(
    inputs: Inputs, models: Models, choices: Choices, normalization: Normalization | None
) -> dict[str, Any]:
    """The flags, with a file in each module's place."""

    @functools.cache
    def file_of(module: Any) -> Path:
        if not choices:
            raise InputError("to export the module, give example=, a batch of inputs as it takes them")
        name = "model" if normalization is None else NORMALIZING
        return inputs.add(f"{name}.onnx", lambda file: export_first(module, choices, file, normalization))

    files = {
        keyword: [model if is_path(model) else file_of(model) for model in listed]
        for keyword, listed in models.items()
    }
    return files | {"model": files.get("model", [None])[0]}


def write_models(
    inputs: Inputs,
    flags: Mapping[str, Any],
    samples: Samples | pd.DataFrame | None,
    example: Samples | None,
    normalization: Normalization | None,
) -> dict[str, Any]:
    """Gives the flags that name the models, and those that normalize the samples for them."""
    models, more, inner, job = models_in(flags), {}, None, flags.get("job")
    samples = None if isinstance(samples, pd.DataFrame) else samples
    if normalization is not None and samples is not None:
        check_flags(flags, normalization, samples)
        if goes_into_modules(job, models, normalization.name, samples, example):
            inner = normalization
        else:
            more = as_flags(models, normalization, samples)
    if inner is None and (models or more) and has_normalizing_model(job):
        raise InputError(
            f"{job}: its model has the data's Normalize in it, and its data has none; "
            "give modules and the data set with their Normalize, or leave out job="
        )
    if normalization is not None and not flags.get("quiet"):
        say(f"note: the data's {normalization} {INSIDE if inner else OUTSIDE}")
    if example is not None:
        samples = example if inner is None else inner.undone_in(example)
    choices: Choices = [] if samples is None else [samples]
    if example is not None and keeps_own_sizes(flags.get("data"), flags.get("task")):
        choices.insert(0, in_several_sizes(example))
    return more | export_modules(inputs, models, choices, inner)
