"""The program's exit statuses as exceptions, and its warnings as Python's."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harrow._results import Run


class InputError(ValueError):
    """A model, a spec, the data or a flag is at fault."""

    __module__ = "harrow"


class MachineError(RuntimeError):
    """The disk, the memory or a device failed, or the program was stopped from outside."""

    __module__ = "harrow"


class GateError(Exception):
    """The model failed a gate such as `fail_below`. `run` has the results."""

    __module__ = "harrow"

    def __init__(self, message: str, run: "Run") -> None:
        super().__init__(message, run)  # both, so that it can be pickled
        self.run = run

    def __str__(self) -> str:
        return str(self.args[0])


def warn(message: str) -> None:
    """Blames the caller of the package."""
    warnings.warn(message, stacklevel=2, skip_file_prefixes=(f"{Path(__file__).parent}/",))
