"""The run's folder, and the files that stand in it for a user's objects."""

import hashlib
import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harrow._errors import InputError
from harrow._flags import PathLike


def new_folder() -> Path:
    """Named as the program names its own."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for twin in itertools.count(1):
        folder = Path("runs", stamp if twin == 1 else f"{stamp}-{twin}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.added: list[Path] = []

    def add(self, name: str, write: Callable[[Path], object]) -> Path:
        """Equal content gets an equal name, by which `resume` and `start_from` know it again."""
        inputs = self.folder / "inputs"
        inputs.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=inputs) as scratch:
            draft = Path(scratch, name)
            write(draft)
            with draft.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
                os.fsync(stream.fileno())
            file = inputs / draft.with_stem(f"{draft.stem}-{digest}").name
            if not file.exists():
                self.added.append(draft.rename(file))
        return file

    def remove_unused(self) -> None:
        job = self.folder / "job.ini"
        used = job.read_text(errors="replace") if job.exists() else ""
        for file in self.added:
            if file.name not in used:
                file.unlink()
        with suppress(OSError):
            (self.folder / "inputs").rmdir()


@contextmanager
def run_folder(out: PathLike | None) -> Iterator[Inputs]:
    """A run that is refused leaves nothing behind."""
    is_new = out is None or not Path(out).exists()
    try:
        folder = new_folder() if out is None else Path(out)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise InputError(f"{fault.filename}: {fault.strerror}; choose another folder with out=") from None
    inputs = Inputs(folder)
    try:
        yield inputs
    except BaseException:
        inputs.remove_unused()
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise
