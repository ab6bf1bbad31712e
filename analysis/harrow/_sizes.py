"""Which runs give a module samples of several sizes, and the batches that show whether it takes them."""

from pathlib import Path
from typing import Any

import numpy as np

from harrow._data import Array, Samples
from harrow._flags import is_path

MOST_CHANNELS = 4
SOUND_SUFFIXES = (".wav", ".flac")


def keeps_own_sizes(data: Any, task: Any) -> bool:
    """Clips do, and the images of a folder under a task that looks at all of each."""
    if not is_path(data):
        return False
    if task in ("segment", "detect") and Path(data).is_dir():
        return True
    files = Path(data).rglob("*") if Path(data).is_dir() else [Path(data)]
    return any(file.suffix.lower() in SOUND_SUFFIXES for file in files)


def resized(batch: Array, quarters: int, parity: int) -> Array:
    """Its first sample, cut off or repeated. Equal sides become unequal."""
    sides = [axis for axis in range(1, batch.ndim) if batch.shape[axis] > MOST_CHANNELS]
    sample = batch[:1]
    for place, axis in enumerate(sides):
        size = 2 * (batch.shape[axis] * quarters // 8 + place) + parity
        sample = sample.take(np.arange(size), axis, mode="wrap")
    return sample


def in_several_sizes(example: Samples) -> list[Samples]:
    """Smaller with odd sides, larger with even ones, and as it is."""

    def variant(change: Any) -> Samples:
        if isinstance(example, dict):
            return {name: change(part) for name, part in example.items()}
        return np.asarray(change(example))

    changes = (lambda x: resized(x, 3, 1), lambda x: resized(x, 5, 0), lambda x: x[:1])
    return [variant(change) for change in changes]
