"""Hard specs with planted counterexamples. They owe nothing to the public suites, so they show whether a
technique has merely been fitted to those. Every input lies from 0 to 1."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from benchmarks.model_maker import ModelMaker

Array = NDArray[np.float64]
Chance = np.random.Generator
Layer = tuple[Array, Array]


@dataclass
class Puzzle:
    """To bring each output in `bands` between its two limits, as `answer` does."""

    answer: Array
    bands: dict[int, tuple[float, float]]


Family = Iterator[tuple[bytes, list[Puzzle]]]


def perceptron(layers: Sequence[Layer], activation: str = "Relu") -> bytes:
    maker, x = ModelMaker([1, len(layers[0][0])]), "x"
    for weights, bias in layers[:-1]:
        x = maker.node(activation, maker.dense(x, weights, bias))
    return maker.finish(maker.dense(x, *layers[-1]), len(layers[-1][1]))


def random_layers(widths: Sequence[int], chance: Chance, gain: float = 2) -> list[Layer]:
    layers = [
        (chance.normal(0, (gain / a) ** 0.5, (a, b)), chance.normal(0, 0.1, b)) for a, b in pairwise(widths)
    ]
    first, bias = layers[0]
    return [(4 * first, bias - 2 * first.sum(0)), *layers[1:]]  # centres the box


def outputs_at(model: bytes, point: Array) -> Array:
    session = onnxruntime.InferenceSession(model)
    return np.asarray(session.run(None, {"x": point[None].astype(np.float32)})[0][0], np.float64)


def basins(chance: Chance) -> Family:
    """Narrow basins: all outputs of a random network must come very near to their values at one point."""
    for (inputs, outputs), activation in product([(3, 3), (6, 5), (12, 6), (40, 10)], ["Relu", "Tanh"]):
        model = perceptron(random_layers([inputs, 48, 48, 48, outputs], chance), activation)
        puzzles = []
        for width in np.geomspace(1e-4, 3e-2, 8):
            answer = chance.random(inputs)
            bands = {i: (y - width, y + width) for i, y in enumerate(outputs_at(model, answer))}
            puzzles.append(Puzzle(answer, bands))
        yield model, puzzles


def decoys(chance: Chance) -> Family:
    """Misleading gradients: each output is a slope with eight peaks on it, of which only one is high enough.
    The slope leads away from that one, and the others are wider."""
    outputs, peaks = 6, 8
    for inputs, radius in product([3, 5, 8, 16], [0.05, 0.1]):
        centres = chance.uniform(0.1, 0.9, (outputs * peaks, inputs))
        heights = np.where(np.arange(len(centres)) % peaks == 0, 1, chance.uniform(0.5, 0.8, len(centres)))
        reaches = radius * inputs * np.where(heights == 1, 1, 2)
        # Each peak is a pyramid with axes of its own. The inputs pass the hidden layers unchanged.
        axes = [np.linalg.qr(chance.normal(size=(inputs, inputs)))[0] for _ in centres]
        sides = [np.hstack([turn, -turn]) for turn in axes]
        first = (
            np.hstack([*sides, np.eye(inputs)]),
            np.concatenate(
                [*(-centre @ side for centre, side in zip(centres, sides, strict=True)), np.zeros(inputs)]
            ),
        )
        second = np.zeros((len(first[1]), len(centres) + inputs))
        second[:-inputs, :-inputs] = np.kron(np.diag(-1 / reaches), np.ones((2 * inputs, 1)))
        second[-inputs:, -inputs:] = np.eye(inputs)
        slopes = 0.1 * np.sign(0.5 - centres[::peaks]).T / inputs
        third = np.vstack([np.repeat(np.eye(outputs), peaks, axis=0) * heights[:, None], slopes])
        bias = np.concatenate([np.ones(len(centres)), np.zeros(inputs)])
        model = perceptron([first, (second, bias), (third, -0.5 * slopes.sum(0))])
        yield model, [Puzzle(centres[i * peaks], {i: (0.9, np.inf)}) for i in range(outputs)]


def plateaus(chance: Chance) -> Family:
    """Flat regions: each output of a random network is constant, except where its last hidden layer is
    much like it is at one point."""
    outputs, width = 6, 64
    for inputs, activation in product([4, 10, 30, 100], ["Relu", "Tanh"]):
        layers = random_layers([inputs, width, width, width], chance)
        hidden = perceptron([*layers, (np.eye(width), np.zeros(width))], activation)
        answers = chance.random((outputs, inputs))
        marks = np.stack([outputs_at(hidden, answer) for answer in answers])
        if activation == "Relu":  # a pyramid around each mark
            sides = np.hstack([np.eye(width), -np.eye(width)])
            reaches: Array = np.geomspace(0.02, 0.4, outputs) * np.abs(marks - marks.mean(0)).sum(1).mean()
            layers += [
                (np.tile(sides, outputs), -(marks @ sides).ravel()),
                (np.repeat(np.diag(-1 / reaches), 2 * width, axis=0), np.ones(outputs)),
            ]
        else:  # a steep step just below each mark
            layers.append((40 * marks.T, 40 * (0.1 - (marks * marks).sum(1))))
        model = perceptron([*layers, (np.eye(outputs), np.zeros(outputs))], activation)
        yield model, [Puzzle(answer, {i: (0.5, np.inf)}) for i, answer in enumerate(answers)]


def formulas(chance: Chance) -> Family:
    """Satisfiable 3-SAT near the threshold. The answer's opposite satisfies each clause too, so that no count
    of signs gives it away. Y_0 sums what the clauses lack, and Y_1 the inputs' distances from 0 or 1."""
    for variables in range(30, 270, 10):
        answer = chance.integers(0, 2, variables).astype(np.float64)
        signs = np.zeros((variables, round(4.2 * variables)))
        for clause in signs.T:
            chosen = chance.choice(variables, 3, replace=False)
            agreements = chance.permutation([1, -1, int(chance.choice([1, -1]))])
            clause[chosen] = (2 * answer[chosen] - 1) * agreements
        clauses, same = signs.shape[1], np.eye(variables)
        first = (
            np.hstack([-signs, same, 2 * same]),
            np.concatenate([1 - (signs < 0).sum(0), np.zeros(variables), -np.ones(variables)]),
        )
        second = np.repeat([[1.0, 0], [0, 1], [0, -1]], [clauses, variables, variables], axis=0)
        yield perceptron([first, (second, np.zeros(2))]), [Puzzle(answer, {0: (-np.inf, 0), 1: (-np.inf, 0)})]


FAMILIES: dict[str, Callable[[Chance], Family]] = {
    f.__name__: f for f in (basins, decoys, plateaus, formulas)
}


def spec_of(puzzle: Puzzle, outputs: int) -> str:
    inputs = range(len(puzzle.answer))
    lines = [f"(declare-const X_{i} Real)" for i in inputs]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    lines += [f"(assert (>= X_{i} 0))\n(assert (<= X_{i} 1))" for i in inputs]
    for i, band in puzzle.bands.items():
        limits = zip((">=", "<="), band, strict=True)
        lines += [f"(assert ({side} Y_{i} {float(limit)!r}))" for side, limit in limits if np.isfinite(limit)]
    return "\n".join([*lines, ""])


def write_family(name: str, folder: Path, seed: int = 0) -> Path:
    """Writes a suite into `folder`, and returns its list. ONNX Runtime checks each planted answer."""
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[str] = []
    for number, (model, puzzles) in enumerate(FAMILIES[name](np.random.default_rng(seed))):
        (folder / f"{number}.onnx").write_bytes(model)
        for puzzle in puzzles:
            outputs = outputs_at(model, puzzle.answer)
            if not all(low <= outputs[i] <= high for i, (low, high) in puzzle.bands.items()):
                raise ValueError(f"{name}: the answer to puzzle {len(rows)} does not solve it")
            (folder / f"{len(rows)}.vnnlib").write_text(spec_of(puzzle, len(outputs)))
            rows.append(f"{number}.onnx,{len(rows)}.vnnlib,60\n")
    (folder / "instances.csv").write_text("".join(rows))
    return folder / "instances.csv"
