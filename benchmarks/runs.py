"""Runs Harrow. No run's figures are returned before its findings have been replayed."""

import csv
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

ONE_MACHINE = ["--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,sm"]

# Set by `--smoke`.
scale = 1.0


def scaled_count(count: int) -> int:
    return max(round(count * scale), 1)


def scaled_seconds(seconds: float) -> float:
    """Not below a second, which leaves a run time to load."""
    return max(seconds * scale, min(seconds, 1))


def seeds(count: int) -> range:
    return range(1, scaled_count(count) + 1)


def command_for(arguments: Sequence[Any]) -> list[str]:
    """With every budget scaled."""
    scalers: dict[str, Callable[[Any], object]] = {
        "--time": scaled_seconds,
        **dict.fromkeys(("--evaluations", "--spec-evaluations", "--samples"), scaled_count),
    }
    pairs = zip(["", *arguments], arguments, strict=False)
    return ["harrow", *(str(scalers.get(before, str)(word)) for before, word in pairs)]


def harrow(*arguments: object) -> bytes:
    return subprocess.run(command_for(arguments), check=True, stdout=subprocess.PIPE).stdout


def harrow_json(*arguments: object) -> Any:
    return json.loads(harrow(*arguments, "--json"))


def job(file: Path) -> list[object]:
    """The flags for a job file. They repeat its budget, so that `--smoke` reaches it."""
    (evaluations,) = re.findall(r"^evaluations = (\d+)", file.read_text(), re.MULTILINE)
    return ["--job", file, "--evaluations", int(evaluations)]


def lines_of(file: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(file.read_text().splitlines()))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@dataclass
class Run:
    summary: dict[str, Any]
    # Columns of /reports, by rank.
    reports: dict[str, list[float]]
    # The lines of results.csv and of findings.csv.
    rows: list[dict[str, str]]
    findings: list[dict[str, str]]
    # From the start of the process to its end.
    wall_seconds: float
    # The largest resident size of a rank, in MB, about once a second.
    memory: list[float]
    peak_memory: float

    def broken(self) -> dict[int, float]:
        """When each broken row was broken, by its place in the list."""
        return {i: float(row["first_seconds"]) for i, row in enumerate(self.rows) if row["verdict"] == "sat"}


def memory_of(process: int, field: str) -> float:
    """The largest value, in MB, among a process and its children."""
    try:
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        lines = Path(f"/proc/{process}/status").read_text().splitlines()
    except OSError:
        return 0
    own = [int(line.split()[1]) / 1024 for line in lines if line.startswith(field)]
    return max([0, *own, *(memory_of(int(child), field) for child in children)])


def run(flags: Sequence[object], ranks: int = 0, keep: Path | None = None) -> Run:
    """On the CPU. The run's folder is deleted, unless it is `keep`."""
    with scratch_folder() as scratch:
        out = keep or scratch / "run"
        launcher = ["mpirun", *ONE_MACHINE, "-n", str(ranks)] if ranks else []
        command = [*launcher, *command_for(["run", *flags, "--device", "cpu", "--out", out, "--quiet"])]
        memory: list[float] = []
        peak, started = 0.0, time.monotonic()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                if time.monotonic() - started > len(memory):
                    peak = max(peak, memory_of(process.pid, "VmHWM"))
                    memory.append(memory_of(process.pid, "VmRSS"))
                time.sleep(0.02)
        wall_seconds = time.monotonic() - started
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        harrow("replay", out)
        with h5py.File(out / "store.h5") as store:
            names = ("epochs", "exchange_bytes")
            reports = {name: store["reports"][name][:].tolist() for name in names}
        summary = json.loads((out / "summary.json").read_text())
        tables = lines_of(out / "results.csv"), lines_of(out / "findings.csv")
        return Run(summary, reports, *tables, wall_seconds, memory, peak)


def side_by_side[S, T](measure: Callable[[S], T], cases: Iterable[S]) -> list[T]:
    """One case on each core, so each run should take one thread."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(measure, cases))


def counts_broken(runs: Iterable[Run]) -> str:
    return ", ".join(str(len(one.broken())) for one in runs)


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The mean, and the least and the greatest value."""
    low, high = (f"{value:.{digits}f}" for value in (min(values), max(values)))
    return low if low == high else f"{sum(values) / len(values):.{digits}f} ({low} to {high})"
