"""The values of a finding whose input is no picture, under the spec's own names."""

import json
import math
from dataclasses import dataclass

import numpy as np

from harrow_analysis.report.run import Array
from harrow_analysis.table_rows import table_rows

MOST_MOVED = 8
MOST_COLUMNS = 32


@dataclass(frozen=True)
class BoundedInput:
    name: str
    value: float
    lower: float
    upper: float
    # From 0 at the lower bound to 1 at the upper one.
    place: float


@dataclass(frozen=True)
class MovedInput:
    name: str
    original: float
    value: float


@dataclass(frozen=True)
class TableLine:
    """One column, in each row of the finding."""

    name: str
    cells: list[str]
    differs: bool


@dataclass(frozen=True)
class Table:
    parts: list[str]
    lines: list[TableLine]
    left_out: int


def same_value(cells: list[str]) -> bool:
    """The model takes a number in float32, and the file may spell it in any way."""
    try:
        with np.errstate(over="ignore"):
            return len({np.float32(cell.replace(",", ".")) for cell in cells}) == 1
    except ValueError:
        return len(set(cells)) == 1


def table_in(detail: Array) -> Table:
    columns, parts = table_rows(detail)
    by_column = [list(cells) for cells in zip(*parts.values(), strict=True)]
    lines = [
        TableLine(name, cells, not same_value(cells)) for name, cells in zip(columns, by_column, strict=True)
    ]
    shown = (
        lines
        if len(lines) <= MOST_COLUMNS
        else sorted(lines, key=lambda line: not line.differs)[:MOST_COLUMNS]
    )
    return Table(list(parts), shown, len(lines) - len(shown))


def input_name(declarations: str, index: int) -> str:
    """`index` counts through all input tensors. A VNN-LIB 2.0 spec has lines like `X1 B float32 [1,2]`."""
    tensors = [line.split(maxsplit=3) for line in declarations.splitlines() if line.startswith("X")]
    within = index
    for _, name, _, sizes in sorted(tensors, key=lambda words: int(words[0][1:] or 0)):
        shape = json.loads(sizes)
        if within < math.prod(shape):
            return f"{name}[{','.join(map(str, np.unravel_index(within, shape)))}]" if shape else name
        within -= math.prod(shape)
    return f"X_{index}"


def point_in_box(declarations: str, point: Array, lower: Array, upper: Array) -> list[BoundedInput]:
    """An input whose bounds meet is placed in the middle."""
    with np.errstate(all="ignore"):
        places = np.nan_to_num((point / 2 - lower / 2) / (upper / 2 - lower / 2), nan=0.5).clip(0, 1)
    lines = np.column_stack([point, lower, upper, np.where(lower == upper, 0.5, places)]).tolist()
    return [BoundedInput(input_name(declarations, i), *numbers) for i, numbers in enumerate(lines)]


def most_moved(declarations: str, point: Array, original: Array) -> list[MovedInput]:
    """The farthest first, and none that has not moved."""
    distances = np.abs(point - original)
    farthest = np.argsort(-distances, kind="stable")[:MOST_MOVED].tolist()
    return [MovedInput(input_name(declarations, i), original[i], point[i]) for i in farthest if distances[i]]
