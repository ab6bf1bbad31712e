"""Turns keyword arguments into flags. The program checks their names and values."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

type PathLike = str | os.PathLike[str]

# Flags that are given once for each NAME=VALUE.
REPEATED = ("column", "network")


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def operand(path: PathLike) -> str:
    """A word that cannot be taken for a flag."""
    word = os.fspath(path)
    return f"./{word}" if word.startswith("-") else word


def values_of(value: Any) -> list[str]:
    """What follows each use of a flag: files repeat it, and other lists take commas."""
    if is_path(value):
        return [os.fspath(value)]
    if hasattr(value, "__array__"):
        value = [str(item) for item in np.asarray(value).ravel()]
    if not isinstance(value, Iterable):
        return [str(value)]
    items = list(value)
    words = [word for item in items for word in values_of(item)]
    files = any(isinstance(item, os.PathLike) or (is_path(item) and Path(item).is_file()) for item in items)
    return words if files or not words else [",".join(words)]


def words_of(flags: Mapping[str, Any]) -> Iterator[str]:
    for key, value in flags.items():
        name = key.replace("_", "-")
        if isinstance(value, bool | np.bool_):
            yield f"--{name}" if value else f"--no-{name}"
        elif isinstance(value, Mapping):
            pairs = [f"{entry}={','.join(values_of(rule))}" for entry, rule in value.items()]
            yield from (f"--{name}={word}" for word in (pairs if name in REPEATED else [",".join(pairs)]))
        elif name in REPEATED and isinstance(value, list | tuple):
            yield from (f"--{name}={word}" for word in value)
        elif value is not None:
            yield from (f"--{name}={word}" for word in values_of(value))
