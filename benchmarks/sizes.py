"""Whole data sets and large stores."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.manual import write_table
from benchmarks.runs import memory_of

MNIST, IMAGENET = (1, 28, 28), (3, 224, 224)


def make_problem(folder: Path, shape: tuple[int, ...], hidden: int, count: int) -> list[object]:
    """The flags for a random network, and for random images that it gets right."""
    random = np.random.default_rng(1)
    inputs = int(np.prod(shape))
    first = (random.normal(size=(inputs, hidden)) / np.sqrt(inputs)).astype(np.float32)
    first -= first.mean(0)
    second = random.normal(size=(hidden, 10)).astype(np.float32)
    nodes = [
        helper.make_node("Flatten", ["x"], ["f"]),
        helper.make_node("MatMul", ["f", "a"], ["g"]),
        helper.make_node("Relu", ["g"], ["h"]),
        helper.make_node("MatMul", ["h", "b"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, 1, [1, *size]) for name, size in (("x", shape), ("y", [10])))
    weights = [numpy_helper.from_array(first, "a"), numpy_helper.from_array(second, "b")]
    graph = helper.make_graph(nodes, "net", [x], [y], weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), folder / "m.onnx"
    )
    images = random.integers(0, 256, (count, *shape), np.uint8)
    parts = np.array_split(images.reshape(count, inputs), max(images.size >> 26, 1))
    labels = [(np.maximum(part / np.float32(255) @ first, 0) @ second).argmax(1) for part in parts]
    np.savez(folder / "d.npz", x=images, y=np.concatenate(labels))
    return ["--model", folder / "m.onnx", "--data", folder / "d.npz", "--seed", 1, "--quiet"]


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak MB of a command."""
    started, peak = time.monotonic(), 0.0
    with subprocess.Popen(["harrow", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory_of(process.pid, "VmHWM"))
            time.sleep(0.01)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.monotonic() - started, peak


def data() -> None:
    """Time and memory on whole data sets, with default options, and with work in proportion to the rows."""

    def rows() -> Iterator[list[str]]:
        for shape, hidden, count, epsilon, each in (
            (MNIST, 128, 100_000, 5e-4, 20),
            (IMAGENET, 8, 10_000, 1e-9, 5),
        ):
            with tempfile.TemporaryDirectory() as scratch:
                flags = [*make_problem(Path(scratch), shape, hidden, count), "--epsilon", epsilon]
                for samples, budget in (
                    (count, ("--time", 60)),
                    (count // 10, ("--evaluations", each * count // 10)),
                    (count, ("--evaluations", each * count)),
                ):
                    out = Path(scratch, f"{samples}{budget[0]}")
                    seconds, peak = measure("run", *flags, "--samples", samples, *budget, "--out", out)
                    measure("replay", out)
                    statuses = json.loads((out / "summary.json").read_text())["statuses"]
                    yield [
                        f"{samples:,} of {' x '.join(map(str, shape))}",
                        "60 s" if budget[0] == "--time" else f"{each} evaluations a row",
                        f"{seconds:.1f} s",
                        f"{peak:.0f}",
                        f"{statuses['broken']:,}",
                        f"{statuses['unsearched']:,}",
                    ]

    write_table("data", ["rows", "budget", "took", "peak MB", "broken", "unsearched"], rows())


def store() -> None:
    """The memory of commands on stores of 1 GiB."""

    def rows() -> Iterator[list[str]]:
        for shape, count, each in ((IMAGENET, 20, 90), (MNIST, 100_000, 2)):
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "run")
                flags = [*make_problem(Path(scratch), shape, 8, count), "--epsilon", 0.1, "--per-spec", each]
                measure("run", *flags, "--time", 600, "--out", out)
                findings = json.loads((out / "summary.json").read_text())["violations"]
                size = (out / "store.h5").stat().st_size / 2**30
                costs = (measure(command, out) for command in ("status", "merge"))
                yield [
                    f"{size:.2f} GiB: {findings:,} findings of {count:,} rows",
                    *(f"{peak:.0f} MB, {seconds:.1f} s" for seconds, peak in costs),
                ]

    write_table("store", ["store", "`status`", "`merge`"], rows())
