"""Differential fuzzing, mostly of a back end with planted faults."""

import os
import re
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import onnx
import onnxruntime
import pytest
from classifiers import save_model
from differences import diff, exported, shows
from harness import BREAKS, MODEL, ROOT, harrow, results, running, stored_ids, summary, wait_for

FAULTY = Path(__file__).with_name("faulty_backend.py")
ON_FAULTY = ("--backends", "reference", "--adapter", FAULTY, "--types", "float32", "--case-timeout", 2)
OPERATORS = "Conv,BatchNormalization,Add,Relu,Concat,LogSoftmax,Transpose,ReduceMean,Sqrt,Gemm,Erf,Neg"
GRAVE = {"wrong", "gradient", "crash", "hang"}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    diff(folder / "models", "models", *ON_FAULTY, "--operators", OPERATORS, cases=150)
    diff(folder / "grads", "grads", *ON_FAULTY, "--operators", "Relu,Sin,Tanh", cases=200)
    diff(folder / "ops", "ops", *ON_FAULTY, "--operators", "AveragePool", cases=2500)
    return [note for run in ("models", "grads", "ops") for note in exported(folder / run)]


@pytest.mark.parametrize(
    ("kind", "operators", "needs"),
    [
        ("wrong", "Conv", "pads="),
        ("wrong", "BatchNormalization", ""),
        ("wrong", "Add+Relu", ""),
        ("wrong", "ReduceMean", "keepdims=0"),
        ("wrong", "Gemm", "beta="),
        ("gradient", "Tanh", ""),
        ("nonfinite", "Sqrt", ""),
        ("crash", "Concat", "axis=-"),
        ("hang", "LogSoftmax", ""),
        ("refusal", "Transpose", "perm="),
        ("acceptance", "AveragePool", "strides="),
    ],
)
def test_a_planted_fault_is_found_located_shrunk_and_shown(planted, kind, operators, needs):
    note = next(
        n for n in planted if (n["kind"], n["operators"]) == (kind, operators) and needs in n["attributes"]
    )
    assert "+".join(node.op_type for node in onnx.load(note["folder"] / "model.onnx").graph.node) == operators
    assert kind == "hang" or np.load(note["folder"] / "X.npy").size <= 32
    assert shows(note, timeout=5 if kind == "hang" else None)
    if kind != "acceptance":
        assert not shows(note, env={"SOUND": "1"})


def test_nothing_else_is_blamed(planted):
    grave = {
        note["operators"]
        for note in planted
        if note["kind"] in GRAVE and "AveragePool" not in note["operators"]
    }
    assert grave == {
        "Conv",
        "BatchNormalization",
        "Add+Relu",
        "ReduceMean",
        "Gemm",
        "Tanh",
        "Concat",
        "LogSoftmax",
    }
    assert not any("Erf" in note["operators"] for note in planted)


@pytest.mark.parametrize(
    ("subject", "backend"), [("ops", "torch"), ("models", "ort-plain"), ("grads", "torch")]
)
def test_a_back_end_against_itself_gives_no_finding(subject, backend, out):
    diff(out, subject, "--backends", f"{backend},{backend}", cases=1500)
    assert summary(out)["evaluations"] >= 1500
    assert not stored_ids(out)


def departs(note):
    """Whether the engines follow ONNX Runtime here, against the standard. test_deployed.py checks that."""
    settings = {"MaxPool": "auto_pad=SAME.* dilations", "AveragePool": "ceil_mode=1 count_include_pad=1"}
    return note["operators"] in settings and re.search(settings[note["operators"]], note["attributes"])


@pytest.mark.parametrize("subject", ["ops", "models", "grads"])
def test_harrows_engines_agree_with_the_reference(subject, out):
    diff(
        out,
        subject,
        "--backends",
        "reference,simd,torch-engine",
        "--operators",
        "all",
        "--types",
        "float32",
        cases=2000,
    )
    assert [note for note in exported(out) if note["kind"] != "rounding" and not departs(note)] == []


def test_generated_graphs_are_valid_and_finite(out):
    diff(out, "models", "--backends", "reference,ort-plain", "--types", "float32", cases=600)
    counts = summary(out)["counts"]
    assert counts["generated and valid"] >= 0.95 * counts["generated"]
    assert counts["generated, valid and finite"] >= 0.9 * counts["generated and valid"]


def test_a_fault_in_a_mutant_of_a_users_model_is_located(out):
    diff(out, "models", MODEL, *ON_FAULTY, cases=400)
    notes = [note for note in exported(out) if note["kind"] == "wrong"]
    assert any(note["operators"] == "BatchNormalization" and note["layers"] > 2 for note in notes)


def test_a_model_too_uncertain_to_judge_whole_is_judged_in_parts(tmp_path, out):
    node = onnx.helper.make_node
    nodes = [
        node("Sub", ["x", "x"], ["z"]),
        node("Floor", ["z"], ["f"]),
        node("Gemm", ["f", "w", "b"], ["y"], beta=3.0),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, {"w": np.ones((4, 2)), "b": np.ones(2)}, [1, 4])
    diff(out, "models", model, *ON_FAULTY, cases=8)
    assert summary(out)["counts"]["cases judged on a part"] == 8
    assert [(note["kind"], note["operators"]) for note in exported(out)] == [("wrong", "Gemm")]


def test_the_largest_difference_in_a_box_is_real(out):
    assert (
        "ort and simd differ"
        in diff(out, "models", MODEL, BREAKS, "--backends", "ort,simd", cases=500).stdout
    )
    (note,) = exported(out)
    x, first, second = (np.load(note["folder"] / f"{name}.npy") for name in ("X", "Y", "Y1"))
    assert np.array_equal(onnxruntime.InferenceSession(MODEL).run(None, {"pixels": x})[0], first)
    assert 0 < np.abs(first - second).max() == note["largest"] < 1e-4
    assert results(out)[0]["verdict"] == "unknown"
    assert "is no fault" in note["why_no_script"]


def test_a_script_shows_its_finding_after_the_adapter_is_gone(tmp_path, out):
    adapter = shutil.copy(FAULTY, tmp_path)
    diff(out, "ops", "--backends", "reference", "--adapter", adapter, "--operators", "Gemm", cases=20)
    Path(adapter).unlink()
    notes = [note for note in exported(out) if note["kind"] == "wrong"]
    assert notes
    assert all(shows(note) and not shows(note, env={"SOUND": "1"}) for note in notes)


def test_a_script_shows_an_answer_of_the_wrong_type(tmp_path, out):
    adapter = tmp_path / "widening.py"
    adapter.write_text("def load(model):\n    return lambda inputs: [-inputs[0].astype('float64')]\n")
    diff(
        out,
        "ops",
        "--backends",
        "reference",
        "--adapter",
        adapter,
        "--operators",
        "Neg",
        "--types",
        "float32",
        cases=3,
    )
    (note,) = exported(out)
    assert shows(note)
    copy = note["folder"] / "adapter.py"
    written = copy.stat().st_mtime
    copy.write_text(adapter.read_text().replace("float64", "float32"))
    os.utime(copy, (written, written))  # an edit within the same second, and of the same size
    assert not shows(note)


def test_an_old_store_says_why_a_finding_has_no_script(out):
    said = harrow("export", ROOT / "tests/fixtures/store-v2-diff", "--to", out).stdout
    assert re.search("no script for 1 finding: .*faulty_backend.py is gone", said)
    assert [file.name for file in out.glob("*/*.py")] == []


def test_a_fault_of_an_engine_says_why_it_has_no_script(out):
    flags = ("--backends", "reference,simd", "--operators", "AveragePool,MaxPool", "--types", "float32")
    diff(out, "ops", *flags, cases=1000)
    notes = exported(out)
    assert notes
    assert all("Harrow's own engine" in note["why_no_script"] for note in notes)


def test_it_stops_resumes_on_two_ranks_replays_and_reports(out):
    flags = ("diff", "ops", *ON_FAULTY, "--operators", "Gemm,Sqrt,Relu", "--seed", 1, "--out", out)
    with running(*flags, "--evaluations", 10**9) as process:
        wait_for(lambda: list(out.glob("segments/*r0*")))
        wait_for((out / "status.json").exists)
        status = harrow("status", out).stdout
        assert re.search(r"; \d+ distinct faults? in \d+ cases?, ", status)
        assert re.search(r"last heard at \d+ s: \d+ distinct faults? in \d+ cases?\n", status)
        assert not re.search("spec|broken|counterexample", status)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 75
    first = set(stored_ids(out))
    harrow(
        "diff", "ops", "--resume", "--out", out, "--evaluations", summary(out)["evaluations"] + 300, ranks=2
    )
    assert first <= set(stored_ids(out))
    assert len(stored_ids(out)) == len(set(stored_ids(out))) >= 2
    with h5py.File(out / "store.h5") as store:
        assert b"crash" not in store["findings/kind"][:]
    harrow("replay", out)
    assert "no longer shows" in harrow("replay", out, env={"SOUND": "1"}, status=1).stderr
    harrow("report", out)
    assert f"Found {len(stored_ids(out))} distinct faults" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("nets",), "expected ops, models or grads"),
        (("ops", "--backends", "ort"), "it takes two"),
        (("ops", "--backends", "ort,caffe"), "found 'caffe'"),
        (("ops", "--operators", "Convolution"), "--operators: expected"),
        (("ops", "--thresholds", "1"), "three numbers"),
        (("ops", MODEL), "takes no files"),
        (("ops", "--backends", "tvm"), "-m pip install apache-tvm onnx"),
        (("ops", "--backends", "ort,iree"), "-m pip install iree-base-compiler iree-base-runtime onnx"),
        (("ops", "--adapter", "absent.py"), "absent.py: this back end does not start: FileNotFoundError"),
    ],
    ids=str,
)
def test_bad_usage_is_named_and_makes_no_run(arguments, cause, out):
    assert cause in harrow("diff", *arguments, "--out", out, status=2).stderr
    assert not out.exists()
