"""Damage to a run's folder is named, and worked around where it can be."""

import shutil

import h5py
import pytest
from classifiers import findings, save_data, search
from harness import (
    BREAKS,
    HOLDS,
    MODEL,
    ROOT,
    harrow,
    is_counterexample,
    published_ids,
    statuses,
    summary,
    with_fault,
)
from harrow_analysis.store import read_sweep

FIXTURES = ROOT / "tests/fixtures"


def flip(file, dataset):
    with h5py.File(file) as store:
        offset = store[dataset].id.get_offset()
    content = bytearray(file.read_bytes())
    content[offset] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("dataset", ["inputs/0/X", "outputs/0/Y", "originals/0/original"])
def test_a_damaged_finding_is_never_exported_and_its_row_is_searched_again(tmp_path, out, dataset):
    harrow("run", MODEL, BREAKS, "--evaluations", 1e5, "--seed", 1, "--out", out)
    flip(out / "store.h5", dataset)
    for _ in ("as it is", "merged"):
        assert "row 1, finding" in harrow("export", out, "--to", tmp_path / "w", status=2).stderr
        assert not list((tmp_path / "w").iterdir())
        assert "damaged" in harrow("replay", out, status=1).stderr
        harrow("merge", out)
    assert statuses(out) == ["error"]
    harrow("run", "--resume", "--out", out)
    harrow("replay", out)
    harrow("export", out, "--to", tmp_path / "w")
    assert is_counterexample(MODEL, BREAKS, (tmp_path / "w/1.txt").read_text())


def test_a_report_shows_no_damaged_finding_and_leaves_the_store_as_it_is(out):
    harrow("run", MODEL, BREAKS, "--evaluations", 1e5, "--seed", 1, "--out", out)
    for cards in (1, 0):
        before = (out / "store.h5").read_bytes()
        harrow("report", out)
        assert (out / "report.html").read_text().count("<article>") == cards
        assert (out / "store.h5").read_bytes() == before
        flip(out / "store.h5", "inputs/0/X")


def test_in_a_store_without_checksums_a_findings_id_shows_damage(tmp_path):
    run = shutil.copytree(FIXTURES / "store-v2", tmp_path / "run")
    flip(run / "store.h5", "inputs/0/X")
    assert "damaged" in harrow("export", run, "--to", tmp_path / "w", status=2).stderr
    assert len(list((tmp_path / "w").iterdir())) == 1


def test_a_damaged_column_is_named(out):
    harrow("run", MODEL, BREAKS, HOLDS, "--evaluations", 1e4, "--seed", 1, "--out", out)
    flip(out / "store.h5", "findings/row")
    assert "/findings/row does not match" in harrow("status", out, status=2).stderr


@pytest.mark.parametrize("damage", ["cut", "flipped", "segment"])
def test_a_run_resumes_without_its_damaged_checkpoint(out, damage):
    harrow("run", MODEL, BREAKS, HOLDS, "--evaluations", 1e4, "--seed", 1, "--out", out)
    file = out / ("segments/a1-r0-000009-checkpoint.h5" if damage == "segment" else "checkpoint.h5")
    file.parent.mkdir(exist_ok=True)
    if damage == "flipped":
        flip(file, "state/0/positions")
    else:
        file.write_bytes((out / "checkpoint.h5").read_bytes()[:3000])
    assert f"warning: {file}: " in harrow("run", "--resume", "--out", out, "--evaluations", 3e4).stderr
    assert statuses(out) == ["broken", "survived"]
    assert "warning" not in harrow("run", "--resume", "--out", out, "--evaluations", 5e4).stderr


def test_a_sweep_goes_by_the_store_where_a_summary_is_damaged_and_notices_a_changed_model(tmp_path, reader):
    model = shutil.copy(MODEL, tmp_path)
    (tmp_path / "job.ini").write_text(f"input = {model}\ninput = {BREAKS}\n[sweep]\nrepeats = 1\n")
    sweep = ("sweep", tmp_path / "job.ini", "--out", tmp_path / "runs")
    harrow(*sweep)
    (file,) = tmp_path.glob("runs/*/summary.json")
    file.write_text("{")
    again = harrow(*sweep)
    assert (f"warning: {file}: " in again.stderr, "skipped 1" in again.stdout) == (True, True)
    with pytest.warns(UserWarning, match="damaged"):
        assert read_sweep(tmp_path / "runs")["state"].tolist() == ["damaged"]
    shutil.copy(reader.model, model)
    assert harrow(*sweep, "--list").stdout.startswith("outdated")
    assert f"{model}: this file has changed" in harrow(*sweep, status=2).stderr


def test_minimize_and_diagnose_keep_to_a_budget_and_keep_what_is_done(reader, tmp_path, out):
    several_batches = save_data(tmp_path / "many.npz", *(part[:1200] for part in reader.training))
    search(out, reader.model, several_batches, evaluations=100_000)
    assert "Stopped early, with" in harrow("minimize", out, "--time", 1e-9).stdout
    assert "Stopped early" in harrow("diagnose", out, "--time", 1e-9).stderr
    assert not (out / "diagnosis.json").exists()
    # The signal comes as the first batch is saved. tests/workflow has the stops inside a batch.
    env = with_fault("stop", 1, "*/segments/*", tmp_path / "published")
    harrow("minimize", out, "--engine", "torch", env=env, status=75)
    done = {finding["id"] for finding in findings(out, "minimized")}
    assert done == published_ids(tmp_path / "published")
    assert 0 < len(done) < summary(out)["sat"]
    assert "Stopped" not in harrow("minimize", out).stdout
    assert len(findings(out, "minimized")) == summary(out)["sat"]
