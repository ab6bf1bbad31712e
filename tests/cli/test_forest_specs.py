"""Specs on forests: whatever the formula, a row with a counterexample is never ruled out."""

import numpy as np
import pytest
from forests import AMPLE, REAL, RULED_OUT, Truth, regressor, stumps
from harness import assert_exports_counterexamples, harrow, results, statuses, summary


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


SPECS = {
    "and": ("(and (>= Y_0 0.5) (<= Y_1 0))", lambda x, y: (y[0] >= 0.5) & (y[1] <= 0)),
    "or": ("(or (>= Y_0 2) (>= Y_1 (+ Y_0 2)))", lambda x, y: (y[0] >= 2) | (y[1] >= y[0] + 2)),
    "or of inputs": (
        "(or (and (<= X_0 2) (>= Y_0 1)) (and (>= X_1 5) (<= Y_1 -1)))",
        lambda x, y: (x[0] <= 2) & (y[0] >= 1) | (x[1] >= 5) & (y[1] <= -1),
    ),
    "order": ("(and (<= X_0 X_1) (>= Y_0 1))", lambda x, y: (x[0] <= x[1]) & (y[0] >= 1)),
    "sum": ("(and (<= (+ X_0 X_1) 6.5) (>= Y_0 1))", lambda x, y: (x[0] + x[1] <= 6.5) & (y[0] >= 1)),
}


@pytest.mark.parametrize("name", SPECS)
def test_specs(tmp_path, path, out, name):
    text, holds = SPECS[name]
    truth = Truth(regressor(path, 6, sums=2), [REAL] * 3)
    breakable = []
    for row in truth.rows:
        low, high = np.clip(truth.numbers[row] + [[-1], [1]], 0, 7)
        lines = [f"(declare-const {one} Real)" for one in ("X_0", "X_1", "X_2", "Y_0", "Y_1")]
        lines += [f"(assert (>= X_{i} {low[i]})) (assert (<= X_{i} {high[i]}))" for i in range(3)]
        (tmp_path / f"{row}.vnnlib").write_text("\n".join([*lines, f"(assert {text})"]))
        breakable.append(holds(truth.numbers.T, truth.scores.T)[truth.distances(row) <= 1].any())
    (tmp_path / "list.csv").write_text("".join(f"m.onnx,{row}.vnnlib,60\n" for row in truth.rows))
    harrow("run", tmp_path / "list.csv", *AMPLE, "--out", out)
    assert [status == "broken" for status in statuses(out)] == breakable
    assert all(RULED_OUT in row["message"] for row in results(out) if row["status"] == "survived")
    assert summary(out)["engines"] == ["trees"]
    if "+" not in text:
        assert_exports_counterexamples(out, tmp_path)


def run_on_unit_box(path, out, outputs, formula, *flags):
    lines = [f"(declare-const X_{i} Real) (assert (>= X_{i} 0)) (assert (<= X_{i} 1))" for i in range(3)]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    path.with_suffix(".vnnlib").write_text("\n".join([*lines, f"(assert {formula})"]))
    harrow("run", path, path.with_suffix(".vnnlib"), *AMPLE, *flags, "--out", out)
    return results(out)[0]


HIDDEN = {
    "a third class decides a gap": ([(0, 2, 2), (0, 0, 0.1), (1, 6, -6)], "SOFTMAX", "(>= Y_0 (+ Y_1 0.3))"),
    "a product": ([(0, 0, 1), (1, 0, 1)], "NONE", "(and (>= Y_0 1) (>= (* Y_0 Y_1) 0.5))"),
    "two sigmoids round to 1": ([(0, 0, 20), (1, 30, 30)], "LOGISTIC", "(>= Y_0 Y_1)"),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_what_a_difference_of_sums_hides_is_found(path, out, name):
    trees, transform, formula = HIDDEN[name]
    assert run_on_unit_box(stumps(path, trees, transform), out, len(trees), formula)["status"] == "broken"


def test_disjuncts_that_differ_only_in_their_bounds_are_each_reached(path, out):
    runs = " ".join(f"(and (>= X_1 {low}) (<= X_1 {low + 0.125}))" for low in (0.5, 0.875, 0))
    row = run_on_unit_box(
        stumps(path, [(0, 0, 1)]), out, 1, f"(and (>= Y_0 1) (or {runs}))", "--disjuncts", "all"
    )
    assert row["violations"] == "3"
