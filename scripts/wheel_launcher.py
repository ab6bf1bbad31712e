"""The wheel's commands. It lies in the bundle, apart from `harrow`, whose imports would slow every start."""

import os
import signal
import sys
from pathlib import Path


def launch(name: str, arguments: list[str]) -> None:
    program = str(Path(__file__).with_name("bin") / name)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execve(program, [program, *arguments], {"HARROW_PYTHON": sys.executable, **os.environ})


def harrow() -> None:
    launch("harrow", sys.argv[1:])


def build_torch() -> None:
    """By default against the PyTorch of this environment."""
    arguments = sys.argv[1:]
    named = arguments and not arguments[0].startswith("-D")
    launch("harrow-build-torch", arguments if named else [sys.executable, *arguments])
