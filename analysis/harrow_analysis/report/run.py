"""Reads the folder of a finished run in the current format."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from harrow_analysis.report.paths import PathShortener, paths_in
from harrow_analysis.report.wording import count_of
from harrow_analysis.tables import options_in, read_columns, read_job, settings_in

Record = dict[str, Any]
Array = NDArray[np.float64]

UNCOUNTED = ("minimized", "largest", "worst")


def read_table(store: h5py.File, name: str) -> list[Record]:
    columns = {key: data.tolist() for key, data in read_columns(store, name).items()}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def read_csv(file: Path) -> list[dict[str, str]]:
    """A file that is missing has no lines."""
    if not file.exists():
        return []
    csv.field_size_limit(1 << 30)
    with file.open(newline="", encoding="utf-8", errors="replace") as lines:
        return list(csv.DictReader(lines))


def by_row_and_target(findings: Iterable[Record], kind: str) -> dict[tuple[int, int], Record]:
    """Of several, the last."""
    return {(one["row"], one["target"]): one for one in findings if one["kind"] == kind}


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary: Record = self._json("summary.json")
        self.transfers: list[Record] = self._json("transfer.json").get("models", [])
        self.diagnoses: list[Record] = self._json("diagnosis.json").get("models", [])
        self.results = read_csv(folder / "results.csv")
        # The violations and the worst cases, the most severe first.
        self.ranking = read_csv(folder / "findings.csv")
        self.targets = read_csv(folder / "targets.csv")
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
            self.classes: list[str] = [one["name"] for one in read_table(store, "classes")]
            instances = read_table(store, "instances")
            files = [row[key] for row in instances for key in ("onnx_path", "vnnlib_path")]
            files += [one["path"] for one in read_table(store, "files")]
        # All rows of a run on data are read in one way.
        recipe = json.loads(instances[0]["recipe"]) if self.summary["samples"] else {}
        self.terms: Record = recipe.get("property", {})
        self.task: str = self.terms.get("task", "")
        # "sound", "text", or empty for any other.
        self.medium: str = recipe["source"] if recipe.get("source") in ("sound", "text") else ""
        # Each radius as people write it. A sound has no grey levels.
        self.radii: dict[float, str] = {
            one["epsilon"]: one["radius"] for one in self.summary["curve"] if not self.medium
        }
        if self.radii:
            self.job = re.sub(r"(?m)^epsilon = .*", "epsilon = " + ",".join(self.radii.values()), self.job)
        files += [value for _, value in settings_in(self.job)]
        files += [one["model"] for one in self.transfers + self.diagnoses]
        shorten = PathShortener(path for text in set(files) for path in paths_in(text))
        for name in ("summary", "transfers", "diagnoses", "results", "ranking", "targets", "job", "tallies"):
            setattr(self, name, shorten(getattr(self, name)))
        self.violations = [
            one for one in self.ranking if self.findings[int(one["id"])]["kind"] == "violation"
        ]
        # The findings that totals count.
        self.counted = [one for one in self.findings.values() if one["kind"] not in UNCOUNTED]
        # By row and target: the latest that `harrow minimize` made, and the worst case.
        self.minimized = by_row_and_target(self.findings.values(), "minimized")
        self.worst = by_row_and_target(sorted(self.findings.values(), key=lambda one: one["margin"]), "worst")
        self.options = options_in(self.job)
        self.is_differential = "backends" in self.options
        # Of the findings of `harrow diff`, by id.
        self.notes: dict[int, Record] = {}
        with h5py.File(folder / "store.h5", locking=False) as store:
            for number, finding in self.findings.items() if self.is_differential else ():
                text = store[f"details/{finding['detail_stack']}/note"][finding["detail_index"]]
                self.notes[number] = shorten(json.loads(text.tobytes()))

    @property
    def is_diagnosable(self) -> bool:
        """Whether `harrow diagnose` takes such a run."""
        return self.medium != "text" and self.task in ("", "margin")

    def is_set(self, option: str) -> bool:
        return self.options.get(option, "none") not in ("none", "auto")

    def radius(self, epsilon: float) -> str:
        if self.medium == "text":
            return count_of(int(epsilon), "edit")
        return self.radii.get(epsilon, f"{epsilon:g}")

    def at_radius(self, epsilon: float) -> str:
        return self.radius(epsilon) if self.medium == "text" else f"ε = {self.radius(epsilon)}"

    def class_name(self, label: int | str, prefix: str = "") -> str:
        """Its number after `prefix`, if the user gave it no name."""
        name = self.classes[int(label)] if 0 <= int(label) < len(self.classes) else ""
        return name or f"{prefix}{label}"

    def tensors(self, finding: Record) -> dict[str, Array]:
        """A finding's details, and all its inputs as `point`. All but masks are flat."""
        with h5py.File(self.folder / "store.h5", locking=False) as store:

            def stacked(group: str, kind: str) -> dict[str, Array]:
                stack = store.get(f"{group}/{finding[f'{kind}_stack']}", {})
                entries = {
                    name: np.array(data[finding[f"{kind}_index"]], float) for name, data in stack.items()
                }
                return {
                    name: one if name.startswith("mask_") else one.ravel() for name, one in entries.items()
                }

            inputs = stacked("inputs", "input")
            point = np.concatenate(
                [inputs[name] for name in sorted(inputs, key=lambda name: (len(name), name))]
            )
            return {"point": point, **stacked("originals", "original"), **stacked("details", "detail")}

    def details(self, name: str) -> list[Array]:
        """That detail of each violation."""
        with h5py.File(self.folder / "store.h5", locking=False) as store:
            findings = (self.findings[int(ranked["id"])] for ranked in self.violations)
            return [store[f"details/{one['detail_stack']}/{name}"][one["detail_index"]] for one in findings]

    def _json(self, name: str) -> Any:
        file = self.folder / name
        return json.loads(file.read_bytes()) if file.exists() else {}
