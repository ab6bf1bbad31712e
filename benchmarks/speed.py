"""Evaluations per second: of the engines against PyTorch, and of the whole loop against the bare engine."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from benchmarks.baseline.network import Network, tune
from benchmarks.hard import digits, hard_folder
from benchmarks.manual import write_table
from benchmarks.runs import bench, run
from benchmarks.stand_ins import LAYOUTS, stand_in
from benchmarks.suites import Suite, all_suites, read_bytes

# A suite, and a part of the names of the model and spec in its first row that has both.
CASES = {
    "ACAS Xu 1_1": ("acasxu", "_1_1_", "prop_2."),
    "resnet_2b": ("cifar10_resnet", "resnet_2b", ""),
    "mnistfc 256x4": ("mnistfc", "256x4", ""),
    "traffic signs 48x48": ("traffic_signs", "3_48_48", ""),
}
# Rivals are timed in turn, and the best of each counts, since other load only ever slows one down.
REPEATS = 3
LOOP_REPEATS = 9


def files_of(case: str) -> tuple[Path, Path]:
    suite, model, spec = CASES[case]
    return next(row for row in Suite(suite).rows() if model in row[0].name and spec in row[1].name)


def rate_of(report: dict[str, dict[str, dict[str, float]]], engine: str) -> float:
    return report["engines"][engine]["evaluations_per_second"]


def engines() -> None:
    """Each engine against PyTorch, on one thread."""
    torch.set_num_threads(1)

    def measure(name: str, file: Path) -> list[str]:
        network = Network(read_bytes(file))
        trials = []
        for _ in range(REPEATS):
            report = bench(file, 1)
            rates = (tune(network)[0], rate_of(report, "torch"), rate_of(report, "simd"))
            trials.append((*rates, report["engines"]["simd"]["gflops"], report["peak_gflops"]))
        baseline, libtorch, simd, gflops, peak = map(max, zip(*trials, strict=True))
        cells = [f"{rate:,.0f}" for rate in (baseline, libtorch, simd)]
        return [name, *cells, f"{simd / baseline:.2f}", f"{gflops / peak:.0%} of {peak:.0f}"]

    def rows() -> Iterator[list[str]]:
        for case in CASES:
            yield measure(case, files_of(case)[0])
        for name, layout in LAYOUTS.items():
            with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
                Path(file.name).write_bytes(stand_in(layout))
                yield measure(f"{name} stand-in", Path(file.name))

    header = ["model", "PyTorch", "`torch`", "`simd`", "`simd` / PyTorch", "share of peak GFLOP/s"]
    write_table("engines", header, rows())


def choice() -> None:
    """The engine that `auto` picks against the other, on the first and last model of each suite."""

    def rows() -> Iterator[list[object]]:
        ratios = []
        for suite in all_suites():
            if suite.name == "cctsdb_yolo":  # no engine with gradients runs it
                continue
            for model in {suite.rows()[0][0], suite.rows()[-1][0]}:
                report = bench(model, 2, "--time", "0.03")
                others = [rate_of(report, name) for name in report["engines"] if name != report["auto"]]
                if others:
                    ratios.append((rate_of(report, report["auto"]) / max(others), suite.name))
        ratios.sort()
        listed = [f"{ratios[i][0]:.1f} ({ratios[i][1]})" for i in (0, len(ratios) // 2, -1)]
        yield [len(ratios), *listed]

    write_table(
        "choice", ["models that both engines run", "least gain of `auto`", "median", "greatest"], rows()
    )


def loop_rate(case: str, threads: int) -> float:
    summary = run([*files_of(case), "--time", 2, "--threads", threads, "--device", "cpu"]).summary
    return float(summary["evaluations"] / summary["seconds"])


def loop() -> None:
    """Whole runs on a spec that holds, against the bare engine, and on two threads against one."""

    def rows() -> Iterator[list[str]]:
        for case in ("ACAS Xu 1_1", "resnet_2b"):
            trials = []
            for _ in range(LOOP_REPEATS):
                bare = rate_of(bench(files_of(case)[0], 1, "--engine", "simd", "--time", "0.15"), "simd")
                trials.append((bare, loop_rate(case, 1), loop_rate(case, 2)))
            bare, one, two = map(max, zip(*trials, strict=True))
            yield [case, f"{one:,.0f}", f"{one / bare:.0%}", f"{two / one:.2f}"]

    write_table(
        "loop", ["model", "whole run, one thread", "share of the bare engine", "two threads / one"], rows()
    )


def skipping() -> None:
    """Whole runs on one spec that holds, on one thread, against PyTorch and the processor's peak."""
    torch.set_num_threads(1)

    def measure(name: str, model: Path, flags: list[object], seconds: int, repeats: int) -> list[str]:
        network = Network(read_bytes(model))
        trials = []
        for seed in range(1, repeats + 1):
            report = bench(model, 1, "--engine", "simd")
            result = run([*flags, "--time", seconds, "--threads", 1, "--device", "cpu", "--seed", seed])
            if result.broken():
                raise ValueError(f"the spec for {name} does not hold")
            rate = result.summary["evaluations"] / result.summary["seconds"]
            trials.append((tune(network)[0], rate, report["peak_gflops"], report["multiply_adds"]))
        baseline, rate, peak, multiply_adds = map(max, zip(*trials, strict=True))
        dense = 4 * multiply_adds * rate / 1e9
        return [
            name,
            f"{baseline:,.0f}",
            f"{rate:,.0f}",
            f"{rate / baseline:.1f}",
            f"{dense / peak:.2f} times {peak:.0f}",
        ]

    def rows() -> Iterator[list[str]]:
        for case, spec in (("mnistfc 256x4", "prop_0_0.03"), ("resnet_2b", "prop_22_")):
            suite, model, _ = CASES[case]
            files = next(row for row in Suite(suite).rows() if model in row[0].name and spec in row[1].name)
            yield measure(case, files[0], [*files], 2, LOOP_REPEATS)
        trades = hard_folder() / "mnist_robust/smallcnn_trades.onnx"
        yield measure("TRADES, ε = 0.3", trades, [*digits("trades", 0.3), "--samples", 1], 40, REPEATS)

    header = ["model", "PyTorch", "whole run", "run / PyTorch", "as dense arithmetic, against peak GFLOP/s"]
    write_table("skipping", header, rows())


def transformers() -> None:
    """`simd` against `torch` on the vision transformers, on one thread."""

    def measure(model: Path) -> list[str]:
        reports = [bench(model, 1) for _ in range(REPEATS)]
        libtorch, simd = (max(rate_of(report, name) for report in reports) for name in ("torch", "simd"))
        return [model.name.partition(".")[0], f"{libtorch:,.0f}", f"{simd:,.0f}", f"{simd / libtorch:.1f}"]

    models = sorted({model for model, _ in Suite("vit").rows()})
    write_table("transformers", ["model", "`torch`", "`simd`", "`simd` / `torch`"], map(measure, models))


def start() -> None:
    """The life of a process that breaks one easy spec."""
    files = next(row for row in Suite("acasxu").rows() if "_2_1_" in row[0].name and "prop_2." in row[1].name)
    runs = [run(files) for _ in range(5)]
    if not all(result.broken() for result in runs):
        raise ValueError("the spec was not broken")
    seconds = sorted(result.wall_seconds for result in runs)
    header = ["instance", "from start to exit, median of 5", "slowest"]
    write_table("start", header, [["ACAS Xu 2_1, property 2", f"{seconds[2]:.2f} s", f"{seconds[-1]:.2f} s"]])
