"""Turns arrays, tensors, data sets and loaders into samples and labels."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harrow._errors import InputError

type Array = NDArray[Any]
type Samples = Array | dict[str, Array]

LABEL_KEYS = ("labels", "label")


def is_torch(value: object, module: str, name: str) -> bool:
    """Whoever holds one of PyTorch's objects has imported it."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def as_array(values: Any, what: str) -> Array:
    if is_torch(values, "torch", "Tensor"):
        values = values.detach().cpu()
        if values.dtype is sys.modules["torch"].bfloat16:  # NumPy has none
            values = values.float()
    try:
        array = np.asarray(values)
    except ValueError as fault:
        raise InputError(f"{what}: {fault}") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise InputError(f"{what} must be an array of numbers, with an entry for each sample")
    return np.ascontiguousarray(array)


def in_order(loader: Any) -> Any:
    """Rows are matched across runs by their place, so shuffling is undone."""
    from torch.utils import data

    if type(loader.sampler) is not data.RandomSampler or len(loader.sampler) != len(loader.dataset):
        return loader
    kept = ("batch_size", "collate_fn", "num_workers", "worker_init_fn")
    return data.DataLoader(loader.dataset, **{name: getattr(loader, name) for name in kept})


def as_samples(values: Any, what: str) -> Samples:
    if isinstance(values, Mapping):
        return {name: as_array(part, name) for name, part in values.items()}
    return as_array(values, what)


def parts_of(batch: Any) -> tuple[Any, Any]:
    """A batch's samples, and its labels or None. Of a dict, only the tensors are samples."""
    if isinstance(batch, Mapping):
        key = next((key for key in LABEL_KEYS if key in batch), None)
        tensors = {
            name: part for name, part in batch.items() if name != key and is_torch(part, "torch", "Tensor")
        }
        return (next(iter(tensors.values())) if len(tensors) == 1 else tensors), batch.get(key)
    if not isinstance(batch, tuple | list) or len(batch) < 2:
        raise InputError(
            f"data must yield dicts, or pairs of samples and labels, and gave {type(batch).__name__}"
        )
    return batch[0], batch[1]


def joined(batches: list[Any]) -> Any:
    """Of arrays, or of dicts of them."""
    if batches and all(isinstance(batch, dict) and batch.keys() == batches[0].keys() for batch in batches):
        return {name: joined([batch[name] for batch in batches]) for name in batches[0]}
    if len({getattr(batch, "shape", ())[1:] for batch in batches}) != 1:
        raise InputError("data must yield at least one sample, and all of one shape")
    return np.concatenate(batches)


def from_batches(batches: Iterable[Any]) -> tuple[Samples, Array | None]:
    samples, labels = [], []
    for given, label in map(parts_of, batches):
        samples.append(as_samples(given, "a batch's samples"))
        if label is not None:
            labels.append(as_array(label, "a batch's labels"))
    return joined(samples), joined(labels) if labels else None


def samples_and_labels(data: Any, labels: Any) -> tuple[Samples | pd.DataFrame, Any]:
    """`labels` are handed back if `data` has none."""
    if is_torch(data, "torch.utils.data", "Dataset"):
        data = sys.modules["torch.utils.data"].DataLoader(data, batch_size=256)
    if is_torch(data, "torch.utils.data", "DataLoader"):
        if labels is not None:
            raise InputError("a Dataset or a DataLoader brings its own labels; leave out labels=")
        return from_batches(in_order(data))
    if labels is None and isinstance(data, tuple | list) and len(data) == 2:
        data, labels = data
    if isinstance(data, pd.DataFrame):
        return data, labels
    return as_samples(data, "data"), labels


def label_lines(labels: Any) -> str | None:
    """The text of a file for labels that are names; None for numbers."""
    if is_torch(labels, "torch", "Tensor") or np.ndim(labels) != 1:
        return None
    column = pd.Series(list(labels))
    return None if pd.api.types.is_numeric_dtype(column) else column.to_csv(index=False, header=False)


def class_names(data: Any) -> Sequence[object] | None:
    """Those of a data set such as torchvision's, also inside a loader or a subset."""
    while not hasattr(data, "classes") and hasattr(data, "dataset"):
        data = data.dataset
    names = getattr(data, "classes", None)
    # A target_transform may renumber the labels.
    return names if isinstance(names, list | tuple) and not getattr(data, "target_transform", None) else None


def class_lines(names: Iterable[object]) -> str:
    """A tuple holds synonyms, as in ImageNet's list."""
    texts = (str(name[0] if isinstance(name, tuple) else name) for name in names)
    return "".join(f"{' '.join(text.split()) or label}\n" for label, text in enumerate(texts))
