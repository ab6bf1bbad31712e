"""The parts of the benchmark, and the time that each may take."""

import contextlib
import importlib
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.manual import HARD_CASES, RESULTS, SCALING, SPEED, TASKS

FOLDERS = {
    (SUITES := "HARROW_SUITES"): "VNN-COMP suites, each with instances.csv and expected.csv",
    (HARD := "HARROW_HARD_SUITES"): "bab_attack, signs_2026, oval_edge, forests and mnist_robust",
    (PHOTOS := "HARROW_PHOTOS"): "ImageNet photographs",
    (REAL := "HARROW_REAL"): "sentences.tsv from SST-2, speech/ from LibriSpeech and scenes/ from COCO",
}
# Beside their allowances, for whichever parts need them first.
SPARE_MINUTES = 3.0


@dataclass(frozen=True)
class Part:
    """The function `name` of `module` measures it."""

    name: str
    module: str
    # Its allowance, for two idle cores.
    minutes: float
    subject: str
    folders: tuple[str, ...] = ()
    pages: tuple[str, ...] = RESULTS


# Those that go by the clock come first, so that the others inherit the time that they leave.
TABLES = (
    Part("data", "benchmarks.sizes", 1.5, "the first passes that 10,000 large images get in a minute"),
    Part("hard", "benchmarks.hard", 25, "the hard suites, and all in one run", (SUITES, HARD), HARD_CASES),
    Part("forests", "benchmarks.forests", 6, "forests, beside Veritas", (HARD,), HARD_CASES),
    Part("suites", "benchmarks.search", 4.5, "the VNN-COMP suites, beside PGD", (SUITES,)),
    Part("norms", "benchmarks.robustness", 4.5, "each norm, and `minimize`, beside Foolbox", (HARD,)),
    Part("rate", "benchmarks.large", 30, "large models' rates, beside PyTorch's", (PHOTOS,), SPEED),
    Part("race", "benchmarks.large", 2, "ImageNet models, beside PGD", (PHOTOS,), SPEED),
    Part("threads", "benchmarks.large", 5, "two threads against one", (PHOTOS,), SPEED),
    Part("coarse", "benchmarks.large", 6, "coarse steps against float32", (PHOTOS, HARD), SPEED),
    Part("pretrained", "benchmarks.pretrained", 20, "each task, beside PGD", (PHOTOS, REAL), TASKS),
    Part("texts", "benchmarks.texts", 25, "DistilBERT, with one edit and with ten", (REAL,), TASKS),
    Part("engines", "benchmarks.speed", 1.25, "the engines' rates, beside PyTorch's", (SUITES,)),
    Part("simulation", "benchmarks.simulation", 5, "up to 4,096 simulated GPUs", pages=SCALING),
    Part("features", "benchmarks.features", 2, "each feature through each interface", pages=SPEED),
    Part("operators", "benchmarks.operators", 0.5, "DifFuzz's claims"),
    Part("codebook", "benchmarks.findings", 1, "the six metrics of findings", (SUITES,)),
    Part("coverage", "benchmarks.coverage", 2.25, "CriticalFuzz's claims"),
    Part("ablation", "benchmarks.ablation", 20, "each technique's worth", (SUITES, HARD), HARD_CASES),
    Part("ranks", "benchmarks.ranks", 12, "what more ranks find", (SUITES, HARD), SCALING),
    Part("paper", "benchmarks.paper", 7, "the batch-fuzzing paper's claims", (SUITES,)),
)
EXTRAS = (
    Part("autoattack", "benchmarks.robustness", 25, "the counts that `norms` quotes", (HARD,)),
    Part("every_edit", "benchmarks.texts", 120, "the count that `texts` quotes", (REAL,)),
    Part("memory", "benchmarks.sizes", 12, "fails if the memory of a long run grows"),
)


def measure(part: Part, scratch: str) -> None:
    os.setsid()
    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    getattr(importlib.import_module(part.module), part.name)()


def attempt(part: Part, deadline: float) -> str:
    """What went wrong, if anything. The part has a process of its own, so that its failure ends no other."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        process = multiprocessing.get_context("fork").Process(target=measure, args=(part, scratch))
        process.start()
        assert process.pid is not None
        try:
            process.join(deadline - time.monotonic())
            return {0: "", None: "OUT OF TIME"}.get(process.exitcode, "FAILED")
        finally:
            with contextlib.suppress(ProcessLookupError):  # the usual case: nothing of it is left
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()


def attempt_all(parts: Sequence[Part], spare_minutes: float) -> Iterator[tuple[Part, float, str]]:
    """Each part with its minutes and its fault. It may also use the time that those before it have left."""
    deadline = time.monotonic() + 60 * spare_minutes
    for part in parts:
        print(f"\n{part.name}", flush=True)
        started = time.monotonic()
        deadline += 60 * part.minutes
        fault = attempt(part, deadline)
        yield part, (time.monotonic() - started) / 60, fault
