"""The public suites, found through HARROW_SUITES and HARROW_HARD_SUITES."""

import csv
import gzip
import os
from dataclasses import dataclass
from pathlib import Path


def suites_folder() -> Path:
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


def hard_folder() -> Path:
    return Path(os.environ["HARROW_HARD_SUITES"])


def hard_list(name: str) -> Path:
    return hard_folder() / name / "instances.csv"


def robust_mnist(model: str) -> tuple[Path, Path]:
    """The classifier `trades` or `ddn`, and MNIST's test set."""
    folder = hard_folder() / "mnist_robust"
    return folder / f"smallcnn_{model}.onnx", folder / "test.npz"


def digits(model: str, epsilon: float) -> list[object]:
    network, data = robust_mnist(model)
    return ["--model", network, "--data", data, "--epsilon", epsilon]
