"""Whole runs through the chunk kernel, with the host's threads in the GPU's place."""

import numpy as np
import onnx
import pytest
from harness import HOLDS, LIST, MODEL, SAT_ROWS, harrow, sat_rows, summary
from onnx import helper, numpy_helper

KERNEL = ("--stepper", "kernel")
BUDGET = ("--seed", 1, "--batch", 32, "--threads", 2, "--evaluations", 40_000)


def kernel_chunks(out):
    return summary(out)["counts"].get("kernel_chunks", 0)


def write_problem(folder, shift, activation="Relu"):
    """y = activation(3 (x - shift)), and a spec that holds."""
    constants = {"s": np.float32([shift]), "w": np.float32([[3]])}
    nodes = [
        helper.make_node("Sub", ["x", "s"], ["d"]),
        helper.make_node("MatMul", ["d", "w"], ["h"]),
        helper.make_node(activation, ["h"], ["y"]),
    ]
    ports = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 1])] for name in "xy")
    graph = helper.make_graph(
        nodes, "g", *ports, [numpy_helper.from_array(v, k) for k, v in constants.items()]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "m.onnx"
    )
    (folder / "p.vnnlib").write_text(
        f"(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= {shift} X_0 {shift + 4}))"
        "(assert (>= Y_0 99))"
    )
    return folder / "m.onnx", folder / "p.vnnlib"


def test_it_breaks_the_rows_that_the_other_steppers_break(out):
    harrow("run", LIST, "--out", out, *BUDGET, "--evaluations", 100_000, *KERNEL)
    assert sat_rows(out) == SAT_ROWS
    assert kernel_chunks(out) > 0
    assert "stepper = kernel\n" in (out / "job.ini").read_text()
    harrow("replay", out)


@pytest.mark.parametrize("flags", [("--coverage", "nc"), ("--engine", "ort")])
def test_it_is_refused_where_it_cannot_serve(out, flags):
    result = harrow("run", MODEL, HOLDS, "--out", out, *BUDGET, *flags, *KERNEL, status=2)
    assert "--stepper kernel: it needs" in result.stderr


def test_a_cpu_takes_another_stepper_by_default(out):
    result = harrow("run", MODEL, HOLDS, "--out", out, *BUDGET)
    assert summary(out)["evaluations"] > 0
    assert kernel_chunks(out) == 0
    assert "kernel" not in result.stderr


@pytest.mark.parametrize(("activation", "covered"), [("Relu", True), ("Tanh", False)])
def test_it_declines_other_layers(out, tmp_path, activation, covered):
    harrow("run", *write_problem(tmp_path, 1, activation), "--out", out, *BUDGET, *KERNEL)
    assert (kernel_chunks(out) > 0) == covered


def test_it_gives_way_where_it_differs_from_onnx_runtime(out, tmp_path):
    # The kernel folds the shift into the bias, which float32 then rounds by 1.
    problem = write_problem(tmp_path, 2**23 + 1)
    result = harrow("run", *problem, "--out", out, *BUDGET, "--engine", "simd", *KERNEL)
    assert "warning: the chunk kernel is off by" in result.stderr
    assert kernel_chunks(out) == 0
    assert summary(out)["evaluations"] >= 40_000


def test_an_unknown_stepper_is_refused(out):
    result = harrow("run", MODEL, HOLDS, "--out", out, *BUDGET, "--stepper", "fast", status=2)
    assert "--stepper: expected one of auto, kernel, tensor" in result.stderr
