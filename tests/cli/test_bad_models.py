"""A model that would hang, crash or exhaust the machine costs only its own rows."""

import numpy as np
import onnx
import pytest
from classifiers import box_spec, one_operator
from harness import harrow, results, statuses
from onnx import helper, numpy_helper

node = helper.make_node
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL


def graph(nodes, inputs, outputs, constants=None):
    ports = [[helper.make_tensor_value_info(*port) for port in side] for side in (inputs, outputs)]
    values = [numpy_helper.from_array(np.array(value), name) for name, value in (constants or {}).items()]
    return helper.make_graph(nodes, "g", *ports, values)


def model(nodes, constants=None, functions=()):
    whole = graph(nodes, [("x", FLOAT, [1, 2])], [("y", FLOAT, None)], constants)
    return helper.make_model(whole, functions=functions, opset_imports=OPSETS, ir_version=9)


def loop(step, go_on, constants=None):
    body = graph(
        [step, go_on],
        [("i", INT64, []), ("c", BOOL, []), ("v", FLOAT, None)],
        [("d", BOOL, []), ("w", FLOAT, None)],
    )
    return model([node("Loop", ["", "t", "x"], ["y"], body=body)], {"t": True} | (constants or {}))


def calls(callees, times):
    """Function i calls callees[i] so many times, or is a sine if that is None."""
    functions = []
    for i, callee in enumerate(callees):
        chain = [node(f"f{callee}", [f"v{k}"], [f"v{k + 1}"], domain="own") for k in range(times)]
        body = chain if callee is not None else [node("Sin", ["v0"], [f"v{times}"])]
        functions.append(helper.make_function("own", f"f{i}", ["v0"], [f"v{times}"], body, OPSETS))
    return model([node("f0", ["x"], ["y"], domain="own")], functions=functions)


FOR_EVER = node("Identity", ["c"], ["d"])
MEAN = node("ReduceMean", ["big"], ["y"], axes=[0])
ZEROS = [node("ConstantOfShape", ["s"], ["z"]), node("Cos", ["z"], ["ones"])]
SQUARINGS = [
    node("Cos", ["z"], ["z0"]),
    *(node("MatMul", [f"z{i}", f"z{i}"], [f"z{i + 1}"]) for i in range(2000)),
    node("ReduceMean", ["z2000"], ["p"]),
]
BAD = {
    "endless loop": (loop(node("Sin", ["v"], ["w"]), FOR_EVER), "does not end"),
    "growing loop": (loop(node("Concat", ["v", "v"], ["w"], axis=0), FOR_EVER), "its tensors take more"),
    "calls itself": (calls([0], 1), "calls itself"),
    "call each other": (calls([1, 2, 0], 1), "calls itself"),
    "doubles forty times": (calls([*range(1, 41), None], 2), "written out"),
    "nests deeply": (calls([*range(1, 5000), None], 1), "nest deeper"),
    "huge tensor": (
        model([node("Expand", ["x", "s"], ["big"]), MEAN], {"s": [2**27, 2]}),
        "its tensors take",
    ),
    "huge constant": (
        model([*ZEROS, node("Add", ["x", "ones"], ["big"]), MEAN], {"s": [2**31, 2]}),
        "its tensors take",
    ),
    "slow constant": (
        model([ZEROS[0], *SQUARINGS, node("Add", ["x", "p"], ["y"])], {"s": [2000, 2000]}),
        "one evaluation takes more",
    ),
    "huge idle constant": (model([*ZEROS, node("Sin", ["x"], ["y"])], {"s": [2**31, 2]}), "its tensors take"),
}


def run_beside_a_good_model(folder, out, bad):
    onnx.save(bad, folder / "bad.onnx")
    one_operator(folder / "good.onnx", "Identity")
    box_spec(folder / "easy.vnnlib", 0, 1, "(>= Y_0 0.9)")
    box_spec(folder / "hard.vnnlib", 0, 1, "(>= Y_0 50)")
    (folder / "l.csv").write_text("bad.onnx,hard.vnnlib,1\ngood.onnx,easy.vnnlib,1\n")
    harrow("run", folder / "l.csv", "--time", 10, "--seed", 1, "--out", out, status=2)
    assert statuses(out) == ["error", "broken"]
    return results(out)[0]


@pytest.mark.parametrize("name", BAD)
def test_it_gets_an_error_that_names_file_and_cause(tmp_path, out, name):
    bad, cause = BAD[name]
    message = run_beside_a_good_model(tmp_path, out, bad)["message"]
    assert "bad.onnx: " in message
    assert cause in message


def test_so_does_a_loop_that_is_endless_only_in_a_corner_of_the_box(tmp_path, out):
    bad = loop(
        node("Identity", ["v"], ["w"]), node("Greater", ["m", "edge"], ["d"]), {"edge": np.float32(0.999)}
    )
    bad.graph.node[0].attribute[0].g.node.insert(0, node("ReduceMin", ["v"], ["m"], keepdims=0))
    row = run_beside_a_good_model(tmp_path, out, bad)
    assert (row["engine"], "does not end" in row["message"]) == ("ort", True)


def test_functions_within_the_limits_are_searched(tmp_path, out):
    onnx.save(calls([*range(1, 6), None], 2), tmp_path / "m.onnx")
    harrow("run", tmp_path / "m.onnx", box_spec(tmp_path / "s.vnnlib", 0, 1, "(>= Y_0 0.28)"), "--out", out)
    assert statuses(out) == ["broken"]
