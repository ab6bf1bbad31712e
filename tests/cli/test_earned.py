"""No row survives, and no gate passes, on a search that was too short or too blind to mean it."""

import re
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from classifiers import findings, save_data, train
from harness import harrow, results, statuses, summary
from harrow_analysis.store import read_store
from masked import LEVELS, masked
from skl2onnx import to_onnx
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

SAMPLES = 60


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    """Classifiers of digits with 64 pixels, which lie on the levels of the lookup table."""
    folder = tmp_path_factory.mktemp("zoo")
    digits = load_digits()
    images, labels = np.float32(np.minimum(digits.data, LEVELS) / LEVELS), digits.target
    plain = train(folder / "plain.onnx", 255 * images[400:].reshape(-1, 1, 8, 8), labels[400:])
    models = {
        name: masked(plain, folder / f"{name}.onnx", name)
        for name in ("none", "lookup", "reversed", "ripples")
    }
    forest = RandomForestClassifier(15, random_state=0).fit(images[400:], labels[400:])
    onnx.save(to_onnx(forest, images[:1]), models.setdefault("forest", folder / "forest.onnx"))
    data = save_data(folder / "d.npz", images[:SAMPLES], labels[:SAMPLES])
    return SimpleNamespace(models=models, data=data, images=images, labels=labels)


def run(out, zoo, model, *flags, data=None, **how):
    """The forest stands for any model without gradients, unless `flags` name an engine."""
    inputs = ("--model", zoo.models[model], "--data", data or zoo.data)
    if model == "forest" and "--engine" not in flags:
        flags += ("--engine", "ort")
    return harrow("run", *inputs, "--seed", 1, "--threads", 1, "--out", out, *flags, **how)


@pytest.mark.parametrize(("model", "least"), [("none", 16), ("ripples", 8 * 64), ("forest", 8 * 64)])
def test_a_row_is_unsearched_until_it_has_had_a_whole_first_pass(zoo, out, model, least):
    said = run(
        out, zoo, model, "--epsilon", 0.02, "--evaluations", 600, "--fail-below", "1%", status=1
    ).stderr
    assert "survived" not in statuses(out) or model == "none"
    assert summary(out)["robust_accuracy"] is None
    assert not summary(out)["settled"]
    for _ in range(4):  # the advice is an estimate
        advice = re.search(r"give (--evaluations) (\d+) to search all", said)
        said = harrow("run", "--resume", "--out", out, *advice.groups(), status=None).stderr
        if "unsearched" not in statuses(out):
            break
    assert "unsearched" not in statuses(out)
    assert min(int(row["evaluations"]) for row in results(out) if row["status"] == "survived") >= least


@pytest.mark.parametrize("model", ["none", "forest"])
def test_a_budget_for_each_row_lasts_for_its_first_pass_also_when_rows_take_turns(zoo, out, model):
    run(out, zoo, model, "--epsilon", 0.02, "--spec-evaluations", 1, "--spec-memory", 1, "--batch", 8)
    assert "unsearched" not in statuses(out)


def test_earlier_findings_that_no_longer_hold_keep_no_row_from_its_first_pass(zoo, tmp_path, out):
    data = save_data(tmp_path / "d.npz", zoo.images, zoo.labels)
    run(tmp_path / "old", zoo, "forest", "--epsilon", 0.05, "--evaluations", 100_000, data=data)
    flags = ("--epsilon", 0.05, "--evaluations", 60_000, "--start-from", tmp_path / "old")
    run(out, zoo, "none", *flags, data=data)
    assert summary(tmp_path / "old")["sat"] > summary(out)["sat"]
    assert "unsearched" not in statuses(out)


@pytest.mark.parametrize("mask", ["lookup", "reversed", "ripples"])
def test_masked_gradients_do_not_look_like_robustness(zoo, tmp_path, mask):
    for model in ("none", mask):
        run(tmp_path / model, zoo, model, "--epsilon", f"1/{LEVELS}", "--spec-evaluations", 1000)
    plain, hidden = (summary(tmp_path / model)["robust_accuracy"] for model in ("none", mask))
    assert 0.2 < plain < 0.7
    assert hidden <= plain + 0.05


def test_sound_gradients_keep_nearly_all_the_work(zoo, out):
    run(out, zoo, "none", "--epsilon", 0.05, "--evaluations", 200_000)
    work = read_store(out).table("mutators").set_index("mutator")["evaluations"]
    climbs = ["first", "restart", "refine", "explore", "splice", "widen", "approach"]
    assert 0 < work.drop(climbs, errors="ignore").sum() < 0.02 * work.sum()


def test_a_gate_fails_while_the_figure_is_falling_toward_its_bar(zoo, tmp_path):
    flags = ("--epsilon", 0.07, "--spec-evaluations")
    short = run(tmp_path / "short", zoo, "forest", *flags, 1).stdout
    figure = summary(tmp_path / "short")["robust_accuracy"]
    assert (
        f"not settled: the last doubling of the work broke {summary(tmp_path / 'short')['lately_broken']} "
        in short
    )
    said = run(tmp_path / "gate", zoo, "forest", *flags, 1, "--fail-below", figure, status=1).stderr
    assert re.search(r"still falling.* give --spec-evaluations \d+\n", said)
    run(tmp_path / "net", zoo, "none", *flags, 2000)
    figure = summary(tmp_path / "net")["robust_accuracy"]
    assert "  settled: " in run(tmp_path / "passes", zoo, "none", *flags, 2000, "--fail-below", figure).stdout


def drawn_gate(random):
    """A model, the flags of its question, a budget, and which samples it takes."""
    model, engine = [
        ("none", "simd"),
        ("none", "ort"),
        ("none", "torch"),
        ("ripples", "simd"),
        ("forest", "ort"),
        ("forest", "auto"),
    ][random.integers(6)]
    norm, radius = [("linf", 0.06), ("linf", 0.06), ("l2", 0.4), ("l1", 1.0), ("l0", 1)][random.integers(5)]
    if norm != "l0":
        radius = round(radius * random.uniform(0.4, 1.3), 3)
    each = int(np.exp(random.uniform(np.log(10), np.log(700 if engine != "torch" else 100))))
    budget = ("--spec-evaluations", each) if random.random() < 0.5 else ("--evaluations", 40 * each)
    return model, ("--norm", norm, "--epsilon", radius), engine, budget, random.choice(400, 40, replace=False)


def test_no_gate_passes_far_above_a_search_of_a_hundred_times_the_work(zoo, tmp_path, request):
    """The highest bar that a run passes is its outlook. The long search takes the fastest engine."""
    judged, wanted = 0, request.config.getoption("--gates")
    for seed in range(5 * wanted):  # many runs have no figure, and so pass no gate
        model, question, engine, budget, chosen = drawn_gate(np.random.default_rng(seed))
        data = save_data(tmp_path / f"{seed}.npz", zoo.images[chosen], zoo.labels[chosen])
        short, long, gate = (tmp_path / f"{name}-{seed}" for name in ("short", "long", "gate"))
        run(short, zoo, model, *question, "--engine", engine, *budget, data=data)
        bar = summary(short)["robust_outlook"]
        above = ("--fail-below", 0 if bar is None else min(bar + 1e-6, 1))
        if bar != 1:
            run(gate, zoo, model, *question, "--engine", engine, *budget, *above, data=data, status=1)
        if bar is None or bar <= 0.05:
            continue
        longer = ("--engine", "auto", "--evaluations", 100 * summary(short)["evaluations"])
        run(long, zoo, model, *question, *longer, data=data)
        assert summary(long)["robust_accuracy"] >= bar - 0.05 - 1e-9, (seed, model, question, engine, budget)
        judged += 1
        if judged == wanted:
            break
    assert judged == wanted


def test_a_run_on_data_without_a_budget_records_none(zoo, out):
    run(out, zoo, "none", "--epsilon", 1)
    assert not re.search(r"^time = \d", (out / "job.ini").read_text(), re.MULTILINE)
    assert summary(out)["settled"]


@pytest.mark.parametrize("radius", [(), ("--epsilon", 0)])
def test_a_transform_needs_no_radius_and_is_named(zoo, tmp_path, out, radius):
    data = save_data(tmp_path / "d.npz", zoo.images[:20].reshape(-1, 1, 8, 8), zoo.labels[:20])
    said = run(
        out, zoo, "none", "--transforms", "rotation=25", *radius, "--spec-evaluations", 20, data=data
    ).stdout
    assert "Robust accuracy with --transforms rotation=25: at most" in said
    assert {"broken", "survived"} <= set(statuses(out))
    assert all(one["linf"] < 1e-6 < abs(one["transform"][-1]) for one in findings(out))
    assert min(int(row["evaluations"]) for row in results(out) if row["status"] == "survived") > 256
    harrow("replay", out)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--epsilon 0.5/255 --grid u8", "no pixel can change by 0.5/255"),
        ("--epsilon 0.003,0.1 --norm l2 --grid u8", "no pixel can change by 0.003"),
        ("--epsilon 0.1 --column *=fixed", "no input free"),
        ("--epsilon 0", "a number above 0"),
    ],
)
def test_a_region_that_holds_only_its_sample_is_refused(zoo, out, flags, cause):
    assert cause in run(out, zoo, "none", *flags.split(), status=2).stderr
