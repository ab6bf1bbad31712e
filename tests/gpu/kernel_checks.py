"""The chunk kernel. Without a GPU, the host's threads run it."""

import re
import shutil
from functools import partial

from checks import ON_CPU, SAT_ROWS, compare_margins, digits
from machine import Skip
from problems import write_small_dense_list


def run_in_kernel(machine, *arguments, **how):
    run = machine.run(*arguments, *machine.on_device, stepper=machine.kernel_stepper, **how)
    machine.check_kernel(run)
    return run


def compiles(machine):
    """Twice, as NVRTC may answer from its cache."""
    if not machine.on_gpu:
        raise Skip("it needs CUDA")
    for _ in range(2):
        found = re.search(r"chunk kernel: (.*)", machine.doctor())[1]
        assert re.match(r"compiles .*, 0 bytes spilled", found), found
    return found


def breaks_digits(machine):
    run = run_in_kernel(machine, *digits(machine))
    assert run.sat_rows == SAT_ROWS, f"it broke rows {run.sat_rows}"
    return f"{len(SAT_ROWS)} rows broken and replayed"


def as_on_host(machine):
    instances = write_small_dense_list(machine.new_folder(), 3 if machine.on_gpu else 1)
    arguments = (instances, "--threads", 1, "--evaluations", 130_000 if machine.on_gpu else 100)
    return compare_margins(
        partial(run_in_kernel, machine, *arguments),
        partial(machine.run, *arguments, *ON_CPU, stepper="kernel"),
    )


def sanitized(machine, tool):
    """The batch leaves its second block partly empty, and is small enough for so slow a run."""
    if not machine.on_gpu or not shutil.which("compute-sanitizer"):
        raise Skip("it needs a GPU and compute-sanitizer")
    launcher = ("compute-sanitizer", "--tool", tool, "--target-processes", "all", "--error-exitcode", 9)
    only = ("--kernel-name", "kns=harrow_run_chunks")
    instances = write_small_dense_list(machine.new_folder(), 2)
    run_in_kernel(machine, instances, "--batch", 70, "--evaluations", 20_000, launcher=(*launcher, *only))
    return "no error"


CHECKS = {
    "kernel-compiles": compiles,
    "kernel-digits": breaks_digits,
    "kernel-host": as_on_host,
    **{f"kernel-{tool}": partial(sanitized, tool=tool) for tool in ("memcheck", "racecheck")},
}
