"""Turns arrays, tensors, data sets and loaders into samples and labels."""

import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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


def altered(value: Any, **attributes: Any) -> Any:
    """A copy that shares all else with `value`."""
    twin = object.__new__(type(value))  # copy.copy never ends on a wrapper with a plain __getattr__
    vars(twin).update(vars(value), **attributes)
    if hasattr(type(value), "__del__"):  # which may close a file that both have, so the two end together
        weakref.finalize(value, id, twin)
    return twin


def loader_of(data: Any, batch_size: int = 256) -> Any:
    """None unless `data` is a Dataset or a DataLoader. Rows are matched across runs by their place, so
    shuffling is undone."""
    if is_torch(data, "torch.utils.data", "Dataset"):
        return sys.modules["torch.utils.data"].DataLoader(data, batch_size=batch_size)
    if not is_torch(data, "torch.utils.data", "DataLoader"):
        return None
    loaders = sys.modules["torch.utils.data"]
    if type(data.sampler) is loaders.SubsetRandomSampler:
        dataset = loaders.Subset(data.dataset, data.sampler.indices)
    elif type(data.sampler) is loaders.RandomSampler and len(data.sampler) == len(data.dataset):
        dataset = data.dataset
    else:
        return altered(data, persistent_workers=False)  # whose workers would go on with their own data set
    kept = ("batch_size", "collate_fn", "num_workers", "worker_init_fn", "multiprocessing_context")
    return loaders.DataLoader(dataset, **{name: getattr(data, name) for name in kept})


def as_labels(labels: Any) -> Array:
    """Numbers or names, one for each sample, or a row of numbers for each."""
    if is_torch(labels, "torch", "Tensor"):
        return as_array(labels, "labels")
    try:
        array = np.asarray(labels)
    except ValueError as fault:
        raise InputError(f"labels: {fault}") from None
    if array.dtype.kind == "U":  # where a NaN among names has become one
        array = np.asarray(labels, dtype=object)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if (missing := np.argwhere(pd.isna(array))).size:
        raise InputError(f"row {missing[0, 0] + 1} has no label; give it one, or leave the row out")
    if array.dtype == object:  # as pandas has its strings, categories and nullable numbers
        array = np.array(array.tolist())
    if array.ndim == 1 and array.dtype.kind in "OSU":
        return array.astype(str)
    return as_array(array, "labels")


def as_samples(values: Any, what: str) -> Samples:
    if isinstance(values, Mapping):
        return {name: as_array(part, name) for name, part in values.items()}
    return as_array(values, what)


@dataclass(frozen=True)
class Labelling:
    """Under which keys a dict has its labels, and how they are read."""

    keys: tuple[str, ...]
    read: Callable[[Any], Any] | None


CLASSES = Labelling(LABEL_KEYS, as_labels)
# A margin takes them in their own shapes.
TARGETS = Labelling((*LABEL_KEYS, "targets", "target"), lambda labels: as_samples(labels, "the targets"))
UNUSED = Labelling(LABEL_KEYS, None)


def parts_of(batch: Any, keys: tuple[str, ...]) -> tuple[Any, Any]:
    """A batch's samples, and its labels or None. Of a dict, only the tensors are samples."""
    if isinstance(batch, Mapping):
        key = next((key for key in keys if key in batch), None)
        tensors = {
            name: part for name, part in batch.items() if name != key and is_torch(part, "torch", "Tensor")
        }
        return (next(iter(tensors.values())) if len(tensors) == 1 else tensors), batch.get(key)
    if not isinstance(batch, tuple | list) or not batch:
        return batch, None
    return batch[0], batch[1] if len(batch) > 1 else None


def by_sample(labels: Any) -> Any:
    """PyTorch collates samples' lists of numbers into a list with a tensor for each place."""
    if isinstance(labels, Mapping):
        return {name: by_sample(part) for name, part in labels.items()}
    if not isinstance(labels, list) or not all(is_torch(part, "torch", "Tensor") for part in labels):
        return labels
    if len({part.shape for part in labels}) != 1:
        raise InputError("a sample's labels must be one array, or a dict of arrays")
    return sys.modules["torch"].stack(labels, 1)


def joined(batches: list[Any]) -> Any:
    """Of arrays, or of dicts of them."""
    if batches and all(isinstance(batch, dict) and batch.keys() == batches[0].keys() for batch in batches):
        return {name: joined([batch[name] for batch in batches]) for name in batches[0]}
    if len({getattr(batch, "shape", ())[1:] for batch in batches}) != 1:
        raise InputError("data must yield at least one sample, and all of one shape")
    return np.concatenate(batches)


def from_batches(loader: Any, labelling: Labelling) -> tuple[Samples, Samples | None]:
    is_collated = loader.collate_fn is sys.modules["torch.utils.data"].default_collate
    samples, labels = [], []
    for batch in loader:
        given, label = parts_of(batch, labelling.keys)
        samples.append(as_samples(given, "a batch's samples"))
        if label is not None and labelling.read is not None:
            labels.append(labelling.read(by_sample(label) if is_collated else label))
    return joined(samples), joined(labels) if labels else None


def is_pair(data: Any) -> bool:
    """Whether it is samples and their labels. Two samples in a list have the same shape."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        return False
    if isinstance(data, tuple) or isinstance(data[0], Mapping | pd.DataFrame):
        return True
    return isinstance(data[1], Mapping) or as_array(data[0], "data").shape != np.shape(data[1])


def check_same_order(parts: Mapping[str, Any]) -> None:
    """pandas pairs rows by their index, and scikit-learn by their place. The two must agree."""
    indexed = [
        (name, part.index) for name, part in parts.items() if isinstance(part, pd.DataFrame | pd.Series)
    ]
    for name, index in indexed[1:]:
        first, order = indexed[0]
        if not index.equals(order) and set(index) == set(order):
            raise InputError(
                f"{name} has the index of {first} in another order; give {name}.loc[{first}.index] to pair "
                f"rows by their index, or {name}.to_numpy() to pair them by their place"
            )


def samples_and_labels(data: Any, labels: Any) -> tuple[Samples | pd.DataFrame, Any]:
    """Of data that is in memory. `labels` are handed back if `data` has none."""
    if labels is None and is_pair(data):
        data, labels = data
    parts = {f"data[{name!r}]": part for name, part in data.items()} if isinstance(data, Mapping) else {}
    check_same_order({"data": data, **parts, "labels": labels})
    if isinstance(data, pd.DataFrame | pd.Series):
        return pd.DataFrame(data), labels
    return as_samples(data, "data"), labels


def class_names(data: Any) -> Sequence[object] | None:
    """Those of a data set such as torchvision's, also inside a loader or a subset."""
    while not hasattr(data, "classes") and hasattr(data, "dataset"):
        data = data.dataset
    names = getattr(data, "classes", None)
    # A target_transform may renumber the labels.
    return names if isinstance(names, list | tuple) and not getattr(data, "target_transform", None) else None
