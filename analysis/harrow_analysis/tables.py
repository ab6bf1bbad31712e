"""The plain parts of store.h5, for its readers. This needs no pandas."""

from typing import Any

import h5py
from numpy.typing import NDArray


def read_columns(store: h5py.File, name: str) -> dict[str, NDArray[Any]]:
    """A table that the store's version lacks has no columns."""
    return {
        key: (data.asstr(errors="replace") if h5py.check_string_dtype(data.dtype) else data)[:]
        for key, data in store.get(name, {}).items()
    }


def read_job(store: h5py.File) -> str:
    return str(store.attrs["options"].encode(errors="surrogateescape").decode(errors="replace"))


def settings_in(job: str) -> list[tuple[str, str]]:
    pairs = (line.partition(" = ")[::2] for line in job.splitlines())
    return [(key, text[1:-1].replace('""', '"') if text.startswith('"') else text) for key, text in pairs]


def options_in(job: str) -> dict[str, str]:
    """Of a key that repeats, the last value."""
    return dict(settings_in(job))
