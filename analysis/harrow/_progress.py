"""Shows a run's status.json as a progress bar, in a terminal or a notebook."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm


def share_done(status: Mapping[str, Any]) -> float:
    """A run ends when no row is open or its time is up, whichever comes first."""
    rows: float = 1 - status["open"] / max(status["specs"], 1)
    seconds, left = status["seconds"], status["seconds_left"]
    return max(rows, seconds / (seconds + left) if left > 0 else 0)


@contextmanager
def progress(folder: Path, *, quiet: bool) -> Iterator[Callable[[], None]]:
    """Gives the function that brings the bar up to date."""
    layout = "{l_bar}{bar}| {elapsed}{postfix}"
    with tqdm(desc="harrow", total=1, bar_format=layout, leave=False, disable=quiet) as bar:

        def update() -> None:
            try:
                status = json.loads((folder / "status.json").read_bytes())
            except (OSError, ValueError):  # it is there only while the search goes on
                bar.refresh()
                return
            bar.n = share_done(status)
            bar.set_postfix_str(f"{status['sat']} of {status['specs']} broken")

        yield update
