"""Models as they come: which of their inputs and outputs a spec means, and files that need converting."""

import re

import numpy as np
import onnx
import pytest
from classifiers import box_spec, findings, search
from deployed import node, normal, pinned_spec, save
from harness import harrow, results, statuses, summary
from onnx import helper

TYPES = onnx.TensorProto
ML = {"domain": "ai.onnx.ml"}


def run(out, *arguments, **how):
    return harrow("run", *arguments, "--out", out, "--evaluations", 5000, "--seed", 1, **how)


def witness(out):
    harrow("export", out, "--to", out)
    return {
        name: float(value) for name, value in re.findall(r"\((\w+) (\S+?)\)", (out / "1.txt").read_text())
    }


def label_first(path, keys=None):
    """Class 2 always wins. With `keys`, the scores come in a ZipMap."""
    nodes = [
        node("Gemm", ["x", "w", "b"], ["scores"]),
        node("ArgMax", ["scores"], ["label"], axis=1, keepdims=0),
    ]
    if keys:
        nodes.append(node("ZipMap", ["scores"], ["map"], classlabels_strings=keys, **ML))
    weights = {"w": np.eye(2, 3) / 10, "b": [0, 0.5, 1]}
    return save(path, nodes, weights, {"x": [1, 2]}, ("label", "map" if keys else "scores"))


@pytest.mark.parametrize("keys", [None, ["z", "a", "m"]])
def test_a_label_is_not_taken_for_a_score(tmp_path, out, keys):
    model = label_first(tmp_path / "m.onnx", keys)
    never = box_spec(tmp_path / "never.vnnlib", 0, 1, "(>= Y_0 Y_2)", outputs=3)
    said = run(out, model, box_spec(tmp_path / "p.vnnlib", 0, 1, "(>= Y_1 0.59)", outputs=3), never).stderr
    assert statuses(out) == ["broken", "survived"]
    assert "not 'label'; --outputs chooses others" in said
    assert all("not 'label'" in row["message"] for row in results(out))
    assert [witness(out)[name] for name in ("Y_1", "Y_2")] == pytest.approx([0.595, 1], abs=0.006)
    assert summary(out)["engines"] == ["simd"]


def test_the_user_chooses_the_outputs_and_the_replay_follows(tmp_path, out):
    model = label_first(tmp_path / "m.onnx")
    spec = box_spec(tmp_path / "p.vnnlib", 0, 1, "(>= Y_0 2)", outputs=2)
    assert "the first 2 of the 3 values of 'scores'" in run(tmp_path / "guess", model, spec).stderr
    assert statuses(tmp_path / "guess") == ["survived"]
    run(out, model, spec, "--outputs", "label,scores")
    assert witness(out)["Y_0"] == 2
    harrow("replay", out)
    harrow("replay", model, spec, out / "1.txt", "--outputs", "label,scores")
    harrow("replay", model, spec, out / "1.txt", status=1)
    assert "are 'label', 'scores'" in run(tmp_path / "bad", model, spec, "--outputs", "p", status=2).stderr


def test_outputs_after_those_of_the_spec_may_be_random_and_others_are_kept(tmp_path, out):
    nodes = [node("Neg", ["x"], ["y"]), node("RandomNormalLike", ["x"], ["noise"]), node("Exp", ["x"], ["z"])]
    model = save(tmp_path / "m.onnx", nodes, {}, {"x": [1, 2]}, ("y", "z", "noise"))
    run(out, model, box_spec(tmp_path / "p.vnnlib", 0, 1, "(<= Y_0 -0.9)"))
    assert witness(out)["Y_2"] == pytest.approx(np.exp(witness(out)["X_0"]))
    reads_it = box_spec(tmp_path / "q.vnnlib", 0, 1, "(<= Y_5 -0.9)", outputs=6)
    assert "random" in run(tmp_path / "all", model, reads_it, status=2).stderr


@pytest.mark.parametrize("middle", [["Reshape", "rows"], ["Add", "each"]])
def test_a_fixed_batch_takes_copies_of_one_sample(tmp_path, out, middle):
    nodes = [node(middle[0], ["x", middle[1]], ["m"]), node("MatMul", ["m", "w"], ["y"])]
    weights = {"rows": [8, 2], "each": np.arange(16.0).reshape(8, 2) / 100, "w": np.eye(2)}
    model = save(tmp_path / "m.onnx", nodes, weights, {"x": [8, 2]})
    run(out, model, box_spec(tmp_path / "p.vnnlib", 0, 1, "(>= (- Y_0 Y_1) 0.98)"))
    assert (statuses(out), summary(out)["engines"], len(witness(out))) == (["broken"], ["simd"], 4)
    np.savez(tmp_path / "d.npz", x=[[0.6, 0.4], [0.1, 0.9]], y=[0, 1])
    search(tmp_path / "data", model, tmp_path / "d.npz", evaluations=2000)
    assert statuses(tmp_path / "data") == ["broken", "survived"]


def test_a_further_input_comes_from_the_data_or_is_held(tmp_path, out):
    nodes = [node("Cast", ["mask"], ["m"], to=TYPES.FLOAT), node("Mul", ["x", "m"], ["y"])]
    model = save(tmp_path / "m.onnx", nodes, {}, {"mask": (TYPES.INT64, ["n", "t"]), "x": ["n", "t"]})
    np.savez(tmp_path / "d.npz", x=[[0.6, 0.5]] * 2, mask=[[1, 1], [1, 0]], y=[0, 0])
    search(out, model, tmp_path / "d.npz", evaluations=2000)
    assert statuses(out) == ["broken", "survived"]
    harrow("replay", out)
    np.savez(tmp_path / "x.npz", x=[[0.6, 0.5]], y=[0])
    assert "--hold mask=NUMBER" in search(tmp_path / "a", model, tmp_path / "x.npz", status=2).stderr.replace(
        "'", ""
    )
    search(tmp_path / "b", model, tmp_path / "x.npz", "--hold", "mask=1", evaluations=2000)
    run(tmp_path / "c", model, box_spec(tmp_path / "p.vnnlib", 0, 1, "(>= Y_0 1.9)"), "--hold", "mask=2")
    for folder in (tmp_path / "b", tmp_path / "c"):
        assert (statuses(folder), summary(folder)["engines"]) == (["broken"], ["simd"])
        harrow("replay", folder)


@pytest.mark.parametrize(
    "declared", ["", "(declare-input W float32 [2])", "(declare-input W float32 [2] initialized)"]
)
def test_an_input_with_an_initializer_may_be_declared_or_not(tmp_path, out, declared):
    model = save(tmp_path / "m.onnx", [node("Mul", ["x", "w"], ["y"])], {"w": [2.0, 3]}, {"w": [2], "x": [2]})
    text = f"(declare-network f {declared} (declare-input X float32 [2]) (declare-output Y float32 [2]))"
    text += "(assert (and (<= 0 X[0] 1) (<= 0 X[1] 1) (>= Y[1] 2.9)))"
    (tmp_path / "p.vnnlib").write_text(text)
    run(out, model, tmp_path / "p.vnnlib")
    assert findings(out)[0]["x"][1] > 0.96
    if declared.endswith("])"):  # with bounds, it is searched too
        (tmp_path / "q.vnnlib").write_text(
            text.replace("2.9", "4.9") + "(assert (and (= W[0] 1) (<= 4 W[1] 5)))"
        )
        run(tmp_path / "both", model, tmp_path / "q.vnnlib")
        assert statuses(tmp_path / "both") == ["broken"]


def test_an_opset_below_7_is_converted_and_that_is_recorded(tmp_path, out):
    slopes, shifts, point = np.array([0.1, 0.5]), np.array([1.0, -2]), normal(1, 2, 2, 2)
    nodes = [
        node("Add", ["x", "shifts"], ["a"], broadcast=1, axis=1, consumed_inputs=[0, 0]),
        node("PRelu", ["a", "slopes"], ["b"]),
        node("Reshape", ["b"], ["c"], shape=[1, 8]),
        node("Dropout", ["c"], ["d"], is_test=1),
        node("Gemm", ["d", "w", "bias"], ["y"], broadcast=1),
    ]
    weights = {"shifts": shifts, "slopes": slopes, "w": normal(8, 1), "bias": [0.5]}
    result = helper.make_tensor_value_info("y", TYPES.FLOAT, [1, 1])
    model = save(tmp_path / "m.onnx", nodes, weights, {"x": [1, 2, 2, 2]}, [result], opset=4, ir_version=4)
    said = run(out, model, pinned_spec(tmp_path / "p.vnnlib", point, 1, "(<= Y_0 100)")).stderr
    shifted = point + shifts[:, None, None]
    expected = np.where(shifted > 0, shifted, shifted * slopes[:, None, None]).ravel() @ weights["w"] + 0.5
    assert witness(out)["Y_0"] == pytest.approx(expected.item(), abs=1e-5)
    assert "converted from opset 4 to 7" in said
    assert "converted from opset 4 to 7" in results(out)[0]["message"]
    assert summary(out)["engines"] == ["simd"]
    assert witness(out)["X_0"] == point.flat[0], "a pinned input is written as the spec has it"


def test_a_later_opset_is_read_as_the_last_and_no_message_quotes_a_source_file(tmp_path, out):
    spec = box_spec(tmp_path / "p.vnnlib", 0, 1, "(>= Y_0 0.9)")
    run(
        out,
        save(tmp_path / "m.onnx", [node("Relu", ["x"], ["y"])], {}, {"x": [2]}, opset=26, ir_version=13),
        spec,
    )
    assert "read as opset 25, not 26" in results(out)[0]["message"]
    faulty = {
        "a": [node("Reshape", ["x", "s"], ["y"])],
        "b": [node("Relu", ["x"], ["y"], domain="com.example")],
    }
    for name, nodes in faulty.items():
        model = save(
            tmp_path / f"{name}.onnx", nodes, {"s": [3]}, {"x": ["n"]}, [onnx.ValueInfoProto(name="y")]
        )
        said = run(tmp_path / name, model, spec, status=2).stderr
        assert "ONNX Runtime cannot" in said
        assert not re.search(r"\.(cc|h):\d|onnxruntime::", said)


NNET = "// y = 2 relu(x0 - x1) + 1\n"
NNET += "2,2,1,2,\n2,1,1,\n0,\n100,0,\n200,50,\n100,0,5,\n100,50,10,\n1,-1,\n0,\n2,\n1,\n"


def test_a_nnet_file_is_scaled_as_it_says_unless_that_is_turned_off(tmp_path, out):
    (model := tmp_path / "m.nnet").write_text(NNET)
    assert (
        "with its scaling"
        in run(out, model, pinned_spec(tmp_path / "raw.vnnlib", [175, 12.5], 1, "(>= Y_0 0)")).stderr
    )
    assert witness(out)["Y_0"] == 25
    normalized = pinned_spec(tmp_path / "normalized.vnnlib", [0.75, 0.25], 1, "(>= Y_0 0)")
    assert "--no-nnet-scaling" in run(tmp_path / "a", model, normalized, status=2).stderr
    run(tmp_path / "b", model, normalized, "--no-nnet-scaling")
    assert witness(tmp_path / "b")["Y_0"] == 2
    harrow("replay", tmp_path / "b")
    model.write_text(NNET.replace("1,-1,", "1,"))
    assert "m.nnet:9: expected 2 numbers" in run(tmp_path / "c", model, normalized, status=2).stderr


def test_bytes_and_whole_numbers_draw_no_warning_and_stay_whole(tmp_path, out):
    nodes = [node("Cast", ["x"], ["c"], to=TYPES.FLOAT), node("Mul", ["c", "w"], ["y"])]
    for name, kind in (("bytes", TYPES.UINT8), ("reals", TYPES.FLOAT)):
        model = save(tmp_path / "m.onnx", nodes, {"w": [0.5, 1]}, {"x": (kind, [2])})
        spec = box_spec(tmp_path / "p.vnnlib", 0, 200, "(<= 40.2 Y_0 40.7)")
        spec.write_text(spec.read_text().replace("X_0 Real", "X_0 Int"))
        assert "masked" not in run(out / name, model, spec).stderr
        assert witness(out / name)["X_0"] == 81
    (tmp_path / "w.txt").write_text("sat\n((X_0 80.5) (X_1 0))")
    assert "80.5" in harrow("replay", model, spec, tmp_path / "w.txt", status=1).stdout


def test_networks_are_named_by_flags_or_in_a_job_file(tmp_path, out):
    for name, factor in (("old", 1.0), ("new", 2.0)):
        save(tmp_path / f"{name}.onnx", [node("Mul", ["x", "w"], ["y"])], {"w": factor}, {"x": [1]})
    networks = "".join(
        f"(declare-network {n} (declare-input X{n} real [1]) (declare-output Y{n} real [1]))" for n in "fg"
    )
    (tmp_path / "p.vnnlib").write_text(
        networks + "(assert (and (<= 0 Xf[0] 1) (= Xg[0] Xf[0]) (>= (- Yg[0] Yf[0]) 0.9)))"
    )
    run(out, "p.vnnlib", "--network", "f=old.onnx", "--network", "g=new.onnx", cwd=tmp_path)
    (tmp_path / "job.ini").write_text("network = g=old.onnx\nnetwork = f=new.onnx\ninput = p.vnnlib\n")
    run(tmp_path / "swapped", "--job", tmp_path / "job.ini")
    assert statuses(out) + statuses(tmp_path / "swapped") == ["broken", "survived"]
