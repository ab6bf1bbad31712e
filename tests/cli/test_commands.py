"""Each command, on one rank."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess

import h5py
import pytest
from harness import (
    BREAKS,
    HOLDS,
    LIST,
    MODEL,
    ROOT,
    SAT_ROWS,
    assert_exports_counterexamples,
    harrow,
    results,
    sat_rows,
    stored_ids,
    summary,
)

SHORT = ("--evaluations", 60_000, "--seed", 1)


def test_the_quickstart_writes_a_new_folder_and_its_advice_works(tmp_path):
    result = harrow("run", "--job", ROOT / "jobs/quickstart.ini", cwd=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    assert "Broke 3 of 12 specs" in result.stdout
    assert sat_rows(folder) == SAT_ROWS
    assert summary(folder).items() >= {"ranks": 1, "engines": ["simd"], "specs": 12, "sat": 3}.items()
    assert_exports_counterexamples(folder, LIST.parent)
    for advice in re.findall(r"harrow ((?:export|replay) .*)", result.stdout):
        assert "3" in harrow(*shlex.split(advice), cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "flags", [("--engine", "torch"), ("--engine", "ort"), ("--strategy", "paper", "--scale", 0.5)]
)
def test_every_engine_and_strategy_finds_counterexamples(out, flags):
    harrow("run", MODEL, BREAKS, "--out", out, *SHORT, *flags)
    assert sat_rows(out) == [1]
    assert_exports_counterexamples(out, ROOT)


def test_job_ini_repeats_the_run_and_flags_win(out, tmp_path):
    harrow("run", LIST, "--out", out, "--evaluations", 60_000, "--per-spec", 3)
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "again")
    assert sorted(stored_ids(out)) == sorted(stored_ids(tmp_path / "again"))
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "fewer", "--per-spec", 1)
    assert len(stored_ids(tmp_path / "fewer")) < len(stored_ids(out))


def test_a_switch_that_changes_the_search_is_recorded_and_a_misspelt_one_refused(out, tmp_path):
    harrow("run", MODEL, BREAKS, "--out", out, *SHORT, "--without", "pacing", "--without", "elites")
    harrow("replay", out)
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "again")
    assert "without = pacing,elites\n" in (tmp_path / "again/job.ini").read_text()
    result = harrow("run", MODEL, BREAKS, "--out", tmp_path / "typo", "--without", "pacin", status=2)
    assert "is not a technique" in result.stderr
    assert not (tmp_path / "typo").exists()


def test_rows_count_on_through_lists_and_a_bad_one_fails_alone(out, tmp_path):
    first = tmp_path / "first.csv"
    first.write_text(f"=absent.onnx,{BREAKS},1\n{MODEL},{BREAKS},1\n")
    result = harrow("run", first, LIST, "--out", out, *SHORT, status=2)
    assert "absent.onnx: cannot read" in result.stderr
    assert sat_rows(out) == [2] + [row + 2 for row in SAT_ROWS]
    assert results(out)[0].items() >= {"verdict": "error", "onnx": "'=absent.onnx"}.items()


def test_a_row_that_was_never_searched_says_why(out):
    harrow("run", LIST, "--out", out, "--time", 1e-6)
    assert all("not searched" in row["message"] for row in results(out))


def test_a_violation_fails_the_run_only_on_request(tmp_path):
    harrow("run", MODEL, BREAKS, "--out", tmp_path / "a", "--fail-on-violation", *SHORT, status=1)
    harrow("run", MODEL, HOLDS, "--out", tmp_path / "b", "--fail-on-violation", *SHORT, status=0)


def test_a_run_is_never_overwritten(out):
    harrow("run", MODEL, BREAKS, "--out", out)
    before = (out / "store.h5").read_bytes()
    assert "--resume" in harrow("run", MODEL, BREAKS, "--out", out, status=2).stderr
    assert (out / "store.h5").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "nothing to run"),
        (["run", LIST, "--tim", "1"], "'--tim'"),
        (["run", LIST, "--time", "soon"], "--time: expected a number"),
        (["run", BREAKS, MODEL], "the model comes first"),
        (["export", ROOT / "docs", "--to", "x"], "no run here"),
        (["replay"], "usage: harrow replay DIR"),
        (["fuzz"], "unknown command"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing(tmp_path, arguments, message):
    assert message in harrow(*arguments, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_an_engine_for_the_cpu_is_refused_on_cuda():
    for command in ("bench", "inspect"):
        result = harrow(command, MODEL, "--device", "cuda", "--engine", "simd", status=2)
        assert "runs only on the CPU" in result.stderr


def test_cuda_without_a_gpu_is_an_error(out):
    result = harrow("run", LIST, "--out", out, "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}, status=3)
    assert "--device cuda: no GPU" in result.stderr
    assert not out.exists()


def test_replay_fails_on_a_false_finding_and_on_a_changed_file(out, tmp_path):
    spec = shutil.copy(BREAKS, tmp_path)
    harrow("run", MODEL, spec, "--out", out)
    assert "1 of 1" in harrow("replay", out).stdout
    shutil.copy(HOLDS, spec)
    assert "has changed" in harrow("replay", out, status=1).stderr
    shutil.copy(BREAKS, spec)
    with h5py.File(out / "store.h5", "r+") as store:
        store["inputs/0/X"][0, 0, 0] = 7
        del store["checksums"]
    assert "does not meet" in harrow("replay", out, status=1).stderr


def test_inspect_describes_model_and_spec():
    text = harrow("inspect", MODEL, BREAKS, "--device", "cpu").stdout
    for part in ("float32 [1,64]", "Gemm x3", "engine: simd (", "9 disjuncts", "Y_0 >= Y_8"):
        assert part in text


def test_bench_reports_each_engine_consistently():
    report = json.loads(harrow("bench", MODEL, "--json", "--time", 0.01).stdout)
    assert report["peak_gflops"] > 0
    assert set(report["engines"]) == {"simd", "torch"}
    for engine in report["engines"].values():
        flops = 4 * (64 * 48 + 48 * 32 + 32 * 10) * engine["evaluations_per_second"]
        assert engine["gflops"] == pytest.approx(flops / 1e9)


def test_a_terminal_gets_a_live_panel_and_a_log_does_not(tmp_path):
    assert "\x1b" not in harrow("run", LIST, "--out", tmp_path / "log", "--evaluations", 2e6).stderr
    screen, terminal = pty.openpty()
    arguments = ["harrow", "run", LIST, "--out", tmp_path / "live", "--evaluations", "2e6"]
    with subprocess.Popen(arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b"\x1b[J" not in shown:
            shown += os.read(screen, 4096)
    assert b"of 12 specs" in shown
    assert b"coverage" in shown


def test_the_manual_reads_a_store_with_the_package_and_with_h5py(out, capsys, monkeypatch):
    harrow("run", LIST, "--out", out / "runs/digits", *SHORT)
    package, h5py_alone = re.findall(r"```python\n(.*?)```", (ROOT / "docs/store.md").read_text(), re.DOTALL)
    monkeypatch.chdir(out)
    exec(package)
    assert re.search(
        rf"^sat +{len(SAT_ROWS)}$.*^\(1, 64\)$", capsys.readouterr().out, re.DOTALL | re.MULTILINE
    )
    exec(h5py_alone)
    assert capsys.readouterr().out.count("(1, 64)") == len(SAT_ROWS)


def test_a_store_of_format_1_still_exports_and_merges(out):
    shutil.copytree(ROOT / "tests/fixtures/store-v1", out)
    harrow("export", out, "--to", out / "before")
    harrow("merge", out)
    assert_exports_counterexamples(out, LIST.parent)
    assert (out / "before/1.txt").read_text() == (out / "exported/1.txt").read_text()
