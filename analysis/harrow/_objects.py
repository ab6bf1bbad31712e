"""From the objects that `harrow.run` takes to the files and flags that stand for them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harrow._data import (
    CLASSES,
    TARGETS,
    UNUSED,
    Labelling,
    as_samples,
    class_names,
    loader_of,
    samples_and_labels,
)
from harrow._data_files import write_classes, write_labels, write_samples
from harrow._errors import InputError
from harrow._flags import asks_for_property, is_path
from harrow._inputs import Inputs
from harrow._loaders import read_loader
from harrow._models import Choices, export_modules, is_module, models_in, write_models
from harrow._normalization import Normalization
from harrow._pretrained import own_classes, own_task, speech_flags
from harrow._texts import description_of, probes_for, write_texts

type Flags = dict[str, Any]

# Each gives a radius, or may bring one.
RADIUS_KEYWORDS = ("edits", "epsilon", "job", "resume")
# By keyword, why it does not go with a margin.
NOT_WITH_MARGIN = {
    "task": "a margin takes a task's place",
    "edits": "a margin is for samples of numbers",
    **dict.fromkeys(
        ("example", "mean", "std", "channels"),
        "a margin needs samples as the module takes them, or a data set with a Normalize",
    ),
}


def speaks_of_labels(flags: Flags) -> bool:
    """Whether the data's classes are the model's. Under other tasks, they may just be its folders' names."""
    return flags.get("task") in (None, "auto", "classify", "tags")


def wants_labels(flags: Flags) -> bool:
    """Labels that come within `data` are passed on only then: the program refuses what it would ignore."""
    return speaks_of_labels(flags) and not asks_for_property(flags)


def read_data(data: Any, labels: Any, labelling: Labelling) -> tuple[Any, Any, Normalization | None]:
    """The samples, or None for a path; their labels; and the normalization that they have yet to get."""
    # Labels that are of no use need not fit into a batch.
    if (loader := loader_of(data, 256 if labelling.read else 1)) is not None:
        if labels is not None:
            raise InputError("a Dataset or a DataLoader brings its own labels; leave out labels=")
        return read_loader(loader, labelling)
    if data is None or is_path(data):
        return None, labels, None
    samples, own_labels = samples_and_labels(data, labels)
    return samples, own_labels if labelling.read else labels, None


def for_numbers(inputs: Inputs, data: Any, labels: Any, example: Any, flags: Flags) -> Flags:
    samples, labels, normalization = read_data(data, labels, CLASSES if wants_labels(flags) else UNUSED)
    files = {"data": data if samples is None else write_samples(inputs, samples)}
    files["labels"] = write_labels(inputs, labels, files["data"])
    if (tokenizer := flags.get("tokenizer")) is not None and not is_path(tokenizer):
        own = speech_flags(inputs, tokenizer)
        files |= {key: own[key] for key in own if key == "tokenizer" or flags.get(key) is None}
    example = None if example is None else as_samples(example, "example")
    return files | write_models(inputs, flags | files, samples, example, normalization)


def for_texts(inputs: Inputs, data: Any, labels: Any, flags: Flags) -> Flags:
    if data is not None and not is_path(data):
        data, own_labels = write_texts(inputs, data, labels, flags.get("label_column"))
        labels = own_labels if wants_labels(flags) else labels
    files = {"data": data, "labels": write_labels(inputs, labels, data)}
    module, tokenizer = flags["model"] if is_module(flags["model"]) else None, flags.get("tokenizer")
    if module is not None and tokenizer is None:
        raise InputError("edits=: to export the module, give its tokenizer as tokenizer=")
    choices: Choices = []
    if module is not None or not (tokenizer is None or is_path(tokenizer)):
        description = description_of(tokenizer, module)
        files["tokenizer"] = inputs.add("tokenizer.json", lambda file: file.write_text(description, "utf-8"))
        choices += probes_for(description, tokenizer) if module is not None else ()
    return files | export_modules(inputs, models_in(flags), choices, None)


def for_margin(inputs: Inputs, data: Any, labels: Any, margin: Any, flags: Flags) -> Flags:
    module = flags["model"]
    if not callable(margin):
        raise InputError(f"margin must be a function of outputs and target, not {type(margin).__name__}")
    if not is_module(module):
        raise InputError(
            'margin=: it is exported with a torch.nn.Module; a file with its own margin takes task="margin"'
        )
    samples, labels, normalization = read_data(data, labels, TARGETS)
    if samples is None or isinstance(samples, pd.DataFrame) or is_path(labels):
        raise InputError(
            "margin=: give the data and its labels as arrays, tensors, a Dataset or a DataLoader"
        )
    if labels is None and isinstance(samples, Mapping):
        labels = next((samples[key] for key in TARGETS.keys if key in samples), None)
    from harrow._margin import with_margin  # it imports PyTorch

    targets = None if labels is None else as_samples(labels, "the targets")
    joined, samples, normalization = with_margin(module, margin, samples, targets, normalization)
    files = {"data": write_samples(inputs, samples), "task": "margin"}
    models = {
        keyword: [joined if model is module else model for model in listed]
        for keyword, listed in models_in(flags).items()
    }
    return files | write_models(
        inputs, flags | files | models | {"model": joined}, samples, None, normalization
    )


def write_inputs(
    inputs: Inputs, model: Any, data: Any, labels: Any, example: Any, margin: Any, flags: Flags
) -> Flags:
    """Gives the flags that stand for the user's objects."""
    names = (flags.get("classes"), class_names(data) if speaks_of_labels(flags) else None, own_classes(model))
    more: Flags = {"classes": write_classes(inputs, next((one for one in names if one is not None), None))}
    if margin is not None:
        for keyword, why in NOT_WITH_MARGIN.items():
            if (flags | {"example": example}).get(keyword) is not None:
                raise InputError(f"{keyword}=: {why}; leave out one of {keyword}= and margin=")
        return more | for_margin(inputs, data, labels, margin, flags | {"model": model})
    more |= own_task(model, flags)
    flags = flags | more | {"model": model}
    if flags.get("tokenizer") is not None and all(flags.get(keyword) is None for keyword in RADIUS_KEYWORDS):
        raise InputError("tokenizer=: give a radius too: edits= for texts, or epsilon= for sound")
    if flags.get("edits") is None:
        return more | for_numbers(inputs, data, labels, example, flags)
    if example is not None:
        raise InputError("example=: with edits=, the tokenizer makes the module's inputs; leave it out")
    return more | for_texts(inputs, data, labels, flags)
