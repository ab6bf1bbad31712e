"""Gradients for the models that people deploy."""

import deployed
import numpy as np
import onnx
import onnxruntime
import pytest
from classifiers import search
from deployed import LEVELS, node, normal, save
from harness import harrow, results, statuses, summary
from onnx import helper

MS, ML = {"domain": "com.microsoft"}, {"domain": "ai.onnx.ml"}
FLOAT = onnx.TensorProto.FLOAT


def assert_lowered_rightly(model, tolerance=1e-4):
    """At three points, a random sum of the `simd` engine's outputs is that of ONNX Runtime's."""
    session = onnxruntime.InferenceSession(model)
    (port,) = session.get_inputs()
    random = np.random.default_rng(1)
    specs = []
    for number in range(3):
        point = np.float32(random.random(port.shape))
        outputs = np.concatenate([np.ravel(one) for one in session.run(None, {port.name: point})]).astype(
            float
        )
        weights = random.normal(size=outputs.size) / np.sqrt(outputs.size) / np.abs(outputs).max()
        terms = " ".join(f"(* {weight} Y_{i})" for i, weight in enumerate(weights))
        unsafe = f"(>= (+ {terms}) {weights @ outputs + 1})"
        specs.append(deployed.pinned_spec(model.with_name(f"{number}.vnnlib"), point, outputs.size, unsafe))
    harrow("run", model, *specs, "--engine", "simd", "--evaluations", 300, "--out", model.with_name("run"))
    margins = [float(row["best_margin"]) for row in results(model.with_name("run"))]
    assert margins == pytest.approx([-1] * 3, abs=tolerance)


def body(nodes, inputs, outputs):
    def ports(names):
        return [
            helper.make_tensor_value_info(name, kind, None if kind == FLOAT else [])
            for name, kind in names.items()
        ]

    return helper.make_graph(nodes, "body", ports(inputs), ports(outputs))


CELL = [node("MatMul", ["s", "w"], ["m"]), node("Add", ["m", "e"], ["a"]), node("Tanh", ["a"], ["t"])]
SCAN = body([*CELL, node("Neg", ["t"], ["n"])], {"s": FLOAT, "e": FLOAT}, {"t": FLOAT, "n": FLOAT})
LOOP = body(
    [node("Gather", ["x", "i"], ["e"]), *CELL, node("Identity", ["go"], ["on"])],
    {"i": onnx.TensorProto.INT64, "go": onnx.TensorProto.BOOL, "s": FLOAT},
    {"on": onnx.TensorProto.BOOL, "t": FLOAT, "a": FLOAT},
)
STATE = {"w": normal(3, 3), "s0": np.zeros(3)}


def layer(kind, gates, directions=2, inputs=("b", "n", "h"), **attributes):
    weights = {"w": normal(directions, 4 * gates, 3), "r": normal(directions, 4 * gates, 4)}
    extras = {"b": normal(directions, 8 * gates), "n": np.int32([5, 3]), "h": normal(directions, 2, 4)}
    extras |= {"c": normal(directions, 2, 4, seed=1), "p": normal(directions, 12)}
    attributes.setdefault("direction", "bidirectional")
    nodes = [node(kind, ["x", "w", "r", *inputs], ["y", "z"], hidden_size=4, **attributes)]
    return nodes, weights | {name: extras[name] for name in inputs}, [5, 2, 3]


def one(kind, shape, weights=(), **attributes):
    named = {f"w{i}": value for i, value in enumerate(weights)}
    inputs = [name if value is not None else "" for name, value in named.items()]
    given = {name: value for name, value in named.items() if value is not None}
    return [node(kind, ["x", *inputs], ["y"], **attributes)], given, shape


POOL = {"kernel_shape": [3, 3], "strides": [2, 2]}
LINEAR = {"coefficients": normal(12).tolist(), "intercepts": [0.1, 0.2, 0.3], **ML}
NIBBLES = np.random.default_rng(0).integers(0, 256, (5, 2, 8), np.uint8)
OPERATORS = {
    "rnn": layer("RNN", 1, activations=["Relu", "LeakyRelu"], activation_alpha=[0.2, 0.3]),
    "gru": layer("GRU", 3),
    "gru-of-pytorch": layer("GRU", 3, 1, direction="reverse", linear_before_reset=1),
    "lstm": layer("LSTM", 4, inputs=("b", "n", "h", "c", "p")),
    "lstm-clipped": layer("LSTM", 4, 1, ("b",), direction="forward", clip=0.5, input_forget=1),
    "scan": (
        [
            node(
                "Scan",
                ["s0", "x"],
                ["y", "z"],
                body=SCAN,
                num_scan_inputs=1,
                scan_input_axes=[1],
                scan_input_directions=[1],
                scan_output_axes=[1],
            )
        ],
        STATE,
        [3, 4],
    ),
    "loop": ([node("Loop", ["count", "", "s0"], ["y", "z"], body=LOOP)], STATE | {"count": 4}, [4, 3]),
    "average-past-the-end": (*one("AveragePool", [1, 1, 6, 6], ceil_mode=1, count_include_pad=1, **POOL), 11),
    "average-past-the-end-19": (
        *one("AveragePool", [1, 1, 6, 6], ceil_mode=1, count_include_pad=1, **POOL),
        19,
    ),
    "dilated-same-pool": one("MaxPool", [1, 1, 9, 8], auto_pad="SAME_UPPER", dilations=[2, 2], **POOL),
    "resize-to-the-same": one("Resize", [1, 1, 4, 4], [None, [1, 1, 1.2, 1.2]], mode="linear"),
    "resize-one-axis": one("Resize", [1, 1, 4, 4], [None, [1, 1, 1.2, 2.0]], mode="linear"),
    "fused-gemm": one(
        "FusedGemm", [1, 4], [normal(4, 9), normal(9)], activation="LeakyRelu", activation_alpha=0.3, **MS
    ),
    "fused-clip": one(
        "FusedConv", [1, 2, 4, 4], [normal(3, 2, 3, 3)], activation="Clip", activation_params=[0.0, 0.5], **MS
    ),
    "fused-product": one("FusedMatMul", [2, 3, 4], [normal(5, 3)], transA=1, transB=1, alpha=0.5, **MS),
    "bias-gelu": one("BiasGelu", [2, 5], [normal(5)], **MS),
    "fast-gelu": one("FastGelu", [2, 5], [normal(5)], **MS),
    "quick-gelu": one("QuickGelu", [2, 5], **MS),
    "skip-norm": one(
        "SkipLayerNormalization",
        [1, 2, 5],
        [normal(1, 2, 5), normal(5), normal(5, seed=1), normal(5, seed=2)],
        **MS,
    ),
    "attention": one(
        "Attention", [1, 3, 4], [normal(4, 12), normal(12), np.int32([[1, 1, 0]])], num_heads=2, **MS
    ),
    "heads": one(
        "MultiHeadAttention",
        [1, 3, 4],
        [normal(1, 5, 4), normal(1, 5, 4, seed=1), normal(12)],
        num_heads=2,
        **MS,
    ),
    "four-bits": one("MatMulNBits", [2, 32], [NIBBLES, normal(10)], K=32, N=5, bits=4, block_size=16, **MS),
    "scaler": one("Scaler", [1, 3], offset=[1.0, 2.0, 3.0], scale=[2.0, 0.5, 1.0], **ML),
    "normalizer": one("Normalizer", [2, 3], norm="MAX", **ML),
    "binarizer": one("Binarizer", [1, 9], threshold=0.5, **ML),
    "regressor": one("LinearRegressor", [1, 4], targets=3, **LINEAR),
    "classifier": (
        [
            node(
                "LinearClassifier",
                ["x"],
                ["y", "z"],
                classlabels_ints=[5, 7, 9],
                post_transform="SOFTMAX",
                **LINEAR,
            )
        ],
        {},
        [1, 4],
    ),
    "one-score": (
        [
            node(
                "LinearClassifier",
                ["x"],
                ["y", "z"],
                classlabels_ints=[0, 1],
                coefficients=[1.0, -2.0],
                intercepts=[0.3],
                **ML,
            )
        ],
        {},
        [1, 2],
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_is_lowered_as_onnx_runtime_runs_it(tmp_path, name):
    nodes, weights, shape, *opset = OPERATORS[name]
    assert_lowered_rightly(save(tmp_path / "m.onnx", nodes, weights, {"x": shape}, nodes[-1].output, *opset))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    samples = np.float32(np.random.default_rng(0).random((100, 1, 8, 8)))
    np.save(folder / "images.npy", samples)
    return deployed.convolutional(folder / "plain.onnx"), samples, folder / "images.npy"


def deploy(form, plain, path):
    model, samples, _ = plain
    if form in ("fused", "blocked"):
        return deployed.optimized(
            model, path, LEVELS.ORT_ENABLE_ALL if form == "blocked" else LEVELS.ORT_ENABLE_EXTENDED
        )
    if form.startswith("fused-"):
        return deployed.optimized(
            deploy(form.removeprefix("fused-"), plain, path.with_name("q.onnx")), path, LEVELS.ORT_ENABLE_ALL
        )
    return deployed.quantized(model, path, samples, form)


FORMS = ["QDQ", "QOperator", "dynamic", "fused", "blocked"]


@pytest.mark.parametrize("form", [*FORMS, "fused-QDQ", "fused-dynamic"])
def test_what_onnx_runtimes_tools_make_is_lowered_rightly(plain, tmp_path, form):
    assert_lowered_rightly(
        deploy(form, plain, tmp_path / "m.onnx"), 1e-4 if form in ("fused", "blocked") else 0.02
    )


def broken(folder, model, data, epsilon):
    search(folder, model, data, "--no-check-reading", epsilon=epsilon, evaluations=20_000)
    assert summary(folder)["engines"] == ["simd"]
    return sum(status in ("broken", "misclassified") for status in statuses(folder))


@pytest.mark.parametrize("form", [*FORMS, "recurrent"])
def test_it_shows_nearly_all_counterexamples_of_its_plain_twin(plain, tmp_path, form):
    twin, samples, data = plain
    if form == "recurrent":
        twin, model = (deployed.recurrent(tmp_path / f"{kind}.onnx", kind) for kind in (True, False))
        np.save(data := tmp_path / "sequences.npy", samples[:, 0])
    else:
        model = deploy(form, plain, tmp_path / "m.onnx")
    epsilon = 0.25 if form == "recurrent" else 0.015
    wanted = broken(tmp_path / "twin", twin, data, epsilon)
    found = broken(tmp_path / "own", model, data, epsilon)
    print(f"{form}: {found} of {wanted}")
    assert 20 < wanted < 95
    assert found >= 0.95 * wanted
    harrow("replay", tmp_path / "own")


@pytest.mark.parametrize(("engine", "ending"), [("auto", "ruled out every"), ("ort", "tried all 9 points")])
def test_a_tree_is_searched_between_its_thresholds(tmp_path, out, engine, ending):
    """Its one high leaf has a millionth of each of two scaled inputs' ranges."""
    tests = [(0, 2001.0), (0, 2001.002), (1, 3.0), (1, 3.002)]
    onward = [(4, 1), (2, 5), (6, 3), (8, 7)]  # for true and for false; leaf 8 is the high one
    tree = node(
        "TreeEnsembleRegressor",
        ["s"],
        ["y"],
        n_targets=1,
        nodes_treeids=[0] * 9,
        nodes_nodeids=range(9),
        nodes_featureids=[feature for feature, _ in tests] + [0] * 5,
        nodes_values=[t for _, t in tests] + [0.0] * 5,
        nodes_modes=["BRANCH_LEQ"] * 4 + ["LEAF"] * 5,
        nodes_truenodeids=[true for true, _ in onward] + [0] * 5,
        nodes_falsenodeids=[false for _, false in onward] + [0] * 5,
        target_treeids=[0] * 5,
        target_nodeids=range(4, 9),
        target_ids=[0] * 5,
        target_weights=[0.0] * 4 + [1.0],
        **ML,
    )
    nodes = [node("Scaler", ["x"], ["s"], offset=[-1.0, 0.0], scale=[2.0, 2.0], **ML), tree]
    model = save(tmp_path / "m.onnx", nodes, {}, {"x": [1, 2]})
    box = ("--model", model, "--range", "0,1024", "--evaluations", 5000, "--seed", 1, "--engine", engine)
    harrow("run", *box, "--at-most", 0.5, "--out", out)
    assert statuses(out) == ["broken"]
    harrow("run", *box, "--at-most", 1.5, "--out", tmp_path / "all")
    assert ending in results(tmp_path / "all")[0]["message"]
