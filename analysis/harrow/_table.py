"""A run's findings as rows of a table, with the table's own strings and numbers."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from harrow_analysis.store import Store
from harrow_analysis.table_rows import string_columns, table_rows

from harrow._data import Array
from harrow._errors import InputError

INDEX = ["row", "part"]
TRUTHS = {"true": 1, "false": 0}
WHOLE = re.compile(r"[+-]?\d{1,18}")
AS_HARROW_PRINTS = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e[+-]\d\d+)?")

type Heading = tuple[tuple[str, ...], tuple[int, ...] | None]  # the names, and the places of the strings
type Line = tuple[int, str, list[str]]  # the row, the part and the cells


def deepest(store: Store) -> pd.DataFrame:
    """For each row and target, the violation at the smallest epsilon, and then with the largest margin."""
    findings = store.findings.query("kind in ['violation', 'worst']")
    radii = store.table("epsilons").get("epsilon", pd.Series([0.0]))
    findings = findings.assign(target=findings.get("target", -1), epsilon=findings.get("epsilon", 0.0))
    findings = findings.replace({"epsilon": {0.0: max(radii, default=0.0)}})
    order = {"row": True, "target": True, "epsilon": True, "margin": False, "kind": True}
    return findings.sort_values(list(order), ascending=list(order.values())).drop_duplicates(
        ["row", "target"]
    )


def input_names(tensors: dict[str, Array]) -> list[str]:
    return sorted((name for name in tensors if re.fullmatch(r"X\d*", name)), key=lambda x: int(x[1:] or 0))


def input_cells(tensors: dict[str, Array]) -> list[str]:
    """With the fewest digits that read back to each value in its own type."""
    names = input_names(tensors)
    return [cell.removesuffix(".0") for name in names for cell in tensors[name].ravel().astype(str).tolist()]


def number_in(cell: str) -> float:
    word = cell.strip().lower()
    if word in TRUTHS:
        return TRUTHS[word]
    return int(word) if WHOLE.fullmatch(word) else float(word or math.nan)


def numbers_in(cells: Sequence[str]) -> Array:
    numbers = np.array([number_in(cell) for cell in cells])
    are_truths = any(cell.lower() in TRUTHS for cell in cells) and np.isin(numbers, (0, 1)).all()
    return numbers.astype(bool) if are_truths else numbers


def undeclared_column(cells: Sequence[str], parts: Sequence[str]) -> Array | list[str]:
    """Where the store does not say which columns hold strings. An original is as its file spelled it, but
    Harrow prints a number that it found in one way only."""
    found = (cell for cell, part in zip(cells, parts, strict=True) if part != "original")
    if all(AS_HARROW_PRINTS.fullmatch(cell) for cell in found):
        with suppress(ValueError):
            return numbers_in([cell.replace(",", ".") for cell in cells])
    return list(cells)


def frame_of(heading: Heading, lines: list[Line]) -> pd.DataFrame:
    names, strings = heading
    rows, parts, cells = zip(*lines, strict=True)

    def typed(place: int, column: Sequence[str]) -> Array | list[str]:
        if strings is None:
            return undeclared_column(column, parts)
        return list(column) if place in strings else numbers_in(column)

    columns = {place: typed(place, column) for place, column in enumerate(zip(*cells, strict=True))}
    frame = pd.DataFrame(columns, index=pd.MultiIndex.from_arrays([rows, parts], names=INDEX))
    return frame.set_axis(list(names), axis="columns")


def table_of(store: Store) -> pd.DataFrame:
    """Findings with other columns, as in a list of several models, are joined by the columns' names."""
    tables: dict[Heading, list[Line]] = {}
    try:
        rows = deepest(store)["row"]
        for row, tensors in zip(rows.tolist(), store.tensors_of(rows.index), strict=True):
            if "table" in tensors:
                (names, parts), strings = table_rows(tensors["table"]), string_columns(tensors["table"])
            else:
                parts, strings = {"found": input_cells(tensors)}, []
                names = [f"X_{place}" for place in range(len(parts["found"]))]
            heading = (tuple(names), None if strings is None else tuple(strings))
            tables.setdefault(heading, []).extend((row, part, cells) for part, cells in parts.items())
        frames = [frame_of(heading, lines) for heading, lines in tables.items()]
    except ValueError as fault:
        raise InputError(f"{store.file}: a finding's table is damaged ({fault})") from None
    if not frames:
        return pd.DataFrame(columns=INDEX).set_index(INDEX)
    return pd.concat(frames).sort_index(level="row", sort_remaining=False, kind="stable")
