"""`import harrow` on ONNX files and arrays. tests/wheel has what needs PyTorch."""

import json
import os
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import classifiers
import harness
import harrow
import numpy as np
import pandas as pd
import pytest
import task_models
import task_runs
from harness import BREAKS, ENVIRONMENT, HOLDS, LIST, MODEL, PATIENCE, ROOT, SAT_ROWS
from harrow._flags import words_of
from harrow._program import check_call

BUDGET = {"spec_evaluations": 500, "seed": 1}
SPECS = {"evaluations": 20_000, "seed": 1}


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    return tmp_path


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """A model, 30 images from 0 to 1, and their labels."""
    training, (images, labels) = classifiers.digits()
    model = classifiers.train(tmp_path_factory.mktemp("digits") / "net.onnx", *training)
    return model, np.float32(images[:30] / 255), labels[:30]


def test_keywords_become_flags():
    flags = {
        "keep_going": True,
        "resume": False,
        "seed": None,
        "epsilon": np.float32([0.1, 0.25]),
        "target": range(2),
        "transforms": ["blur", "rotation=10"],
        "ensemble": [str(MODEL), Path("b,c.onnx")],
        "data": "-a b.npz",
    }
    assert list(words_of("run", flags)) == [
        "--keep-going",
        "--no-resume",
        "--epsilon=0.1,0.25",
        "--target=0,1",
        "--transforms=blur,rotation=10",
        f"--ensemble={MODEL}",
        "--ensemble=b,c.onnx",
        "--data=-a b.npz",
    ]


def test_a_list_takes_the_form_that_its_flag_declares_whatever_files_there_are(desk):
    (desk / "sex").touch()
    flags = {"protected": ["sex", "age"], "column": {"age": ["18..90", "whole"], "job": "free"}}
    assert list(words_of("run", flags | {"hold": {"a": 0, "b": 1}, "network": {"f": "sex", "g": "x"}})) == [
        "--protected=sex,age",
        "--column=age=18..90,whole",
        "--column=job=free",
        "--hold=a=0,b=1",
        "--network=f=sex",
        "--network=g=x",
    ]
    assert list(words_of("diff", {"adapter": ["a.py", "b.py"]})) == ["--adapter=a.py", "--adapter=b.py"]


@pytest.mark.parametrize(("tolerance", "has_labels"), [(100, False), ("auto", True), (None, True)])
def test_labels_that_come_with_the_data_are_left_out_under_a_property(digits, tolerance, has_labels):
    model, images, labels = digits
    run = harrow.run(model, (images[:2], labels[:2]), epsilon=0.01, tolerance=tolerance, **BUDGET)
    assert ("\nlabels = " in (run.folder / "job.ini").read_text()) == has_labels


def test_arrays_give_accuracy_a_curve_counterexamples_and_a_report(digits):
    model, images, labels = digits
    names = [f"digit <{n}>" for n in range(10)]
    run = harrow.run(model, (images, labels), epsilon=[0.02, 0.1, 0.2], classes=names, **BUDGET)

    right = classifiers.predict(model, images) == labels
    assert run.clean_accuracy == pytest.approx(right.mean())
    broken = np.array(list(run.counterexamples)) - 1
    assert run.robust_accuracy == pytest.approx((right.sum() - len(broken)) / len(images))
    assert list(run.results["label"]) == list(labels)
    points = np.concatenate([found["X"] for found in run.counterexamples.values()])
    assert (classifiers.predict(model, points) != labels[broken]).all()
    distances = np.abs(points - images[broken]).max(axis=(1, 2, 3))
    assert (distances <= run.results["epsilon"].iloc[broken] + 1e-6).all()
    assert list(run.curve["epsilon"]) == [0.02, 0.1, 0.2]
    curve = [(right.sum() - (distances <= e + 1e-6).sum()) / len(images) for e in run.curve["epsilon"]]
    assert list(run.curve["robust_accuracy"]) == pytest.approx(curve)
    assert curve[0] > curve[-1]
    assert f"robust accuracy at most {run.robust_accuracy:.1%} at linf 0.2" in repr(run)
    assert "digit &lt;" in run.report().read_text()

    harness.harrow("replay", shutil.move(run.folder, "moved"))


def test_minimize_gives_smaller_counterexamples(digits):
    model, images, labels = digits
    run = harrow.run(model, images[:4], labels=labels[:4], epsilon=0.4, **BUDGET)
    smallest = run.minimize("l2", spec_evaluations=500)
    assert list(smallest) == list(run.counterexamples) != []
    for row, found in smallest.items():
        before, after = (np.linalg.norm(x["X"] - images[row - 1]) for x in (run.counterexamples[row], found))
        assert after < before
        assert classifiers.predict(model, [found["X"]]) != labels[row - 1]


def test_the_gate_fails_for_a_worse_release_and_carries_its_run(digits, desk):
    model, *data = digits
    (images, labels), _ = classifiers.digits()
    worse = classifiers.train(desk / "worse.onnx", images[:40], labels[:40])
    old = harrow.run(model, data, epsilon=0.05, fail_below=0.1, **BUDGET)
    with pytest.raises(harrow.GateError, match="robust accuracy") as failure:
        harrow.run(worse, data, epsilon=0.05, start_from=old, fail_below=old.robust_accuracy, **BUDGET)
    new = pickle.loads(pickle.dumps(failure.value)).run
    assert new.robust_accuracy < old.robust_accuracy

    rows = harrow.compare(old, new.folder).query("change == 'newly_broken'")["new_row"]
    rank = {"survived": 0, "broken": 1, "misclassified": 2}
    lost = new.results["status"].map(rank) > old.results["status"].map(rank)
    assert sorted(rows) == list(lost.index[lost]) != []
    with pytest.raises(harrow.GateError, match="newly_broken"):
        harrow.compare(old, new, fail_on_regression=True)
    harrow.compare(old, old, fail_on_regression=True)


def test_a_list_runs_on_two_ranks_and_opens_again():
    run = harrow.run(specs=LIST, ranks=2, evaluations=100_000, seed=1)
    assert run.summary["ranks"] == 2
    again = harrow.Run(str(run.folder))
    assert list(again.counterexamples) == SAT_ROWS
    assert again.robust_accuracy is None
    assert again.curve.empty
    assert "3 broken, 9 survived" in repr(again)


def test_a_run_of_an_earlier_release_opens(desk):
    shutil.copytree(ROOT / "tests/fixtures/store-v2", "old")
    harness.harrow("merge", "old")
    assert harrow.Run("old").counterexamples


def test_rows_that_fail_warn_and_fail_a_gate(desk):
    (desk / "-bad.vnnlib").write_text("(assert")
    with pytest.warns(UserWarning, match=r"1 of 2 rows failed; row 2: .*bad.vnnlib:1") as caught:
        run = harrow.run(MODEL, specs=[BREAKS, "-bad.vnnlib"], **SPECS)
    assert caught[0].filename == __file__
    assert list(run.results["status"]) == ["broken", "error"]
    with pytest.raises(harrow.GateError):
        harrow.run(MODEL, specs=[HOLDS, "-bad.vnnlib"], fail_on_violation=True, **SPECS)
    with pytest.raises(harrow.InputError, match=r"bad.vnnlib:1"):
        harrow.run(MODEL, specs="-bad.vnnlib", **SPECS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilom": 0.1}, "^epsilom=: .* did you mean epsilon="),
        ({"seed": True}, "^--seed: expected a whole number"),
        ({"scale": 0.2}, "^--scale: it needs --strategy paper"),
        ({"tolerance": 1}, "^--labels: it needs"),
        ({"norm": "l7", "ranks": 2}, "^--norm"),
        ({"model": 3}, "not int"),
        ({"labels": ["cat"] * 30}, "1 class by name, such as 'cat'"),
        ({"labels": [1, 2]}, "30 samples"),
        ({"out": "/dev/null/a"}, "out="),
    ],
)
def test_bad_input_raises_and_leaves_nothing(digits, desk, change, message):
    arguments = dict(zip(("model", "data", "labels"), digits, strict=True), epsilon=0.1)
    with pytest.raises(harrow.InputError, match=message):
        harrow.run(**arguments | change)
    assert not list(desk.glob("runs/*"))


def test_a_run_is_not_overwritten(digits):
    model, images, labels = digits
    run = harrow.run(model, (images[:2], labels[:2]), epsilon=0.3, **BUDGET)
    files = sorted(run.folder.rglob("*"))
    with pytest.raises(harrow.InputError, match="holds a run"):
        harrow.run(model, (images[:3], labels[:3]), epsilon=0.3, out=run.folder)
    assert sorted(run.folder.rglob("*")) == files


def test_two_samples_in_a_list_are_not_taken_for_samples_and_labels(digits):
    model, images, labels = digits
    for data in ([images[0], images[1]], images[:2].tolist()):
        run = harrow.run(model, data, epsilon=0.01, **BUDGET)
        assert np.array_equal(np.load(next(run.folder.glob("inputs/data-*"))), images[:2])
    assert list(harrow.run(model, [images[:2], labels[:2]], epsilon=0.01, **BUDGET).results["label"]) == list(
        labels[:2]
    )


@pytest.mark.parametrize("quiet", [False, True])
def test_notes_are_shown_unless_the_run_is_quiet(digits, capsys, quiet):
    model, images, _ = digits
    harrow.run(model, images[:2], epsilon=0.01, quiet=quiet, **BUDGET)
    said = capsys.readouterr().err
    assert said == "" if quiet else "2.55 grey levels" in said


def test_data_that_the_program_would_misread_is_refused(digits):
    model, images, labels = digits
    with pytest.raises(harrow.InputError, match="--range"):
        harrow.run(model, (images - 0.5, labels), epsilon=8 / 255, **BUDGET)
    shifted = (images, (labels + 1) % 10)
    with pytest.raises(harrow.InputError, match="--no-check-reading"):
        harrow.run(model, shifted, epsilon=0.1, **BUDGET)
    assert harrow.run(model, shifted, epsilon=0.1, check_reading=False, **BUDGET).clean_accuracy < 0.2


def test_messages_reach_the_user_by_their_level_and_not_by_their_words(desk, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(desk))
    with pytest.raises(harrow.MachineError, match="not on PATH"):
        harrow.run(specs=LIST, quiet=True)
    messages = [
        {"level": "note", "subject": "", "text": "no warning: a", "line": "note: no warning: a"},
        {"level": "warning", "subject": "b.onnx", "text": "c", "line": "b.onnx: warning: c"},
        {"level": "error", "subject": "", "text": "note: disk full", "line": "note: disk full"},
    ]
    lines = [*map(json.dumps, messages), "warning: from a library"]
    (desk / "harrow").write_text(f"#!/bin/sh\nprintf '%s\\n' {shlex.join(lines)} >&2; exit 3")
    (desk / "harrow").chmod(0o755)
    with (
        pytest.warns(UserWarning, match="^b.onnx: c$") as caught,
        pytest.raises(harrow.MachineError) as fault,
    ):
        check_call(["run"])
    assert len(caught) == 1
    assert str(fault.value) == "note: disk full\nwarning: from a library"
    assert capsys.readouterr().err.startswith("note: no warning: a\n")


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_error_is_the_programs_own_text_whatever_its_file_is_called(ranks):
    with pytest.raises(harrow.InputError) as fault:
        harrow.run(specs="warning: a.csv", ranks=ranks)
    assert str(fault.value) == harness.harrow("run", "warning: a.csv", status=2).stderr.strip()


def test_json_messages_have_a_level_and_the_line_that_people_see(desk):
    (desk / "bad\x1b.vnnlib").write_text("(assert")
    words = ["run", MODEL, BREAKS, "bad\x1b.vnnlib", "--evaluations=20000", "--seed=2", "--seed=1", "--quiet"]
    plain = harness.harrow(*words, status=2).stderr
    messages = list(map(json.loads, harness.harrow("--json-messages", *words, status=2).stderr.splitlines()))
    notices = [message for message in messages if message["level"] != "progress"]
    assert [notice["line"] for notice in notices] == plain.splitlines()
    note, error = notices
    assert (note["level"], note["line"]) == ("note", f"note: {note['text']}")
    assert error["level"] == "error"
    assert "bad?.vnnlib:1" in error["text"]
    assert {message["status"]["specs"] for message in messages if message["level"] == "progress"} == {2}


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c_keeps_the_run_which_then_resumes(desk, ranks):
    code = f"import harrow; harrow.run(specs={str(LIST)!r}, time={PATIENCE}, ranks={ranks}, out='a', seed=1)"
    restored = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {code}"
    log = desk / "log"
    with log.open("w") as file:
        process = subprocess.Popen([sys.executable, "-c", restored], stderr=file, process_group=0)
    try:
        harness.wait_for(lambda: "3 of 12 broken" in log.read_text())
    finally:
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        process.wait(PATIENCE)
    assert "KeyboardInterrupt\nCarry on with harrow.run(out='a', resume=True)" in log.read_text()
    assert json.loads((desk / "a/summary.json").read_text())["state"] == "stopped"
    run = harrow.run(out="a", resume=True, evaluations=1)
    assert (run.summary["attempts"], list(run.counterexamples)) == (2, SAT_ROWS)


TEXTS = ["text", ' "good",\tnot\nbad ', "# a film", "so sad"]


class Columns:
    """As a data set of Hugging Face's."""

    def __init__(self, **columns):
        self.to_pandas = lambda: pd.DataFrame(columns)


FORMS_OF_TEXTS = {
    "list": lambda texts, labels: {"data": texts, "labels": labels},
    "array": lambda texts, labels: {"data": (np.array(texts), np.array(labels))},
    "series": lambda texts, labels: {"data": [pd.Series(texts, [9, 7, 8, 6]), labels]},
    "pairs": lambda texts, labels: {"data": list(zip(texts, labels, strict=True))},
    "frame": lambda texts, labels: {
        "data": pd.DataFrame({"note": "no text", "said": texts, "mood": labels}),
        "text_column": "said",
        "label_column": "mood",
    },
    "columns": lambda texts, labels: {"data": Columns(sentence=texts, label=labels, idx=range(4))},
}


@pytest.mark.parametrize("form", FORMS_OF_TEXTS)
def test_texts_arrive_exactly_and_their_counterexamples_are_strings(desk, form):
    reader = task_models.Reader(desk, task_models.byte_pairs())
    labels = reader.scores(TEXTS).argmax(1).tolist()
    given = FORMS_OF_TEXTS[form](TEXTS, [*labels[:3], 1 - labels[3]])
    run = harrow.run(reader.model, **given, tokenizer=reader.tokenizer, edits=8, **BUDGET)
    assert "at 8 edits, 3 broken, 1 misclassified" in repr(run)
    assert [found["original"] for found in run.counterexamples.values()] == TEXTS[:3]
    found = [one["X"] for one in run.counterexamples.values()]
    assert (reader.scores(found).argmax(1) != labels[:3]).all()
    assert run.table.xs("found", level="part")["text"].tolist() == found


def test_a_text_keeps_its_carriage_returns(desk):
    reader, texts = task_models.Reader(desk, task_models.byte_pairs()), ["not\r\nbad", "so\rsad\r"]
    run = harrow.run(reader.model, texts, tokenizer=reader.file, edits=8, **BUDGET)
    assert [found["original"] for found in run.counterexamples.values()] == texts


def test_two_labelled_texts_are_two_samples_and_a_blank_text_keeps_its_row(desk):
    reader = task_models.Reader(desk, task_models.word_pieces())
    how = {"tokenizer": reader.file, "edits": 1, "classes": ["no", "yes"], **BUDGET}
    run = harrow.run(reader.model, [("good", "yes"), ("bad", "no")], **how)
    assert run.results["label"].tolist() == [1, 0]
    with pytest.warns(UserWarning, match="2 of 3 rows failed; row 1: .*no text"):
        harrow.run(reader.model, [" ", "good", None], **how)
    for change, words in [
        ({"data": [1.5]}, "must hold texts"),
        ({"tokenizer": object()}, "tokenizer must be"),
        ({"edits": None}, "edits= for texts"),
    ]:
        with pytest.raises(harrow.InputError, match=words):
            harrow.run(reader.model, **{"data": ["good"]} | how | change)


def test_labels_within_the_data_count_under_tags_and_under_no_other_task(desk):
    model, samples = task_models.linear(desk, np.eye(2)), np.float32([[0.1, -2], [2, 2]])
    run = harrow.run(model, (samples, [[1, 0], [1, 0]]), task="tags", epsilon=0.2, **BUDGET)
    assert run.results["status"].tolist() == ["broken", "misclassified"]
    assert run.counterexamples[1]["task"] == {"before": [0], "after": []}
    run = harrow.run(model, (samples, [[1, 0], [1, 0]]), task="embed", epsilon=0.2, **BUDGET)
    assert run.results["status"].tolist() == ["survived"] * 2


def test_counterexamples_keep_their_own_sizes(desk):
    found = harrow.Run(task_runs.segment(desk)).counterexamples
    assert [one["X"].shape[2:] for one in found.values()] == [(24, 40), (36, 20), (40, 300)]
    assert all(one["mask_after"].shape == one["X"].shape[2:] for one in found.values())


def test_a_margins_target_is_apart_from_its_picture(desk):
    nodes = [
        task_models.node("ReduceMean", ["x"], ["mean"], keepdims=0),
        task_models.node("Sub", ["mean", "limit"], ["y"]),
    ]
    model = task_models.save(desk / "margin.onnx", nodes, {}, {"x": [1, 3, 8, 8], "limit": [1, 1]})
    images = np.random.default_rng(0).random((2, 3, 8, 8), np.float32)
    run = harrow.run(
        model, {"x": images, "limit": np.float32([[0.9], [0.55]])}, task="margin", epsilon=0.2, **BUDGET
    )
    ((row, found),) = run.counterexamples.items()
    assert np.array_equal(found["original"], images[row - 1].ravel())
    assert found["original1"] == found["X1"] == np.float32(0.55)
    assert run.report().read_text().count("<img") == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "margin=: it is exported with a torch.nn.Module"),
        ({"task": "tags"}, "leave out one of task= and margin="),
        ({"mean": 0.5}, "a data set with a Normalize"),
        ({"margin": 0.1}, "margin must be a function"),
    ],
)
def test_a_margin_is_refused_where_it_cannot_be_exported(digits, desk, change, words):
    with pytest.raises(harrow.InputError, match=words):
        harrow.run(digits[0], digits[1], **{"margin": max, "epsilon": 0.1} | change)
    assert not list(desk.glob("runs/*"))
