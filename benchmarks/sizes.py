"""Runs with many rows."""

import statistics
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.generated_specs import generate_specs
from benchmarks.manual import write_table
from benchmarks.runs import run, scaled_count, scratch_folder

SHAPE = (3, 224, 224)
HIDDEN = 8
IMAGES = 10_000
SECONDS = 60


def make_problem(folder: Path, count: int) -> list[object]:
    """The flags for a random network, and for random images that it gets right."""
    random = np.random.default_rng(1)
    inputs = int(np.prod(SHAPE))
    first = (random.normal(size=(inputs, HIDDEN)) / np.sqrt(inputs)).astype(np.float32)
    first -= first.mean(0)
    second = random.normal(size=(HIDDEN, 10)).astype(np.float32)
    nodes = [
        helper.make_node("Flatten", ["x"], ["f"]),
        helper.make_node("MatMul", ["f", "a"], ["g"]),
        helper.make_node("Relu", ["g"], ["h"]),
        helper.make_node("MatMul", ["h", "b"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, 1, [1, *size]) for name, size in (("x", SHAPE), ("y", [10])))
    weights = [numpy_helper.from_array(first, "a"), numpy_helper.from_array(second, "b")]
    graph = helper.make_graph(nodes, "net", [x], [y], weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), folder / "m.onnx"
    )
    images = random.integers(0, 256, (count, *SHAPE), np.uint8)
    parts = np.array_split(images.reshape(count, inputs), max(images.size >> 26, 1))
    labels = [(np.maximum(part / np.float32(255) @ first, 0) @ second).argmax(1) for part in parts]
    np.savez(folder / "d.npz", x=images, y=np.concatenate(labels))
    return ["--model", folder / "m.onnx", "--data", folder / "d.npz", "--seed", 1]


def data() -> None:
    """The first passes that 10,000 large images get in a minute."""
    with scratch_folder() as scratch:
        result = run([*make_problem(scratch, scaled_count(IMAGES)), "--epsilon", 1e-9, "--time", SECONDS])
    statuses = result.summary["statuses"]
    searched = statuses["survived"] + statuses["broken"]
    row = [f"{len(result.rows):,}", f"{SECONDS} s", f"{searched:,}", f"{statuses['unsearched']:,}"]
    header = ["images", "budget", "got their first pass", "unsearched", "peak memory"]
    write_table("data", header, [[*row, f"{result.peak_memory:,.0f} MB"]])


def memory() -> None:
    """Fails if the memory of a long run on 20,000 specs grows."""
    with scratch_folder() as scratch:
        result = run([generate_specs(scratch, scaled_count(20_000)), "--time", 600, "--threads", 1])
    levels = [statistics.median(tenth) for tenth in np.array_split(result.memory, 10)]
    print("MB in each tenth of the run:", *(f"{level:.0f}" for level in levels))
    if levels[-1] > 1.05 * levels[2]:
        sys.exit("memory grew by more than 5%")
