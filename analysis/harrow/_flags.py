"""Turns keyword arguments into flags. The program checks their names and values."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard

import numpy as np

type PathLike = str | os.PathLike[str]

# Flags that are given once for each NAME=VALUE, or for each file. Other lists take commas.
REPEATED = ("column", "network", "ensemble", "defended", "expected")


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def operand(path: PathLike) -> str:
    """A word that cannot be taken for a flag."""
    word = os.fspath(path)
    return f"./{word}" if word.startswith("-") else word


def items_of(value: Any) -> list[str]:
    if is_path(value):
        return [os.fspath(value)]
    if hasattr(value, "__array__"):
        return [str(item) for item in np.asarray(value).ravel()]
    return (
        [word for item in value for word in items_of(item)] if isinstance(value, Iterable) else [str(value)]
    )


def words_of(flags: Mapping[str, Any]) -> Iterator[str]:
    for key, value in flags.items():
        name = key.replace("_", "-")
        if isinstance(value, bool | np.bool_):
            yield f"--{name}" if value else f"--no-{name}"
        elif value is not None:
            if isinstance(value, Mapping):
                value = [f"{entry}={','.join(items_of(rule))}" for entry, rule in value.items()]
            items = items_of(value)
            words = items if name in REPEATED or not items else [",".join(items)]
            yield from (f"--{name}={word}" for word in words)
