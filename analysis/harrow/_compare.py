"""Compares two runs row by row."""

import json
from typing import Any

import pandas as pd

from harrow._flags import PathLike, operand, words_of
from harrow._program import EXIT_GATE, call
from harrow._results import GateError, Run

COLUMNS = ["change", "old_row", "new_row", "spec", "old_status", "new_status"]
MOST_NAMED = 20


def compare(old: PathLike, new: PathLike, **flags: Any) -> pd.DataFrame:
    """A line for each row of two runs or run folders, with its `change`, such as `newly_broken`.

    With `fail_on_regression=True`, a row that is newly broken or unknown raises GateError."""
    outcome = call(["compare", operand(old), operand(new), *words_of("compare", flags), "--json"])
    if outcome.status not in (0, EXIT_GATE):
        raise outcome.error()
    rows = pd.DataFrame(json.loads(outcome.stdout)["rows"], columns=COLUMNS)
    rows = rows.astype({"old_row": "Int64", "new_row": "Int64"})
    if outcome.status == EXIT_GATE:
        worse = rows[rows["change"].isin(["newly_broken", "unknown"])]
        raise GateError(
            f"the new run is worse:\n{worse.to_string(index=False, max_rows=MOST_NAMED)}", Run(new)
        )
    return rows
