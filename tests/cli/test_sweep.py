"""`harrow sweep`, here and with a mock of sbatch."""

import os
import re
import signal

import pytest
from harness import (
    LIST,
    ROOT,
    SAT_ROWS,
    harrow,
    published_ids,
    sat_rows,
    stored_ids,
    summary,
    with_fault,
)
from harrow_analysis.store import read_store, read_sweep
from pandas import read_csv


@pytest.fixture
def job(tmp_path):
    file = tmp_path / "two by two.ini"
    file.write_text(
        f"input = {LIST}\nevaluations = 5e4\nthreads = 1\n[sweep]\nrepeats = 2\nbatch = 32 | 64\n"
    )
    return file


def states(*arguments):
    return [line.split()[0] for line in harrow("sweep", *arguments, "--list").stdout.splitlines()]


def test_a_sweep_ends_with_a_table_of_results(job, out):
    harrow("sweep", job, "--out", out, "--part", "2/2")
    assert list(read_csv(out / "sweep-results.csv")["state"]) == ["new", "finished"] * 2
    said = harrow("sweep", job, "--out", out).stdout
    assert list(read_csv(out / "sweep-results.csv")["sat"]) == [len(SAT_ROWS)] * 4
    assert len(re.findall(rf"batch=\d+ +2 of 2 +{len(SAT_ROWS)} +0$", said, re.MULTILINE)) == 2


def test_each_variant_runs_once_and_is_the_run_that_its_options_give(job, out, tmp_path):
    assert states(job, "--out", out) == ["new"] * 4
    assert not out.exists()
    harrow("sweep", job, "--out", out, "--part", "2/2")
    assert states(job, "--out", out) == ["new", "finished"] * 2
    assert (
        "Ran 2 variants, and skipped 2"
        in harrow("sweep", "--job", job.name, "--out", out, cwd=tmp_path).stdout
    )
    assert "Ran 0 variants, and skipped 4" in harrow("sweep", job, "--out", out, "--quiet").stdout

    runs = read_sweep(out)
    assert runs[["batch", "seed", "attempts"]].to_numpy().tolist() == [
        [32, 1, 1],
        [64, 1, 1],
        [32, 2, 1],
        [64, 2, 1],
    ]
    last = read_store(runs["folder"][3])
    harrow("run", "--job", last.file.with_name("job.ini"), "--out", tmp_path / "alone")
    assert last.findings.index.tolist() == stored_ids(tmp_path / "alone") != []

    assert states(job, "--out", out, "--batch", 64) == ["finished"] * 2
    assert states(job, "--out", out, "--repeats", 3) == ["finished"] * 4 + ["new"] * 2
    assert states(job, "--out", out, "--evaluations", 6e4) == ["new"] * 4


def test_ranks_take_each_variant_together(job, tmp_path):
    result = harrow("sweep", job, "--batch", 32, "--fail-on-violation", ranks=2, status=1, cwd=tmp_path)
    assert result.stdout.count("broke 3 of 12") == 2
    folders = list((tmp_path / "runs/two by two").glob("*-seed*"))
    assert [(summary(folder)["ranks"], sat_rows(folder)) for folder in folders] == [(2, SAT_ROWS)] * 2


@pytest.mark.parametrize(
    ("fault", "status", "state"), [("stop", 75, "stopped"), ("kill", -signal.SIGKILL, "dead")]
)
def test_a_sweep_that_was_cut_short_carries_on(job, out, tmp_path, fault, status, state):
    arguments = (job, "--out", out, "--batch", 64, "--evaluations", 3e6, "--checkpoint-interval", 1e-3)
    env = with_fault(fault, 1, "*-checkpoint.h5*", tmp_path / "published")
    harrow("sweep", *arguments, env=env, status=status)
    saved = published_ids(tmp_path / "published")
    assert saved
    assert states(*arguments) == [state, "new"]
    harrow("sweep", *arguments)
    runs = read_sweep(out)
    assert runs["attempts"].tolist() == [2, 1]
    assert saved <= set(read_store(runs["folder"][0]).findings.index)


def test_a_missing_file_stops_all_and_a_bad_one_only_its_variants(job, out, tmp_path):
    job.write_text(f"evaluations = 5e4\n[sweep]\ninput = bad.csv | {LIST}\n")
    assert "bad.csv: no such file" in harrow("sweep", job, "--out", out, status=2).stderr
    assert not out.exists()
    (tmp_path / "bad.csv").write_text("absent.onnx,absent.vnnlib,1\n")
    for _ in range(2):
        assert "could not be searched" in harrow("sweep", job, "--out", out, status=2).stderr
    assert read_sweep(out)["sat"].tolist() == [0, 3]


def test_a_variant_that_the_machine_fails_does_not_stop_the_others(job, out):
    job.write_text(f"input = {LIST}\nevaluations = 5e4\n[sweep]\ndevice = cuda | cpu\n")
    result = harrow("sweep", job, "--out", out, status=3, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "1 variant had errors" in result.stdout
    assert states(job, "--out", out) == ["new", "finished"]
    assert (
        "has 1 run with other options"
        in harrow("sweep", job, "--out", out, "--device=cpu", "--seed=9").stderr
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--part", "3/2"], "expected I/N"),
        (["--tasks", "2"], "needs --slurm"),
        (["--batch", "x"], "--batch: expected"),
    ],
)
def test_a_mistake_is_named(job, out, flags, message):
    assert message in harrow("sweep", job, "--out", out, *flags, status=2).stderr


def test_only_open_parts_are_submitted(job, out, tmp_path):
    (tmp_path / "sbatch").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "sbatch").chmod(0o755)
    harrow("sweep", job, "--out", out, "--part", "2/4")
    flags = ("--slurm", "--tasks", 3, "--sbatch", "partition=a b", "--quiet")
    result = harrow("sweep", job, "--out", out, *flags, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    count, array, log, option, script, _, *words = result.stdout.splitlines()
    assert (count, array, option) == ("3 of 4 runs to do.", "--array=1,3", "--partition=a b")
    assert log == f"--output={out}/slurm-%A_%a.out"
    assert (ROOT / "slurm/sweep.sbatch").samefile(script)
    assert words == ["3", f"--out={out}", "--quiet", "--", str(job)]
