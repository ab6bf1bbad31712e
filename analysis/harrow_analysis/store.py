"""Reads runs and sweeps into pandas and NumPy."""

import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harrow_analysis.summaries import is_unmerged, read_summary
from harrow_analysis.tables import options_in, read_columns, read_job

__all__ = ["Store", "read_store", "read_sweep"]

NEWEST_FORMAT = 5
BLOCK_BYTES = 1 << 20
TABLES = (
    "instances",
    "files",
    "findings",
    "reports",
    "tallies",
    "coverage",
    "counts",
    "mutators",
    "classes",
    "epsilons",
)


class Store:
    """A run that has ended or was merged. It keeps no file open."""

    def __init__(self, file: Path) -> None:
        self.file = file
        with h5py.File(file, locking=False) as store:
            if store.attrs.get("format") != "harrow-store":
                raise ValueError(f"{file}: this is no store of Harrow's")
            if store.attrs["format_version"] > NEWEST_FORMAT:
                raise ValueError(f"{file}: a later release wrote this store; upgrade Harrow's Python package")
            self.options = options_in(read_job(store))

    def table(self, name: str) -> pd.DataFrame:
        """Any table of the store, such as `coverage`. It is empty if the store's version lacks it."""
        if name not in TABLES:
            raise ValueError(f"no table {name!r}; there are {', '.join(TABLES)}")
        with h5py.File(self.file, locking=False) as store:
            return pd.DataFrame(read_columns(store, name))

    @cached_property
    def findings(self) -> pd.DataFrame:
        """By id."""
        return self.table("findings").set_index("id")

    @cached_property
    def results(self) -> pd.DataFrame:
        """The results.csv beside the store, by row."""
        file = self.file.with_name("results.csv")
        if not file.exists():
            raise FileNotFoundError(f"{file}: no such file; `harrow merge` makes it from a folder's store.h5")
        results = read_csv(file, "message", "engine", "expected").set_index("row")
        instances = self.table("instances")
        # The file has them escaped for spreadsheets.
        names = [name for name in ("onnx", "vnnlib", "list") if name in instances]
        return results.assign(**{name: instances[name].to_numpy() for name in names})

    def tensors(self, finding: int) -> dict[str, NDArray[Any]]:
        """The inputs, outputs and details of the finding with this id, in their own types and shapes."""
        return self.tensors_of([finding])[0]

    def tensors_of(self, findings: Iterable[int]) -> list[dict[str, NDArray[Any]]]:
        """The same for each of these ids, in far less time than one by one."""
        lines = self.findings.loc[list(findings)].reset_index()
        tensors: list[dict[str, NDArray[Any]]] = [{} for _ in lines.index]
        with h5py.File(self.file, locking=False) as store:
            for kind in ("input", "output", "original", "detail"):
                stacks, indices = (np.asarray(lines.get(f"{kind}_{part}", [])) for part in ("stack", "index"))
                for stack in np.unique(stacks):
                    places = np.flatnonzero(stacks == stack)
                    for name, data in store.get(f"{kind}s/{stack}", {}).items():
                        for place, entry in zip(
                            places.tolist(), entries_at(data, indices[places]), strict=True
                        ):
                            tensors[place][name] = entry
        return tensors


def entries_at(data: h5py.Dataset, indices: NDArray[Any]) -> NDArray[Any]:
    """`data[indices]`, by slices, since h5py is slow with lists and wants them sorted."""
    entries = np.empty((len(indices), *data.shape[1:]), data.dtype)
    blocks = indices // max(BLOCK_BYTES // max(entries[:1].nbytes, 1), 1)
    for block in np.unique(blocks):
        wanted = indices[blocks == block]
        entries[blocks == block] = data[wanted.min() : wanted.max() + 1][wanted - wanted.min()]
    return entries


def read_csv(file: Path, *texts: str) -> pd.DataFrame:
    return pd.read_csv(file, converters=dict.fromkeys(texts, str), encoding_errors="replace")


def read_store(path: str | os.PathLike[str]) -> Store:
    """`path` is a run's folder, or a store.h5."""
    path = Path(path)
    if is_unmerged(path):
        raise ValueError(f"{path}: the run is going on or was killed; wait for it, or use `harrow merge`")
    file = path / "store.h5" if path.is_dir() else path
    if not file.exists():
        raise FileNotFoundError(f"{file}: no such file; give the folder that `harrow run` wrote")
    return Store(file)


def read_sweep(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The lines of sweep.csv, each with its run's `state` and the numbers of its summary.json.

    A swept key that has the name of a total, as `seed` has, gets the suffix `_option`."""
    file = Path(folder, "sweep.csv") if Path(folder).is_dir() else Path(folder)
    variants = read_csv(file, "folder", "study")
    variants["folder"] = [str(file.with_name(name)) for name in variants["folder"]]

    def totals(run: Path) -> dict[str, Any]:
        summary = read_summary(run)
        if summary["state"] == "damaged":
            warnings.warn(f"{run}: summary.json is damaged; `harrow merge` makes it again", stacklevel=2)
        summary |= {f"status_{status}": rows for status, rows in summary.get("statuses", {}).items()}
        # An interval is a list, but null where it is unknown.
        plain = (key for key in summary if not key.endswith("_interval"))
        return {key: summary[key] for key in plain if not isinstance(summary[key], list | dict)}

    return variants.join(pd.DataFrame([totals(Path(run)) for run in variants["folder"]]), lsuffix="_option")
