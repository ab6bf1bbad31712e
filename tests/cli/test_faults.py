"""Signals, lost ranks, second writers and resuming."""

import json
import os
import shutil
import signal

import pytest
from harness import (
    BREAKS,
    HOLDS,
    LIST,
    MODEL,
    PATIENCE,
    SAT_ROWS,
    assert_kept_once,
    column,
    harrow,
    published_ids,
    ranks_of,
    results,
    running,
    sat_rows,
    stored_ids,
    summary,
    wait_for,
)

ENDLESS = ("run", LIST, "--time", 1e6)


def first_findings(out):
    def all_three():
        ids = published_ids(out / "segments")
        return len(ids) >= len(SAT_ROWS) and ids

    return wait_for(all_three)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("times", [1, 2])
def test_a_signal_ends_in_a_checkpoint(out, stop, times):
    with running(*ENDLESS, "--out", out) as run:
        saved = first_findings(out)
        for _ in range(times):
            run.send_signal(stop)
        assert run.wait(PATIENCE) == 75
        assert "--resume" in run.stdout.read()
    assert_kept_once(saved, out)
    assert summary(out)["state"] == "stopped"
    assert (out / "checkpoint.h5").exists()


def test_a_signal_to_one_rank_stops_all_and_another_number_carries_on(out):
    with running(*ENDLESS, "--out", out, ranks=2) as run:
        saved = first_findings(out)
        os.kill(ranks_of(run)[1], signal.SIGTERM)
        assert run.wait(PATIENCE) == 75
    before = summary(out)
    harrow("run", "--resume", "--out", out, "--evaluations", before["evaluations"] + 300_000, ranks=3)
    assert set(stored_ids(out)) == saved
    assert summary(out).items() >= {"state": "finished", "attempts": 2, "ranks": 3}.items()
    assert 300_000 <= summary(out)["evaluations"] - before["evaluations"] < 400_000


def test_interrupting_mpirun_keeps_the_findings(out):
    with running(*ENDLESS, "--out", out, ranks=2) as run:
        saved = first_findings(out)
        run.send_signal(signal.SIGINT)
        run.wait(PATIENCE)
    wait_for(lambda: not harrow("status", out).stdout.startswith("running"))
    harrow("merge", out)
    assert_kept_once(saved, out)
    assert all(int(row["evaluations"]) > 0 for row in results(out) if row["verdict"] == "sat")


def test_a_running_job_can_be_read_but_not_written_and_a_dead_one_merged(out, tmp_path):
    with running(*ENDLESS, "--out", out, "--checkpoint-interval", 0.1):
        saved = first_findings(out)
        assert harrow("status", out).stdout.startswith("running: attempt 1 on 1 rank; 3 of 12 specs broken")
        assert "3 result files" in harrow("export", out, "--to", tmp_path / "live").stdout
        assert "another harrow" in harrow(*ENDLESS, "--out", out, "--resume", status=2).stderr
        assert "another harrow" in harrow("merge", out, status=2).stderr
        wait_for(lambda: list((out / "segments").glob("*checkpoint.h5")))
    assert harrow("status", out).stdout.startswith("dead")
    harrow("merge", out)
    assert_kept_once(saved, out)
    assert sat_rows(out) == SAT_ROWS
    assert summary(out)["evaluations"] > 0


def test_time_spent_before_a_kill_counts(out):
    def seconds_heard():
        status = out / "status.json"
        return status.exists() and json.loads(status.read_text())["seconds"]

    with running(*ENDLESS, "--out", out):
        wait_for(lambda: seconds_heard() > 1)
    harrow("run", "--resume", "--out", out, "--time", 1)
    assert summary(out)["seconds"] > 1
    assert column(out / "store.h5", "tallies/row") == []  # the first attempt never reached a checkpoint
    assert sat_rows(out) == SAT_ROWS


@pytest.mark.parametrize("frozen", [0, 2])
def test_a_frozen_rank_is_named(out, frozen):
    with running(*ENDLESS, "--out", out, "--rank-timeout", 4, ranks=3) as run:
        saved = first_findings(out)
        wait_for((out / "status.json").exists)
        os.kill(ranks_of(run)[frozen], signal.SIGSTOP)
        assert run.wait(PATIENCE) == 3
        assert f"s from rank {frozen} on " in run.stderr.read()
    harrow("merge", out)
    assert_kept_once(saved, out)
    assert b"failed" in column(out / "store.h5", "reports/state")


def test_a_dead_rank_ends_the_job(out):
    with running(*ENDLESS, "--out", out, ranks=2) as run:
        saved = first_findings(out)
        os.kill(ranks_of(run)[1], signal.SIGKILL)
        assert run.wait(PATIENCE) != 0
        assert "rank 1" in run.stderr.read()
    harrow("run", "--resume", "--out", out, "--evaluations", 1000)
    assert_kept_once(saved, out)


def test_resuming_refuses_changed_inputs_by_name(out, tmp_path):
    spec = shutil.copy(HOLDS, tmp_path / "mine.vnnlib")
    harrow("run", MODEL, spec, "--out", out, "--evaluations", 1000)
    assert BREAKS.name in harrow("run", MODEL, BREAKS, "--out", out, "--resume", status=2).stderr
    shutil.copy(BREAKS, spec)
    assert "mine.vnnlib: this file has changed" in harrow("run", "--out", out, "--resume", status=2).stderr
    assert summary(out)["attempts"] == 1


def test_a_row_that_failed_can_be_mended_and_resumed(out, tmp_path):
    spec = tmp_path / "mine.vnnlib"
    spec.write_text("(assert")
    harrow("run", MODEL, spec, "--out", out, status=2)
    shutil.copy(BREAKS, spec)
    harrow("run", "--out", out, "--resume")
    assert sat_rows(out) == [1]
