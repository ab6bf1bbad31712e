"""Each feature through each interface, on a small input, on many rows and on large rows."""

import functools
import itertools
import os
import shutil
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import harrow

import torch
from benchmarks.feature_inputs import Problem, images, table
from benchmarks.manual import ROOT, write_table
from benchmarks.runs import scaled_count, scratch_folder
from torch import nn

EVALUATIONS = 32
COMMON: dict[str, Any] = {
    "spec_evaluations": EVALUATIONS,
    "seed": 1,
    "threads": 1,
    "device": "cpu",
    "quiet": True,
}
# Samples, and the shape of each.
IMAGES = ((64, 1, 28, 28), (3000, 1, 28, 28), (32, 3, 224, 224))
TABLES = ((64, 8), (10_000, 8), (200, 2000))

type Flags = dict[str, Any]

IMAGE_SEARCHES: dict[str, Callable[[Problem], Flags]] = {
    "L∞": lambda one: {"epsilon": one.radius()},
    "L2": lambda one: {"norm": "l2", "epsilon": one.radius("l2")},
    "L1": lambda one: {"norm": "l1", "epsilon": one.radius("l1")},
    "L0": lambda one: {"norm": "l0", "epsilon": one.radius("l0")},
    "a curve of three radii": lambda one: {"epsilon": ",".join(f"{one.radius() / n:g}" for n in (4, 2, 1))},
    "a target": lambda one: {"epsilon": 2 * one.radius(), "target": 3},
    "8-bit images": lambda one: {"epsilon": max(one.radius(), 0.004), "grid": "u8"},
    "transforms": lambda one: {"epsilon": one.radius(), "transforms": "all"},
}
TABLE_SEARCHES: dict[str, Callable[[Problem], Flags]] = {
    "a table": lambda one: {"epsilon": one.radius()},
    "a protected column": lambda one: {"epsilon": one.radius(), "protected": "c0"},
}


def seconds_of(act: Callable[[], object]) -> float:
    started = time.perf_counter()
    act()
    return time.perf_counter() - started


def cell[T](act: Callable[[T], object] | None, cases: Sequence[T]) -> str:
    if act is None:
        return ""
    return ", ".join(f"{seconds_of(functools.partial(act, case)):.2f}" for case in cases)


def call(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


class Desk:
    """Makes runs in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.numbers = folder, itertools.count()
        self.library = folder / "library"
        build = Path(os.environ["HARROW_BUILD"], "lib")
        flags = ("-std=c++20", f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lharrow")
        call("c++", ROOT / "benchmarks/library.cpp", "-o", self.library, *flags)

    def new(self) -> Path:
        return self.folder / "runs" / str(next(self.numbers))

    def clear(self) -> None:
        shutil.rmtree(self.folder / "runs")

    def by_command(self, problem: Problem, flags: Flags) -> Path:
        out = self.new()
        settings = COMMON | flags | {"model": problem.model, "data": problem.file, "out": out}
        call(
            "harrow",
            "run",
            *(f"--{key.replace('_', '-')}={value}".removesuffix("=True") for key, value in settings.items()),
        )
        return out

    def by_python(self, problem: Problem, flags: Flags) -> None:
        run = harrow.run(problem.model, (problem.samples, problem.labels), out=self.new(), **COMMON | flags)
        if not run.summary["sat"]:
            raise ValueError(f"{flags} finds nothing, so its time says little")

    def by_library(self, problem: Problem) -> None:
        call(self.library, problem.model, problem.file, problem.radius(), EVALUATIONS, self.new())

    def search_row(self, name: str, flags: Callable[[Problem], Flags], problems: list[Problem]) -> list[str]:
        cells = [
            cell(lambda one: self.by_command(one, flags(one)), problems),
            cell(lambda one: self.by_python(one, flags(one)), problems),
            cell(self.by_library if name == "L∞" else None, problems),
        ]
        self.clear()
        return [name, *cells]

    def finished(self, problems: list[Problem]) -> list[Path]:
        return [self.by_command(one, {"epsilon": one.radius()}) for one in problems]

    def export(self, kind: str) -> Callable[[Path], None]:
        return lambda run: call("harrow", "export", run, "--format", kind, "--to", self.new())

    def image_rows(self, problems: list[Problem]) -> Iterator[list[str]]:
        runs = self.finished(problems)
        twins = [shutil.copytree(run, self.new()) for run in runs]
        one_thread = ("--threads", 1, "--device", "cpu", "--quiet")
        yield [
            "findings as arrays",
            cell(self.export("npy"), runs),
            cell(lambda run: harrow.Run(run).counterexamples, runs),
            cell(lambda run: call(self.library, run), runs),
        ]
        yield ["`export` as PNG", cell(self.export("png"), runs), "", ""]
        yield ["`export` as VNN-COMP's text", cell(self.export("vnncomp"), runs), "", ""]
        yield ["`replay`", cell(lambda run: call("harrow", "replay", run), runs), "", ""]
        yield ["`diagnose`", cell(lambda run: call("harrow", "diagnose", run, *one_thread), runs), "", ""]
        flags = {key: value for key, value in COMMON.items() if key != "seed"}
        yield [
            "`minimize`",
            cell(
                lambda run: call("harrow", "minimize", run, "--spec-evaluations", EVALUATIONS, *one_thread),
                runs,
            ),
            cell(lambda run: harrow.Run(run).minimize(**flags), twins),
            "",
        ]
        yield [
            "`report`",
            cell(lambda run: call("harrow", "report", run), runs),
            cell(lambda run: harrow.Run(run).report(), twins),
            "",
        ]
        self.clear()

    def table_row(self, problems: list[Problem]) -> list[str]:
        runs = self.finished(problems)
        cells = cell(self.export("csv"), runs), cell(lambda run: harrow.Run(run).table, runs)
        return ["findings as a table", *cells, ""]


def rows(desk: Desk) -> Iterator[list[str]]:
    pictures = [images(desk.folder / f"images{n}", max(scaled_count(n), 16), *shape) for n, *shape in IMAGES]
    tables = [table(desk.folder / f"table{n}", max(scaled_count(n), 64), width) for n, width in TABLES]
    for name, flags in IMAGE_SEARCHES.items():
        yield desk.search_row(name, flags, pictures)
    yield from desk.image_rows(pictures)
    for name, flags in TABLE_SEARCHES.items():
        yield desk.search_row(name, flags, tables)
    yield desk.table_row(tables)


def training_row(desk: Desk) -> list[str]:
    """Calls on a module that learns between them, each with its findings."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    layers = nn.Conv2d(1, 8, 5, 2), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 16, 3, 2), nn.ReLU()
    module = nn.Sequential(*layers, nn.Flatten(), nn.Linear(400, 10))
    optimizer, seconds = torch.optim.SGD(module.parameters(), 0.01), []

    def attack(batch: torch.Tensor, labels: torch.Tensor) -> None:
        if not harrow.run(module, (batch, labels), epsilon=0.3, out=desk.new(), **COMMON).counterexamples:
            raise ValueError("the module has no finding, so the time says little")

    for batch in torch.rand(8, 64, 1, 28, 28):
        labels = module.eval()(batch).argmax(1)
        seconds.append(seconds_of(functools.partial(attack, batch, labels)))
        optimizer.zero_grad()
        nn.functional.cross_entropy(module.train()(batch), labels).backward()
        optimizer.step()
    return [f"{seconds[0]:.2f} s", f"{statistics.median(seconds[1:]):.3f} s"]


def features() -> None:
    warnings.simplefilter("ignore")
    with scratch_folder() as scratch:
        desk = Desk(scratch)
        write_table("features", ["feature", "command line", "Python", "C++"], rows(desk))
        write_table("training", ["the first call", "each later call"], [training_row(desk)])
