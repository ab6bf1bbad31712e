"""What each rank touches and reads before it searches."""

import gzip
import io
import os
import re
import shutil
import zipfile
from pathlib import Path

import classifiers
import numpy as np
import onnx
import pytest
from harness import BREAKS, MODEL, harrow, results
from PIL import Image

RANKS = 3
BUDGET = ("--spec-evaluations", 40, "--seed", 1, "--threads", 1, "--device", "cpu")


def paths_by_rank(folder, *arguments):
    """For each rank, the paths in `folder` that it has opened, listed or asked about, once for each call."""
    recorder = Path(shutil.which("harrow")).with_name("libpath_recorder.so")
    env = {"LD_PRELOAD": str(recorder), "RECORDED_PATHS": str(folder / "calls")}
    harrow(*arguments, ranks=RANKS, env=env)
    records = [(folder / f"calls{rank}").read_text().splitlines() for rank in range(RANKS)]
    return [[path for path in record if path.startswith(str(folder))] for record in records]


def bytes_by_rank(folder, *arguments):
    """What each rank has read from files of all kinds."""
    script = f'harrow "$@" && cat /proc/$$/io > {folder}/io$OMPI_COMM_WORLD_RANK'
    harrow("-c", script, "sh", *arguments, ranks=RANKS, program="sh")
    return [int(re.search(r"rchar: (\d+)", (folder / f"io{rank}").read_text())[1]) for rank in range(RANKS)]


def readings(folder):
    """What a run has made of each sample, whatever its search has found."""
    return [
        (row["vnnlib"], row["label"], row["predicted"], row["status"] == "error" and row["message"])
        for row in results(folder)
    ]


def assert_read_as_by_one_rank(folder, arguments, status=0):
    """`folder` has the run of several ranks as `many`. A replay reads each finding's sample on its own."""
    harrow(*arguments, "--out", folder / "one", status=status)
    assert readings(folder / "many") == readings(folder / "one")
    assert any(
        row["verdict"] == "sat" for row in results(folder / "many")[-len(results(folder / "one")) // 3 :]
    )
    harrow("replay", folder / "many")


@pytest.fixture
def pictures(reader, tmp_path):
    """A folder for each class, with 600 links in all."""
    for number, (image, label) in enumerate(zip(reader.images, reader.labels, strict=True)):
        Image.fromarray(np.uint8(np.round(image[0] * 255))).save(tmp_path / f"{number}.png")
        (tmp_path / f"images/{label}").mkdir(parents=True, exist_ok=True)
        for copy in range(20):
            (tmp_path / f"images/{label}/{number}-{copy}.png").symlink_to(tmp_path / f"{number}.png")
    return tmp_path / "images"


def test_one_rank_lists_the_images_and_each_opens_its_own(reader, pictures, tmp_path):
    run = ("run", "--model", reader.model, "--data", pictures, "--epsilon", 0.2, "--samples", 12, *BUDGET)
    root, *others = paths_by_rank(tmp_path, *run, "--out", tmp_path / "many")
    searched = {row["vnnlib"] for row in results(tmp_path / "many")}
    assert len({path for path in root if path.endswith(".png")}) < 100  # with those of the check
    for paths in others:
        seen = {path for path in paths if path.startswith(str(pictures))}
        assert seen & searched
        assert len(seen - searched) <= 1  # one folder, to know that it sees the data
    assert_read_as_by_one_rank(tmp_path, run)


def test_a_file_of_weights_is_looked_up_once_for_all_its_tensors(tmp_path):
    count = 100
    nodes = [onnx.helper.make_node("Add", [f"x{n or ''}", f"w{n}"], [f"x{n + 1}"]) for n in range(count)]
    nodes[-1].output[0] = "y"
    model = classifiers.save_model(
        tmp_path / "net.onnx", nodes, {f"w{n}": [n, n] for n in range(count)}, [1, 2]
    )
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights", size_threshold=0)
    spec = classifiers.box_spec(tmp_path / "a.vnnlib", 0, 1, "(<= Y_0 0)")
    calls = paths_by_rank(tmp_path, "run", model, spec, *BUDGET, "--out", tmp_path / "run")
    assert 0 < max(paths.count(str(tmp_path / "weights")) for paths in calls) < 10


@pytest.mark.parametrize("command", ["profile", "coverage"])
def test_a_survey_takes_one_call_for_each_image(reader, pictures, tmp_path, command):
    flags = ("--to", tmp_path / "profile.json") if command == "profile" else ("--coverage", "nc")
    calls = paths_by_rank(tmp_path, command, "--model", reader.model, "--data", pictures, *flags)
    assert [sum(path.endswith(".png") for path in paths) for paths in calls] == [200] * RANKS


def test_one_rank_reads_a_list_and_sizes_up_its_models(tmp_path):
    count = 60
    for number in range(count):
        (tmp_path / f"{number}.onnx").symlink_to(MODEL)
        (tmp_path / f"{number}.vnnlib").symlink_to(BREAKS)
    (tmp_path / "59.vnnlib").unlink()
    (tmp_path / "59.vnnlib.gz").write_bytes(gzip.compress(BREAKS.read_bytes()))
    (tmp_path / "list.csv").write_text("".join(f"{n}.onnx,{n}.vnnlib,10\n" for n in range(count)))
    _, *others = paths_by_rank(tmp_path, "run", tmp_path / "list.csv", *BUDGET, "--out", tmp_path / "many")
    for paths in others:
        assert str(tmp_path / "list.csv") not in paths
        assert 0 < len({path for path in paths if path.endswith(".onnx")}) < 2 * count / 3
    assert not any(row["status"] == "error" for row in results(tmp_path / "many"))


def save_gzipped(path, x, members=1):
    array = io.BytesIO()
    np.save(array, x)
    parts = np.array_split(np.frombuffer(array.getvalue(), np.uint8), members)
    path.write_bytes(b"".join(gzip.compress(part.tobytes(), 1) for part in parts))


def save_zipped(path, x, method):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive, archive.open("x.npy", "w") as member:
        np.save(member, x)


ARRAYS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "stored.npz": lambda path, x: np.savez(path, x=x),
    "deflated.npz": lambda path, x: save_zipped(path, x, zipfile.ZIP_DEFLATED),
    "gzipped.npy.gz": save_gzipped,
    "joined.npy.gz": lambda path, x: save_gzipped(path, x, members=7),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_only_one_rank_goes_through_a_whole_array(tmp_path, name):
    model, _ = classifiers.random_problem(tmp_path, (1, 8, 8), 1)
    data = tmp_path / name
    ARRAYS[name](data, np.random.default_rng(0).random((80_000, 1, 8, 8), np.float32))
    run = ("run", "--model", model, "--data", data, "--epsilon", 0.3, "--samples", 6, *BUDGET)
    root, *others = bytes_by_rank(tmp_path, *run, "--out", tmp_path / "many")
    assert root > data.stat().st_size > 2 * max(others)
    assert_read_as_by_one_rank(tmp_path, run)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_to_an_archive_is_an_error_of_the_rows_of_all_ranks(reader, tmp_path, save):
    data = tmp_path / "data.npz"
    save(data, x=np.float32(reader.images), y=reader.labels)
    with zipfile.ZipFile(data) as archive:
        checksum = archive.getinfo("x.npy").CRC.to_bytes(4, "little")
    data.write_bytes(data.read_bytes().replace(checksum, b"\0\0\0\0"))
    said = classifiers.search(tmp_path / "run", reader.model, data, ranks=RANKS, status=2).stderr
    assert "data.npz: the archive is damaged" in said
    assert not (tmp_path / "run").exists() or {row["status"] for row in results(tmp_path / "run")} == {
        "error"
    }


@pytest.mark.parametrize("name", ["table.csv", "table.npy"])
def test_all_ranks_know_what_the_whole_of_a_table_shows(tmp_path, name):
    model, _ = classifiers.random_problem(tmp_path, (5,), 1)
    random = np.random.default_rng(0)
    table = np.hstack([random.uniform(-3, 3, (90, 2)).round(3), np.eye(3)[random.integers(0, 3, 90)]])
    data = tmp_path / name
    if name == "table.npy":
        np.save(data, table)
    else:
        lines = [";".join(f"{value:g}".replace(".", ",") for value in row) for row in table]
        lines[80] = ";" + lines[80].partition(";")[2]
        data.write_text("\r\n".join(["a;b;c_x;c_y;c_z", *lines]), "utf-16")
    run = ("run", "--model", model, "--data", data, "--epsilon", 0.5, "--column", "X_2=free", *BUDGET)
    status = 2 if name == "table.csv" else 0
    harrow(*run, "--out", tmp_path / "many", ranks=RANKS, status=status)
    assert_read_as_by_one_rank(tmp_path, run, status)
    assert ("table.csv:82: column" in results(tmp_path / "many")[80]["message"]) == (name == "table.csv")


def test_a_wrong_reading_ends_all_ranks_with_one_message(reader, tmp_path):
    data = classifiers.save_data(tmp_path / "data.npz", np.float32(reader.images), (reader.labels + 1) % 10)
    said = classifiers.search(tmp_path / "run", reader.model, data, ranks=RANKS, status=2).stderr
    assert said.count("data.npz: the model gets") == 1


@pytest.mark.parametrize("is_same", [True, False])
def test_a_rank_with_a_copy_of_its_own_compares_the_content(reader, tmp_path, is_same):
    """Each rank has another file at one path, as nodes with local disks have."""
    for rank in range(2):
        (tmp_path / str(rank)).mkdir()
        labels = reader.labels if is_same or rank == 0 else reader.labels[::-1]
        own = classifiers.save_data(tmp_path / f"{rank}/own.npz", np.float32(reader.images), labels)
        os.utime(own, (rank, rank))
    (tmp_path / "data.npz").symlink_to("/proc/self/cwd/own.npz")
    script = f'cd {tmp_path}/$OMPI_COMM_WORLD_RANK && exec harrow "$@"'
    run = ("run", "--model", reader.model, "--data", tmp_path / "data.npz", "--epsilon", 0.2, *BUDGET)
    how = {"ranks": 2, "program": "sh", "status": 0 if is_same else 2}
    said = harrow("-c", script, "sh", *run, "--out", tmp_path / "run", **how).stderr
    assert ("data.npz: this file has changed" in said) != is_same


def test_a_rank_that_does_not_see_the_inputs_ends_the_run(tmp_path):
    for rank in range(2):
        (tmp_path / str(rank)).mkdir()
    (tmp_path / "0/own.onnx").symlink_to(MODEL)
    (tmp_path / "net.onnx").symlink_to("/proc/self/cwd/own.onnx")
    script = f'cd {tmp_path}/$OMPI_COMM_WORLD_RANK && exec harrow "$@"'
    run = ("run", tmp_path / "net.onnx", BREAKS, *BUDGET, "--out", tmp_path / "run")
    said = harrow("-c", script, "sh", *run, ranks=2, program="sh", status=2).stderr
    assert re.search(r"net.onnx: a rank on \S+ does not see this", said)
