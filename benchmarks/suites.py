"""The public suites, found through HARROW_SUITES."""

import csv
import gzip
import os
import sys
from dataclasses import dataclass
from pathlib import Path


def suites_folder() -> Path:
    if not os.environ.get("HARROW_SUITES"):
        sys.exit("set HARROW_SUITES to a folder of suites, each with instances.csv and expected.csv")
    return Path(os.environ["HARROW_SUITES"])


def read_bytes(path: Path) -> bytes:
    """Lists name `x.onnx` where the file is `x.onnx.gz`."""
    return path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())


@dataclass(frozen=True)
class Suite:
    name: str

    @property
    def instances(self) -> Path:
        return suites_folder() / self.name / "instances.csv"

    def rows(self) -> list[tuple[Path, Path]]:
        lines = csv.reader(self.instances.read_text().splitlines())
        return [(self.instances.parent / line[0], self.instances.parent / line[1]) for line in lines if line]

    def verdicts(self) -> list[str]:
        lines = csv.DictReader(self.instances.with_name("expected.csv").read_text().splitlines())
        return [line["verdict"] for line in lines]


def all_suites() -> list[Suite]:
    return [Suite(file.parent.name) for file in sorted(suites_folder().glob("*/instances.csv"))]
