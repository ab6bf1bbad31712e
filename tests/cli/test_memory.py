"""Memory follows the lanes and the limits, not the size of the data or of the store."""

import gzip
import shutil

import h5py
import numpy as np
import pytest
from classifiers import box_spec, random_problem, save_model, search
from harness import BREAKS, MODEL, peak_mebibytes, results, statuses, summary
from onnx import helper

ONE_THREAD = ("--seed", 1, "--threads", 1, "--quiet")


@pytest.fixture(scope="module")
def least(tmp_path_factory):
    """What the smallest run takes."""
    return peak_mebibytes("run", MODEL, BREAKS, *ONE_THREAD, "--out", tmp_path_factory.mktemp("least"))


def test_ten_times_the_samples_take_no_more_memory(tmp_path):
    model, data = random_problem(tmp_path, [3, 64, 64], 6000)  # 70 MiB, and 3 GiB as specs
    run = ("run", "--model", model, "--data", data, "--epsilon", 1e-6, "--batch", 64, *ONE_THREAD)
    few, many = (
        peak_mebibytes(*run, "--samples", count, "--evaluations", 8000, "--out", tmp_path / str(count))
        for count in (600, 6000)
    )
    assert many < few + 30


@pytest.mark.parametrize("budget", [("--evaluations", 4e4), ("--time", 1.5)])
def test_spec_memory_bounds_the_specs(tmp_path, out, budget):
    model, _ = random_problem(tmp_path, [3, 32, 32], 1)
    spec = box_spec(tmp_path / "0.vnnlib", 0, 1, "(>= Y_0 1e9)", inputs=3072, outputs=10)
    for row in range(1, 800):  # 100 MiB when open
        (tmp_path / f"{row}.vnnlib").hardlink_to(spec)
    specs = sorted(tmp_path.glob("*.vnnlib"))
    flags = (*budget, "--batch", 64, "--spec-memory", 40, *ONE_THREAD)
    one = peak_mebibytes("run", model, spec, *flags, "--out", tmp_path / "one")
    assert peak_mebibytes("run", model, *specs, *flags, "--out", out) < one + 1.5 * 40


@pytest.mark.parametrize("budget", [("--evaluations", 5e3), ("--time", 1.5)])
def test_model_memory_bounds_the_models_and_their_lanes(tmp_path, out, least, budget):
    node = helper.make_node
    weights = {"w": np.random.default_rng(0).normal(size=(4096, 128)), "v": np.ones((128, 1))}  # 2 MiB
    nodes = [node("MatMul", ["x", "w"], ["g"]), node("Tanh", ["g"], ["h"]), node("MatMul", ["h", "v"], ["y"])]
    model = save_model(tmp_path / "0.onnx", nodes, weights, [1, 4096])
    box_spec(tmp_path / "s.vnnlib", 0, 1, "(>= Y_0 1e9)", inputs=4096, outputs=1)
    for row in range(1, 24):
        (tmp_path / f"{row}.onnx").hardlink_to(model)
    (tmp_path / "l.csv").write_text("".join(f"{row}.onnx,s.vnnlib,1\n" for row in range(24)))
    flags = (*budget, "--model-memory", 80, *ONE_THREAD)
    assert peak_mebibytes("run", tmp_path / "l.csv", *flags, "--out", out) < least + 1.5 * 80


def test_commands_stream_through_a_store_that_holds_each_original_once(tmp_path, out, least):
    search(
        out, *random_problem(tmp_path, [3, 128, 128], 2), "--per-spec", 400, "--batch", 64, evaluations=1e6
    )
    assert summary(out)["violations"] == 800
    with h5py.File(out / "store.h5") as store:
        assert len(store["originals/0/original"]) == 2
    assert (out / "store.h5").stat().st_size > 60 * 2**20
    for command in (("status",), ("merge",), ("export", "--format", "npy", "--to", tmp_path / "w")):
        assert peak_mebibytes(command[0], out, *command[1:]) < least + 30


def test_every_way_to_save_an_array_gives_the_same_run(tmp_path):
    model, data = random_problem(tmp_path, [3, 8, 8], 300)
    x, y = np.load(data).values()
    np.savez_compressed(tmp_path / "deflated.npz", x=x, y=y)
    np.savez(tmp_path / "columns.npz", x=np.asfortranarray(x), y=np.asfortranarray(np.eye(10)[y]))
    np.savez_compressed(tmp_path / "both.npz", x=np.asfortranarray(x), y=y.astype(">i4"))
    with gzip.open(tmp_path / "zipped.npz.gz", "wb") as file, data.open("rb") as plain:
        shutil.copyfileobj(plain, file)

    def outcome(name):
        search(tmp_path / f"{name}.run", model, tmp_path / name, "--spec-memory", 1, epsilon=0.01)
        return [(row["status"], row["best_margin"]) for row in results(tmp_path / f"{name}.run")]

    expected = outcome(data.name)
    assert set(statuses(tmp_path / f"{data.name}.run")) == {"broken", "survived"}
    for name in ("deflated.npz", "columns.npz", "both.npz", "zipped.npz.gz"):
        assert outcome(name) == expected, name


def test_damage_deep_inside_an_archive_is_found_before_any_row_is_searched(tmp_path, out):
    model, data = random_problem(tmp_path, [1, 28, 28], 1000)
    content = bytearray(data.read_bytes())
    content[len(content) // 2] ^= 1
    data.write_bytes(content)
    assert "the archive is damaged" in search(out, model, data, status=2).stderr
    assert not (out / "results.csv").exists()
