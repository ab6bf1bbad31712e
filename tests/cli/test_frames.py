"""DataFrames and labels on their way to the program, and findings on their way back as `run.table`."""

import csv
import json
import shutil
from pathlib import Path

import h5py
import harness
import harrow
import numpy as np
import pandas as pd
import pytest
from classifiers import save_model
from harrow._data_files import write_table
from harrow._table import frame_of
from onnx import helper
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

BUDGET = {"spec_evaluations": 200, "seed": 1, "quiet": True}
STRINGS = ["-", "007", "NA", "=x", "True", "", "a,b", 'say "x"', " padded ", "# 1", "a;b", "1.50", "é"]
POINTS = np.array([[1, 0], [0, 1], [1, 0], [0, 1], [0, 1], [1, 1]])
CLASSES = POINTS.argmax(1)


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def larger(desk):
    """Says which of its two inputs is larger, where the first counts double."""
    return save_model(
        desk / "larger.onnx", [helper.make_node("Mul", ["x", "w"], ["y"])], {"w": [2, 1]}, [1, 2]
    )


def pipeline_for(jobs, names=("no", "yes")):
    """A fitted pipeline, saved as m.onnx, with its table and the labels that it gives."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"job": np.resize(jobs, 26), "pay": np.float32(random.uniform(10, 90, 26))})
    steps = make_column_transformer((OneHotEncoder(), ["job"]), (StandardScaler(), ["pay"]))
    fitted = make_pipeline(steps, LogisticRegression()).fit(table, np.take(names, table["pay"] > 50))
    Path("m.onnx").write_bytes(to_onnx(fitted, table[:1]).SerializeToString())
    return fitted, table, fitted.predict(table)


@pytest.mark.parametrize(
    "jobs", [STRINGS, ["007", "010"], ["7", "10"], ["True", "False"]], ids=lambda x: x[0]
)
def test_findings_have_the_tables_own_strings_and_numbers(jobs):
    fitted, table, labels = pipeline_for(jobs)
    run = harrow.run("m.onnx", table.astype({"job": "category"}), labels=labels, epsilon=80, **BUDGET)
    original, found = (run.table.xs(part, level="part") for part in ("original", "found"))
    assert list(original["job"]) == list(found["job"]) == list(table["job"])
    assert np.array_equal(np.float32(original["pay"]), table["pay"])
    assert (fitted.predict(found) != labels).all()


def test_the_store_says_which_columns_hold_strings():
    lines = [(1, "original", ["7", "TRUE", "", "007", "0.1"]), (1, "found", ["", "0", "2", "8", "1e+20"])]
    table = frame_of((tuple("abcde"), (0,)), lines)
    expected = {"a": ["7", ""], "b": [True, False], "c": [np.nan, 2], "d": [7, 8], "e": [0.1, 1e20]}
    pd.testing.assert_frame_equal(table.reset_index(drop=True), pd.DataFrame(expected))


def test_in_an_older_store_a_string_never_becomes_a_number_that_is_spelled_otherwise():
    cells = [["007", "1.50", "True", "NA", "1,50", "30.0"], ["007", "1.50", "True", "3", "2", "31"]]
    table = frame_of((tuple("abcdef"), None), [(1, "original", cells[0]), (1, "found", cells[1])])
    assert table.to_numpy().tolist() == [[*cells[0][:4], 1.5, 30], [*cells[1][:4], 2, 31]]


def exported(folder):
    harness.harrow("export", folder, "--format=csv", "--to=found")
    return pd.read_csv("found/counterexamples.csv", index_col=[0, 1], float_precision="round_trip")


@pytest.mark.parametrize(
    "flags",
    [
        {"epsilon": [0.1, 0.5]},
        {"epsilon": 0.5, "per_spec": 3},
        {"epsilon": 0.5, "target": "all", "keep_going": True},
    ],
)
def test_the_findings_are_those_of_the_export(reader, flags):
    run = harrow.run(reader.model, reader.data, samples=12, **flags, **BUDGET)
    assert len(run.table) >= 4
    pd.testing.assert_frame_equal(run.table, exported(run.folder))


@pytest.mark.parametrize("name", ["store-v1", "store-v2", "store-v4"])
def test_a_run_of_an_earlier_release_has_a_table(name):
    shutil.copytree(harness.ROOT / "tests/fixtures" / name, "old")
    harness.harrow("merge", "old")
    pd.testing.assert_frame_equal(harrow.Run("old").table, exported("old"))


def test_a_run_without_findings_has_an_empty_table(larger):
    table = harrow.run(larger, (np.float32(POINTS), CLASSES), epsilon=0.1, **BUDGET).table
    assert (len(table), table.index.names) == (0, ["row", "part"])


def test_a_damaged_table_is_named(larger):
    run = harrow.run(larger, pd.DataFrame(POINTS, columns=["a", "b"]), labels=CLASSES, epsilon=1, **BUDGET)
    with h5py.File(run.folder / "store.h5", "r+") as store:
        assert json.loads(store["details/0/table"][0].tobytes())["columns"] == ["a", "b"]
        store["details/0/table"][0, 0] = 0
    with pytest.raises(harrow.InputError, match=r"store\.h5: a finding's table is damaged"):
        _ = run.table


@pytest.mark.parametrize("seed", range(5))
def test_any_column_reads_back_from_its_file(desk, seed):
    random = np.random.default_rng(seed)
    reals, wholes = (
        random.normal(size=20) * 10.0 ** random.integers(-4, 4, 20),
        random.integers(2**62, size=20),
    )
    texts = ["".join(random.choice(list(" ,;\"'\n\t#07a"), 3)) for _ in range(20)]
    kinds = {"float64": reals, "float32": reals, "float16": reals, "Float32": reals, "Int64": wholes}
    kinds |= {"boolean": reals > 0, "string": texts}
    table = pd.DataFrame({kind: pd.Series(values).astype(kind) for kind, values in kinds.items()})
    table = table.mask(random.random(table.shape) < 0.2)
    table["category"] = table["Int64"].astype("category")
    write_table(table, desk / "t.csv")
    readers = {"float64": float, "Int64": int, "category": int, "string": str, "boolean": "True".__eq__}
    with (desk / "t.csv").open(newline="") as file:
        for row, (_, given) in zip(csv.DictReader(file), table.astype(object).iterrows(), strict=True):
            for name, cell in row.items():
                if pd.isna(given[name]):
                    assert cell == ("" if name == "string" else "nan")
                else:
                    assert readers.get(name, np.float32)(cell) == given[name], name


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ([5, 3], ["X_5", "X_3"]),
        (["2019", "2020"], ["_2019", "_2020"]),
        (["pay", "2020"], ["pay", "2020"]),
        (["a, b", "c;d"], ["a, b", "c;d"]),
        (pd.MultiIndex.from_tuples([("pay", "mean"), ("age", "")]), ["pay_mean", "age"]),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", ["bool", "Int64"])
def test_no_heading_is_taken_for_a_row(larger, columns, names, kind):
    index = pd.MultiIndex.from_product([["a", "b"], [3, 2, 1]], names=["shop", "day"])
    table = pd.DataFrame(POINTS, index, columns).astype(kind)
    run = harrow.run(larger, table, labels=pd.Series(CLASSES, index), epsilon=1, **BUDGET)
    original = run.table.xs("original", level="part")
    assert list(original) == names
    assert original.to_numpy().tolist() == POINTS.tolist()
    assert run.clean_accuracy == 1


@pytest.mark.parametrize("columns", [["a", "a"], [1, "X_1"]], ids=str)
def test_columns_with_one_name_are_refused(larger, columns):
    with pytest.raises(harrow.InputError, match="several columns called"):
        harrow.run(larger, pd.DataFrame(POINTS, columns=columns), epsilon=1)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(CLASSES, dtype="Int64"),
        pd.Series(CLASSES, dtype="boolean"),
        pd.Series(CLASSES, dtype=object),
        pd.Categorical(CLASSES, categories=[1, 0]),
        pd.DataFrame({"y": CLASSES}),
        pd.DataFrame({"y": np.take(["ant", "bee"], CLASSES)}),
        pd.get_dummies(CLASSES, dtype="boolean"),
        pd.Series(CLASSES, index=range(10, 16)),
    ],
)
def test_labels_mean_the_same_in_any_of_pandas_forms(larger, labels):
    run = harrow.run(larger, pd.DataFrame(POINTS), labels=labels, epsilon=1, **BUDGET)
    assert list(run.results["label"]) == list(CLASSES)


@pytest.mark.parametrize("names", [("NA", "EU"), ("# a", "b, c"), (" no", " yes"), ("007", "010")], ids=str)
def test_labels_keep_their_spelling(names):
    _, table, labels = pipeline_for(["baker", "clerk"], names)
    assert harrow.run("m.onnx", (table, pd.Series(labels)), epsilon=1, **BUDGET).clean_accuracy == 1


@pytest.mark.parametrize(
    "labels", [["a", "b", np.nan], pd.Series([0, 1, None], dtype="Int64"), [0, 1, np.nan]]
)
def test_a_missing_label_is_refused(larger, labels):
    with pytest.raises(harrow.InputError, match="row 3 has no label"):
        harrow.run(larger, np.float32(POINTS[:3]), labels=labels, epsilon=1)


def test_labels_whose_index_has_another_order_are_refused(larger):
    table, labels = pd.DataFrame(POINTS).sample(frac=1, random_state=0), pd.Series(CLASSES)
    with pytest.raises(harrow.InputError, match=r"labels\.loc\[data\.index\]"):
        harrow.run(larger, (table, labels), epsilon=1)
    assert harrow.run(larger, (table, labels.loc[table.index]), epsilon=1, **BUDGET).clean_accuracy == 1
