"""Every row is accounted for."""

import re
from collections import Counter

import numpy as np
import pytest
from classifiers import box_spec, findings, one_operator, random_problem, save_data, save_model, search
from harness import harrow, results, statuses, summary
from onnx import helper


def test_each_outcome_has_its_status_wherever_a_run_is_shown(tmp_path, out):
    specs = [
        box_spec(tmp_path / "broken.vnnlib", 0, 1, "(>= Y_0 0.9)"),
        box_spec(tmp_path / "survived.vnnlib", 0, 1, "(>= Y_0 2)"),
        box_spec(tmp_path / "nonfinite.vnnlib", -1, 0.5, "(>= Y_0 2)"),
        box_spec(tmp_path / "empty.vnnlib", 1, 0, "(>= Y_0 2)"),
        tmp_path / "error.vnnlib",
    ]
    model = one_operator(tmp_path / "root.onnx", "Sqrt")
    said = harrow("run", model, *specs, "--evaluations", 2e4, "--seed", 1, "--out", out, status=2).stdout
    assert statuses(out) == [spec.stem for spec in specs]
    assert [row["verdict"] for row in results(out)] == ["sat", "unknown", "unknown", "unknown", "error"]
    assert summary(out)["statuses"] == dict.fromkeys(statuses(out), 1) | {"unsearched": 0, "misclassified": 0}
    harrow("report", out)
    page = (out / "report.html").read_text()
    for status in ("survived", "nonfinite", "empty"):
        assert f"  1 {status}:" in said
        assert f"  1 {status}:" in harrow("status", out).stdout
        assert f"<b>1</b>{status}" in page


def test_a_run_that_leaves_rows_out_says_so_first_and_its_advice_reaches_them(tmp_path, out):
    said = search(out, *random_problem(tmp_path, [1, 28, 28], 1500), epsilon=1e-6, evaluations=8000).stdout
    left = Counter(statuses(out))["unsearched"]
    assert 0 < left < 1500
    assert all(int(row["evaluations"]) > 16 for row in results(out) if row["status"] == "survived")
    advice = re.fullmatch(
        rf"Not searched: {left} of 1500 specs. .* (--evaluations \d+).", said.splitlines()[0]
    )
    assert f"  {left} unsearched" in harrow("status", out).stdout
    harrow("report", out)
    assert f"Not searched: {left:,} of" in (out / "report.html").read_text()
    assert harrow("run", "--resume", "--out", out, *advice[1].split()).stdout.startswith("Clean accuracy")
    assert summary(out)["statuses"]["unsearched"] == 0


@pytest.mark.parametrize("engine", ["simd", "torch", "ort"])
def test_nan_in_a_corner_of_the_box_is_a_finding_that_fails_the_gate(tmp_path, out, engine):
    spec = box_spec(tmp_path / "s.vnnlib", -0.05, 1, "(>= Y_0 50)")
    run = (
        "run",
        one_operator(tmp_path / "log.onnx", "Log"),
        spec,
        "--engine",
        engine,
        "--seed",
        1,
        "--out",
        out,
    )
    harrow(*run, "--evaluations", 3e4, "--fail-on-violation", status=1)
    harrow(*run, "--evaluations", 6e4, "--resume", "--no-fail-on-violation")
    (finding,) = findings(out, "nonfinite")
    assert -0.05 <= finding["x"].min() <= 0
    assert (statuses(out), summary(out)["sat"]) == (["nonfinite"], 0)
    assert "1 of 1" in harrow("replay", out).stdout
    assert "0 result files" in harrow("export", out, "--to", tmp_path / "w").stdout
    harrow("export", out, "--to", tmp_path / "w", "--format", "npy")
    np.testing.assert_array_equal(np.load(tmp_path / "w/1-nonfinite.npy"), finding["x"])


def test_nan_between_a_specs_boxes_is_no_finding_and_a_violation_goes_before_it(tmp_path, out):
    apart = "(or (and (<= X_0 -0.5) (>= Y_0 50)) (and (>= X_0 0.5) (>= Y_0 50)))"
    specs = [
        box_spec(tmp_path / "a.vnnlib", -1, 1, apart, inputs=1, outputs=1),
        box_spec(tmp_path / "b.vnnlib", -1, 1, "(<= Y_0 -50)", inputs=1, outputs=1),
    ]
    model = save_model(tmp_path / "m.onnx", [helper.make_node("Reciprocal", ["x"], ["y"])], {}, [1, 1])
    harrow("run", model, *specs, "--evaluations", 1e5, "--seed", 1, "--out", out)
    assert statuses(out) == ["survived", "broken"]


@pytest.mark.parametrize("activation", ["Relu", "Tanh", "Sigmoid"])
def test_a_model_whose_weights_are_nan_does_not_pass(tmp_path, out, activation):
    node = helper.make_node
    nodes = [
        node("MatMul", ["x", "w"], ["g"]),
        node(activation, ["g"], ["h"]),
        node("MatMul", ["h", "v"], ["y"]),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, {"w": np.full((4, 3), np.nan), "v": np.eye(3)}, [1, 4])
    data = save_data(tmp_path / "d.npz", np.random.default_rng(0).random((20, 4)), np.zeros(20))
    search(out, model, data, "--fail-on-violation", evaluations=5000, status=1)
    assert statuses(out) == ["nonfinite"] * 20
