"""Several ranks on one GPU, and ranks that die or freeze."""

import contextlib
import os
import re
import signal
import time
from functools import partial

from checks import SAT_ROWS, quickstart_job
from machine import MPIRUN, ONE_GPU, Run, Skip, column

TWO_RANKS = (*MPIRUN, "-n", 2)
# NCCL lets two ranks share a GPU only if it takes them for ranks on two hosts.
AS_TWO_HOSTS = (*TWO_RANKS, "sh", "-c", 'NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK exec "$@"', "sh")
WITHOUT_NETWORK = {"NCCL_SOCKET_IFNAME": "=none"}
FALLBACK = "note: ranks exchange through MPI"


def check_collectives(report, by):
    found = re.findall(r"(all-reduce|all-gather): ok, .* by (\w+)", report)
    assert found == [("all-reduce", by), ("all-gather", "MPI")], f"expected the all-reduce by {by}\n{report}"
    return f"all-reduce by {by}"


def nccl_alone(machine):
    if not machine.on_gpu:
        raise Skip("it needs a GPU")
    return check_collectives(machine.doctor(), "NCCL")


def nccl_fallback(machine):
    if not machine.on_gpu:
        raise Skip("it needs a GPU")
    report = machine.doctor(*AS_TWO_HOSTS, env=ONE_GPU | WITHOUT_NETWORK)
    assert FALLBACK in report, report
    return check_collectives(report, "MPI")


def two_ranks(machine, launcher, by):
    """`by` is what must carry the exchange on a GPU."""
    transport = check_collectives(machine.doctor(*launcher, env=ONE_GPU), by if machine.on_gpu else "MPI")
    # Only under a time limit is the coverage map reduced in place.
    budget = ("--time", 15) if machine.on_gpu else ("--time", "auto", "--evaluations", 30_000)
    run = machine.run_on_device(
        *quickstart_job(machine), *machine.threads, *budget, launcher=launcher, env=ONE_GPU, pace="auto"
    )
    assert FALLBACK not in run.log, run.log
    assert (run.sat_rows, run.summary["ranks"]) == (SAT_ROWS, 2), run.summary
    assert run.summary["seeds_imported"] > 0, "no seed crossed between the ranks"
    detail = f"{transport}; {run.summary['seeds_imported']} seeds imported"
    if by == "NCCL" and not machine.on_gpu:
        raise Skip(f"NCCL needs a GPU; in its place, {detail}")
    return detail


def first_saved(machine, process, out):
    """Waits until the run has saved findings, and returns their ids."""
    while not (saved := {one for file in out.glob("segments/*.h5") for one in column(file, "findings/id")}):
        assert process.poll() is None, f"it ended with nothing saved\n{process.stderr.read()}"
        assert time.monotonic() < machine.deadline, "the time is up"
        time.sleep(0.05)
    return saved


def endless_job(machine):
    return (
        *quickstart_job(machine),
        *machine.threads,
        "--checkpoint-interval",
        600,
        "--time",
        80,
        "--stepper",
        "tensor",
    )


def frozen_rank(machine):
    out, pids = machine.new_folder(), machine.new_folder()
    noting = ("sh", "-c", 'echo $$ >"$0/$OMPI_COMM_WORLD_RANK"; exec "$@"', pids)
    timeout = 20 if machine.on_gpu else 5
    job = (*endless_job(machine), *machine.on_device, "--rank-timeout", timeout, "--out", out)
    with machine.started(*AS_TWO_HOSTS, *noting, "harrow", "run", *job, env=ONE_GPU) as process:
        first_saved(machine, process, out)
        rank = int((pids / "1").read_text())
        os.kill(rank, signal.SIGSTOP)
        try:
            log = process.communicate(timeout=2 * timeout + 15)[1]
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.kill(rank, signal.SIGKILL)
            raise
    assert FALLBACK not in log, log
    assert process.returncode == 3, f"status {process.returncode}\n{log}"
    assert re.search(r"no answer for \d+ s from rank 1 ", log), log
    if not machine.on_gpu:
        raise Skip("NCCL needs a GPU; with MPI in its place, the job ends and names the rank")
    return "the job ends and names the rank"


def kill_and_resume(machine):
    out = machine.new_folder()
    arguments = (*endless_job(machine), "--per-spec", 5)
    with machine.started("harrow", "run", *arguments, *machine.on_device, "--out", out) as process:
        saved = first_saved(machine, process, out)
        process.kill()
        process.wait()
    assert machine.call("harrow", "status", out)[0].startswith("dead"), "harrow status does not say dead"
    machine.call("harrow", "merge", out)
    total = Run(out, "").summary["evaluations"] + (2_000_000 if machine.on_gpu else 50_000)
    run = machine.run_on_device(*arguments, "--resume", "--time", 600, "--evaluations", total, out=out)
    ids = run.column("findings/id")
    assert saved <= set(ids), "a saved finding is lost"
    assert len(ids) == len(set(ids)), "a finding is stored twice"
    assert (run.sat_rows, run.summary["attempts"]) == (SAT_ROWS, 2), run.summary
    return f"the {len(saved)} findings saved before SIGKILL are among the {len(ids)} after"


CHECKS = {
    "nccl-frozen-rank": frozen_rank,
    "nccl-one-rank": nccl_alone,
    "nccl-two-ranks": partial(two_ranks, launcher=AS_TWO_HOSTS, by="NCCL"),
    "nccl-fallback": nccl_fallback,
    "mpi-two-ranks": partial(two_ranks, launcher=TWO_RANKS, by="MPI"),
    "resume": kill_and_resume,
}
