"""Turns keyword arguments into flags, as the program declares them. The program checks their values."""

import difflib
import functools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard

import numpy as np

from harrow._errors import InputError
from harrow._program import check_call

type PathLike = str | os.PathLike[str]


@functools.cache
def declared(command: str) -> dict[str, dict[str, Any]]:
    """By name, the options of `harrow COMMAND --help=json`."""
    listing = json.loads(check_call([command, "--help=json"]))
    return {option["name"]: option for option in listing["options"]}


def option_for(command: str, keyword: str) -> dict[str, Any]:
    options, name = declared(command), keyword.replace("_", "-")
    if name in options:
        return options[name]
    near = difflib.get_close_matches(name, options, n=1)
    mend = f"did you mean {near[0].replace('-', '_')}=?" if near else f"see `harrow {command} --help`"
    raise InputError(f"{keyword}=: harrow {command} has no flag --{name}; {mend}")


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


def words_of(command: str, flags: Mapping[str, Any]) -> Iterator[str]:
    for keyword, value in flags.items():
        option = option_for(command, keyword)
        name = option["name"]
        if option["kind"] == "switch" and isinstance(value, bool | np.bool_):
            yield f"--{name}" if value else f"--no-{name}"
        elif value is not None:
            if isinstance(value, Mapping):
                value = [f"{entry}={','.join(items_of(rule))}" for entry, rule in value.items()]
            items = items_of(value)
            words = items if option["repeats"] or not items else [",".join(items)]
            yield from (f"--{name}={word}" for word in words)


def asks_for_property(flags: Mapping[str, Any]) -> bool:
    """Whether `harrow run` would check another property than robustness. An unknown keyword raises."""
    terms = {keyword: value for keyword, value in flags.items() if option_for("run", keyword)["is_property"]}
    return any(not word.endswith("=auto") for word in words_of("run", terms))
