"""Starting harrow under Slurm: the scripts for CPUs, plain srun, and mistakes."""

import os
import shutil
import sys

import pytest
from slurm_cluster import ROOT, SCRIPTS, Job, Slurm, wait_for
from slurm_runs import assert_finished, assert_kept, await_findings, write_job

ONE_NODE = SCRIPTS / "one-node.sbatch"
MANY_NODES = SCRIPTS / "many-nodes.sbatch"
ARRAY = SCRIPTS / "array.sbatch"


def test_one_node_treats_file_names_as_text(slurm: Slurm) -> None:
    name = "it's a $(touch oops); `touch oops` *"
    shutil.copytree(SCRIPTS, slurm.folder / name)
    write_job(slurm.folder / f"{name}.ini", 4)
    job = slurm.submit("--ntasks-per-node=2", f"{name}/one-node.sbatch", f"{name}.ini")
    assert job.outcome() == ("COMPLETED", 0, 0)
    assert_finished(slurm.folder / "runs" / f"{name}-{job.id}", attempts=1, ranks=2)
    assert not (slurm.folder / "oops").exists()


def test_a_sweep_runs_as_an_array_and_resumes_after_a_requeue(slurm: Slurm) -> None:
    file = write_job(slurm.folder / "it's $a.ini", 6)
    file.write_text(file.read_text() + "[sweep]\nrepeats = 2\n")
    command = ("harrow", "sweep", file.name, "--out=100%j", "--slurm", "--sbatch", "parsable")
    array = Job(slurm, slurm.run(*command).stdout.split()[-1])
    out = slurm.folder / "100%j"
    wait_for("the first run", lambda: list(out.glob("*-seed1")))
    (first,) = out.glob("*-seed1")
    earlier = await_findings(first)
    slurm.run("scancel", "--signal=USR1", array.task(1).id)
    assert [array.task(i).outcome() for i in (1, 2)] == [("COMPLETED", 0, 1), ("COMPLETED", 0, 0)]
    assert_finished(first, attempts=2, ranks=1)
    assert_kept(first, earlier)
    assert "requeueing" in (out / f"slurm-{array.id}_1.out").read_text()
    assert slurm.run(*command).stdout == "0 of 2 runs to do.\n"


def test_violations_fail_the_job_without_a_requeue(slurm: Slurm) -> None:
    job = slurm.submit(MANY_NODES, write_job(slurm.folder / "a.ini", 4), "--fail-on-violation", "--out=run")
    assert job.outcome() == ("FAILED", 1, 0)
    assert_finished(slurm.folder / "run", attempts=1, ranks=2)


def test_bad_input_fails_the_job_without_a_requeue(slurm: Slurm) -> None:
    (slurm.folder / "a.ini").write_text("input = absent.csv\n")
    job = slurm.submit(MANY_NODES, "a.ini")
    assert job.outcome() == ("FAILED", 2, 0)
    assert "absent.csv" in job.log()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ONE_NODE], "usage: sbatch"),
        ([ONE_NODE, "absent.ini"], "absent.ini: no such job file"),
        ([ONE_NODE, "a.ini", "--out"], "--out needs a folder"),
        (["--export=ALL,PATH=/usr/bin:/bin", ONE_NODE, "a.ini"], "source scripts/env"),
        (["--export=ALL,HARROW_MAX_RESTARTS=many", ONE_NODE, "a.ini"], "give a whole number"),
        ([ARRAY, "a.ini", "a.ini"], "--array=1-2"),
    ],
)
def test_a_mistake_is_named(slurm: Slurm, arguments: list[object], message: str) -> None:
    write_job(slurm.folder / "a.ini", 1)
    job = slurm.submit(*arguments)
    assert job.outcome() == ("FAILED", 2, 0)
    assert message in job.log()


def test_a_copied_script_needs_harrow_root(slurm: Slurm) -> None:
    copy = shutil.copy(ONE_NODE, slurm.folder)
    file = write_job(slurm.folder / "a.ini", 1)
    lost, told = slurm.submit(copy, file), slurm.submit(copy, file, HARROW_ROOT=str(ROOT))
    assert lost.outcome() == ("FAILED", 2, 0)
    assert "export HARROW_ROOT" in lost.log()
    assert told.outcome() == ("COMPLETED", 0, 0)


def test_no_rank_gets_through_the_start_of_mpi_before_the_others(slurm: Slurm) -> None:
    program = slurm.folder / "harrow"
    program.write_text(f"#!{sys.executable}\n" + (ROOT / "tests/slurm/late_rank.py").read_text())
    program.chmod(0o755)
    file = write_job(slurm.folder / "a.ini", 1)
    job = slurm.submit(MANY_NODES, file, PATH=f"{slurm.folder}:{os.environ['PATH']}", HARROW_MAX_RESTARTS="0")
    assert job.outcome() == ("COMPLETED", 0, 0)
    assert (slurm.folder / "arrived").exists()


def test_srun_without_pmix_is_refused(slurm: Slurm) -> None:
    file = write_job(slurm.folder / "a.ini", 1)
    result = slurm.run("srun", "--nodes=2", "harrow", "run", "--job", file, "--out=run", check=False)
    assert result.returncode == 2
    assert "use `srun --mpi=pmix`" in result.stderr
    assert not (slurm.folder / "run").exists()


def type_into(slurm: Slurm, shell: str, *commands: str) -> str:
    """Starts `shell` on a terminal, types the commands, and returns what the terminal has shown."""
    (slurm.folder / "typed").write_text("".join(f"{line}\n" for line in (*commands, "exit")))
    keyboard = "cat typed; until [ -e over ]; do sleep 0.1; done"
    session = f"({keyboard}) | script -qc '{shell}; touch over' /dev/null"
    return slurm.run("sh", "-c", session, SLURM_PMIX_FENCE="ring", HISTFILE=os.devnull).stdout


@pytest.mark.parametrize("mpi", ["none", "pmix", "pmi2"])
def test_commands_in_an_interactive_shell_have_the_ranks_that_they_ask_for(slurm: Slurm, mpi: str) -> None:
    write_job(slurm.folder / "a.ini", 1)
    (slurm.folder / "wrapper").write_text('#!/bin/sh\nharrow "$@" || exit\n')
    (slurm.folder / "wrapper").chmod(0o755)
    run = "run --job a.ini --out"
    shown = type_into(
        slurm,
        f"srun -n 2 --mpi={mpi} --pty bash --norc",
        f"harrow {run} typed-run </dev/null",
        f"srun --overlap --mpi=pmix ./wrapper {run} step </dev/null",
        *([f"srun --overlap ./wrapper {run} refused </dev/null"] if mpi == "none" else []),
        f"sbatch --wait -n 2 --wrap 'exec harrow {run} batch' </dev/null",
    )
    for name, ranks in (("typed-run", 1), ("step", 2), ("batch", 1)):
        assert (slurm.folder / name).exists(), shown
        assert_finished(slurm.folder / name, attempts=1, ranks=ranks)
    assert ("use `srun --mpi=pmix`" in shown) == (mpi == "none")


def test_a_step_of_one_task_runs_one_command_after_another(slurm: Slurm) -> None:
    write_job(slurm.folder / "a.ini", 1)
    slurm.run(
        "srun", "-n1", "--mpi=pmix", "sh", "-ec", "for run in a b; do harrow run --job a.ini --out $run; done"
    )
    assert_finished(slurm.folder / "b", attempts=1, ranks=1)


def test_doctor_sees_two_nodes(slurm: Slurm) -> None:
    command = ("srun", "--mpi=pmix", "--nodelist=node1,node2", "harrow", "doctor", "--device=cpu")
    report = slurm.run(*command, SLURM_PMIX_FENCE="ring").stdout
    for expected in ["2 ranks", "node1", "node2", "all-reduce: ok"]:
        assert expected in report
