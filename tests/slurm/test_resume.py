"""Every way in which Slurm ends a job early, and what becomes of the run."""

import os
import subprocess
from pathlib import Path

import pytest
from slurm_cluster import SCRIPTS, Job, Slurm, wait_for
from slurm_runs import assert_finished, assert_kept, await_findings, column, summary, write_job

SECONDS = 8  # long enough to interrupt a run after its first findings


def start(slurm: Slurm, script: str, *options: str, seconds: int = SECONDS) -> tuple[Job, Path, set[int]]:
    """Submits a job and waits for findings. Gives the job, its run folder and those findings."""
    job = slurm.submit(*options, SCRIPTS / script, write_job(slurm.folder / "digits.ini", seconds))
    run = slurm.folder / "runs" / f"digits-{job.id}"
    return job, run, await_findings(run)


def reports(run: Path, attempt: int, field: str) -> set[str]:
    attempts, values = (column(run / "store.h5", f"reports/{name}") for name in ("attempt", field))
    return {value.decode() for number, value in zip(attempts, values, strict=True) if number == attempt}


def test_a_requeued_job_on_two_nodes_keeps_every_finding_once(slurm: Slurm) -> None:
    file = write_job(slurm.folder / "digits.ini", SECONDS, per_spec=1_000_000)  # both attempts find some
    job = slurm.submit(SCRIPTS / "many-nodes.sbatch", file)
    run = slurm.folder / "runs" / f"digits-{job.id}"
    earlier = await_findings(run)
    slurm.run("scontrol", "requeue", job.id)
    wait_for("the first attempt to stop", (run / "summary.json").exists)
    earlier |= set(column(run / "store.h5", "findings/id"))
    assert job.outcome() == ("COMPLETED", 0, 1)
    assert_finished(run, attempts=2, ranks=2)
    assert_kept(run, earlier)
    assert len(column(run / "store.h5", "findings/id")) > len(earlier)
    assert len(reports(run, 1, "host")) == len(reports(run, 2, "host")) == 2
    assert "stopped" in reports(run, 1, "state")
    assert "restart 0" in job.log()
    assert "restart 1" in job.log()


@pytest.mark.parametrize("partition", ["normal", "graceful"])
def test_a_preempted_job_resumes_whatever_the_bound(slurm: Slurm, partition: str) -> None:
    options = [f"--partition={partition}", "--export=ALL,HARROW_MAX_RESTARTS=0"]
    job, run, earlier = start(slurm, "many-nodes.sbatch", *options)
    urgent = slurm.submit("--partition=urgent", "--nodes=3", "--exclusive", "--wrap=true")
    assert urgent.outcome() == ("COMPLETED", 0, 0)
    assert job.outcome() == ("COMPLETED", 0, 1)
    assert_finished(run, attempts=2, ranks=2)
    assert_kept(run, earlier)
    assert "stopped" in reports(run, 1, "state")


def test_a_run_that_outlasts_its_allocation_stops_in_time_and_requeues(slurm: Slurm) -> None:
    job, run, earlier = start(slurm, "one-node.sbatch", "--time=1", seconds=60)  # Slurm's shortest limit
    limit = int(job.field("EndTime"))
    wait_for("the first attempt to stop", (run / "summary.json").exists)
    assert summary(run)["state"] == "stopped"
    assert (run / "summary.json").stat().st_mtime < limit
    assert job.outcome() == ("COMPLETED", 0, 1)
    assert_finished(run, attempts=2, ranks=1)
    assert_kept(run, earlier)
    assert 60 <= summary(run)["seconds"] < 90


def test_a_job_that_hits_a_shortened_time_limit_requeues(slurm: Slurm) -> None:
    job, run, earlier = start(slurm, "one-node.sbatch", seconds=600)
    slurm.run("scontrol", "update", f"JobId={job.id}", "EndTime=now+1")
    wait_for("the requeue", lambda: job.field("Restarts") == "1")
    assert "DUE TO TIME LIMIT" in job.log()
    assert summary(run)["state"] == "stopped"
    assert_kept(run, earlier)


def test_a_cancelled_job_stays_cancelled_and_a_new_one_carries_on(slurm: Slurm) -> None:
    job, run, earlier = start(slurm, "many-nodes.sbatch", seconds=600)
    slurm.run("scancel", job.id)
    state, _, restarts = job.outcome()
    assert (state, restarts) == ("CANCELLED", 0)
    assert f"--out 'runs/{run.name}'" in job.log()
    assert summary(run)["state"] == "stopped"
    assert_kept(run, earlier)

    seconds = summary(run)["seconds"] + 3
    again = slurm.submit(SCRIPTS / "one-node.sbatch", "digits.ini", "--out", run, "--time", seconds)
    assert again.outcome() == ("COMPLETED", 0, 0)
    assert_finished(run, attempts=2, ranks=1)
    assert_kept(run, earlier)


def test_a_lost_rank_is_retried_up_to_the_bound(slurm: Slurm) -> None:
    job, run, earlier = start(slurm, "many-nodes.sbatch", "--export=ALL,HARROW_MAX_RESTARTS=1", seconds=600)
    job.kill_rank(1)
    wait_for("the second attempt", (run / "segments/a2-manifest.h5").exists)
    job.kill_rank(0)
    state, _, restarts = job.outcome()
    assert (state, restarts) == ("FAILED", 1)
    assert "HARROW_MAX_RESTARTS=1" in job.log()
    subprocess.run(["harrow", "merge", run], check=True)  # neither attempt came to its end
    assert_kept(run, earlier)


def test_a_job_moves_off_a_node_that_goes_down(slurm: Slurm) -> None:
    job, run, earlier = start(slurm, "many-nodes.sbatch")
    node = job.field("BatchHost")
    slurm.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    try:
        assert job.outcome() == ("COMPLETED", 0, 1)
    finally:
        slurm.run("scontrol", "update", f"NodeName={node}", "State=RESUME")
    assert_finished(run, attempts=2, ranks=2)
    assert_kept(run, earlier)
    assert node not in reports(run, 2, "host")


def test_an_array_task_requeues_without_its_siblings(slurm: Slurm) -> None:
    files = [write_job(slurm.folder / "short one.ini", 3), write_job(slurm.folder / "long.ini", SECONDS)]
    array = slurm.submit("--array=1-2", SCRIPTS / "array.sbatch", *files, "--seed", 7)
    runs = slurm.folder / "runs" / f"array-{array.id}"
    earlier = await_findings(runs / "2-long")
    slurm.run("scancel", "--signal=USR1", array.task(2).id)  # the last task has the array's own id
    assert array.task(1).outcome() == ("COMPLETED", 0, 0)
    assert array.task(2).outcome() == ("COMPLETED", 0, 1)
    assert_finished(runs / "1-short one", attempts=1, ranks=1)
    assert_finished(runs / "2-long", attempts=2, ranks=1)
    assert_kept(runs / "2-long", earlier)
    assert "seed = 7" in (runs / "2-long/job.ini").read_text()


def test_ranks_that_are_slow_to_save_are_given_the_time(slurm: Slurm) -> None:
    stand_in = slurm.folder / "harrow"
    stand_in.write_text(
        "#!/bin/bash\n"
        """trap 'trap "" TERM; sleep 5; touch saved.$SLURM_PROCID; exit 75' TERM\n"""
        "touch started.$SLURM_PROCID\n"
        "while :; do sleep 0.1; done\n"
    )
    stand_in.chmod(0o755)
    file = write_job(slurm.folder / "a.ini", 1)
    job = slurm.submit(SCRIPTS / "one-node.sbatch", file, PATH=f"{slurm.folder}:{os.environ['PATH']}")
    wait_for("the rank to start", (slurm.folder / "started.0").exists)
    slurm.run("scancel", job.id)
    assert job.outcome()[0] == "CANCELLED"
    assert (slurm.folder / "saved.0").exists()
