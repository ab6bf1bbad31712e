"""How Harrow grows with the number of ranks and of specs."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.generated_specs import generate_specs
from benchmarks.manual import write_table
from benchmarks.runs import memory_of, run
from benchmarks.suites import Suite

REPEATS = 3
# Many models, and one that all ranks share.
SUITES = (Suite("acasxu"), Suite("sri_resnet_a"))


def scaling() -> None:
    """Two ranks of one thread against one, in alternating runs."""

    def rows() -> Iterator[list[str]]:
        for suite in SUITES:
            flags = [suite.instances, "--time", 10, "--threads", 1]
            pairs = [(run(flags, 1), run(flags, 2)) for _ in range(REPEATS)]
            ratios = sorted(two.summary["evaluations"] / one.summary["evaluations"] for one, two in pairs)
            share = max(
                max(two.reports["exchange_seconds"]) / max(two.reports["seconds"]) for _, two in pairs
            )
            yield [suite.name, ", ".join(f"{ratio:.2f}" for ratio in ratios), f"{share:.2%}"]

    write_table(
        "scaling", ["suite", "evaluations of two ranks / one", "time in the exchange, at most"], rows()
    )


def exchange() -> None:
    """What one epoch costs a rank, by the number of ranks."""
    counts = (2, 4, 8, 16)

    def cost(suite: Suite, ranks: int) -> str:
        reports = run([suite.instances, "--time", 8, "--threads", 1], ranks).reports
        size, seconds = reports["exchange_bytes"][0], statistics.median(reports["exchange_seconds"])
        return f"{size / reports['epochs'][0]:,.0f} bytes, {1e3 * seconds / reports['epochs'][0]:.2f} ms"

    rows = ([ranks, *(cost(suite, ranks) for suite in SUITES)] for ranks in counts)
    write_table("exchange", ["ranks", *(suite.name for suite in SUITES)], rows)


def loading() -> None:
    """The time to load 2,000 and 20,000 generated specs."""

    def measure(count: int) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            file = generate_specs(Path(scratch), count)
            seconds = [run([file, "--evaluations", 1]).summary["seconds"] for _ in range(REPEATS)]
        return [f"{count:,}", f"{statistics.median(seconds):.2f} s"]

    write_table("loading", ["generated specs", "loaded in"], map(measure, (2000, 20_000)))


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


def reading() -> None:
    """How fast one thread reads large specs, and in how much memory, beyond what a tiny one takes."""
    start, base = time_reading(spec_of_one_box(1))

    def measure(name: str, text: str) -> list[str]:
        seconds, peak = time_reading(text)
        size = len(text) / 1e6
        return [name, f"{size:.0f} MB", f"{size / (seconds - start):.0f} MB/s", f"{peak - base:.0f} MB"]

    specs = {"1,000,000 inputs": spec_of_one_box(10**6), "120,000 boxes": spec_of_many_boxes(120_000)}
    write_table("reading", ["spec", "text", "read at", "memory"], (measure(*spec) for spec in specs.items()))


def memory() -> None:
    """The memory of a ten-minute run on 20,000 generated specs. Fails if it grows."""
    with tempfile.TemporaryDirectory() as scratch:
        result = run([generate_specs(Path(scratch), 20_000), "--time", 600, "--threads", 1])
    tenth = len(result.memory) // 10
    levels = [statistics.median(result.memory[i * tenth : (i + 1) * tenth]) for i in range(10)]
    row = [" ".join(f"{level:.0f}" for level in levels), f"{result.peak_memory:.0f}", result.segment_files]
    write_table("memory", ["MB in each minute, 20,000 specs", "peak MB", "most segment files"], [row])
    if levels[-1] > 1.05 * levels[2]:
        sys.exit("memory grew by more than 5%")
