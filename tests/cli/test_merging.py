"""Ranks write one store together, and a resume leaves it alone."""

import json
import os
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest
from classifiers import findings, random_problem, save_data, search
from harness import (
    BREAKS,
    HOLDS,
    LIST,
    MODEL,
    assert_kept_once,
    harrow,
    published_ids,
    running,
    statuses,
    stored_ids,
    summary,
    wait_for,
    with_fault,
)
from harrow_analysis.store import read_store

SHAPE = [3, 96, 96]
ROWS = 12


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return random_problem(tmp_path_factory.mktemp("pictures"), SHAPE, ROWS)


def test_large_findings_are_deflated_and_h5py_reads_those_of_all_ranks(out, pictures):
    search(out, *pictures, "--threads", 1, ranks=3)
    found = findings(out)
    assert len(found) >= ROWS
    assert {one["rank"] for one in found} == {0, 1, 2}
    images = np.load(pictures[1])["x"].reshape(ROWS, -1) / 255
    store = read_store(out)
    for one in found:
        assert np.allclose(one["original"], images[one["row"] - 1], atol=1e-7)
        assert np.abs(one["x"].ravel() - one["original"]).max() == pytest.approx(one["linf"], abs=1e-6)
        assert np.array_equal(store.tensors(one["id"])["X"], one["x"])
    assert (out / "store.h5").stat().st_size < 0.55 * len(found) * 2 * 4 * np.prod(SHAPE)
    harrow("replay", out)


def test_a_store_that_another_tool_has_repacked_is_not_damaged(tmp_path, out, pictures):
    search(out, *pictures)
    subprocess.run(["h5repack", "-l", "CONTI", out / "store.h5", tmp_path / "plain.h5"], check=True)
    shutil.move(tmp_path / "plain.h5", out / "store.h5")
    with h5py.File(out / "store.h5") as store:
        assert store["inputs/0/X"].chunks is None
    assert "damaged" not in harrow("merge", out).stderr
    assert statuses(out) == ["broken"] * ROWS
    harrow("replay", out)


@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        ("kill", 128 + signal.SIGKILL, "rank 1"),
        ("freeze", 3, "s from rank 1 on "),
        ("full", 3, "No space left on device; free some space (rank 1"),
    ],
)
def test_a_rank_that_dies_or_fails_in_the_merge_loses_nothing(tmp_path, out, pictures, fault, status, said):
    """Only rank 1 is spoilt, at its first write to the store."""
    env = with_fault(fault, 1, "*/store.h5.*", tmp_path / "published") | {"FAULT_RANK": "1"}
    flags = ("--threads", 1, "--rank-timeout", 4)
    assert said in search(out, *pictures, *flags, ranks=2, env=env, status=status).stderr
    assert not (out / "store.h5").exists()
    saved = published_ids(tmp_path / "published")
    assert len(saved) >= ROWS
    wait_for(lambda: not harrow("status", out).stdout.startswith("running"))
    harrow("run", "--resume", "--out", out, "--rank-timeout", 60, ranks=3)
    assert_kept_once(saved, out)
    assert not list(out.rglob("*.tmp"))
    harrow("replay", out)


def test_a_resume_does_not_write_the_store_before_it_ends(out):
    harrow("run", LIST, "--evaluations", 4e5, "--seed", 1, "--out", out)
    before = (out / "store.h5").stat()
    for attempt, ranks in ((2, 2), (3, 0)):
        flags = ("--time", 1e6, "--checkpoint-interval", 0.05)
        with running("run", "--resume", "--out", out, *flags, ranks=ranks):
            wait_for(lambda attempt=attempt: list(out.glob(f"segments/a{attempt}-r0-*-checkpoint.h5")))
        wait_for(lambda: not harrow("status", out).stdout.startswith("running"))
    assert os.path.samestat(before, (out / "store.h5").stat())
    assert not list(out.glob("segments/a2-*-checkpoint.h5"))
    harrow("merge", out)
    assert set(read_store(out).table("reports")["attempt"]) == {1, 2, 3}


def test_a_resume_names_a_damaged_finding_and_searches_its_row_again(out, pictures):
    search(out, *pictures)
    with h5py.File(out / "store.h5") as store:
        chunk = store["inputs/0/X"].id.get_chunk_info(4)
    content = bytearray((out / "store.h5").read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    (out / "store.h5").write_bytes(content)
    assert "row 5, finding" in harrow("run", "--resume", "--out", out, "--evaluations", 6e4, ranks=2).stderr
    assert statuses(out) == ["broken"] * ROWS
    harrow("replay", out)


def test_minimize_takes_a_killed_run_as_it_is(reader, tmp_path, out):
    data = save_data(tmp_path / "few.npz", *(part[:8] for part in reader.training))
    env = with_fault("kill", 1, "*/store.h5*", tmp_path / "published")
    search(out, reader.model, data, env=env, status=-signal.SIGKILL)
    saved = published_ids(out / "segments")
    harrow("minimize", out, ranks=2)
    assert_kept_once(saved, out)
    assert len(stored_ids(out)) == 2 * len(saved) > 0
    assert summary(out)["state"] == "finished"


def test_status_has_each_ranks_share_of_the_work(out):
    harrow("run", MODEL, BREAKS, HOLDS, "--evaluations", 1e5, "--out", out, ranks=2)
    with h5py.File(out / "store.h5", "r+") as store:
        for name, values in (("search_seconds", [9.0, 3.0]), ("attempt_seconds", [10.0, 10.0])):
            store["reports"][name][:] = values
            del store["reports"][name].attrs["xxh64"]
    work = json.loads(harrow("status", out, "--json").stdout)["useful_work"]
    assert (work["search_share"], [rank["search_share"] for rank in work["ranks"]]) == (0.6, [0.9, 0.3])
    total = summary(out)["evaluations"]
    assert sum(rank["evaluations"] for rank in work["ranks"]) == total
    assert work["ranks"][1]["evaluation_share"] == work["ranks"][1]["evaluations"] / total
    text = harrow("status", out).stdout
    assert "searched for 60% of their time" in text
    assert "searched for 30% of its time" in text.partition("rank 1 on")[2]
