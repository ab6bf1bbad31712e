"""A run and its inputs may move, and have any names."""

import os
import shutil

import onnx
import pytest
from classifiers import search
from harness import BREAKS, HOLDS, MODEL, harrow, statuses, summary


@pytest.fixture
def project(tmp_path):
    """A folder with a list, its files, external weights, a second model and a run."""
    folder = tmp_path / "old/project"
    for name in ("onnx", "specs", "more"):
        (folder / name).mkdir(parents=True)
    onnx.save(onnx.load(MODEL), folder / "onnx/m.onnx", save_as_external_data=True, location="m.data")
    shutil.copy(MODEL, folder / "more/other.onnx")
    shutil.copy(BREAKS, folder / "specs/a.vnnlib")
    shutil.copy(HOLDS, folder / "specs/b.vnnlib")
    (folder / "l.csv").write_text("onnx/m.onnx,specs/a.vnnlib,1\nonnx/m.onnx,specs/b.vnnlib,1\n")
    flags = ("--ensemble", "more/other.onnx", "--evaluations", 2e4, "--seed", 1, "--out", "runs/a")
    harrow("run", "l.csv", *flags, cwd=folder)
    assert statuses(folder / "runs/a") == ["broken", "survived"]
    return folder


def test_a_run_that_moves_with_its_inputs_replays_and_resumes_from_anywhere(tmp_path, project):
    for attempt in (2, 3):
        project = project.rename(tmp_path / f"place {attempt}")
        run = project / "runs/a"
        assert "1 of 1" in harrow("replay", run, cwd="/").stdout
        harrow("run", "--resume", "--out", run, "--evaluations", attempt * 2e4, cwd="/")
        assert (summary(run)["attempts"], statuses(run)) == (attempt, ["broken", "survived"])
    harrow("minimize", run, cwd="/")


def test_where_the_inputs_lie_elsewhere_their_hashes_say_which_are_right(tmp_path, project):
    run = (project / "runs/a").rename(tmp_path / "a")
    (tmp_path / "far").mkdir()
    inputs = project.rename(tmp_path / "far/inputs")
    shutil.copy(HOLDS, tmp_path / "a.vnnlib")  # of the right name, and nearer
    harrow("replay", run, cwd="/", status=1)
    harrow("replay", run, cwd=inputs)
    resume = ("run", inputs / "l.csv", "--ensemble", inputs / "more/other.onnx", "--resume", "--out", run)
    for name, fault in (("specs/a.vnnlib", "row 1 was"), ("onnx/m.data", "has changed")):
        content = (inputs / name).read_bytes()
        (inputs / name).write_bytes(content + b" ")
        assert fault in harrow(*resume, cwd="/", status=2).stderr
        (inputs / name).write_bytes(content)
    harrow(*resume, "--evaluations", 4e4, cwd="/")
    harrow("run", "--resume", "--out", run, "--evaluations", 6e4, cwd="/")
    harrow("replay", run, cwd="/")


def test_a_run_on_data_moves_too(tmp_path, reader):
    (tmp_path / "a").mkdir()
    search(tmp_path / "a/run", *(shutil.copy(file, tmp_path / "a") for file in (reader.model, reader.data)))
    run = (tmp_path / "a").rename(tmp_path / "b") / "run"
    harrow("replay", run)
    harrow("run", "--resume", "--out", run, "--evaluations", 4e4)
    assert summary(run)["errors"] == 0


@pytest.mark.parametrize("name", ["a\nb", "a\ninput = b", "a\r\\n'\"#; $'x", " \t", os.fsdecode(b"\xff\n")])
def test_any_file_name_survives_job_ini(tmp_path, out, name):
    model, other, spec = (
        shutil.copy(file, tmp_path / f"{name}{ending}")
        for file, ending in ((MODEL, ".onnx"), (MODEL, "2.onnx"), (BREAKS, f".vnnlib{name}"))
    )
    harrow("run", model, spec, "--ensemble", other, "--seed", 1, "--quiet", "--out", out)
    harrow("run", "--resume", "--out", out)
    harrow("replay", out)
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "again")
    assert (tmp_path / "again/job.ini").read_bytes() == (out / "job.ini").read_bytes()
    assert summary(tmp_path / "again")["sat"] == 1
