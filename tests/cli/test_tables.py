"""Tables, and the properties that need no VNN-LIB."""

import subprocess
import sys

import harrow as package
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from deployed import node, save
from harness import ROOT, harrow, results, sat_rows, statuses, summary
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

FEATURES = ["age", "income", "job", "sex"]


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    subprocess.run([sys.executable, ROOT / "examples/loans/train.py"], cwd=folder, check=True)
    return folder


def run(out, folder, *flags, model="loans.onnx", data=("--data", "loans.csv"), **how):
    budget = ("--evaluations", 40_000, "--seed", 1, "--out", out)
    return harrow("run", "--model", model, *data, *flags, *budget, cwd=folder, **how)


def granted(model, rows):
    """The probability that ONNX Runtime gives each row."""
    session = onnxruntime.InferenceSession(model)
    kinds = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(int64)": np.int64}
    feed = {port.name: rows[[port.name]].to_numpy(kinds[port.type]) for port in session.get_inputs()}
    return np.array([scores["granted"] for scores in session.run(None, feed)[1]])


def parts(out, *names):
    """Of the counterexamples, each by row."""
    harrow("replay", out)
    table = package.Run(out).table
    assert len(table) > 0
    return [table.xs(name, level="part") for name in names]


def assert_could_exist(found, data):
    assert list(found) == FEATURES
    assert found["age"].dtype == np.int64
    for name in ("age", "income"):
        assert found[name].between(data[name].min(), data[name].max()).all()
    assert set(found["job"]) <= set(data["job"])


def test_a_pipelines_findings_are_rows_that_could_exist(loans, out):
    rules = ("--column", "income=radius:5%", "--column", "job=free")
    said = run(out, loans, "--epsilon", 2.5, *rules).stderr
    data = pd.read_csv(loans / "loans.csv")
    original, found = parts(out, "original", "found")
    assert_could_exist(found, data)
    assert "labels:     column 'decision', as the model's own labels" in said
    assert summary(out)["engines"] == ["simd"]
    assert summary(out)["clean_accuracy"] > 0.9
    assert (found["sex"] == original["sex"]).all()
    assert (found["job"] != original["job"]).any()
    assert (found["age"] - original["age"]).abs().max() == 2
    assert 4 < (found["income"] - original["income"]).abs().max() <= 0.05 * np.ptp(data["income"]) + 1e-4
    was_granted = data["decision"].to_numpy()[found.index - 1] == "granted"
    assert ((granted(loans / "loans.onnx", found) > 0.5) != was_granted).all()
    harrow("report", out)
    assert "<td>income</td>" in (out / "report.html").read_text()


def test_fairness_finds_just_the_rows_that_the_other_sex_would_change(loans, out):
    run(out, loans, "--protected", "sex")
    data = pd.read_csv(loans / "loans.csv")
    other = data.assign(sex=data["sex"].map({"male": "female", "female": "male"}))
    changes = (granted(loans / "loans.onnx", data) > 0.5) != (granted(loans / "loans.onnx", other) > 0.5)
    assert sat_rows(out) == (np.flatnonzero(changes) + 1).tolist()
    first, second = parts(out, "first", "second")
    assert (first != second).sum().to_dict() == {"age": 0, "income": 0, "job": 0, "sex": changes.sum()}


def test_a_list_in_python_means_the_same_whatever_files_exist(loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sex").touch()
    flags = {"protected": ["sex", "job"], "samples": 5, "spec_evaluations": 50}
    folder = package.run(loans / "loans.onnx", loans / "loans.csv", **flags).folder
    assert "protected = sex,job\n" in (folder / "job.ini").read_text()


def test_monotonicity_finds_nearly_every_row_with_a_dip(loans, out):
    run(out, loans, "--increasing", "income", "--tolerance", 0.1)
    data = pd.read_csv(loans / "loans.csv")
    incomes = np.linspace(data["income"].min(), data["income"].max(), 200)
    curves = np.array([granted(loans / "loans.onnx", data.assign(income=income)) for income in incomes])
    dips = (np.maximum.accumulate(curves) - curves).max(0) > 0.1
    first, second = parts(out, "first", "second")
    assert len(first) >= 0.9 * dips.sum() > 10
    assert (second["income"] > first["income"]).all()
    assert first.drop(columns="income").equals(second.drop(columns="income"))
    assert (granted(loans / "loans.onnx", first) - granted(loans / "loans.onnx", second) > 0.1).all()


@pytest.mark.parametrize(
    "flags",
    [
        ("--epsilon", 3, "--column", "job=free"),
        ("--protected", "sex,job"),
        ("--increasing", "income", "--decreasing", "age"),
    ],
)
def test_written_specs_break_as_the_run_does_and_keep_their_names(loans, tmp_path, out, flags):
    run(out, loans, *flags, "--samples", 20)
    harrow(
        "spec",
        "--model",
        "loans.onnx",
        "--data",
        "loans.csv",
        *flags,
        "--samples",
        20,
        "--to",
        tmp_path / "s",
        cwd=loans,
    )
    harrow(
        "run", tmp_path / "s/instances.csv", "--evaluations", 40_000, "--seed", 1, "--out", tmp_path / "again"
    )
    again = [
        int(row["vnnlib"].split("/")[1].split(".")[0])
        for row in results(tmp_path / "again")
        if row["verdict"] == "sat"
    ]
    assert again == sat_rows(out)
    assert_could_exist(package.Run(tmp_path / "again").table, pd.read_csv(loans / "loans.csv"))


@pytest.mark.parametrize(
    "last", [LogisticRegression(), RandomForestClassifier(5, max_depth=4, random_state=0)]
)
def test_other_pipelines_from_python(loans, tmp_path, out, last):
    data = pd.read_csv(loans / "loans.csv")
    features = data[FEATURES].astype({"income": "float32"})
    steps = (
        (StandardScaler(), ["income"]),
        (StandardScaler(), ["age"]),
        (OneHotEncoder(), ["job"]),
        (OrdinalEncoder(), ["sex"]),
    )
    pipeline = make_pipeline(make_column_transformer(*steps), last).fit(features, data["decision"])
    (model := tmp_path / "m.onnx").write_bytes(to_onnx(pipeline, features[:1]).SerializeToString())
    rules = {"age": "radius:5", "income": ["5..200", "radius:5"]}
    ended = package.run(
        model,
        features[FEATURES[::-1]],
        labels=data["decision"],
        column=rules,
        evaluations=20_000,
        seed=1,
        out=out,
        quiet=True,
    )
    assert ended.clean_accuracy == pipeline.score(features, data["decision"])
    assert ended.summary["engines"] == ["simd" if isinstance(last, LogisticRegression) else "trees"]
    (found,) = parts(out, "found")
    assert found["age"].dtype == np.int64
    assert (pipeline.predict(found) != data["decision"].to_numpy()[found.index - 1]).all()


def test_a_string_that_the_model_refuses_fails_its_row_alone(loans, tmp_path, out):
    (tmp_path / "t.csv").write_text("age,income,job,sex\n30,50,baker,male\n40,60,pilot,female\n")
    flags = ("--data", tmp_path / "t.csv", "--epsilon", 1, "--evaluations", 1000, "--out", out)
    harrow("run", "--model", loans / "loans.onnx", *flags, "--no-check-reading", status=2)
    assert [row["verdict"] == "error" for row in results(out)] == [False, True]
    assert "t.csv:3: column 'job' has 'pilot', which the model does not know" in results(out)[1]["message"]


def exported(path, features, labels, *steps, last=None):
    pipeline = make_pipeline(make_column_transformer(*steps), last or LogisticRegression())
    first = features[:1] if isinstance(features, pd.DataFrame) else np.float32(features[:1])
    path.write_bytes(to_onnx(pipeline.fit(features, labels), first).SerializeToString())
    return path


def test_a_second_model_may_order_its_inputs_and_strings_otherwise(loans, tmp_path, out):
    data = pd.read_csv(loans / "loans.csv").astype({"age": "float32", "income": "float32"})
    scaled = (StandardScaler(), ["age", "income"])
    imputed = make_pipeline(SimpleImputer(strategy="constant", missing_values=""), OneHotEncoder())
    first = exported(tmp_path / "a.onnx", data[FEATURES], data["decision"], scaled, (imputed, ["job", "sex"]))
    second = exported(
        tmp_path / "b.onnx", data[FEATURES[::-1]], data["decision"], scaled, (OneHotEncoder(), ["sex", "job"])
    )
    near = ("--epsilon", 5, "--column", "job=free", "--samples", 20)
    run(tmp_path / "agreement", loans, *near, "--agrees-with", second, "--tolerance", 0.01, model=first)
    assert set(statuses(tmp_path / "agreement")) == {"survived"}
    run(out, loans, *near, model=first)
    broken = len(sat_rows(out))
    assert broken > 0
    assert f"{broken} of {broken}" in harrow("transfer", out, second).stdout


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
def test_numbers_that_the_model_encodes_are_categories(tmp_path, out, encoder):
    random = np.random.default_rng(0)
    x = np.column_stack([random.uniform(0, 9, 30).round(2), random.choice([10, 20, 50], 30)])
    labels = np.int64(x[:, 0] > 4)
    exported(tmp_path / "m.onnx", x, labels, ("passthrough", [0]), (encoder, [1]))
    pd.DataFrame({"size": x[:, 0], "zone": x[:, 1], "y": labels}).to_csv(tmp_path / "d.csv")
    run(out, tmp_path, "--epsilon", 2, model="m.onnx", data=("--data", "d.csv"))
    assert set(parts(out, "found")[0]["zone"]) <= {10, 20, 50}


def test_what_would_give_a_wrong_answer_is_refused(loans, tmp_path, out):
    data = pd.read_csv(loans / "loans.csv")
    for message, table in {
        "but not 'sex'": data.rename(columns={"sex": "gender"}),
        "are not the model's": data.replace({"granted": "approved"}),
    }.items():
        table.to_csv(tmp_path / "d.csv", index=False)
        assert (
            message in run(out, loans, "--epsilon", 1, data=("--data", tmp_path / "d.csv"), status=2).stderr
        )
    svc = exported(
        tmp_path / "svc.onnx",
        data[["income"]].astype("float32"),
        data["decision"],
        (StandardScaler(), ["income"]),
        last=SVC(),
    )
    assert "probability=True" in run(out, loans, "--increasing", "income", model=svc, status=2).stderr


def test_labels_are_those_of_the_model_and_need_not_count_from_0(tmp_path, out):
    x = np.float32([[0, 0], [0, 5], [5, 0]] * 3) + np.float32(np.arange(9))[:, None] / 10
    fitted = LogisticRegression().fit(x, [1, 2, 3] * 3)
    (tmp_path / "m.onnx").write_bytes(to_onnx(fitted, x[:1]).SerializeToString())
    np.savez(tmp_path / "d.npz", x=x[[0, 1]], y=[1, 2])
    run(out, tmp_path, "--epsilon", 0.1, model="m.onnx", data=("--data", "d.npz"))
    assert statuses(out) == ["survived"] * 2


@pytest.fixture
def curves(tmp_path):
    """y = (x0 - x1 * x1, x0), and a copy whose first output is 0.1 higher."""
    nodes = [
        node("Mul", ["x", "x"], ["q"]),
        node("MatMul", ["q", "a"], ["m"]),
        node("Gemm", ["x", "b", "m"], ["s"]),
        node("Add", ["s", "c"], ["y"]),
    ]
    for name, shift in (("m.onnx", 0.0), ("copy.onnx", 0.1)):
        save(
            tmp_path / name,
            nodes,
            {"a": [[0, 0], [-1.0, 0]], "b": [[1.0, 1], [0, 0]], "c": [shift, 0]},
            {"x": [1, 2]},
        )
    return tmp_path


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--at-least -1.9", "broken"),
        ("--at-least -1.9 --elements 1", "survived"),
        ("--at-least -2 --at-most 1", "survived"),
        ("--at-most 0.99", "broken"),
        ("--increasing X_0 --elements 0,1", "survived"),
        ("--decreasing X_0 --elements all", "broken"),
        ("--decreasing X_1 --elements 0", "broken"),
        ("--increasing X_0 --decreasing X_1 --elements 0 --column X_1=0..1", "survived"),
        ("--increasing X_0,X_1 --elements 0 --column X_1=0..1", "broken"),
        ("--protected X_1 --tolerance 0.9", "broken"),
        ("--protected X_1 --tolerance 0.9 --column X_1=is:-1,is:1", "survived"),
        ("--protected X_0", "survived"),
        ("--agrees-with copy.onnx --tolerance 0.09", "broken"),
        ("--agrees-with copy.onnx --tolerance 0.11", "survived"),
        ("--agrees-with copy.onnx", "broken"),
        ("--agrees-with copy.onnx --column X_1=0.5..1", "survived"),
    ],
)
def test_a_property_on_a_box_and_its_written_spec(curves, out, flags, status):
    box = ("--model", "m.onnx", "--range=-1,1", *flags.split())
    budget = ("--evaluations", 10_000, "--seed", 1)
    harrow("run", *box, *budget, "--out", out, cwd=curves)
    harrow("replay", out)
    harrow("spec", *box, "--to", "specs", cwd=curves)
    harrow("run", "specs/instances.csv", *budget, "--out", "again", cwd=curves)
    assert statuses(out) == statuses(curves / "again") == [status]
    assert summary(out)["samples"] == 0
    if status == "broken":
        harrow("export", out, "--to", out)
        row = results(curves / "again")[0]
        harrow("replay", row["onnx"], row["vnnlib"], out / "1.txt", cwd=curves / "specs")


def test_a_job_file_holds_a_property_and_the_run_resumes(loans, out):
    (loans / "fair.ini").write_text(
        "model = loans.onnx\nprotected = sex\ncolumn = age=18..80,whole\ncolumn = income=0..200\n"
    )
    harrow("run", "--job", loans / "fair.ini", "--evaluations", 10_000, "--seed", 1, "--out", out)
    first, second = parts(out, "first", "second")
    assert (first["sex"] != second["sex"]).all()
    harrow("run", "--resume", "--out", out)
    assert statuses(out) == ["broken"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--protected", "race"), "the model has no column 'race'; it has 'age', 'income'"),
        (("--increasing", "job"), "strings, which have no order"),
        (("--column", "age=old"), "--column: expected NAME="),
        (("--column", "job=is:pilot,free"), "'pilot' is no value that the model knows"),
        (("--epsilon", 0.5, "--column", "income=fixed"), "no column can change"),
        (("--epsilon", 1, "--column", "age=30..40"), "loans.csv:2: column 'age' has"),
        (("--epsilon", 0.5, "--column", "income=fixed", "--tolerance", 0.1), "no column can change"),
        (("--decreasing", "age", "--column", "age=radius:0.5"), "a radius of 0.5 cannot change"),
        (("--protected", "sex", "--at-most", 1), "a run checks one property"),
    ],
)
def test_a_mistake_is_explained(loans, out, flags, message):
    assert message in run(out, loans, *flags, status=2).stderr


def test_a_row_with_a_gap_fails_alone(loans, tmp_path, out):
    data = pd.read_csv(loans / "loans.csv")[:3]
    data.loc[1, "income"] = None
    data.to_csv(tmp_path / "d.csv", sep=";", decimal=",", encoding="utf-16")
    said = run(out, loans, "--epsilon", 1, data=("--data", tmp_path / "d.csv"), status=2).stderr
    assert "d.csv:3: column 'income' has no value" in said
    assert [status == "error" for status in statuses(out)] == [False, True, False]
