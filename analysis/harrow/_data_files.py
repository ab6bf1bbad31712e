"""Writes samples, labels and classes as files that the program reads in one way only."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harrow._data import Samples, as_labels
from harrow._errors import InputError
from harrow._flags import is_path
from harrow._inputs import Inputs


def holds_numbers(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column.dropna().astype(object))
    if kind == "empty":
        return bool(pd.api.types.is_numeric_dtype(column))
    return kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


def name_of(name: object) -> str:
    if isinstance(name, tuple):  # of a MultiIndex
        return "_".join(str(level) for level in name if level != "")
    return name if isinstance(name, str) else f"X_{name}"


def heading_of(table: pd.DataFrame) -> list[str]:
    names = [name_of(name) for name in table.columns]
    if twins := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"data has several columns called {twins[0]!r}; give each a name of its own")
    are_numbers = pd.to_numeric(pd.Series(names), errors="coerce").notna()
    if any(holds_numbers(table.iloc[:, place]) for place in np.flatnonzero(~are_numbers)):
        return names
    # With no word above a number, it could be taken for a row. Exporters mend such names in the same way.
    return [f"_{name}" if is_number else name for name, is_number in zip(names, are_numbers, strict=True)]


def cells_of(column: pd.Series) -> list[object]:
    """Strings stay `str`, and so get quotes. A float32 keeps its fewest digits."""
    missing = column.isna().to_numpy()
    values = np.asarray(column[~missing])  # without gaps, whole numbers stay whole
    if values.dtype == np.float16:  # its fewest digits would give a model another number
        values = values.astype(np.float32)
    present = iter(values)
    # A row of empty cells would be taken for no row.
    gap = np.nan if holds_numbers(column) else ""
    return [gap if is_missing else next(present) for is_missing in missing]


def write_table(table: pd.DataFrame, file: Path) -> None:
    if table.empty:
        raise InputError("data must have at least one row and one column")
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_STRINGS, lineterminator="\n")
        writer.writerow(heading_of(table))
        writer.writerows(zip(*(cells_of(column) for _, column in table.items()), strict=True))


def write_samples(inputs: Inputs, samples: Samples | pd.DataFrame) -> Path:
    if isinstance(samples, pd.DataFrame):
        return inputs.add("data.csv", lambda file: write_table(samples, file))
    if isinstance(samples, dict):
        return inputs.add("data.npz", lambda file: np.savez(file, allow_pickle=False, **samples))
    return inputs.add("data.npy", lambda file: np.save(file, samples))


def write_labels(inputs: Inputs, labels: Any, data: Any) -> Any:
    """None and paths are handed back."""
    if labels is None or is_path(labels):
        return labels
    array = as_labels(labels)
    if array.dtype.kind == "U" and data is not None and Path(data).is_dir():  # they may list its classes
        lines = pd.Series(array).to_csv(index=False, header=False)
        return inputs.add("labels.txt", lambda file: file.write_text(lines, "utf-8"))
    return inputs.add("labels.npy", lambda file: np.save(file, array))


def class_lines(names: Iterable[object]) -> str:
    """A tuple holds synonyms, as in ImageNet's list."""
    texts = (str(name[0] if isinstance(name, tuple) else name) for name in names)
    return "".join(f"{' '.join(text.split()) or label}\n" for label, text in enumerate(texts))


def write_classes(inputs: Inputs, classes: Any) -> Any:
    """None and paths are handed back."""
    if classes is None or is_path(classes):
        return classes
    return inputs.add("classes.txt", lambda file: file.write_text(class_lines(classes), "utf-8"))
