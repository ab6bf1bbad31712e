"""Reads the folder of a finished run in the current format."""

import csv
import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from harrow_analysis.tables import options_in, read_columns, read_job

Record = dict[str, Any]
Array = NDArray[np.float64]


def read_table(store: h5py.File, name: str) -> list[Record]:
    columns = {key: data.tolist() for key, data in read_columns(store, name).items()}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary: Record = self._json("summary.json")
        self.transfers: list[Record] = self._json("transfer.json").get("models", [])
        self.diagnoses: list[Record] = self._json("diagnosis.json").get("models", [])
        self.results = self._csv("results.csv")
        # The violations, the most severe first.
        self.ranking = self._csv("findings.csv")
        self.targets = self._csv("targets.csv")
        with h5py.File(folder / "store.h5", locking=False) as store:
            self.job = read_job(store)
            self.build: str = store.attrs["build"]
            self.findings = {
                one["id"]: one for one in read_table(store, "findings") if one["kind"] != "damaged"
            }
            self.reports = read_table(store, "reports")
            self.tallies = read_table(store, "tallies")
            self.coverage = read_table(store, "coverage")
            self.mutators = read_table(store, "mutators")
            # From the id of a violation to that of what `harrow minimize` made of it.
            self.minimized = {
                int(store[f"details/{finding['detail_stack']}/parent"][finding["detail_index"]]): number
                for number, finding in self.findings.items()
                if finding["kind"] == "minimized"
            }
        self.options = options_in(self.job)
        self.is_differential = "backends" in self.options
        # Of the findings of `harrow diff`, by id.
        self.notes: dict[int, Record] = {}
        with h5py.File(folder / "store.h5", locking=False) as store:
            for number, finding in self.findings.items() if self.is_differential else ():
                text = store[f"details/{finding['detail_stack']}/note"][finding["detail_index"]]
                self.notes[number] = json.loads(text.tobytes())

    def is_set(self, option: str) -> bool:
        return self.options.get(option, "none") not in ("none", "auto")

    def tensors(self, finding: Record) -> dict[str, Array]:
        """A finding's details, and all its inputs as `point`, each as a flat array."""
        with h5py.File(self.folder / "store.h5", locking=False) as store:

            def stacked(group: str, kind: str) -> dict[str, Array]:
                stack = store.get(f"{group}/{finding[f'{kind}_stack']}", {})
                return {
                    name: np.ravel(data[finding[f"{kind}_index"]]).astype(float)
                    for name, data in stack.items()
                }

            inputs = stacked("inputs", "input")
            point = np.concatenate(
                [inputs[name] for name in sorted(inputs, key=lambda name: (len(name), name))]
            )
            return {"point": point, **stacked("originals", "original"), **stacked("details", "detail")}

    def _json(self, name: str) -> Any:
        file = self.folder / name
        return json.loads(file.read_bytes()) if file.exists() else {}

    def _csv(self, name: str) -> list[dict[str, str]]:
        if not (self.folder / name).exists():
            return []
        csv.field_size_limit(1 << 30)
        with (self.folder / name).open(newline="", encoding="utf-8", errors="replace") as file:
            return list(csv.DictReader(file))
