"""The chunk kernel. Without a GPU, the host's threads run it."""

import re
import shutil
from functools import partial

from checks import ON_CPU, REPEATABLE, SAT_ROWS, compare_margins, digits, doctor
from machine import Skip
from problems import write_small_dense_list

ON_HOST = {"HARROW_STEPPER": "kernel"}
MODELS = 45
LEAST_RATE_ON_H100 = 300e6


def run_in_kernel(machine, *arguments, **how):
    run = machine.run_on_device(*arguments, replays=False, env=machine.with_kernel, **how)
    counts = run.summary["counts"]
    assert counts.get("kernel_chunks") == counts["chunks"], f"it fell back\n{run.log}"
    return run


def compiles(machine):
    if machine.device == "cpu":
        raise Skip("it needs CUDA")
    found = re.search(r"chunk kernel: (.*)", doctor(machine))[1]
    assert re.match(r"compiles .*, 0 bytes spilled", found), found
    return found


def breaks_digits(machine):
    run = run_in_kernel(machine, *digits(machine))
    assert run.sat_rows == SAT_ROWS, f"it broke rows {run.sat_rows}"
    return f"{len(SAT_ROWS)} rows broken and replayed"


def as_on_host(machine):
    arguments = (write_small_dense_list(machine.new_folder(), 3), *REPEATABLE, "--evaluations", 100_000)
    return compare_margins(
        partial(run_in_kernel, machine, *arguments), partial(machine.run, *arguments, *ON_CPU, env=ON_HOST)
    )


def sanitized(machine, tool):
    if machine.device == "cpu" or not shutil.which("compute-sanitizer"):
        raise Skip("it needs a GPU and compute-sanitizer")
    launcher = ("compute-sanitizer", "--tool", tool, "--target-processes", "all", "--error-exitcode", 9)
    only = ("--kernel-name", "kns=harrow_run_chunks")
    instances = write_small_dense_list(machine.new_folder(), 2)
    run_in_kernel(machine, instances, "--batch", 70, "--evaluations", 20_000, launcher=(*launcher, *only))
    return "no error"


def rate(machine):
    """From the difference between two runs, which leaves out the start."""
    if machine.device == "cpu":
        raise Skip("it needs a GPU")
    instances = write_small_dense_list(machine.new_folder(), MODELS)
    short, long = (run_in_kernel(machine, instances, "--time", seconds).summary for seconds in (10, 20))
    measured = (long["evaluations"] - short["evaluations"]) / (long["seconds"] - short["seconds"])
    sharing = long["counts"]["kernel_chunks"] / long["counts"]["kernel_launches"]
    detail = f"{measured:,.0f} evaluations/s on {MODELS} models; {sharing:.1f} chunks in a launch"
    assert "H100" not in machine.device_name or measured >= LEAST_RATE_ON_H100, detail
    return detail


SIDE_BY_SIDE = [
    ("kernel: compiles", compiles),
    ("kernel: digits", breaks_digits),
    ("kernel: as on the host", as_on_host),
    *((f"kernel: {tool}", partial(sanitized, tool=tool)) for tool in ("memcheck", "racecheck")),
]
TIMED = [("kernel: rate", rate)]
