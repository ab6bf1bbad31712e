"""Times a run, and writes down where the time went."""

import contextlib
import csv
import json
import os
import shutil
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from machine import LONGEST_COMMAND, ONE_GPU, Run, Skip

GAUGES = ("utilization.gpu", "utilization.memory", "memory.used", "clocks.sm", "power.draw")
NSIGHT = (
    "ncu",
    "--target-processes",
    "all",
    "--clock-control",
    "none",
    "--cache-control",
    "none",
    "--kill",
    "yes",
)
# Far enough into a run to be past its loading, and past cuDNN's trials.
MANY_KERNELS = ("--launch-skip", 20_000, "--launch-count", 600, "--metrics", "gpu__time_duration.sum")
CHUNK_KERNEL = ("--kernel-name", "regex:harrow_run_chunks", "--launch-skip", 200, "--launch-count", 1)


@dataclass
class Sample:
    """Of a moment at which the run wrote its status."""

    seconds: float
    evaluations: int
    # The processor's seconds so far, by thread.
    threads: dict
    gauges: dict


@dataclass
class Timing:
    run: Run
    # Over the run's second half, which leaves out its start; or over all of it, if that was short.
    rate: float
    # The driver's gauges, over the same time.
    gauges: dict


def thread_seconds(pid):
    seconds = {}
    for file in Path(f"/proc/{pid}/task").glob("*/stat"):
        with contextlib.suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            name = "the scheduler" if file.parent.name == str(pid) else f"thread {file.parent.name}"
            seconds[name] = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds


def read_gauges(machine):
    values = zip(GAUGES, machine.ask_driver(*GAUGES), strict=True) if machine.on_gpu else ()
    return {name: float(value) for name, value in values if not value.startswith("[")}  # as in [N/A]


def watch(machine, process, out):
    """Until the run ends. Returns its log and the samples."""
    samples = []
    end = min(time.monotonic() + 2 * LONGEST_COMMAND, machine.deadline)
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.1)[1], samples
        assert time.monotonic() < end, "it did not end in time"
        with contextlib.suppress(FileNotFoundError):
            status = json.loads((out / "status.json").read_text())
            if not samples or status["seconds"] > samples[-1].seconds:
                threads = thread_seconds(process.pid)
                samples.append(
                    Sample(status["seconds"], status["evaluations"], threads, read_gauges(machine))
                )


def timed_run(machine, name, *arguments, stepper="tensor", chunk_kernel=False):
    """`harrow run` as a user would start it, and then `harrow replay`. Its profile is NAME.txt."""
    out = machine.new_folder()
    command = ("harrow", "run", *arguments, *machine.on_device, "--stepper", stepper)
    with machine.started(*command, "--out", out, env=ONE_GPU) as process:
        log, samples = watch(machine, process, out)
    profile = machine.out / f"{name}.txt"
    profile.write_text(f"{name} on {machine.device_name}\n{' '.join(map(str, command))}\n\nIts log\n{log}")
    assert process.returncode == 0, (
        f"status {process.returncode}: {log.strip().rpartition(chr(10))[2]}\n{log}"
    )
    run = Run(out, log)
    summary = run.summary
    late = samples[len(samples) // 2 :]
    if len(late) < 2:
        timing, loads = Timing(run, summary["evaluations"] / summary["seconds"], {}), {}
    else:
        first, last = late[0], late[-1]
        span = last.seconds - first.seconds
        gauges = {key: statistics.mean(one.gauges.get(key, 0) for one in late) for key in last.gauges}
        timing = Timing(run, (last.evaluations - first.evaluations) / span, gauges)
        loads = {key: (used - first.threads.get(key, 0)) / span for key, used in last.threads.items()}
    sections = {
        "The second half": [
            f"{timing.rate:,.0f} evaluations/s",
            *(f"{key}: {value:,.0f}" for key, value in timing.gauges.items()),
            *(f"{key}: {load:.0%} of a core" for key, load in Counter(loads).most_common() if load >= 0.01),
        ],
        "Counts": [f"{key}: {value:,}" for key, value in summary["counts"].items()],
        "Evaluations so far": [f"{one.seconds:.1f} s: {one.evaluations:,}" for one in samples],
    }
    for title, lines in sections.items():
        append(profile, title, "\n".join(lines))
    if machine.profiles_kernels:
        machine.last_steps[f"profile-{name}"] = partial(
            add_kernels, profile=profile, command=command, chunk_kernel=chunk_kernel
        )
    machine.call("harrow", "replay", out)
    return timing


def append(profile, title, text):
    with profile.open("a") as file:
        file.write(f"\n{title}\n{text}\n")


def kernel_table(report):
    """From Nsight Compute's CSV, which has its messages between the rows."""
    times, launches = Counter(), Counter()
    for row in csv.DictReader(line for line in report.splitlines() if line.startswith('"')):
        times[row["Kernel Name"]] += float(row["Metric Value"].replace(",", ""))
        launches[row["Kernel Name"]] += 1
    return "\n".join(
        f"{nanoseconds / times.total():6.1%} {launches[name]:4} x "
        f"{nanoseconds / launches[name] / 1e3:9.1f} us  {name[:200]}"
        for name, nanoseconds in times.most_common()
    )


def add_kernels(machine, profile, command, chunk_kernel):
    """Runs the command once more, under Nsight Compute. Many machines deny it the GPU's counters."""
    if not shutil.which("ncu"):
        raise Skip(f"{profile.name} has no kernels, as ncu is not on PATH")
    report = machine.new_folder() / "report"
    what = (
        (*CHUNK_KERNEL, "--set", "full")
        if chunk_kernel
        else (*MANY_KERNELS, "--csv", "--print-units", "base")
    )
    again = (*command, *machine.without_graphs, "--time", 45, "--out", machine.new_folder())
    _, log = machine.call(*NSIGHT, *what, "--log-file", report, *again, env=ONE_GPU, status=None)
    text = report.read_text() if report.exists() else log
    table = (text if "Duration" in text else "") if chunk_kernel else kernel_table(text)
    append(profile, "Kernels, by Nsight Compute", table or text)
    if not table:
        raise Skip(f"ncu measured no kernel; {profile.name} has its words")
    return f"{profile.name} has the kernels"
