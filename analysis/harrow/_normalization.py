"""What a `Normalize` does to samples, and how one is found among a data set's transforms."""

import copy
import inspect
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from harrow._data import Array, Samples, altered, is_torch

# The last two are what torchvision's `weights.transforms()` returns.
NORMALIZERS = {"Normalize", "ImageClassification", "SemanticSegmentation"}
IMAGE_AXES = 4  # with the batch's
FIRST_MEMBERS = 8  # so many show what a list holds


def arrays_of(samples: Samples) -> dict[str | None, Array]:
    """A lone array has no name."""
    return dict(samples.items()) if isinstance(samples, dict) else {None: samples}


@dataclass(frozen=True)
class Normalization:
    """`(x - mean) / std`, with one number or one for each channel, on the input called `name`."""

    mean: Array
    std: Array
    name: str | None

    def along(self, batch: Array) -> tuple[Array, Array]:
        """The mean and the deviation, shaped for `batch`."""
        shape = (-1, 1, 1) if batch.ndim >= IMAGE_AXES else (-1,)
        return self.mean.reshape(shape), self.std.reshape(shape)

    def undone(self, batch: Array) -> Array:
        mean, std = self.along(batch)
        return np.asarray(batch * std + mean)

    def undone_in(self, samples: Samples) -> Samples:
        if not isinstance(samples, dict):
            return self.undone(samples)
        return {name: self.undone(part) if name == self.name else part for name, part in samples.items()}

    def __str__(self) -> str:
        mean, std = (",".join(f"{number:g}" for number in numbers) for numbers in (self.mean, self.std))
        return f"Normalize (mean {mean}, std {std})"


def is_normalizer(value: Any) -> bool:
    is_named = any(kind.__name__ in NORMALIZERS for kind in type(value).__mro__)
    return is_named and all(
        not callable(numbers := getattr(value, name, None)) and numbers is not None
        for name in ("mean", "std")
    )


def numbers_of(normalizer: Any) -> tuple[Array, Array]:
    """Its mean and its deviation, flat."""
    mean, std = (
        np.ravel(numbers.detach().cpu() if is_torch(numbers, "torch", "Tensor") else numbers)
        for numbers in (normalizer.mean, normalizer.std)
    )
    return mean, std


def harmless(normalizer: Any) -> Any:
    """One that does not write to its input, which may be the data set's own tensor."""
    return altered(normalizer, inplace=False) if getattr(normalizer, "inplace", False) else normalizer


def neutral(normalizer: Any) -> Any:
    """One that does all else that it did, as a preset resizes and crops, with mean 0 and deviation 1."""
    twin = copy.deepcopy(harmless(normalizer))
    for name, number in (("mean", 0.0), ("std", 1.0)):
        numbers = getattr(twin, name)
        if is_torch(numbers, "torch", "Tensor"):
            numbers.data = numbers.new_full(numbers.shape, number)
        elif isinstance(numbers, list | tuple):
            setattr(twin, name, np.full(np.shape(numbers), number).tolist())
        else:
            setattr(twin, name, numbers * 0 + number)
    return twin


def may_hold_transforms(value: Any) -> bool:
    """A loader, a data set or a transform; or a list or a dict with such, and not one of samples."""
    if type(value) in (list, tuple, dict) or isinstance(value, OrderedDict):
        members = value.values() if isinstance(value, dict) else value
        return any(map(may_hold_transforms, itertools.islice(members, FIRST_MEMBERS)))
    if inspect.isroutine(value) or inspect.isclass(value) or not hasattr(value, "__dict__"):
        return False
    if is_torch(value, "torch", "Tensor") or isinstance(value, np.ndarray):
        return False
    return (
        callable(value) or hasattr(value, "__getitem__") or is_torch(value, "torch.utils.data", "DataLoader")
    )


def with_normalizers(loader: Any, replace: Callable[[Any], Any]) -> Any:
    """A loader with `replace(normalizer)` for each. Only what leads to one is copied, and nothing changes."""
    seen: dict[int, Any] = {}

    def changes(members: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
        return {key: new for key, old in members if (new := visit(old)) is not old}

    def rebuilt(value: Any) -> Any:
        if isinstance(value, dict):
            return value | changed if (changed := changes(value.items())) else value
        if isinstance(value, list | tuple):
            changed = changes(enumerate(value))
            return type(value)(changed.get(*member) for member in enumerate(value)) if changed else value
        return altered(value, **changed) if (changed := changes(vars(value).items())) else value

    def visit(value: Any) -> Any:
        if id(value) not in seen:
            seen[id(value)] = value  # it may lead back to itself
            if is_normalizer(value):
                seen[id(value)] = replace(value)
            elif may_hold_transforms(value):
                seen[id(value)] = rebuilt(value)
        return seen[id(value)]

    twin = visit(loader)
    seen.clear()  # or the functions above, which refer to each other, would keep all of it alive
    return twin
