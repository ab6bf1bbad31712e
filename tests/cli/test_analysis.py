"""Stores in pandas and NumPy."""

import shutil

import h5py
import numpy as np
import onnxruntime
import pytest
from classifiers import search
from harness import BREAKS, HOLDS, MODEL, ROOT, harrow, stored_ids
from harrow_analysis.store import read_store

FIXTURES = ROOT / "tests/fixtures"


def test_a_run_is_read_with_its_own_text_and_tensors(out, tmp_path):
    odd = shutil.copy(HOLDS, tmp_path / '=1+1; "NA" #.vnnlib').name
    harrow(
        "run",
        MODEL,
        BREAKS,
        odd,
        "--evaluations",
        5e4,
        "--per-spec",
        3,
        "--seed",
        1,
        "--out",
        out,
        cwd=tmp_path,
    )
    store = read_store(out)
    assert store.results["verdict"].to_dict() == {1: "sat", 2: "unknown"}
    assert store.results.loc[2, ["vnnlib", "message"]].tolist() == [odd, ""]
    assert store.options["input"] == str(tmp_path / odd)
    assert store.findings.index.tolist() == stored_ids(out) != []
    session = onnxruntime.InferenceSession(MODEL)
    for finding in store.findings.index:
        tensors = store.tensors(finding)
        (outputs,) = session.run(None, {session.get_inputs()[0].name: tensors["X"]})
        np.testing.assert_allclose(tensors["Y"], outputs, atol=1e-5)
        assert tensors["linf"] > 0
        assert tensors["original"].shape == (64,)


@pytest.mark.parametrize("block", [1, 1500, 1 << 20])
def test_findings_that_are_read_together_are_those_that_h5py_gives(reader, out, monkeypatch, block):
    monkeypatch.setattr("harrow_analysis.store.BLOCK_BYTES", block)
    search(out, reader.model, reader.data, "--per-spec", 2, epsilon=0.15, evaluations=5000)
    store = read_store(out)
    chosen = store.findings.sample(frac=0.7, replace=True, random_state=0)
    assert len(chosen) > 10
    assert store.tensors_of([]) == []
    with h5py.File(out / "store.h5", locking=False) as file:
        for line, tensors in zip(chosen.to_dict("records"), store.tensors_of(chosen.index), strict=True):
            for kind, name in (("input", "X"), ("output", "Y"), ("original", "original"), ("detail", "l2")):
                wanted = file[f"{kind}s/{line[f'{kind}_stack']}/{name}"][line[f"{kind}_index"]]
                np.testing.assert_array_equal(tensors[name], wanted, strict=True)


def test_a_run_on_data_has_its_classes_and_radii(reader, tmp_path, out):
    names = ["NA", "=1+1", *"cdefghij"]
    (classes := tmp_path / "classes.txt").write_text("\n".join(names))
    search(out, reader.model, reader.data, "--classes", classes, epsilon="0.05,0.15", evaluations=5000)
    store = read_store(out)
    assert store.table("classes")["name"].tolist() == names
    assert store.table("epsilons")["epsilon"].tolist() == [0.05, 0.15]
    assert store.results["label"].tolist() == reader.labels.tolist()


@pytest.mark.parametrize(
    "name", ["store-v1", "store-v2", "store-v2-diff", "store-v3", "store-v4", "store-v5"]
)
def test_every_format_version_opens(name):
    store = read_store(FIXTURES / name / "store.h5")
    assert len(store.findings) > 0
    assert all("X" in store.tensors(finding) for finding in store.findings.index)
    assert store.table("mutators").empty == (name == "store-v1")
    assert store.table("classes").empty == (name != "store-v4")


def test_what_would_be_read_in_part_is_refused(tmp_path):
    with pytest.raises(ValueError, match="harrow merge"):
        read_store(FIXTURES / "store-v1")
    with pytest.raises(FileNotFoundError, match="give the folder"):
        read_store(tmp_path)
    with h5py.File(shutil.copy(FIXTURES / "store-v2/store.h5", tmp_path), "r+") as store:
        store.attrs["format_version"] = 99
    with pytest.raises(ValueError, match="later release"):
        read_store(tmp_path)
