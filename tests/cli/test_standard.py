"""VNN-LIB's standard commands, the competition's scripts, and judging other tools' witnesses."""

import re
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import BREAKS, HOLDS, MODEL, ROOT, harrow, is_counterexample

CASES = ROOT / "tests/cases"
PAIR = CASES / "list-two-networks"
DRIFT = PAIR / "vnnlib/drift.vnnlib"
OLD, NEW = PAIR / "onnx/old.onnx", PAIR / "onnx/new.onnx"


def test_verify_prints_an_assignment_that_holds():
    case = CASES / "v2-equal-to-monotonic"
    lines = harrow(
        "verify", case / "spec.vnnlib", "--network", f"f={case / 'model.onnx'}"
    ).stdout.splitlines()
    headers = [line for line in lines if line[0].isalpha()]
    assert headers == ["sat", "A float32 [1,2]", "P float32 [1,3]", "B float32 [1,2]", "Q float32 [1,3]"]
    a, p, b, q = np.split(np.array([line for line in lines if line not in headers], np.float32), [2, 5, 7])
    session = onnxruntime.InferenceSession(case / "model.onnx")
    for x, y in ((a, p), (b, q)):
        assert session.run(None, {session.get_inputs()[0].name: x[None]})[0].tolist() == [y.tolist()]
    assert (a[0] <= b[0], a[1] == b[1], p[1] > q[1] + 0.25) == (True, True, True)


def test_verify_serialises_hidden_tensors_too(tmp_path):
    case = CASES / "v2-hidden-node"
    flags = ("--network", f"f={case / 'model.onnx'}", "--serialise-assignments", tmp_path)
    assert harrow("verify", case / "spec.vnnlib", *flags).stdout == "sat\n"
    tensors = {file.name: onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in tmp_path.iterdir()}
    assert set(tensors) == {"X.pb", "H.pb", "Y.pb"}
    assert tensors["H.pb"][0, 2] >= 3.25


def test_verify_never_says_unsat():
    assert harrow("verify", HOLDS, "--network", MODEL, "--timeout", 0.2).stdout == "timed-out\n"
    empty = CASES / "spec-empty-box"
    assert harrow("verify", empty / "spec.vnnlib", "--network", empty / "model.onnx").stdout == "unknown\n"


@pytest.mark.parametrize(
    ("networks", "message"),
    [
        ([], "--network NAME=FILE"),
        ([f"f={OLD}"], "no model is given for network g"),
        ([f"f={OLD}", f"g={NEW}", f"h={NEW}"], "network 'h', which the spec does not declare"),
        ([f"f={OLD}", f"f={NEW}"], "given twice"),
        ([f"f={OLD}", f"g={MODEL}"], "is declared isomorphic to f"),
    ],
)
def test_verify_wants_one_fitting_model_for_each_network(networks, message):
    result = harrow("verify", DRIFT, *(f"--network={network}" for network in networks), status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_supports_answers_each_question():
    questions = re.findall(r"^  (--\S+)", harrow("supports", "--help").stdout, re.MULTILINE)
    answers = {question: harrow("supports", question).stdout.split() for question in questions}
    assert len(answers) == 11
    assert all(answers.values())
    assert answers["--arithmetic-complexity-theories"] == ["BND", "OUTC", "LIN", "POLY"]
    manual = set(re.findall(r"\w+", (ROOT / "docs/inputs.md").read_text()))
    assert {name.rpartition(".")[2] for name in answers["--onnx-operators"]} <= manual
    assert harrow("--name").stdout == "Harrow\n"
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", harrow("--version").stdout)


def test_the_competition_gets_a_result_file_whatever_happens(tmp_path):
    result = tmp_path / "the $result.txt"

    def compete(model, spec, timeout):
        for script, more in (("prepare_instance.sh", []), ("run_instance.sh", [result, timeout])):
            subprocess.run([ROOT / "vnncomp" / script, "v1", "suite", model, spec, *more], check=True)
        return result.read_text()

    assert is_counterexample(MODEL, BREAKS, compete(MODEL, BREAKS, "60"))
    assert compete(f"[('g', '{NEW}'), ('f', '{OLD}')]", DRIFT, "60.5").startswith("sat\n")
    assert compete(MODEL, HOLDS, "0.5") == "timeout\n"
    assert compete(MODEL, tmp_path / "absent", "60") == "error\n"


def test_replay_names_the_assertions_that_fail(tmp_path):
    case = CASES / "spec-linear-constraints"
    (tmp_path / "w").write_text("sat\n((X_0 1.5) (X_1 0))")
    text = harrow("replay", case / "model.onnx", case / "spec.vnnlib", tmp_path / "w", status=1).stdout
    assert text.startswith("invalid\n")
    assert "spec.vnnlib:8: this assertion fails: X_0 is 1.5, above 1\n" in text
    assert "spec.vnnlib:12: this assertion fails: X_0 + X_1 <= 0.75 is off by 0.75\n" in text
