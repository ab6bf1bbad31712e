"""What a finding has changed in a task's answer. Each task has a file here, and one in templates/tasks/."""

from collections.abc import Callable
from typing import Any

from harrow_analysis.report.run import Array, Run
from harrow_analysis.report.tasks import detect, embed, segment, tags, transcribe
from harrow_analysis.table_rows import json_in

# From the detail `task`, and all details. What each gives has a `headline`.
CHANGES: dict[str, Callable[[Run, Any, dict[str, Array]], Any]] = {
    "tags": tags.change,
    "segment": segment.change,
    "embed": embed.change,
    "detect": detect.change,
    "transcribe": transcribe.change,
}
# What the samples do that are not broken.
KEEPS = {
    "tags": "keep their tags",
    "segment": "keep their mask",
    "embed": "keep their embedding",
    "detect": "keep their objects",
    "transcribe": "keep their transcript",
    "margin": "keep the margin below 0",
}


def change_in(run: Run, details: dict[str, Array]) -> Any:
    """None if the task has nothing to show."""
    is_shown = run.task in CHANGES and "task" in details
    return CHANGES[run.task](run, json_in(details["task"]), details) if is_shown else None


def keeps(run: Run) -> str:
    if run.terms.get("phrase"):
        return "avoid the phrase"
    return KEEPS.get(run.task, f"keep the {run.summary.get('kept', 'label')}")
