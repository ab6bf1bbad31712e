"""Reads the exported finding in this file's folder, and holds a back end's answer to it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent
MODEL = HERE / "model.onnx"
NOTE = json.loads((HERE / "note.json").read_bytes())


def load(stem: str) -> list[NDArray[Any]]:
    """The arrays STEM.npy, STEM1.npy and so on."""
    files = sorted(HERE.glob(stem + "*.npy"), key=lambda file: (len(file.name), file.name))
    return [np.load(file) for file in files]


def check(answer: Sequence[NDArray[Any]]) -> None:
    assert NOTE["kind"] != "acceptance", f"this invalid model gave {answer}"
    if not load("Y"):  # the fault was that there was no answer
        return
    types = [np.asarray(got).dtype.name for got in answer]
    assert types == NOTE.get("answer_types", types), f"the types differ: got {types}"
    for got, expected, tolerance in zip(answer, load("expected"), load("tolerance"), strict=True):
        print("got", got, "expected", expected, sep="\n")
        assert np.shape(got) == expected.shape, "the shapes differ"
        with np.errstate(all="ignore"):
            close = abs(got - expected) <= tolerance / 4
        same = (got == expected) | (np.isnan(got) & np.isnan(expected)) | close
        assert (same | np.isinf(tolerance)).all(), "the values differ"
