"""Shows a run's progress as a bar, in a terminal or a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from harrow._program import Status


def share_done(status: Status) -> float:
    """A run ends when no row is open or its time is up, whichever comes first."""
    rows: float = 1 - status["open"] / max(status["specs"], 1)
    seconds, left = status["seconds"], status["seconds_left"]
    return max(rows, seconds / (seconds + left) if left > 0 else 0)


@contextmanager
def progress(*, quiet: bool) -> Iterator[Callable[[Status | None], None]]:
    """Gives the function that brings the bar up to date."""
    layout = "{l_bar}{bar}| {elapsed}{postfix}"
    with tqdm(desc="harrow", total=1, bar_format=layout, leave=False, disable=quiet) as bar:

        def update(status: Status | None) -> None:
            if status is not None:  # there is none while the run is loading
                bar.n = share_done(status)
                bar.set_postfix_str(f"{status['sat']} of {status['specs']} broken", refresh=False)
            bar.refresh()

        yield update
