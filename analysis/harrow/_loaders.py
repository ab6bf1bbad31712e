"""Reads a DataLoader's samples as they are before its `Normalize`."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import numpy as np

from harrow._data import CLASSES, UNUSED, Array, Labelling, Samples, from_batches
from harrow._errors import InputError
from harrow._normalization import Normalization, arrays_of, harmless, neutral, numbers_of, with_normalizers

TOLERANCE = 1e-3  # of the largest value: a quarter of a grey level, which float16 keeps to


@contextmanager
def draws_undone(loader: Any) -> Iterator[None]:
    """So that a second reading gets the same random order, crops and flips."""
    own = (getattr(part, "generator", None) for part in (loader, loader.sampler))
    generators = [one for one in (sys.modules["torch"].default_generator, *own) if hasattr(one, "get_state")]
    states = [(generator.set_state, generator.get_state()) for generator in generators]
    states += [(random.setstate, random.getstate()), (np.random.set_state, np.random.get_state())]
    try:
        yield
    finally:
        for restore, state in states:
            restore(state)


def misfit(normalization: Normalization, plain: Array, normalized: Array) -> float:
    """The largest difference between `plain` and `normalized` with the normalization undone."""
    try:
        gaps = [
            np.abs(normalization.undone(sample[None]) - wanted).max()
            for wanted, sample in zip(plain, normalized, strict=True)
        ]
    except ValueError:  # the shapes do not fit
        return np.inf
    return float(np.fmax.reduce(gaps))


def proven(normalizers: list[Any], plain: Samples, normalized: Samples) -> Normalization | None:
    """The normalization that turns every plain sample into the loader's own. A data set may also hold some
    that it does not use, so there may be none."""
    before, after = arrays_of(plain), arrays_of(normalized)
    changed = [name for name in after if not np.array_equal(before[name], after[name], equal_nan=True)]
    if not changed:
        return None
    name = changed[0]
    candidates = (Normalization(*numbers_of(normalizer), name) for normalizer in normalizers)
    gap, best = min(((misfit(one, before[name], after[name]), one) for one in candidates), key=itemgetter(0))
    if len(changed) > 1 or not gap <= TOLERANCE * np.nanmax(before[name]):
        raise InputError(
            f"data: its {best} cannot be taken into the model, so epsilon would not be in the pixels' units; "
            "it must be the last of the transforms, on one input, and the same for all samples. "
            "Or take it out, and give mean= and std="
        )
    return best


def read_loader(
    loader: Any, labelling: Labelling = CLASSES
) -> tuple[Samples, Samples | None, Normalization | None]:
    """The samples, their labels, and the normalization that the samples have yet to go through."""
    normalizers: list[Any] = []

    def noted(normalizer: Any) -> Any:
        normalizers.append(normalizer)
        return harmless(normalizer)

    as_it_is = with_normalizers(loader, noted)
    if not normalizers:
        return *from_batches(loader, labelling), None
    # This comes first, so that a data set which keeps what it has made keeps its own samples.
    with draws_undone(loader):
        normalized, labels = from_batches(as_it_is, labelling)
    plain, _ = from_batches(with_normalizers(loader, neutral), UNUSED)
    return plain, labels, proven(normalizers, plain, normalized)
