"""Writes job files, and reads the run folders that they lead to."""

import json
import subprocess
from pathlib import Path

import h5py
from slurm_cluster import ROOT, wait_for

BREAKABLE_SPECS = 3


def write_job(file: Path, seconds: int, per_spec: int = 200) -> Path:
    """A search that lasts its whole time, as most of its specs never break."""
    instances = ROOT / "examples/digits/instances.csv"
    file.write_text(f"input={instances}\ntime={seconds}\nper-spec={per_spec}\nthreads=1\ndevice=cpu\n")
    return file


def column(file: Path, name: str) -> list:
    with h5py.File(file, "r", locking=False) as store:
        return store[name][()].tolist() if name in store else []


def published_findings(run: Path) -> set[int]:
    ids = set()
    for file in [*run.glob("segments/*.h5"), run / "store.h5"]:
        try:
            ids.update(column(file, "findings/id"))
        except FileNotFoundError:  # just merged, or not yet
            continue
    return ids


def await_findings(run: Path) -> set[int]:
    """Waits until the run has stored findings, and gives their ids."""
    ids: set[int] = set()
    wait_for(f"findings in {run}", lambda: ids.update(published_findings(run)) or ids)
    return ids


def summary(run: Path) -> dict:
    return json.loads((run / "summary.json").read_text())


def assert_kept(run: Path, earlier: set[int]) -> None:
    """The store has each earlier finding exactly once, and all of its findings hold."""
    ids = column(run / "store.h5", "findings/id")
    assert len(ids) == len(set(ids))
    assert earlier <= set(ids)
    replay = subprocess.run(["harrow", "replay", run], capture_output=True, text=True, check=False)
    assert replay.returncode == 0, replay.stdout + replay.stderr


def assert_finished(run: Path, attempts: int, ranks: int) -> None:
    totals = summary(run)
    assert (totals["state"], totals["attempts"], totals["ranks"]) == ("finished", attempts, ranks)
    assert totals["sat"] >= BREAKABLE_SPECS
