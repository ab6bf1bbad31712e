"""Reads the plain VNN-LIB 1.0 of the classic suites: bounds on inputs, and comparisons of outputs."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Disjunct:
    """Met where `lower <= x <= upper` and `weights @ y + offsets >= 0`."""

    lower: NDArray[np.float32]
    upper: NDArray[np.float32]
    weights: NDArray[np.float64]
    offsets: NDArray[np.float64]


def parse(text: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text)):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0]


def expand(formula: list[Any]) -> list[list[tuple[str, str]]]:
    """Alternatives, each a list of (greater, lesser)."""
    kind, *parts = formula
    if kind == "or":
        return [alternative for part in parts for alternative in expand(part)]
    if kind == "and":
        return [[pair for picked in picks for pair in picked] for picks in product(*map(expand, parts))]
    return [[{">=": (parts[0], parts[1]), "<=": (parts[1], parts[0])}[kind]]]


def inward(bounds: NDArray[np.float64], direction: float) -> NDArray[np.float32]:
    rounded = bounds.astype(np.float32)
    outside = (rounded - bounds) * direction < 0
    return np.where(outside, np.nextafter(rounded, np.float32(direction * np.inf)), rounded)


def read_disjuncts(text: str, inputs: int, outputs: int) -> list[Disjunct]:
    disjuncts = []
    for pairs in expand(["and", *(command[1] for command in parse(text) if command[0] == "assert")]):
        lower, upper, rows = np.full(inputs, -np.inf), np.full(inputs, np.inf), []
        for greater, lesser in pairs:
            if greater.startswith("X_"):
                lower[int(greater[2:])] = max(lower[int(greater[2:])], float(lesser))
            elif lesser.startswith("X_"):
                upper[int(lesser[2:])] = min(upper[int(lesser[2:])], float(greater))
            else:
                rows.append(np.zeros(outputs + 1))
                for term, sign in ((greater, 1), (lesser, -1)):
                    place, value = (int(term[2:]), 1.0) if term.startswith("Y_") else (outputs, float(term))
                    rows[-1][place] += sign * value
        table = np.stack(rows)
        disjuncts.append(Disjunct(inward(lower, 1), inward(upper, -1), table[:, :-1], table[:, -1]))
    return disjuncts
