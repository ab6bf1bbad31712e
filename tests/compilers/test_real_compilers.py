"""The adapters for IREE, TVM and Inductor. tests/compilers/run names their Python in HARROW_PYTHON."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from differences import diff, exported
from harness import BREAKS, MODEL, ROOT, harrow, results, summary

CASES = 36
# What a script says when an answer is wrong.
DIFFERENCE = ("the values differ", "the shapes differ", "the types differ")


def assert_shown(note):
    """The script must fail for the finding's own cause. It runs without Harrow on its path."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    script = subprocess.run(
        [os.environ["HARROW_PYTHON"], note["folder"] / "show.py"],
        capture_output=True,
        text=True,
        env=environment,
    )
    assert script.returncode != 0, note
    if note["kind"] in ("refusal", "crash"):
        assert script.returncode < 0 or "adapter.py" in script.stderr, script.stderr
    else:
        assert any(words in script.stderr for words in DIFFERENCE), script.stderr


@pytest.mark.parametrize("compiler", ["iree", "tvm", "inductor"])
def test_it_runs_generated_graphs_and_each_script_shows_its_finding(compiler, tmp_path):
    diff(tmp_path, "models", "--backends", compiler, cases=CASES)
    counts = summary(tmp_path)["counts"]
    assert counts[f"graphs compiled: {compiler}"] > CASES
    assert counts[f"inputs run: {compiler}"] > 10 * CASES
    assert counts.get(f"wrong: {compiler}", 0) < CASES / 6
    notes = exported(tmp_path)
    print(compiler, "has", len(notes), "findings")
    for note in notes:
        assert_shown(note)
    harrow("replay", tmp_path)


def test_the_job_file_runs_all_three_on_two_ranks(tmp_path):
    diff(tmp_path, "models", "--job", ROOT / "jobs/diff/compilers.ini", "--time", "auto", cases=4, ranks=2)
    counts = summary(tmp_path)["counts"]
    assert all(counts[f"graphs compiled: {compiler}"] > 0 for compiler in ("iree", "tvm", "inductor"))


def test_inductors_own_test_bug_is_shrunk_to_its_setting(tmp_path):
    source = (ROOT / "analysis/harrow_analysis/adapters/for_inductor.py").read_text()
    adapter = tmp_path / "injected.py"
    adapter.write_text(source + "SETTINGS['cpp.inject_relu_bug_TESTING_ONLY'] = [None, 'accuracy']\n")
    flags = ("--backends", "reference", "--adapter", adapter, "--operators", "Relu,Add", "--types", "float32")
    diff(tmp_path / "run", "models", *flags, cases=6)
    (note,) = exported(tmp_path / "run")
    assert (note["operators"], note["settings"]) == ("Relu", ["cpp.inject_relu_bug_TESTING_ONLY=accuracy"])
    assert_shown(note)


@pytest.mark.parametrize("compiler", ["iree", "tvm", "inductor"])
def test_it_is_near_onnx_runtime_on_a_users_model_on_two_ranks(compiler, tmp_path):
    diff(tmp_path, "models", MODEL, BREAKS, "--backends", f"ort,{compiler}", cases=30, ranks=2)
    assert 0 <= float(results(tmp_path)[0]["best_margin"]) < 1e-3
