"""The model's own answer is the judge, and outputs that are no list of classes are not taken for one."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from classifiers import findings, save_data
from deployed import node, normal, save
from harness import harrow, results, sat_rows, statuses, summary
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

RANDOM = np.random.default_rng(0)
X = np.float32(RANDOM.normal(size=(200, 4)))
CLASSES = (X[:, :3] + RANDOM.normal(size=(200, 3))).argmax(1)
SAMPLES = X[:30]
WEIGHTS = normal(4, 3)


def run(out, model, data, *flags, **how):
    inputs = ("--model", model, "--data", data)
    return harrow("run", *inputs, "--spec-evaluations", 300, "--seed", 1, "--out", out, *flags, **how)


def exported(path, fitted):
    onnx.save(to_onnx(fitted, X[:1], target_opset={"": 17, "ai.onnx.ml": 3}), path)
    return path


def labels_of(model, points):
    session = onnxruntime.InferenceSession(model)
    name = session.get_inputs()[0].name
    return np.array([np.ravel(session.run(None, {name: np.reshape(x, (1, -1))})[0])[0] for x in points])


def own_threshold(path):
    """It has gradients, and its label turns where its score is 0.8."""
    nodes = [
        node("MatMul", ["x", "w"], ["score"]),
        node("Greater", ["score", "t"], ["above"]),
        node("Cast", ["above"], ["label"], to=onnx.TensorProto.INT64),
    ]
    return save(path, nodes, {"w": WEIGHTS[:, :1], "t": 0.8}, {"x": [1, 4]}, ("label", "score"))


LABELLERS = {
    "votes of an SVC": lambda path: exported(path, SVC(probability=True, random_state=0).fit(X, CLASSES)),
    "tied neighbours": lambda path: exported(path, KNeighborsClassifier(4).fit(X, CLASSES)),
    "tied trees, by name": lambda path: exported(
        path, RandomForestClassifier(4, random_state=0).fit(X, np.array(["ant", "bee", "cat"])[CLASSES])
    ),
    "outliers": lambda path: exported(path, IsolationForest(n_estimators=5, random_state=0).fit(X)),
    "novelties": lambda path: exported(path, OneClassSVM(nu=0.3).fit(X)),
    "a threshold of its own": own_threshold,
}


@pytest.mark.parametrize("kind", LABELLERS)
def test_the_label_decides_what_is_wrong_and_what_is_broken(tmp_path, out, kind):
    model = LABELLERS[kind](tmp_path / "m.onnx")
    own = labels_of(model, SAMPLES)
    given = own.copy()
    given[0] = own[own != own[0]][0]
    run(out, model, save_data(tmp_path / "d.npz", SAMPLES, given), "--epsilon", 0.3)
    assert [status == "misclassified" for status in statuses(out)] == [True] + [False] * 29
    found = findings(out)
    assert len(found) > 2
    assert all(labels_of(model, [one["x"]])[0] != own[one["row"] - 1] for one in found)
    harrow("replay", out)

    np.save(tmp_path / "x.npy", SAMPLES)
    run(tmp_path / "own", model, tmp_path / "x.npy", "--epsilon", 0.3)
    assert "misclassified" not in statuses(tmp_path / "own")
    assert all(labels_of(model, [one["x"]])[0] != own[one["row"] - 1] for one in findings(tmp_path / "own"))


def test_every_row_breaks_whose_label_can_turn(tmp_path, out):
    model = own_threshold(tmp_path / "m.onnx")
    run(out, model, save_data(tmp_path / "d.npz", SAMPLES, labels_of(model, SAMPLES)), "--epsilon", 0.3)
    near = np.abs(SAMPLES @ WEIGHTS[:, 0] - 0.8) < 0.3 * np.abs(WEIGHTS[:, 0]).sum()
    assert sat_rows(out) == (np.flatnonzero(near) + 1).tolist()


def test_a_cutoff_decides_between_two_probabilities(tmp_path, out):
    fitted = LogisticRegression().fit(X, CLASSES == 0)
    past = fitted.decision_function(SAMPLES) - np.log(0.2 / 0.8)
    data = save_data(tmp_path / "d.npz", SAMPLES, np.int64(past > 0))
    run(out, exported(tmp_path / "m.onnx", fitted), data, "--epsilon", 0.2, "--cutoff", 0.2)
    near = np.abs(past) < 0.2 * np.abs(fitted.coef_).sum()
    assert statuses(out) == np.where(near, "broken", "survived").tolist()
    assert 0 < near.sum() < 30


def heads(path, *names):
    nodes = [
        node("MatMul", ["x", "wide"], ["features"]),
        node("MatMul", ["x", "w"], ["logits"]),
        node("Softmax", ["logits"], ["probabilities"]),
        node("MatMul", ["x", "other"], ["auxiliary"]),
        node("Mul", ["x", "hundred"], ["speed"]),
        node("Reshape", ["features", "pixels"], ["mask"]),
        node("Sigmoid", ["logits"], ["tags"]),
        node("ArgMax", ["logits"], ["label"], axis=1),
        node("Gather", ["probabilities", "one"], ["chance"], axis=1),
    ]
    weights = {"wide": normal(4, 8), "w": WEIGHTS, "other": normal(4, 3, seed=1), "hundred": 100.0}
    return save(path, nodes, weights | {"pixels": [1, 2, 2, 2], "one": [1]}, {"x": [1, 4]}, names)


@pytest.mark.parametrize(
    ("outputs", "flags", "cause"),
    [
        ("features logits", "", "--outputs"),
        ("logits auxiliary", "--labels y.npy", "--outputs"),
        ("logits auxiliary", "--outputs logits,auxiliary", "not one list of classes"),
        ("mask", "", "may score each pixel"),
        ("tags", "", "independent tags"),
        ("tags", "--labels tags.csv", "tags.csv:2: this sample has none or several of its tags"),
        ("label", "--labels binary.npy", "export its scores too"),
        ("chance", "--labels binary.npy", "give the --cutoff"),
        ("logits", "--cutoff 0.3", "one output or two probabilities"),
        ("speed", "--increasing X_0", "--elements"),
    ],
)
def test_outputs_that_could_be_read_in_two_ways_are_refused(tmp_path, out, outputs, flags, cause):
    labels = (SAMPLES @ WEIGHTS).argmax(1)
    for name, array in {"x": SAMPLES, "y": labels, "binary": np.int64(labels == 1)}.items():
        np.save(tmp_path / name, array)
    (tmp_path / "tags.csv").write_text("1,0\n1,1\n0,0\n" * 10)
    model = heads(tmp_path / "m.onnx", *outputs.split())
    assert cause in run(out, model, "x.npy", "--epsilon", 0.1, *flags.split(), cwd=tmp_path, status=2).stderr
    assert not out.exists()


@pytest.mark.parametrize(
    "outputs", ["features logits", "logits probabilities", "label logits", "tags", "mask logits"]
)
def test_labels_settle_which_output_has_the_classes(tmp_path, out, outputs):
    data = save_data(tmp_path / "d.npz", SAMPLES, (SAMPLES @ WEIGHTS).argmax(1))
    run(tmp_path / "plain", heads(tmp_path / "plain.onnx", "logits"), data, "--epsilon", 0.1)
    run(out, heads(tmp_path / "m.onnx", *outputs.split()), data, "--epsilon", 0.1)
    assert statuses(out) == statuses(tmp_path / "plain")
    assert set(statuses(out)) == {"broken", "survived"}


def test_a_property_covers_all_outputs_unless_told_otherwise(tmp_path):
    model = heads(tmp_path / "m.onnx", "probabilities", "speed")
    for name, flags in {"broken": (), "survived": ("--outputs", "probabilities")}.items():
        box = ("--model", model, "--range", "0,1", "--at-most", 5, "--spec-evaluations", 300)
        harrow("run", *box, *flags, "--out", tmp_path / name)
        assert statuses(tmp_path / name) == [name]


@pytest.mark.parametrize(("flag", "broken"), [("--increasing", 0), ("--decreasing", 30)])
def test_a_rounding_error_is_no_violation_of_monotonicity(tmp_path, out, flag, broken):
    steep = LogisticRegression(C=1e4).fit(X, X[:, 0] > 0)
    pd.DataFrame(SAMPLES, columns=list("abcd")).to_csv(tmp_path / "d.csv", index=False)
    run(out, exported(tmp_path / "m.onnx", steep), tmp_path / "d.csv", flag, "a")
    assert summary(out)["sat"] == broken


def test_earlier_findings_are_replayed_by_their_strings_and_columns(tmp_path, out):
    names = [f"n{i:02}" for i in range(1, 60)]

    def release(name, jobs, order):
        table = pd.DataFrame({"job": np.repeat(jobs, len(names)), "town": np.tile(names, len(jobs))})[order]
        bad = (table["job"] == "n30") & (table["town"] == "n40")
        pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), order)), DecisionTreeClassifier())
        onnx.save(to_onnx(pipeline.fit(table, np.where(bad, "bad", "ok")), table[:1]), tmp_path / name)
        return tmp_path / name

    pd.DataFrame({"job": names, "town": names, "y": "ok"}).to_csv(tmp_path / "d.csv", index=False)
    flags = (tmp_path / "d.csv", "--samples", 3, "--column", "*=free")
    run(tmp_path / "old", release("old.onnx", names, ["job", "town"]), *flags, "--spec-evaluations", 50_000)
    run(out, release("new.onnx", ["n00", *names], ["town", "job"]), *flags, "--start-from", tmp_path / "old")
    assert [one["mutator"] for one in findings(out)] == [b"earlier"] * 3
    assert {row["predicted"] for row in results(out)} == {"0"}
