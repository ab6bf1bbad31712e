"""Models as exporters write them, and files that are not what they should be."""

import gzip
import shutil

import h5py
import numpy as np
import onnx
import onnx.parser
import pytest
from harness import BREAKS, MODEL, ROOT, harrow, results, stored_ids

SHORT = ("--evaluations", 30_000, "--seed", 1)


def write(folder, graph, bounds, unsafe, opset=18):
    """A model in ONNX's text form, and a spec with one output."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]> {graph}')
    onnx.save(model, folder / "m.onnx")
    lines = [f"(declare-const X_{i} Real) (assert (<= {a!r} X_{i} {b!r}))" for i, (a, b) in enumerate(bounds)]
    (folder / "p.vnnlib").write_text("\n".join([*lines, f"(declare-const Y_0 Real) (assert {unsafe})"]))
    return folder / "m.onnx", folder / "p.vnnlib"


MODELS = {
    "bytes": (
        "g (uint8[3] x) => (float[1] y) { f = Cast<to=1>(x) y = ReduceSum(f) }",
        [(0.5, 200.5)] * 3, "(== Y_0 600)", "simd", np.uint8,
    ),
    "halves": (
        "g (float16[2] x) => (float16[1] y) { y = ReduceMin(x) }",
        [(0.1, 0.3)] * 2, "(>= Y_0 0.2995)", "simd", np.float16,
    ),
    "fine doubles": (
        "g (double[1] x) => (double[1] y) { y = Identity(x) }",
        [(1, 1 + 1e-9)], "(<= 1.0000000007 Y_0 1.00000000071)", "ort", np.float64,
    ),
    "tokens": (
        """g (int64[2] x) => (float[1] y) <float[5] table = {3, 1, 9, 2, 7}>
           { e = Gather(table, x) y = ReduceProd(e) }""",
        [(0, 4)] * 2, "(== Y_0 63)", "simd", np.int64,
    ),
    "a class as output": (
        "g (float[batch, n] x) => (int64[batch, 1] y) { y = ArgMax<axis=1>(x) }",
        [(0.9, 1)] * 5 + [(0, 0.91)], "(== Y_0 5)", "simd", np.float32,
    ),
    "functions and a branch on a shape": (
        """g (float[2] x) => (float[1] y) <int64 two = {2}> {
             n = Size(x) c = Equal(n, two) r = own.Leak<slope=0.5>(x)
             y = If(c) <then_branch = a () => (float[1] t) { t = ReduceSum(r) },
                        else_branch = b () => (float[1] e) { e = ReduceMax(r) }> }
           <domain: "own", opset_import: ["": 18]>
           Leak <slope> (u) => (v) { v = LeakyRelu<alpha: float = @slope>(u) }""",
        [(-1, 1)] * 2, "(<= Y_0 -0.999)", "simd", np.float32,
    ),
    "a branch on the input": (
        """g (float[1] x) => (float[1] y) <float z = {0.0}> { c = Greater(x, z)
             y = If(c) <then_branch = a () => (float[1] t) { t = Sin(x) },
                        else_branch = b () => (float[1] e) { e = Neg(x) }> }""",
        [(-0.5, 3)], "(>= Y_0 0.9999)", "ort", np.float32,
    ),
    "recurrent": (
        """g (float[3,1,1] x) => (float[1,1,1] y)
           <float[1,4,1] w = {1, 1, 1, 1}, float[1,4,1] r = {1, 1, 1, 1}>
           { every, y = LSTM<hidden_size=1>(x, w, r) }""",
        [(-1, 1)] * 3, "(>= Y_0 0.78)", "simd", np.float32,
    ),
    "quantized": (
        """g (float[2] x) => (float[1] y) <float s = {0.1}, int8 z = {0}>
           { q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) y = ReduceSum(d) }""",
        [(-1, 1)] * 2, "(<= 1.25 Y_0 1.35)", "simd", np.float32,
    ),
    "a shape that depends on the input": (
        """g (float[4] x) => (float[k] y) <float z = {0.0}> { c = Greater(x, z) y = Compress(x, c) }""",
        [(-1, 1)] * 4, "(>= Y_0 0.999)", "ort", np.float32,
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", MODELS)
def test_each_kind_of_model_is_broken_in_its_own_type(tmp_path, out, kind):
    graph, bounds, unsafe, engine, dtype = MODELS[kind]
    files = write(tmp_path, graph, bounds, unsafe)
    notices = harrow("run", *files, "--out", out, "--device", "cpu", *SHORT).stderr
    assert results(out)[0].items() >= {"verdict": "sat", "engine": engine}.items()
    assert ("no gradients" in notices) == (engine == "ort")
    with h5py.File(out / "store.h5") as store:
        assert store["inputs/0/X"].dtype == dtype
        assert all(
            a <= x <= b for x, (a, b) in zip(store["inputs/0/X"][:].ravel().tolist(), bounds, strict=True)
        )
    harrow("replay", out)


def test_replay_does_not_round_a_witness_to_whole_numbers(tmp_path):
    files = write(tmp_path, MODELS["bytes"][0], [(0, 300)] * 3, "(>= Y_0 0)")
    for value, status in ((255, 0), (299, 1), (7.5, 1)):
        (tmp_path / "w").write_text(f"((X_0 {value}) (X_1 0) (X_2 0))")
        harrow("replay", *files, tmp_path / "w", status=status)


def test_specs_of_both_versions_share_a_model_across_ranks(tmp_path, out):
    case = ROOT / "tests/cases/v2-hidden-node"
    older = ROOT / "tests/cases/spec-linear-constraints/spec.vnnlib"
    (tmp_path / "older.vnnlib").write_text(older.read_text().replace("(- (* 2.0 Y_1) Y_2) 0.25", "Y_0 -9"))
    specs = [case / "spec.vnnlib", tmp_path / "older.vnnlib", BREAKS] * 2
    harrow(
        "run", case / "model.onnx", *specs, "--out", out, "--evaluations", 1e6, "--seed", 1, ranks=2, status=2
    )
    assert [row["verdict"] for row in results(out)] == ["sat", "sat", "error"] * 2
    harrow("replay", out)


@pytest.fixture
def external(tmp_path):
    """The digits model, with its weights in a file beside it."""
    (tmp_path / "model").mkdir()
    onnx.save(onnx.load(MODEL), tmp_path / "model/m.onnx", save_as_external_data=True, location="w.bin")
    return tmp_path / "model/m.onnx"


def test_external_weights_count_as_part_of_the_model(external, tmp_path, out):
    harrow("run", external, BREAKS, "--out", out, *SHORT)
    harrow("run", MODEL, BREAKS, "--out", tmp_path / "whole", *SHORT)
    assert stored_ids(out) == stored_ids(tmp_path / "whole")
    weights = external.with_name("w.bin")
    weights.write_bytes(weights.read_bytes()[:-8])
    assert "w.bin: this file has changed" in harrow("replay", out, status=1).stderr
    assert "ends before the weights" in harrow("inspect", external, status=2).stderr
    weights.unlink()
    assert "'w.bin' are missing" in harrow("inspect", external, status=2).stderr


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_weights_stay_in_the_models_folder(external, tmp_path, way):
    outside = shutil.move(external.with_name("w.bin"), tmp_path)
    external.with_name("w.bin").symlink_to(outside)
    model = onnx.load(external, load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data[:1]:
            entry.value = {"relative": "../w.bin", "absolute": str(outside), "link": "w.bin"}[way]
    external.write_bytes(model.SerializeToString())
    assert "outside its folder" in harrow("inspect", external, status=2).stderr


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


@pytest.mark.parametrize(
    ("model", "spec", "message"),
    [
        (b"", BREAKS.read_bytes(), "m: the model file is empty"),
        (MODEL.read_bytes()[:999], BREAKS.read_bytes(), "m: the ONNX model is cut short"),
        (gzip.compress(MODEL.read_bytes())[:999], BREAKS.read_bytes(), "m: the gzip data is cut short"),
        (LFS, BREAKS.read_bytes(), "m: this is a Git LFS pointer"),
        (BREAKS.read_bytes(), MODEL.read_bytes(), "p: this is an ONNX model, not a spec"),
        (MODEL.read_bytes(), b"", "p: the spec is empty"),
        (MODEL.read_bytes(), BREAKS.read_bytes().rstrip()[:-1], "ends inside a bracket"),
        (
            MODEL.read_bytes(),
            BREAKS.read_bytes() + b"(declare-const Y_10 Real)",
            "p: the spec has 11 outputs",
        ),
        (MODEL.read_bytes(), b"(declare-const X_0 Real)(assert (= X_0 0))", "p: the spec has 1 input,"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_bad_file_has_its_own_message(tmp_path, out, model, spec, message):
    (tmp_path / "m").write_bytes(model)
    (tmp_path / "p").write_bytes(spec)
    assert message in harrow("run", tmp_path / "m", tmp_path / "p", "--out", out, status=2).stderr


def test_files_saved_on_windows_give_the_same_findings(tmp_path):
    texts = {
        "p.vnnlib": BREAKS.read_text(),
        "list.csv": f'sep=;\nmodel;spec;timeout\n"{MODEL}";.\\p.vnnlib;1,5\n;;\n',
        "job.ini": "input = .\\list.csv\nseed = 1\nevaluations = 30000\n",
    }
    harrow("run", MODEL, BREAKS, "--out", tmp_path / "plain", *SHORT)
    for encoding in ("utf-8-sig", "utf-16"):
        for name, text in texts.items():
            (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
        harrow("run", "--job", tmp_path / "job.ini", "--out", tmp_path / encoding)
        assert stored_ids(tmp_path / encoding) == stored_ids(tmp_path / "plain")
