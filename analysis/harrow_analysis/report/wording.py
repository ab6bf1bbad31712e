"""Numbers as the page words them, both in templates and in Python's sentences."""

import math

NORMS = {"linf": "L∞", "l2": "L2", "l1": "L1", "l0": "L0"}


def number(value: float, digits: int = 4) -> str:
    """To so many significant digits, but a large number of a usual size is written out."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def thousands(count: int) -> str:
    return f"{count:,}"


def percent(share: float, decimals: int = 0) -> str:
    return f"{share:.{decimals}%}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: list[str], most: int = 3) -> str:
    more = len(words) - most
    return ", ".join(words[:most]) + (f" and {more:,} more" if more > 0 else "")
