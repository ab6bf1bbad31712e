"""A compiler's settings. Its adapter declares each name's values, the plainest first."""

from collections.abc import Mapping, Sequence
from typing import Any

Declared = Mapping[str, Sequence[Any]]


def choices(declared: Declared) -> list[list[str]]:
    """For each name, the settings other than the plainest, as NAME=VALUE."""
    for name, values in declared.items():
        if not isinstance(values, list | tuple) or not values:
            raise TypeError(f"SETTINGS[{name!r}] must list its values, the plainest first")
    return [[f"{name}={value}" for value in values[1:]] for name, values in declared.items() if values[1:]]


def resolved(declared: Declared, chosen: Sequence[str]) -> dict[str, Any]:
    """Every name's value. The chosen ones come last, in their own order, and the others are the plainest."""
    known = {f"{name}={value}": (name, value) for name, values in declared.items() for value in values}
    if unknown := [setting for setting in chosen if setting not in known]:
        raise NotImplementedError(f"the adapter does not declare {unknown[0]}")
    own = dict(known[setting] for setting in chosen)
    return {name: values[0] for name, values in declared.items() if name not in own} | own
