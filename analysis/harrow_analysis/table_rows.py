"""A finding as rows of a table, where its inputs have names or are strings."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray


def json_in(detail: NDArray[Any]) -> Any:
    """Decodes a detail that holds JSON text, as `table` and `task` do."""
    return json.loads(detail.astype(np.uint8).tobytes())


def table_rows(detail: NDArray[Any]) -> tuple[list[str], dict[str, list[str]]]:
    """Decodes the detail `table` into the columns' names and the cells of each part.

    The parts are `original`, unless the spec is a box, and then `found`, or `first` and `second`.
    """
    table = json_in(detail)
    names = ["found"] if len(table["rows"]) == 1 else ["first", "second"]
    parts = {"original": table["original"]} if table["original"] else {}
    return table["columns"], parts | dict(zip(names, table["rows"], strict=False))


def string_columns(detail: NDArray[Any]) -> list[int] | None:
    """The places of the columns that hold strings. None if the store is too old to say."""
    places: list[int] | None = json_in(detail).get("strings")
    return places
