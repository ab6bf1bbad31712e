"""Differential fuzzing of a compiler with a planted fault. tests/compilers has the real ones."""

import json
import os
import random
import re
import signal
from collections import Counter
from itertools import pairwise
from pathlib import Path

import onnx
import pytest
from classifiers import save_model
from differences import diff, exported, shows
from harness import BREAKS, MODEL, harrow, results, running, stored_ids, summary, wait_for

COMPILER = Path(__file__).with_name("faulty_compiler.py")
GRAPHS = ("models", "--adapter", COMPILER, "--types", "float32", "--operators", "Add,Relu,Mul,Sin,Neg")
ALONE = (*GRAPHS, "--backends", "reference")


@pytest.fixture
def plant(monkeypatch, tmp_path):
    """Sets the compiler's environment, and gives its log."""

    def set_up(**variables):
        log = tmp_path / "log"
        log.touch()
        for name, value in {"LOG": log, **variables}.items():
            monkeypatch.setenv(name, str(value))
        return log

    return set_up


def stalled_programs(log):
    return [int(number) for number in re.findall(r"stalled (\d+)\n", log.read_text())]


def has_ended(program):
    try:
        return Path(f"/proc/{program}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("fault", ["wrong", "refusal", "crash"])
def test_a_fault_behind_one_setting_is_shrunk_to_it(fault, plant, out):
    plant(FAULT=fault, BEHIND="level=2")
    assert f"{fault} in faulty_compiler: Add+Relu (level=2)" in diff(out, *ALONE, cases=60).stdout
    (note,) = exported(out)
    assert (note["kind"], note["settings"]) == (fault, ["level=2"])
    assert note["layers"] > 2
    assert [node.op_type for node in onnx.load(note["folder"] / "model.onnx").graph.node] == ["Add", "Relu"]
    assert fault == "wrong" or "cannot fuse" in note["message"]
    assert shows(note)
    harrow("replay", out)
    harrow("report", out)
    assert "level=2" in (out / "report.html").read_text()

    script = note["folder"] / "show.py"
    script.write_text(script.read_text().replace('= ["level=2"]', '= ["level=1"]'))
    assert not shows(note)


@pytest.mark.parametrize("seed", range(5))
def test_any_settings_that_a_fault_needs_are_kept_in_their_order_and_no_others(seed, plant, out):
    needed = random.Random(seed).sample([f"pass{i}=True" for i in range(10)], seed % 3 + 1)
    plant(BEHIND=" ".join(needed))
    diff(out, *ALONE, cases=200 if len(needed) > 2 else 100)
    assert [(note["operators"], note["settings"]) for note in exported(out)] == [("Add+Relu", needed)]


def test_a_fault_at_the_plainest_settings_names_none(plant, out):
    plant()
    diff(out, *ALONE, cases=40)
    assert [(note["operators"], note["settings"]) for note in exported(out)] == [("Add+Relu", [])]
    assert int(results(out)[0]["violating_lanes"]) == summary(out)["counts"]["wrong: faulty_compiler"]


def test_a_setting_stays_text_in_the_script(plant, out):
    plant(BEHIND='target=a_"wide"_one')
    diff(out, *ALONE, cases=40)
    (note,) = exported(out)
    assert shows(note)
    assert not shows(note, env=os.environ | {"BEHIND": "level=1"})


def test_each_graph_is_compiled_plainly_and_with_drawn_settings_and_gets_many_inputs(plant, out):
    log = plant(BEHIND="never")
    assert "faulty_compiler compiled 60 graphs and ran 960 inputs" in diff(out, *ALONE, cases=30).stdout
    compilations = [line.split()[1:] for line in log.read_text().splitlines()]
    assert compilations[::2] == [[]] * 30
    assert len(compilations) == 60
    assert all(compilations[1::2])
    assert not stored_ids(out)


def test_a_fault_that_only_further_inputs_show_is_found(plant, out):
    plant(FAULT="rare", BEHIND="pass0=True")
    diff(out, *ALONE, cases=150)
    notes = exported(out)
    assert notes
    assert all(note["settings"] == ["pass0=True"] and shows(note) for note in notes)


@pytest.mark.parametrize("behind", [[], ["pass0=True"]])
def test_a_fault_that_needs_an_earlier_call_of_the_program_is_found(behind, plant, out):
    plant(FAULT="later", BEHIND=" ".join(behind))
    diff(out, *ALONE, cases=60)
    (note,) = exported(out)
    assert (note["operators"], note["settings"]) == ("Add+Relu", [*behind, "earlier_call=True"])
    assert shows(note)
    assert not shows(note, env=os.environ | {"BEHIND": "never"})


def test_a_fault_whose_numbers_keep_changing_is_shrunk_all_the_same(plant, out):
    plant(FAULT="garbage", BEHIND="pass0=True")
    diff(out, *ALONE, cases=100)
    assert {(note["operators"], *note["settings"]) for note in exported(out)} == {("Add+Relu", "pass0=True")}


def test_an_operator_that_keeps_crashing_behind_a_setting_is_spared_it(plant, out):
    plant(FAULT="crash", ON="Relu", BEHIND="pass0=True")
    flags = ("--adapter", COMPILER, "--backends", "reference", "--types", "float32", "--operators", "Relu")
    diff(out, "ops", *flags, cases=100)
    assert summary(out)["counts"]["crash: faulty_compiler"] == 9


def test_an_operator_that_it_lacks_is_named_and_is_no_fault_however_deep(plant, tmp_path, out):
    plant(FAULT="refusal", ON="Sin")
    names = ["x", *(f"t{i}" for i in range(90)), "y"]
    nodes = [onnx.helper.make_node("Sin" if b == "y" else "Neg", [a], [b]) for a, b in pairwise(names)]
    said = diff(out, "models", save_model(tmp_path / "m.onnx", nodes, {}, [1, 2]), *ALONE[1:], cases=1).stdout
    assert "not tested, since faulty_compiler lacks them: Sin" in said
    assert not stored_ids(out)


def test_a_back_end_that_is_listed_with_a_compiler_alone_is_judged(plant, out):
    plant(BEHIND="never")
    flags = (
        "--backends",
        "ort-plain",
        "--adapter",
        COMPILER,
        "--operators",
        "Conv",
        "--types",
        "float64,float32",
    )
    assert "refusal in ort-plain: Conv" in diff(out, "ops", *flags, cases=20).stdout


def test_a_crash_on_the_model_of_a_box_is_found_before_its_row_closes(plant, out):
    plant(FAULT="crash", ON="Relu")
    flags = ("--backends", "simd", "--adapter", COMPILER, "--time", 1e6)
    assert (
        "fewer than two" in harrow("diff", "models", MODEL, BREAKS, *flags, "--out", out, status=None).stderr
    )
    assert [(note["kind"], note["operators"]) for note in exported(out)] == [("crash", "Relu")]


@pytest.mark.parametrize("lag", [0, 0.25], ids=["otherwise quick", "slower than a short try"])
def test_a_hang_is_shrunk_in_short_tries_and_leaves_no_program_behind(lag, plant, out):
    log = plant(FAULT="hang", BEHIND="pass5=True", LAG=lag)
    said = diff(out, *ALONE, "--compile-timeout", 2, cases=20).stdout
    (note,) = exported(out)
    assert (note["kind"], note["operators"], note["settings"]) == ("hang", "Add+Relu", ["pass5=True"])
    assert note["message"] == "no answer in 2 s"
    assert "could not be confirmed" not in said
    events = Counter(line.split()[0] for line in log.read_text().splitlines())
    assert events["compiled"] > events["ended"] + events["lasted"]
    wait_for(lambda: all(map(has_ended, stalled_programs(log))))


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_a_stalled_compiler_holds_up_neither_the_others_nor_the_end(end, plant, out):
    log = plant(STALL=0)
    flags = ("--backends", "reference,ort-plain", "--time", 1e6, "--compile-timeout", 1e6)
    with running("diff", *GRAPHS, *flags, "--out", out) as process:
        (program,) = wait_for(lambda: stalled_programs(log))
        wait_for(lambda: json.loads((out / "status.json").read_text())["evaluations"] > 500)
        process.send_signal(end)
        assert process.wait() == (75 if end == signal.SIGINT else -end)
        wait_for(lambda: has_ended(program))
        assert end == signal.SIGKILL or "faulty_compiler compiled 0 graphs" in process.stdout.read()


def test_a_fault_that_is_being_shrunk_at_the_end_is_kept(plant, out):
    log = plant(STALL=2, BEHIND="pass1=True")
    with running(
        "diff", *ALONE, "--time", 1e6, "--compile-timeout", 1e6, "--seed", 1, "--out", out
    ) as process:
        wait_for(lambda: stalled_programs(log))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 75
    (note,) = exported(out)
    assert "pass1=True" in note["settings"]
    assert note["unfinished"]
    assert shows(note)


def test_a_seed_repeats_a_run_of_two_compilers_on_two_ranks(plant, tmp_path):
    plant(BEHIND="pass2=True")
    twin = tmp_path / "twin.py"
    twin.write_text(COMPILER.read_text())
    runs = [tmp_path / "a", tmp_path / "b"]
    for run in runs:
        diff(run, *GRAPHS, "--adapter", twin, "--backends", "ort-plain", cases=60, ranks=2)
    first, second = ((sorted(stored_ids(run)), summary(run)["counts"]) for run in runs)
    assert first == second
    assert len(first[0]) == 2
    assert first[1]["graphs compiled: twin"] >= 2 * summary(runs[0])["evaluations"] == 120


def test_a_compiler_takes_part_in_the_search_of_a_box(plant, out):
    log = plant(BEHIND="never")
    said = diff(out, "models", MODEL, BREAKS, "--backends", "simd", "--adapter", COMPILER, cases=100).stdout
    assert "simd and faulty_compiler differ by up to" in said
    judged = summary(out)["counts"]["graphs compiled: faulty_compiler"]
    assert 2 <= judged == log.read_text().count("compiled") - 1  # the search itself compiles once


def test_gradients_of_a_compiler_are_refused(out):
    said = harrow("diff", "grads", "--adapter", COMPILER, "--out", out, status=2).stderr
    assert "faulty_compiler is a compiler" in said


@pytest.mark.parametrize(
    ("values", "cause"), [("'O2'", "must list its values"), ("[None, print]", "may hold only")]
)
def test_badly_declared_settings_are_named(values, cause, tmp_path, out):
    adapter = tmp_path / "bad.py"
    adapter.write_text(f"SETTINGS = {{'level': {values}}}\ndef compile_model(model, settings): ...\n")
    said = harrow("diff", "ops", "--adapter", adapter, "--out", out, status=2).stderr
    assert f"bad.py: this back end does not start: TypeError: SETTINGS['level'] {cause}" in said
    assert not out.exists()
