"""The totals of a run that may not have ended. This needs no pandas."""

import json
from pathlib import Path
from typing import Any


def is_unmerged(folder: Path) -> bool:
    return any(folder.glob("segments/**/*.h5"))


def read_summary(folder: Path) -> dict[str, Any]:
    """A summary.json that is missing, outdated or damaged gives only a `state`: `unfinished` or `damaged`."""
    file = folder / "summary.json"
    if is_unmerged(folder) or not file.exists():
        return {"state": "unfinished"}
    try:
        summary = json.loads(file.read_bytes())
    except ValueError:
        summary = None
    return summary if isinstance(summary, dict) and "state" in summary else {"state": "damaged"}
