"""Compiles a model with a compiler's adapter, at settings that are spelled NAME=VALUE."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

# An adapter's global names.
Names = Mapping[str, Any]

# Harrow's own setting: the program has run on other inputs before, and may have kept something of that.
EARLIER_CALL = "earlier_call=True"


def choices(adapter: Names) -> list[list[str]]:
    """For each name in its SETTINGS, those other than the plainest."""
    declared = adapter.get("SETTINGS", {})
    for name, values in declared.items():
        if not isinstance(values, list | tuple) or not values:
            raise TypeError(f"SETTINGS[{name!r}] must list its values, the plainest first")
        # Other objects may be spelled differently by each process.
        if not all(isinstance(value, str | int | float | None) for value in values):
            raise TypeError(f"SETTINGS[{name!r}] may hold only strings, numbers, True, False and None")
    return [[f"{name}={value}" for value in values[1:]] for name, values in declared.items() if values[1:]]


def resolved(adapter: Names, chosen: Sequence[str]) -> dict[str, Any]:
    """Every name's value. The chosen ones come last, in their own order, and the others are the plainest."""
    declared = adapter.get("SETTINGS", {})
    known = {f"{name}={value}": (name, value) for name, values in declared.items() for value in values}
    if unknown := [setting for setting in chosen if setting not in known]:
        raise NotImplementedError(f"the adapter does not declare {unknown[0]}")
    own = dict(known[setting] for setting in chosen)
    return {name: values[0] for name, values in declared.items() if name not in own} | own


def compiled(adapter: Names, model: bytes, calls: str, chosen: Sequence[str]) -> Callable[[list[Any]], Any]:
    """The program. `calls` is the model in PyTorch's operators, for an adapter that asks for that."""
    settings = resolved(adapter, [setting for setting in chosen if setting != EARLIER_CALL])
    if "compile_model" in adapter:
        program = adapter["compile_model"](model, settings)
    else:
        program = adapter["compile_calls"](calls, model, settings)

    def run(inputs: list[Any]) -> Any:
        if EARLIER_CALL in chosen:
            program([np.array(np.flip(x) / 2 if x.dtype.kind == "f" else x, order="C") for x in inputs])
        return program(inputs)

    return run
