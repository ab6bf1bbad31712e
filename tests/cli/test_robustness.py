"""Accuracy, curves, norms and `minimize`. For a linear classifier the right answers can be computed."""

import csv
import json
import re
import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from classifiers import findings, predict, save_data, save_model, search
from harness import LIST, harrow, results, statuses, summary
from onnx.helper import make_node
from scipy.stats import binomtest

ORDERS = {"linf": np.inf, "l2": 2, "l1": 1, "l0": 0}
RADII = {"linf": [0.03, 0.06, 0.12], "l2": [0.15, 0.3, 0.6], "l1": [0.5, 1, 2], "l0": [1, 2, 3]}


def least_size(slopes, room, lead, norm):
    """Of the smallest change that gains `lead`, where each input gains its slope per unit of room."""
    if slopes @ room < lead:
        return np.inf
    if norm == "l0":
        return 1 + np.searchsorted(np.cumsum(np.sort(slopes * room)[::-1]), lead)
    if norm == "l1":
        order = np.argsort(-slopes)
        return np.interp(lead, np.cumsum([0, *(slopes * room)[order]]), np.cumsum([0, *room[order]]))
    low, high = 0, 1e3
    for _ in range(60):
        middle = (low + high) / 2
        change = np.minimum(middle * (slopes if norm == "l2" else 1), room)
        low, high = (low, middle) if slopes @ change >= lead else (middle, high)
    return np.linalg.norm(change, ORDERS[norm])


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    """40 samples, of which the first four have wrong labels, and each one's distance to another class."""
    folder = tmp_path_factory.mktemp("linear")
    random = np.random.default_rng(0)
    weights = np.float32(random.normal(size=(30, 4)))
    weights -= weights.mean(0)
    samples = np.float32(random.uniform(-0.2, 1.2, (40, 30)).clip(0, 1))
    labels = (samples @ weights).argmax(1)
    labels[:4] = (labels[:4] + 1) % 4

    def distance(sample, label, norm):
        ways = (weights[:, other] - weights[:, label] for other in range(4) if other != label)
        sizes = (least_size(abs(w), np.where(w > 0, 1 - sample, sample), -sample @ w, norm) for w in ways)
        return min(sizes) if (sample @ weights).argmax() == label else 0

    return SimpleNamespace(
        model=save_model(
            folder / "linear.onnx", [make_node("MatMul", ["x", "w"], ["y"])], {"w": weights}, [1, 30]
        ),
        data=save_data(folder / "data.npz", samples, labels),
        weights=weights,
        samples=samples,
        labels=labels,
        distances={
            n: np.array([distance(*pair, n) for pair in zip(samples, labels, strict=True)]) for n in ORDERS
        },
    )


def measure(out, problem, radii, *flags, each=400, **how):
    epsilon = ",".join(map(str, radii))
    inputs = ("--model", problem.model, "--data", problem.data, "--epsilon", epsilon)
    return harrow("run", *inputs, "--spec-evaluations", each, "--seed", 1, "--out", out, *flags, **how)


def curve(folder):
    lines = csv.DictReader((folder / "curve.csv").read_text().splitlines())
    return {float(line["epsilon"]): float(line["robust_accuracy"] or "nan") for line in lines}


def true_curve(linear, norm):
    return {epsilon: np.mean(linear.distances[norm] > epsilon) for epsilon in RADII[norm]}


def size_of(finding, sample, norm):
    return np.linalg.norm(np.float64(finding["x"]).ravel() - np.float64(sample).ravel(), ORDERS[norm])


@pytest.mark.parametrize("engine", ["simd", "torch"])
@pytest.mark.parametrize("norm", ORDERS)
def test_the_curve_is_the_true_one_and_every_finding_lies_in_its_ball(linear, norm, engine, out):
    measure(out, linear, RADII[norm], "--norm", norm, "--engine", engine)
    assert curve(out) == true_curve(linear, norm)
    assert len(set(curve(out).values())) == 3
    for finding in findings(out):
        assert size_of(finding, linear.samples[finding["row"] - 1], norm) <= finding["epsilon"]
        assert 0 <= finding["x"].min() <= finding["x"].max() <= 1
        assert (
            predict(linear.model, [finding["x"]]) == finding["predicted"] != linear.labels[finding["row"] - 1]
        )
    harrow("replay", out)


def test_a_run_leads_with_its_accuracy_and_rows_say_what_they_were_taken_for(linear, out):
    lines = measure(out, linear, [0.06]).stdout.splitlines()
    robust = int((linear.distances["linf"] > 0.06).sum())
    totals = summary(out)
    assert (totals["clean_accuracy"], totals["robust_accuracy"]) == (0.9, robust / 40)
    assert totals["robust_interval"] == pytest.approx(binomtest(robust, 40).proportion_ci(method="wilson"))
    assert lines[0] == "Clean accuracy: 90% (76.95% to 96.04%) on 40 samples."
    assert lines[1].startswith(f"Robust accuracy at linf 0.06: at most {robust / 0.4:g}% (")
    assert "upper bound" in lines[2]
    for row, label, answer in zip(
        results(out), linear.labels, predict(linear.model, linear.samples), strict=True
    ):
        assert int(row["label"]) == label
        assert (
            int(row["predicted"]) != label if row["status"] == "broken" else int(row["predicted"]) == answer
        )


def test_unsearched_samples_leave_the_accuracy_unknown_until_the_run_is_resumed(linear, out):
    inputs = ("--model", linear.model, "--data", linear.data, "--norm", "l2", "--epsilon", "0.15,0.3,0.6")
    first = harrow("run", *inputs, "--evaluations", 60, "--batch", 2, "--seed", 1, "--out", out)
    assert "unsearched" in statuses(out)
    assert summary(out)["robust_accuracy"] is None
    assert np.isnan(list(curve(out).values())).all()
    assert "unknown" in first.stdout
    harrow("run", "--resume", "--out", out, "--evaluations", 60_000, "--batch", "auto", ranks=2)
    assert curve(out) == true_curve(linear, "l2")


def test_ranks_share_a_curve(linear, out):
    measure(out, linear, RADII["l1"], "--norm", "l1", ranks=3)
    assert curve(out) == true_curve(linear, "l1")


def test_each_sample_gets_its_budget_and_the_run_repeats(linear, tmp_path):
    runs = [tmp_path / "a", tmp_path / "b"]
    for run, threads in zip(runs, (1, 2), strict=True):
        measure(run, linear, [0.3], "--norm", "l2", "--threads", threads, each=5000)
    spent = [[int(row["evaluations"]) for row in results(run) if row["status"] == "survived"] for run in runs]
    assert spent[0] == spent[1]
    assert 5000 <= min(spent[0]) <= np.median(spent[0]) < 6000


@pytest.mark.parametrize("norm", ["l2", "l1", "l0"])
@pytest.mark.parametrize(
    "flags",
    [("--grid", "u8"), ("--engine", "ort"), ("--strategy", "paper"), ("--mean", 0.1, "--std", 0.8)],
    ids=str,
)
def test_a_ball_holds_with_other_options(reader, norm, flags, out):
    epsilon = {"l2": 1.5, "l1": 6, "l0": 8}[norm]
    search(out, reader.model, reader.data, "--norm", norm, *flags, epsilon=epsilon, evaluations=20_000)
    assert findings(out)
    for finding in findings(out):
        pixels = finding["x"].ravel() * 0.8 + 0.1 if "--std" in flags else finding["x"].ravel()
        change = pixels - reader.images[finding["row"] - 1].ravel()
        assert np.linalg.norm(change * (abs(change) > 1e-6), ORDERS[norm]) <= epsilon
    harrow("replay", out)


@pytest.mark.parametrize("norm", ["l2", "l1", "l0"])
def test_replay_refuses_a_finding_that_lies_only_in_the_box(linear, norm, out, tmp_path):
    measure(out, linear, RADII[norm][-1:], "--norm", norm)
    old = shutil.copytree(out, tmp_path / "old")
    with h5py.File(old / "store.h5", "r+") as store:  # as if it had been found at a smaller radius
        store["findings/epsilon"][:] = RADII[norm][1]
        del store["findings/epsilon"].attrs["xxh64"]
    refused = harrow("replay", old, status=1)
    assert f"its {norm} distance is" in refused.stdout + refused.stderr


@pytest.mark.parametrize("engine", ["simd", "torch"])
@pytest.mark.parametrize("norm", ORDERS)
def test_minimize_finds_the_true_distance(linear, norm, engine, out):
    measure(out, linear, [1])
    harrow("minimize", out, "--norm", norm, "--engine", engine, ranks=2 if engine == "simd" else 0)
    smallest = findings(out, "minimized")
    assert len(smallest) == 36
    for finding in smallest:
        change = np.float64(finding["x"]).ravel() - linear.samples[finding["row"] - 1]
        size = np.linalg.norm(change, ORDERS[norm])
        assert size == pytest.approx(linear.distances[norm][finding["row"] - 1], rel=0.01, abs=1e-3)
    harrow("replay", out)


def test_minimizing_again_loses_nothing_in_any_norm(linear, out, tmp_path):
    def least(norm):
        lines = csv.DictReader((out / "findings.csv").read_text().splitlines())
        return np.array(
            [float(line[f"minimized_{norm}"]) for line in sorted(lines, key=lambda line: line["id"])]
        )

    measure(out, linear, [1])
    harrow("minimize", out, "--norm", "l2")
    first = least("l2")
    harrow("minimize", out, "--norm", "l2", "--spec-evaluations", 1)
    harrow("minimize", out, "--norm", "linf")
    assert (least("l2") <= first).all()
    harrow("export", out, "--minimized", "--norm", "l2", "--format", "npy", "--to", tmp_path / "points")
    sizes = {}
    for file in (tmp_path / "points").iterdir():
        row = int(re.match(r"\d+", file.name)[0]) - 1
        sizes[row] = size_of({"x": np.load(file)}, linear.samples[row], "l2")
    assert sizes == pytest.approx(dict(enumerate(linear.distances["l2"][4:], 4)), rel=0.01, abs=1e-3)


def test_a_minimized_finding_counts_in_the_curve(linear, out):
    inputs = ("--model", linear.model, "--data", linear.data, "--epsilon", "0.06,1")
    harrow("run", *inputs, "--evaluations", 400, "--batch", 40, "--seed", 1, "--out", out)
    assert curve(out)[0.06] != true_curve(linear, "linf")[0.06]
    harrow("minimize", out)
    near = [row["epsilon"] == "0.06" or row["status"] == "misclassified" for row in results(out)]
    assert near == list(linear.distances["linf"] <= 0.06)
    harrow("replay", out)


def test_a_later_run_starts_from_minimized_findings_too(linear, out, tmp_path):
    measure(tmp_path / "old", linear, [1])
    harrow("minimize", tmp_path / "old")
    measure(out, linear, [0.06, 1], "--start-from", tmp_path / "old")
    near = [finding["mutator"] for finding in findings(out) if finding["epsilon"] == 0.06]
    assert near == [b"earlier"] * np.sum(linear.distances["linf"][4:] <= 0.06) != []


def test_a_resumed_run_with_one_radius_leaves_no_curve(linear, out):
    measure(out, linear, [0.06, 0.12])
    assert (out / "curve.csv").exists()
    harrow("run", "--resume", "--out", out, "--epsilon", 0.12, "--spec-evaluations", 800)
    assert not (out / "curve.csv").exists()


@pytest.mark.parametrize("flags", [(), ("--mean", 0, "--std", 1)], ids=str)
def test_a_curve_starts_from_an_earlier_one_at_each_radius(linear, flags, out, tmp_path):
    measure(tmp_path / "old", linear, RADII["linf"], *flags)
    measure(out, linear, RADII["linf"], *flags, "--start-from", tmp_path / "old")
    assert curve(out) == true_curve(linear, "linf")
    if not flags:
        assert {finding["mutator"] for finding in findings(out)} == {b"earlier"}
    harrow("replay", out)
    shutil.rmtree(tmp_path / "old")
    harrow("run", "--resume", "--out", out, "--spec-evaluations", 800)


def test_a_resumed_curve_takes_another_radius_and_another_kind_of_budget(linear, out):
    inputs = ("--model", linear.model, "--data", linear.data, "--epsilon", "0.03,0.12")
    harrow("run", *inputs, "--evaluations", 20_000, "--seed", 1, "--out", out)
    harrow("run", "--resume", "--out", out, "--epsilon", "0.03,0.06,0.12", "--spec-evaluations", 3000)
    assert curve(out) == true_curve(linear, "linf")


def test_a_curve_takes_turns_in_little_memory(reader, tmp_path, out):
    data = save_data(tmp_path / "many.npz", *(part[:600] for part in reader.training))
    problem = SimpleNamespace(model=reader.model, data=data)
    measure(tmp_path / "roomy", problem, [0.05, 0.1, 0.2], each=200)
    measure(out, problem, [0.05, 0.1, 0.2], "--spec-memory", 1, each=200)
    assert curve(out) == pytest.approx(curve(tmp_path / "roomy"), abs=0.02)


def test_one_sample_has_its_budget_in_several_chunks(linear, out):
    inputs = ("--model", linear.model, "--data", linear.data, "--samples", 7, "--epsilon", 1e-4)
    harrow("run", *inputs, "--spec-evaluations", 300, "--out", out)
    assert {300 <= int(row["evaluations"]) < 900 for row in results(out) if row["status"] == "survived"} == {
        True
    }


def test_keep_going_keeps_the_worst_case(linear, out):
    measure(out, linear, [0.2], "--keep-going", each=2000)
    assert summary(out)["violations"] == summary(out)["sat"]
    for row, sample, label in zip(results(out), linear.samples, linear.labels, strict=True):
        ways = np.delete(linear.weights, label, 1).T - linear.weights[:, label]
        worst = max(way @ (sample + 0.2 * np.sign(way)).clip(0, 1) for way in ways)
        if row["status"] == "broken":
            assert float(row["best_margin"]) == pytest.approx(worst, rel=1e-3)
    assert findings(out, "worst")
    harrow("replay", out)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--epsilon", "0,03"], "above 0"),
        (["--epsilon", "1.5", "--norm", "l0"], "no whole number"),
        (["--epsilon", "0.1,0.2", "--per-spec", "2"], "several radii"),
        (["--epsilon", "0.1", "--norm", "l3"], "linf"),
        (["--epsilon", "0.1", "--fail-below", "90"], "90%"),
    ],
)
def test_bad_radii_are_refused(linear, flags, cause, out):
    refused = harrow("run", "--model", linear.model, "--data", linear.data, *flags, "--out", out, status=2)
    assert cause in refused.stderr
    assert not out.exists()


def test_specs_have_no_norm_and_no_accuracy(out):
    assert "needs --data" in harrow("run", LIST, "--norm", "l2", "--out", out, status=2).stderr
    printed = json.loads(harrow("run", LIST, "--evaluations", 5000, "--json", "--out", out).stdout)
    assert printed["robust_accuracy"] is None
