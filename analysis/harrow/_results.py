"""A run that has ended, and the exception that carries one."""

import json
import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harrow_analysis.report.wording import count_of
from harrow_analysis.store import Store, read_store
from harrow_analysis.table_rows import json_in, table_rows

from harrow._errors import InputError
from harrow._flags import PathLike, words_of
from harrow._program import check_call
from harrow._table import input_names, table_of

type Counterexamples = dict[int, dict[str, Any]]


def decoded(store: Store, findings: pd.Index) -> list[dict[str, Any]]:
    """Their tensors, but a text as a string, and what a task has seen as a dict."""
    has_margin = store.options.get("task") == "margin"
    listed: list[dict[str, Any]] = store.tensors_of(findings)
    for found in listed:
        if "task" in found:
            found["task"] = json_in(found["task"])
        if "edits" in found:
            parts = table_rows(found.pop("table"))[1]
            found |= {"X": parts["found"][0], "original": parts["original"][0]}
        elif has_margin and "original" in found:  # it covers all inputs, the target too
            rest = found["original"]
            for name in input_names(found):
                found[name.replace("X", "original")], rest = np.split(rest, [found[name].size])
    return listed


def tensors_by_row(store: Store, findings: pd.DataFrame) -> Counterexamples:
    """Of each row's last finding."""
    rows = findings["row"].drop_duplicates(keep="last").sort_values()
    return dict(zip(rows.tolist(), decoded(store, rows.index), strict=True))


class Run:
    """What `harrow.run` returns. `Run(folder)` opens an earlier one. It serves as its folder's path."""

    __module__ = "harrow"

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        try:
            read_store(self.folder)
            self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
        except (OSError, ValueError) as fault:
            raise InputError(str(fault)) from None

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def clean_accuracy(self) -> float | None:
        """A share of all samples. None without data, or while it is unknown."""
        return self.summary.get("clean_accuracy")

    @property
    def robust_accuracy(self) -> float | None:
        """An upper bound, at the largest epsilon. None without data, or while a sample is unsearched."""
        return self.summary.get("robust_accuracy")

    @property
    def settled(self) -> bool:
        """Whether every row is searched, and the last doubling of the work broke at most 1% of them."""
        return bool(self.summary.get("settled"))

    @property
    def curve(self) -> pd.DataFrame:
        """`robust_accuracy` for each `epsilon`, with its 95% interval from `low` to `high`."""
        points = [
            (point["epsilon"], point["robust_accuracy"], *(point["interval"] or (None, None)))
            for point in self.summary.get("curve", ())
        ]
        return pd.DataFrame(points, columns=["epsilon", "robust_accuracy", "low", "high"], dtype=float)

    @cached_property
    def results(self) -> pd.DataFrame:
        """results.csv, by row. Rows count from 1."""
        return read_store(self.folder).results

    @cached_property
    def counterexamples(self) -> Counterexamples:
        """For each broken row, the input `X`, the output `Y` and the details of its best violation."""
        store = read_store(self.folder)
        violations = store.findings.query("kind in ['violation', 'worst']").sort_values(
            "margin", kind="stable"
        )
        if "epsilon" in violations:
            violations = violations.sort_values("epsilon", ascending=False, kind="stable")
        return tensors_by_row(store, violations)

    @property
    def table(self) -> pd.DataFrame:
        """The same findings as rows under their columns' names, by `row` and `part`."""
        return table_of(read_store(self.folder))

    def minimize(self, norm: str | None = None, **flags: Any) -> Counterexamples:
        """Shrinks the perturbations in `norm`, by default the run's, and adds them to the store."""
        words = words_of("minimize", flags | {"norm": norm, "quiet": True})
        check_call(["minimize", str(self.folder), *words])
        self.summary = Run(self.folder).summary
        vars(self).pop("results", None)
        store = read_store(self.folder)
        norm = (norm or self.summary.get("norm") or "linf").lower()
        size = "changed" if norm == "l0" else norm
        smallest = dict(self.counterexamples)
        rows = store.findings.query("kind == 'minimized'")["row"]
        for row, tensors in zip(rows.tolist(), decoded(store, rows.index), strict=True):
            if tensors.get(size, math.inf) <= smallest.get(row, {}).get(size, math.inf):
                smallest[row] = tensors
        return smallest

    def report(self, to: PathLike | None = None) -> Path:
        """Writes one self-contained HTML page, by default into the run's folder."""
        page = self.folder / "report.html" if to is None else Path(to).absolute()
        check_call(["report", str(self.folder), f"--to={page}"])
        return page

    def __repr__(self) -> str:
        facts = [f"{rows} {status}" for status, rows in self.summary.get("statuses", {}).items() if rows]
        if self.summary.get("samples"):
            clean = "unknown" if self.clean_accuracy is None else f"{self.clean_accuracy:.1%}"
            robust = "unknown" if self.robust_accuracy is None else f"at most {self.robust_accuracy:.1%}"
            for point in self.summary["curve"][-1:]:
                norm, radius = self.summary["norm"], point.get("radius", point["epsilon"])
                robust += f" at {count_of(int(radius), 'edit') if norm == 'edits' else f'{norm} {radius}'}"
            if conditions := self.summary.get("conditions"):
                robust += f" with {conditions}"
            kept = self.summary.get("kept", "label")
            if kept == "label":
                facts = [f"clean accuracy {clean}", f"robust accuracy {robust}", *facts]
            else:
                facts = [f"samples that keep the {kept}: {robust}", *facts]
        if self.robust_accuracy is not None and self.summary.get("settled") is False:
            facts.append("not settled")
        here = Path.cwd()
        folder = self.folder.relative_to(here) if self.folder.is_relative_to(here) else self.folder
        return f"<Run {folder}: {', '.join(facts)}>"


class GateError(Exception):
    """The model failed a gate such as `fail_below`. `run` has the results."""

    __module__ = "harrow"

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message, run)  # both, so that it can be pickled
        self.run = run

    def __str__(self) -> str:
        return str(self.args[0])
