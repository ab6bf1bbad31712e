"""Finds the program, runs one of its commands, and passes on what it says."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tqdm.auto import tqdm

from harrow._errors import InputError, MachineError, warn

BUNDLED = Path(__file__).parents[1] / "harrow_bundle/bin"
MPI_FLAGS = ("--bind-to", "none", "--oversubscribe")
POLL_SECONDS = 0.2
EXIT_GATE, EXIT_INPUT, EXIT_STOPPED = 1, 2, 75


type Status = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    errors: list[str]
    stray: list[str]
    """What others wrote to stderr, such as mpirun or a library that crashed."""

    def error(self) -> InputError | MachineError:
        if self.status == EXIT_INPUT and self.errors:
            return InputError("\n".join(self.errors))
        return MachineError("\n".join(self.errors + self.stray) or f"harrow ended with status {self.status}")


def locate(name: str) -> str:
    found = shutil.which(name, path=BUNDLED) or shutil.which(name)
    if found is None:
        raise MachineError(f"{name} is not on PATH; install Harrow's wheel, or `source scripts/env`")
    return found


def parse_message(line: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if isinstance(message, dict) and "level" in message else None


def say(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


class Messages:
    """The stderr of `harrow --json-messages`, read while it grows."""

    def __init__(self, file: Path, *, quiet: bool) -> None:
        self.file, self.read, self.quiet = file, 0, quiet
        self.progress: Status | None = None
        self.errors: list[str] = []
        self.stray: list[str] = []

    def relay(self, *, failed: bool) -> None:
        """The errors with which it fails are left to the exception."""
        with self.file.open("rb") as stream:
            stream.seek(self.read)
            lines, end, _ = stream.read().rpartition(b"\n")
        self.read += len(lines + end)
        for line in lines.splitlines():
            match parse_message(line):
                case {"level": "progress", "status": status}:
                    self.progress = status
                case {"level": "warning", "subject": subject, "text": text}:
                    warn(f"{subject}: {text}" if subject else text)
                case {"level": "error", "line": text}:
                    self.errors.append(text)
                    if not failed:
                        say(text)
                case {"line": text}:
                    if not self.quiet:
                        say(text)
                case _:
                    self.stray.append(line.decode(errors="replace"))


def stop(process: subprocess.Popen[bytes]) -> None:
    """Lets it save. A second interrupt ends it at once."""
    try:
        process.send_signal(signal.SIGUSR1)  # the one that mpirun hands on
        process.wait()
    finally:
        if process.poll() is None:
            process.kill()
            process.wait()


@contextmanager
def pipe() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as near, os.fdopen(writing, "wb") as far:
        yield near, far


def wait_a_while(process: subprocess.Popen[bytes], near: IO[bytes]) -> None:
    """The process has the pipe's other end. `wait` alone would notice its exit up to 50 ms late."""
    poll = select.poll()
    poll.register(near)
    with suppress(subprocess.TimeoutExpired):
        process.wait(POLL_SECONDS if poll.poll(1000 * POLL_SECONDS) else 0)


def call(
    words: Sequence[str],
    *,
    ranks: int = 1,
    quiet: bool = False,
    show: Callable[[Status | None], None] = lambda _: None,
) -> Outcome:
    """Runs `harrow WORDS` to its end, and hands `show` its progress. It never outlives an exception."""
    launcher = [locate("mpirun"), "-n", str(ranks), *MPI_FLAGS] if ranks != 1 else []
    with tempfile.TemporaryDirectory() as scratch, pipe() as (near, far):
        out, messages = Path(scratch, "stdout"), Messages(Path(scratch, "stderr"), quiet=quiet)
        with out.open("wb") as stdout, messages.file.open("wb") as stderr, far:
            process = subprocess.Popen(
                [*launcher, locate("harrow"), "--json-messages", *words],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[far.fileno()],
                env={"HARROW_PYTHON": sys.executable, **os.environ},
                # Ctrl-C reaches a whole group, and would make mpirun kill its ranks.
                process_group=0 if launcher else None,
            )
        try:
            while process.returncode is None:
                wait_a_while(process, near)
                messages.relay(failed=bool(process.returncode) and out.stat().st_size == 0)
                show(messages.progress)
        finally:
            stop(process)
        if process.returncode == 0 and messages.stray:
            say("\n".join(messages.stray))
        return Outcome(process.returncode, out.read_text(errors="replace"), messages.errors, messages.stray)


def check_call(words: Sequence[str]) -> str:
    """Gives the command's stdout."""
    if (outcome := call(words)).status != 0:
        raise outcome.error()
    return outcome.stdout
