"""Two releases of a model, one after the other under one name, go through the gate."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest
from classifiers import findings, save_data, train
from harness import LIST, SAT_ROWS, harrow, results, sat_rows, statuses, summary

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
    save_data(tmp_path / "test.npz", reader.training[0][:30], reader.labels)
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
    assert state == printed | {"progress": None}


def test_a_flag_that_is_given_twice_says_which_value_counts(out):
    notes = harrow("run", LIST, "--evaluations", 2000, "--seed", 1, "--seed", 2, "--out", out).stderr
    assert re.search(r"--seed is given 2 times; the last value counts, which is .2.\n", notes)
    assert summary(out)["seed"] == 2
