"""Why a command could not be carried out, and warnings."""

import warnings
from pathlib import Path


class InputError(ValueError):
    """A model, a spec, the data or a flag is at fault."""

    __module__ = "harrow"


class MachineError(RuntimeError):
    """The disk, the memory or a device failed, or the program was stopped from outside."""

    __module__ = "harrow"


def warn(message: str) -> None:
    """Blames the caller of the package."""
    warnings.warn(message, stacklevel=2, skip_file_prefixes=(f"{Path(__file__).parent}/",))
