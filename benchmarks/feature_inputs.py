"""Cheap random networks, and samples that they get right, so that a run's time is Harrow's own."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.model_maker import ModelMaker

HIDDEN = 32
CLASSES = 10


@dataclass(frozen=True)
class Problem:
    model: Path
    file: Path
    # What the file holds.
    samples: NDArray[np.float32] | pd.DataFrame
    labels: NDArray[np.int64]
    # The elements of one sample.
    inputs: int

    def radius(self, norm: str = "linf") -> float:
        """One at which most samples break."""
        side = math.sqrt(self.inputs)
        return round({"linf": 0.8 / side, "l2": 0.7, "l1": 0.3 * side, "l0": side // 2}[norm], 4)


def save_classifier(file: Path, samples: NDArray[np.float32]) -> NDArray[np.int64]:
    """Gives its answers."""
    random, flat = np.random.default_rng(1), samples.reshape(len(samples), -1)
    first = random.normal(0, flat.shape[1] ** -0.5, (flat.shape[1], HIDDEN)).astype(np.float32)
    bias, second = -first.sum(0) / 2, random.normal(size=(HIDDEN, CLASSES))
    maker = ModelMaker([1, *samples.shape[1:]])
    hidden = maker.node("Relu", maker.dense(maker.node("Flatten", "x"), first, bias))
    file.write_bytes(maker.finish(maker.dense(hidden, second, np.zeros(CLASSES)), CLASSES))
    answers: NDArray[np.int64] = (np.maximum(flat @ first + bias, 0) @ second).argmax(1)
    return answers


def images(stem: Path, *shape: int) -> Problem:
    levels: Any = np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    samples = levels / np.float32(255)
    model, file = stem.with_suffix(".onnx"), stem.with_suffix(".npz")
    labels = save_classifier(model, samples)
    np.savez(file, x=samples, y=labels)
    return Problem(model, file, samples, labels, samples[0].size)


def table(stem: Path, rows: int, columns: int) -> Problem:
    values: Any = np.random.default_rng(3).random((rows, columns)).round(3).astype(np.float32)
    model, file = stem.with_suffix(".onnx"), stem.with_suffix(".csv")
    labels = save_classifier(model, values)
    samples = pd.DataFrame(values, columns=[f"c{place}" for place in range(columns)])
    samples.assign(label=labels).to_csv(file, index=False)
    return Problem(model, file, samples, labels, columns)
