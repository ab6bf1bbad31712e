"""Shells and scripts in which Slurm's variables are set, whether or not other tasks run the same command."""

import os
import pty
import shlex
import subprocess

import pytest
from harness import BREAKS, ENVIRONMENT, MODEL, PATIENCE, harrow, sat_rows, summary

ALLOCATION = {"SLURM_JOB_ID": "41", "SLURM_NTASKS": "4"}
STEP = ALLOCATION | {"SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}
PTY = STEP | {"SLURM_PTY_PORT": "0", "SLURM_PTY_WIN_COL": "80", "SLURM_PTY_WIN_ROW": "24"}
# They name no server, so MPI must not start.
PMIX = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.41.0"}
PMI2 = {"PMI_RANK": "0", "PMI_SIZE": "4"}
RUN = ("run", MODEL, BREAKS, "--threads", 1, "--seed", 1, "--evaluations", 10_000, "--device", "cpu")


def run_in_task(folder, env, shell=("bash", "task.sh"), has_terminal=True, before=""):
    """Has a shell run harrow as one of Slurm's tasks would, and returns harrow's exit status."""
    command = shlex.join(["harrow", *map(str, RUN), "--out", "run"])
    lines = f"export SLURM_TASK_PID=$$\n{before} {command} >said 2>&1\nexit $?\n"
    for name in ("task.sh", "slurm_script"):
        (folder / name).write_text(lines)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, lines.encode())
    try:
        return subprocess.run(
            ["setsid", "--wait", *(["--ctty"] if has_terminal else []), *shell],
            stdin=terminal if has_terminal else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=terminal if has_terminal else subprocess.DEVNULL,
            cwd=folder,
            env=os.environ | ENVIRONMENT | {"HISTFILE": os.devnull} | env,
            timeout=PATIENCE,
        ).returncode
    finally:
        os.close(keyboard)
        os.close(terminal)


def assert_ran_alone(folder):
    assert (sat_rows(folder), summary(folder)["ranks"]) == ([1], 1)


@pytest.mark.parametrize(
    "env",
    [
        ALLOCATION,
        ALLOCATION | {"SLURM_PROCID": "0", "ENVIRONMENT": "BATCH"},
        PTY,
        PTY | PMIX,
        PTY | PMI2,
        STEP | PMIX | {"SLURM_STEP_NUM_TASKS": "1"},
    ],
    ids=["salloc", "sbatch", "pty", "pty-pmix", "pty-pmi2", "one-task"],
)
def test_a_lone_process_in_an_allocation_runs_alone(out, env):
    harrow(*RUN, "--out", out, env=env)
    assert_ran_alone(out)


@pytest.mark.parametrize("shell", [("bash", "--norc"), ("bash", "--rcfile", os.devnull)])
def test_a_command_that_is_typed_into_a_task_runs_alone(tmp_path, shell):
    assert run_in_task(tmp_path, PTY | PMIX, shell) == 0
    assert_ran_alone(tmp_path / "run")


def test_a_batch_script_that_was_submitted_from_a_step_runs_alone(tmp_path):
    assert run_in_task(tmp_path, STEP | PMIX, ("bash", tmp_path / "slurm_script"), has_terminal=False) == 0
    assert_ran_alone(tmp_path / "run")


def test_mpirun_in_an_interactive_shell_has_its_ranks(out):
    harrow(
        "-n",
        2,
        "--oversubscribe",
        "env",
        *(f"{k}={v}" for k, v in PTY.items()),
        "harrow",
        *RUN,
        "--out",
        out,
        program="mpirun",
    )
    assert summary(out)["ranks"] == 2


@pytest.mark.parametrize(
    "how",
    [{"before": "exec"}, {}, {"has_terminal": False}, {"has_terminal": False, "before": "exec"}],
    ids=["srun --pty harrow", "srun --pty script", "srun script, in a shell", "srun harrow, in a shell"],
)
def test_tasks_that_all_run_the_command_are_refused_in_spite_of_a_terminal(tmp_path, how):
    assert run_in_task(tmp_path, PTY, **how) == 2
    assert "srun started 4 tasks" in (tmp_path / "said").read_text()
