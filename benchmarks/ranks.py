"""What more ranks find, and what their exchange costs."""

import csv
from collections.abc import Iterator, Sequence
from statistics import geometric_mean, mean

import numpy as np

from benchmarks.manual import write_table
from benchmarks.model_maker import ModelMaker
from benchmarks.runs import Run, counts_broken, run, scaled_count, scratch_folder, seeds, side_by_side
from benchmarks.suites import Suite, hard_list, robust_mnist

APART = ["--without", "exchange"]
SINGLE_ROWS = (2, 19, 26, 39)


def runs_of(flags: Sequence[object], ranks: int, count: int) -> list[Run]:
    def trial(seed: int) -> Run:
        return run([*flags, "--threads", 1, "--seed", seed], ranks)

    return list(map(trial, seeds(count))) if ranks else side_by_side(trial, seeds(count))


def mean_broken(runs: Sequence[Run]) -> float:
    return mean(len(one.broken()) for one in runs)


def equal_work() -> Iterator[list[str]]:
    model, data = robust_mnist("trades")
    digits = ["--model", model, "--data", data, "--samples", 1000, "--epsilon", 0.3]
    suites: list[tuple[str, Sequence[object], int]] = [
        ("`bab_attack`", [hard_list("bab_attack")], 200_000),
        ("TRADES, 1,000 images", digits, 100_000),
        ("`oval_edge`", [hard_list("oval_edge")], 200_000),
        ("`acasxu`", [Suite("acasxu").instances], 200_000),
    ]
    for name, flags, evaluations in suites:
        one, many = (runs_of([*flags, "--evaluations", evaluations], ranks, 5) for ranks in (0, 16))
        share = mean_broken(many) / max(mean_broken(one), 1)
        yield [name, f"{evaluations:,}", counts_broken(one), counts_broken(many), f"{share:.0%}"]


def one_row() -> Iterator[list[str]]:
    instances = hard_list("bab_attack")
    lines = list(csv.reader(instances.read_text().splitlines()))
    table = []

    def line(name: object, counts: Sequence[float]) -> list[str]:
        return [str(name), *(f"{round(count, -2):,.0f}" for count in counts), f"{counts[1] / counts[2]:.2f}"]

    for number in SINGLE_ROWS:
        flags = [*(instances.parent / name for name in lines[number - 1][:2]), "--evaluations", 3_000_000]
        trials = (runs_of(flags, 0, 10), runs_of(flags, 8, 10), runs_of([*flags, *APART], 8, 10))
        table.append([geometric_mean(one.summary["evaluations"] for one in runs) for runs in trials])
        yield line(number, table[-1])
    yield line("all", [geometric_mean(column) for column in zip(*table, strict=True)])


def one_spec() -> Iterator[list[str]]:
    instances = Suite("acasxu").instances
    with scratch_folder() as folder:
        lines = (line for line in csv.reader(instances.read_text().splitlines()) if "prop_2." in line[1])
        text = "".join(
            f"{instances.parent / model},{instances.parent / spec},1\n" for model, spec, _ in lines
        )
        (folder / "list.csv").write_text(text)
        for evaluations in (4_000, 16_000, 64_000):
            flags = [folder / "list.csv", "--evaluations", evaluations]
            trials = (runs_of([*flags, *more], ranks, 10) for ranks in (0, 8) for more in ([], APART))
            yield [f"{evaluations:,}", *(f"{mean_broken(runs):.1f}" for runs in trials)]


def traffic() -> Iterator[list[str]]:
    """On a random network with 784 inputs, and random samples that it labels itself."""
    random = np.random.default_rng(0)
    maker = ModelMaker([1, 784])
    weights = random.normal(size=(784, 32))
    hidden = maker.node("Relu", maker.dense("x", weights, -weights.sum(0) / 2))
    model = maker.finish(maker.dense(hidden, random.normal(size=(32, 10)), np.zeros(10)), 10)
    for ranks, rows in ((2, 100_000), (32, 1_000), (32, 100_000)):
        with scratch_folder() as folder:
            (folder / "net.onnx").write_bytes(model)
            np.save(folder / "data.npy", random.random((scaled_count(rows), 784), np.float32))
            flags = ["--model", folder / "net.onnx", "--data", folder / "data.npy", "--epsilon", 1e-4]
            reports = run([*flags, "--evaluations", 6_000_000, "--threads", 1, "--seed", 1], ranks).reports
        sizes = [size / reports["epochs"][0] / 1024 for size in reports["exchange_bytes"]]
        yield [str(ranks), f"{rows:,}", f"{mean(sizes):.0f}", f"{max(sizes):.0f}"]


def ranks() -> None:
    write_table("equal_work", ["suite", "evaluations", "one rank", "16 ranks", "share"], equal_work())
    header = ["row", "one rank", "eight ranks", "eight without the exchange", "with / without"]
    write_table("one_row", header, one_row())
    header = ["evaluations", "one rank", "without the exchange", "eight ranks", "without the exchange"]
    write_table("one_spec", header, one_spec())
    write_table("traffic", ["ranks", "rows", "KiB an epoch, mean", "of the rank with most"], traffic())
