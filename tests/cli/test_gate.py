"""Two releases of a model, one after the other under one name, go through the gate."""

import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from classifiers import box_spec, findings, save_data, search, train
from harness import HOLDS, LIST, MODEL, SAT_ROWS, harrow, results, sat_rows, statuses, summary

FAILING = ("broken", "misclassified")


def release(folder, name, *flags, each=300, status=0):
    inputs = ("--model", folder / "model.onnx", "--data", folder / "test.npz", "--epsilon", 0.06)
    return harrow(
        "run", *inputs, "--spec-evaluations", each, "--seed", 1, "--out", folder / name, *flags, status=status
    )


def failing(folder):
    return {int(row["row"]) for row in results(folder) if row["status"] in FAILING}


@pytest.fixture(scope="module")
def releases(reader, tmp_path_factory):
    """The second has seen a twentieth of the training data."""
    folder = tmp_path_factory.mktemp("releases")
    shutil.copy(reader.data, folder / "test.npz")
    shutil.copy(reader.model, folder / "model.onnx")
    release(folder, "good")
    gate = ("--start-from", folder / "good", "--fail-below", summary(folder / "good")["robust_accuracy"])
    release(folder, "same", *gate)
    train(folder / "model.onnx", *(part[::20] for part in reader.training))
    refusal = release(folder, "worse", *gate, status=1)
    return SimpleNamespace(
        folder=folder, refusal=refusal, **{name: folder / name for name in ("good", "same", "worse")}
    )


def test_the_worse_release_fails_and_its_rows_are_named(releases):
    assert "--fail-below" in releases.refusal.stderr
    assert summary(releases.worse)["robust_accuracy"] < summary(releases.good)["robust_accuracy"]
    text = harrow("compare", releases.good, releases.worse, "--fail-on-regression", status=1).stdout
    named = re.search(r"\d+ newly broken\n((  .*\n)+)", text)[1]
    rows = set(map(int, re.findall(r"row (\d+),", named)))
    assert rows - failing(releases.good) == failing(releases.worse) - failing(releases.good) != set()
    assert "taken for" in named


def test_the_same_release_passes_and_takes_over_every_counterexample(releases):
    text = harrow("compare", releases.good, releases.same, "--fail-on-regression").stdout
    assert "0 newly broken" in text
    assert sat_rows(releases.same) == sat_rows(releases.good) != []
    assert {finding["mutator"] for finding in findings(releases.same)} == {b"earlier"}


def test_an_earlier_counterexample_counts_only_if_it_breaks_the_new_model(releases):
    harrow("replay", releases.worse)
    assert b"earlier" in {finding["mutator"] for finding in findings(releases.worse)}


def test_the_other_way_round_rows_are_mended(releases):
    changes = json.loads(harrow("compare", releases.worse, releases.good, "--json").stdout)
    rows = {
        kind: {row["new_row"] for row in changes["rows"] if row["change"] == kind}
        for kind in changes["counts"]
    }
    assert rows["mended"] == failing(releases.worse) - failing(releases.good)
    assert rows["still_broken"] == failing(releases.worse) & failing(releases.good)
    assert changes["counts"] == {kind: len(some) for kind, some in rows.items()}


def test_a_broken_sample_that_is_now_misclassified_is_newly_broken(releases):
    pairs = zip(results(releases.good), results(releases.worse), strict=True)
    lost = {int(old["row"]) for old, new in pairs if (old["status"], new["status"]) == FAILING}
    rows = json.loads(harrow("compare", releases.good, releases.worse, "--json").stdout)["rows"]
    assert {row["change"] for row in rows if row["new_row"] in lost} == {"newly_broken"}


def test_a_release_that_was_not_searched_does_not_pass(releases):
    release(releases.folder, "short", "--evaluations", 30, "--batch", 1, "--fail-below", "1%", status=1)
    assert "unsearched" in statuses(releases.folder / "short")
    text = harrow(
        "compare", releases.worse, releases.folder / "short", "--fail-on-regression", status=1
    ).stdout
    assert re.search(r"\d+ unknown", text)


def test_other_data_under_the_same_name_is_not_compared(releases, reader, tmp_path):
    shutil.copy(reader.model, tmp_path / "model.onnx")
    save_data(tmp_path / "test.npz", reader.training[0][:30], reader.training[1][:30])
    release(tmp_path, "other")
    assert "in common" in harrow("compare", releases.good, tmp_path / "other", status=2).stderr
    refused = harrow("run", LIST, "--start-from", releases.good, "--out", tmp_path / "specs", status=2)
    assert "--start-from: no row" in refused.stderr


def test_specs_are_matched_whatever_their_order(tmp_path):
    moved = shutil.copytree(LIST.parent, tmp_path / "moved") / LIST.name
    lines = moved.read_text().splitlines()
    moved.write_text("\n".join(reversed(lines)))
    harrow("run", LIST, "--evaluations", 30_000, "--seed", 1, "--out", tmp_path / "a")
    harrow(
        "run",
        moved,
        "--start-from",
        tmp_path / "a",
        "--spec-evaluations",
        1,
        "--out",
        tmp_path / "b",
        ranks=2,
    )
    rows = json.loads(harrow("compare", tmp_path / "a", tmp_path / "b", "--json").stdout)["rows"]
    broken = {(row["old_row"], row["new_row"]) for row in rows if row["change"] == "still_broken"}
    assert broken == {(row, len(lines) + 1 - row) for row in SAT_ROWS}


def test_run_and_status_print_the_summary_as_json(releases):
    printed = json.loads(release(releases.folder, "json", "--json").stdout)
    state = json.loads(harrow("status", releases.folder / "json", "--json").stdout)
    assert printed == summary(releases.folder / "json") | {"folder": str(releases.folder / "json")}
    assert state == printed | {"progress": None, "useful_work": state["useful_work"]}


def test_a_flag_that_is_given_twice_says_which_value_counts(out):
    notes = harrow("run", LIST, "--evaluations", 2000, "--seed", 1, "--seed", 2, "--out", out).stderr
    assert re.search(r"--seed is given 2 times; the last value counts, which is .2.\n", notes)
    assert summary(out)["seed"] == 2


@pytest.mark.parametrize(
    "flags",
    [("--epsilon", 0.001), ("--norm", "l2"), ("--grid", "u8"), ("--target", 3), ("--transforms", "blur")],
    ids=lambda flags: flags[0],
)
def test_runs_that_ask_different_questions_are_not_compared(releases, flags, out):
    harrow("run", "--job", releases.good / "job.ini", *flags, "--spec-evaluations", 20, "--out", out)
    said = harrow("compare", releases.good, out, status=2).stderr
    assert f"it asks another question than {releases.good}: {flags[0]} is " in said


def test_a_run_on_fewer_samples_passes_no_gate(releases, out):
    harrow(
        "run", "--job", releases.worse / "job.ini", "--no-resume", "--samples", 3, "--out", out, status=None
    )
    assert "27 removed" in harrow("compare", releases.worse, out).stdout
    assert (
        "it lacks 27 rows" in harrow("compare", releases.worse, out, "--fail-on-regression", status=2).stderr
    )


def test_without_labels_a_changed_answer_is_a_regression(releases, reader, tmp_path):
    np.save(tmp_path / "x.npy", np.float32(reader.images))
    for name, model in (("old", reader.model), ("new", releases.folder / "model.onnx")):
        flags = ("--data", tmp_path / "x.npy", "--epsilon", 1e-6, "--spec-evaluations", 50, "--seed", 1)
        harrow("run", "--model", model, *flags, "--out", tmp_path / name)
    old, new = (results(tmp_path / name) for name in ("old", "new"))
    changed = [int(was["row"]) for was, now in zip(old, new, strict=True) if was["label"] != now["label"]]
    said = harrow("compare", tmp_path / "old", tmp_path / "new", "--fail-on-regression", "--json", status=1)
    rows = json.loads(said.stdout)["rows"]
    assert [row["new_row"] for row in rows if row["change"] == "newly_broken"] == changed != []


def test_rows_that_are_empty_count_for_neither_side(reader, out):
    """No class can be turned into itself."""
    flags = ("--target", reader.labels[0], "--fail-below", "1%")
    said = search(out, reader.model, reader.data, *flags, epsilon=0.01, status=1)
    counts = summary(out)["statuses"]
    assert counts["empty"] > 0
    assert summary(out)["robust_accuracy"] is None
    assert summary(out)["robust_range"] == [
        counts["survived"] / 30,
        (counts["survived"] + counts["empty"]) / 30,
    ]
    assert "could make it" in said.stdout
    changes = json.loads(harrow("compare", out, out, "--json", "--fail-on-regression", status=1).stdout)
    assert changes["counts"]["unknown"] == counts["empty"]


def test_only_rows_that_have_survived_pass_the_gate_on_violations(reader, tmp_path):
    def gate(name, *inputs):
        flags = ("--fail-on-violation", "--seed", 1, "--out", tmp_path / name)
        return harrow("run", *inputs, *flags, status=1).stderr

    assert " unsearched" in gate("short", MODEL, *[HOLDS] * 40, "--evaluations", 30, "--batch", 1)
    vacuous = box_spec(tmp_path / "s.vnnlib", 1, 0, "(>= Y_0 0)", inputs=64, outputs=10)
    assert "survived: 1 empty" in gate("empty", MODEL, HOLDS, vacuous, "--evaluations", 3000)
    wrong = save_data(tmp_path / "d.npz", reader.images[:3], (reader.labels[:3] + 1) % 10)
    assert "3 misclassified" in gate("wrong", "--model", reader.model, "--data", wrong, "--epsilon", 1e-6)


def test_a_repeated_flag_that_names_things_adds_to_its_list(releases):
    said = release(releases.folder, "both", "--target", 3, "--target", "5,7").stderr
    assert "target = 3,5,7\n" in (releases.folder / "both/job.ini").read_text()
    assert "last value" not in said


def test_an_export_refuses_to_lie_beside_another_runs_files(releases, tmp_path):
    harrow("export", releases.good, "--to", tmp_path)
    harrow("export", releases.good, "--to", tmp_path)
    stale = min(set(range(1, 31)) - set(sat_rows(releases.good)))
    (tmp_path / f"{stale}.txt").write_text("sat")
    assert (
        f"{stale}.txt: this is no finding"
        in harrow("export", releases.good, "--to", tmp_path, status=2).stderr
    )
    assert (tmp_path / f"{stale}.txt").read_text() == "sat"
    harrow("export", releases.good, "--to", tmp_path, "--format", "npy")


def test_a_shorter_search_that_has_not_settled_is_no_sign_against_a_regression(releases, reader, out):
    job = ("--job", releases.good / "job.ini", "--model", reader.model, "--batch", 16)
    harrow("run", *job, "--spec-evaluations", 1, "--out", out)
    assert not summary(out)["settled"]
    compared = harrow("compare", releases.good, out, "--fail-on-regression", status=1)
    assert "0 newly broken" in compared.stdout
    assert "has not settled" in compared.stderr


def test_a_release_that_normalizes_anew_takes_over_every_counterexample(releases, reader, tmp_path, out):
    model = onnx.load(reader.model)
    model.graph.node[0].input[0] = "pixels"
    model.graph.node.insert(0, onnx.helper.make_node("Div", ["x", "four"], ["pixels"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(4), "four"))
    onnx.save(model, tmp_path / "scaled.onnx")
    flags = ("--model", tmp_path / "scaled.onnx", "--std", 0.25, "--start-from", releases.good)
    harrow("run", "--job", releases.good / "job.ini", *flags, "--out", out)
    assert sat_rows(out) == sat_rows(releases.good)
    assert {finding["mutator"] for finding in findings(out)} == {b"earlier"}


def test_rows_that_have_yet_to_start_from_a_run_do_not_do_without_it(releases, reader, tmp_path, out):
    old = shutil.copytree(releases.good, tmp_path / "old")
    search(out, reader.model, releases.folder / "test.npz", "--start-from", old, "--batch", 1, evaluations=30)
    shutil.rmtree(old)
    resume = ("run", "--resume", "--out", out, "--evaluations", 5000)
    assert "this run is gone" in harrow(*resume, status=2).stderr
    harrow(*resume, "--start-from", "auto")
