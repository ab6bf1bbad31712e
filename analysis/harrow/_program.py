"""Finds the program, runs one of its commands, and passes on what it says."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm.auto import tqdm

from harrow._errors import InputError, MachineError, warn

BUNDLED = Path(__file__).parents[1] / "harrow_bundle/bin"
MPI_FLAGS = ("--bind-to", "none", "--oversubscribe")
MPI_EXIT_NOTICE = re.compile(r"-{20,}\n\w+ detected that one or more processes exited.*?-{20,}", re.DOTALL)
POLL_SECONDS = 0.2
EXIT_GATE, EXIT_INPUT, EXIT_STOPPED = 1, 2, 75


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    """Without the notes and warnings."""

    def error(self) -> InputError | MachineError:
        kind = InputError if self.status == EXIT_INPUT else MachineError
        return kind(self.stderr or f"harrow ended with status {self.status}")


def locate(name: str) -> str:
    found = shutil.which(name, path=BUNDLED) or shutil.which(name)
    if found is None:
        raise MachineError(f"{name} is not on PATH; install Harrow's wheel, or `source scripts/env`")
    return found


class Messages:
    """The program's stderr, read while it grows."""

    def __init__(self, file: Path) -> None:
        self.file, self.read = file, 0
        self.others: list[str] = []

    def relay(self, *, failed: bool) -> None:
        """What it says as it fails is left to the exception."""
        with self.file.open("rb") as stream:
            stream.seek(self.read)
            lines, end, _ = stream.read().rpartition(b"\n")
        self.read += len(lines + end)
        for line in MPI_EXIT_NOTICE.sub("", lines.decode(errors="replace")).strip().splitlines():
            if "warning: " in line:
                warn(line.removeprefix("warning: "))
                continue
            if "note: " not in line:
                self.others.append(line)
            if "note: " in line or not failed:
                tqdm.write(line, file=sys.stderr)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Lets it save. A second interrupt ends it at once."""
    try:
        process.send_signal(signal.SIGUSR1)  # the one that mpirun hands on
        process.wait()
    finally:
        if process.poll() is None:
            process.kill()
            process.wait()


def call(words: Sequence[str], *, ranks: int = 1, poll: Callable[[], None] = lambda: None) -> Outcome:
    """Runs `harrow WORDS` to its end, and calls `poll` meanwhile. It never outlives an exception."""
    launcher = [locate("mpirun"), "-n", str(ranks), *MPI_FLAGS] if ranks != 1 else []
    with tempfile.TemporaryDirectory() as scratch:
        out, messages = Path(scratch, "stdout"), Messages(Path(scratch, "stderr"))
        with out.open("wb") as stdout, messages.file.open("wb") as stderr:
            process = subprocess.Popen(
                [*launcher, locate("harrow"), *words],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={"HARROW_PYTHON": sys.executable, **os.environ},
                # Ctrl-C reaches a whole group, and would make mpirun kill its ranks.
                process_group=0 if launcher else None,
            )
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
                messages.relay(failed=bool(process.returncode) and out.stat().st_size == 0)
                poll()
        finally:
            stop(process)
        return Outcome(process.returncode, out.read_text(errors="replace"), "\n".join(messages.others))


def check_call(words: Sequence[str]) -> None:
    if (outcome := call(words)).status != 0:
        raise outcome.error()
