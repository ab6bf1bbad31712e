"""Measures the figures of docs/performance.md and docs/cluster.md. Run it after `source scripts/env`, on an
idle machine. Every run's findings are replayed before its figures are printed."""

import argparse
import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

DIGITS = Path(__file__).resolve().parents[1] / "examples/digits/digits.onnx"
REPEATS = 3
ONE_MACHINE = ["--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,sm"]


@dataclass
class Run:
    summary: dict[str, Any]
    # Columns of /reports, by rank.
    reports: dict[str, list[float]]
    last_finding_seconds: float
    # The largest resident size of a rank, in MB, about once a second.
    memory: list[float]
    peak_memory: float
    segment_files: int


def memory_of(process: int, field: str) -> float:
    """The largest value, in MB, among a process and its children."""
    try:
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        lines = Path(f"/proc/{process}/status").read_text().splitlines()
    except OSError:
        return 0
    own = [int(line.split()[1]) / 1024 for line in lines if line.startswith(field)]
    return max([0, *own, *(memory_of(int(child), field) for child in children)])


def run(flags: Sequence[object], ranks: int = 0) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        launcher = ["mpirun", *ONE_MACHINE, "-n", str(ranks)] if ranks else []
        command = [*launcher, "harrow", "run", *map(str, flags), "--out", str(out), "--quiet"]
        memory: list[float] = []
        peak, files, started = 0.0, 0, time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, memory_of(process.pid, "VmHWM"))
                if time.monotonic() - started > len(memory):
                    memory.append(memory_of(process.pid, "VmRSS"))
                    files = max(files, len(list(out.glob("segments/*"))))
                time.sleep(0.1)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        subprocess.run(["harrow", "replay", out], check=True, stdout=subprocess.DEVNULL)
        with h5py.File(out / "store.h5") as store:
            names = ("epochs", "exchange_bytes", "exchange_seconds", "seconds")
            reports = {name: store["reports"][name][:].tolist() for name in names}
        rows = csv.DictReader((out / "results.csv").read_text().splitlines())
        last = max(float(row["first_seconds"] or 0) for row in rows)
        return Run(json.loads((out / "summary.json").read_text()), reports, last, memory, peak, files)


def generate_specs(folder: Path, count: int) -> Path:
    """Random robustness specs for the digits model, and their list."""
    chance = random.Random(count)
    head = [f"(declare-const X_{i} Real)" for i in range(64)] + [
        f"(declare-const Y_{i} Real)" for i in range(10)
    ]
    rows = []
    for number in range(count):
        lines = list(head)
        for i in range(64):
            centre = chance.random()
            lines.append(f"(assert (>= X_{i} {centre - 0.02:.6f}))\n(assert (<= X_{i} {centre + 0.02:.6f}))")
        label, lead = chance.randrange(10), chance.uniform(0, 60)
        others = " ".join(f"(>= Y_{other} (+ Y_{label} {lead:.3f}))" for other in range(10) if other != label)
        (folder / f"{count}-{number}.vnnlib").write_text("\n".join([*lines, f"(assert (or {others}))"]))
        rows.append(f"{DIGITS},{count}-{number}.vnnlib,1\n")
    (folder / f"{count}.csv").write_text("".join(rows))
    return folder / f"{count}.csv"


def suites(args: argparse.Namespace) -> None:
    """Specs broken in each list, with default options."""
    for file in args.lists:
        result = run([file, "--time", args.time], args.ranks)
        totals = result.summary
        rate = totals["evaluations"] / totals["seconds"]
        print(
            f"{file.parent.name}: {totals['sat']} of {totals['specs']} broken, the last after "
            f"{result.last_finding_seconds:.1f} s; {rate:,.0f} evaluations/s"
        )


def exchange_share(result: Run) -> float:
    return max(result.reports["exchange_seconds"]) / max(result.reports["seconds"])


def scaling(args: argparse.Namespace) -> None:
    """Two ranks of one thread against one, in alternating runs."""
    for file in args.lists:
        flags = [file, "--time", args.time, "--threads", 1]
        pairs = [(run(flags, 1), run(flags, 2)) for _ in range(REPEATS)]
        ratios = sorted(two.summary["evaluations"] / one.summary["evaluations"] for one, two in pairs)
        share = max(exchange_share(two) for _, two in pairs)
        listed = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(f"{file.parent.name}: {listed} times; exchange at most {share:.2%}")


def exchange(args: argparse.Namespace) -> None:
    """What one epoch costs a rank, by the number of ranks."""
    for file in args.lists:
        for ranks in (2, 4, 8, 16):
            reports = run([file, "--time", args.time, "--threads", 1], ranks).reports
            epochs = reports["epochs"][0]
            size = reports["exchange_bytes"][0] / epochs
            took = 1e3 * statistics.median(reports["exchange_seconds"]) / epochs
            print(f"{file.parent.name}, {ranks} ranks: {size:,.0f} bytes and {took:.2f} ms an epoch")


def loading(_: argparse.Namespace) -> None:
    """The time to load 2,000 and 20,000 generated specs."""
    with tempfile.TemporaryDirectory() as scratch:
        for count in (2000, 20_000):
            file = generate_specs(Path(scratch), count)
            seconds = [run([file, "--evaluations", 1]).summary["seconds"] for _ in range(REPEATS)]
            print(f"{count} specs: loaded in {statistics.median(seconds):.2f} s")


def spec_of_one_box(inputs: int) -> str:
    chance = random.Random(1)
    lines = [f"(declare-const X_{i} Real)" for i in range(inputs)]
    for i in range(inputs):
        lines += [f"(assert (<= X_{i} {1 + chance.random()!r}))", f"(assert (>= X_{i} {chance.random()!r}))"]
    return "\n".join(lines)


def spec_of_many_boxes(boxes: int) -> str:
    chance = random.Random(1)
    lines = [*(f"(declare-const X_{i} Real)" for i in range(20)), "(declare-const Y_0 Real) (assert (or"]
    for _ in range(boxes):
        bounds = " ".join(f"(>= X_{i} {chance.random():.8f}) (<= X_{i} 1.5)" for i in range(20))
        lines.append(f"(and {bounds} (<= Y_0 0.5))")
    return "\n".join([*lines, "))"])


def time_reading(text: str) -> tuple[float, float]:
    """Seconds and peak MB of a command that reads a spec, and then stops for want of a model."""
    with tempfile.NamedTemporaryFile("w") as spec:
        print(text, file=spec, flush=True)
        trials = []
        for _ in range(REPEATS):
            started, peak = time.monotonic(), 0.0
            command = ["harrow", "inspect", f"{spec.name}.absent", spec.name]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                while process.poll() is None:
                    peak = max(peak, memory_of(process.pid, "VmHWM"))
                    time.sleep(0.002)
                if ".absent: cannot read" not in (message := process.communicate()[1]):
                    sys.exit(message)
            trials.append((time.monotonic() - started, peak))
    return min(trials)


def reading(_: argparse.Namespace) -> None:
    """How fast one thread reads large specs, and in how much memory, beyond what a tiny one takes."""
    start, base = time_reading(spec_of_one_box(1))
    for name, text in (("one box", spec_of_one_box(10**6)), ("many boxes", spec_of_many_boxes(120_000))):
        seconds, peak = time_reading(text)
        size = len(text) / 1e6
        print(f"{name}: {size:.0f} MB at {size / (seconds - start):.0f} MB/s, in {peak - base:.0f} MB")


def memory(args: argparse.Namespace) -> None:
    """The memory of a run on 20,000 generated specs. Fails if it grows."""
    with tempfile.TemporaryDirectory() as scratch:
        result = run([generate_specs(Path(scratch), 20_000), "--time", args.time, "--threads", 1], args.ranks)
    tenth = len(result.memory) // 10
    levels = [statistics.median(result.memory[i * tenth : (i + 1) * tenth]) for i in range(10)]
    print(f"MB in each tenth of the run: {' '.join(f'{level:.0f}' for level in levels)}")
    print(f"peak {result.peak_memory:.0f} MB; at most {result.segment_files} segments")
    if levels[-1] > 1.05 * levels[2]:
        sys.exit("memory grew by more than 5%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for measure in (suites, scaling, exchange, loading, reading, memory):
        command = commands.add_parser(measure.__name__, help=measure.__doc__)
        command.set_defaults(measure=measure)
        if measure in (suites, scaling, exchange):
            command.add_argument("lists", type=Path, nargs="+")
        if measure in (suites, memory):
            command.add_argument("--ranks", type=int, default=0, help="run under mpirun")
        if measure not in (loading, reading):
            command.add_argument("--time", type=float, default=10, help="seconds for each run")
    args = parser.parse_args()
    args.measure(args)


if __name__ == "__main__":
    main()
