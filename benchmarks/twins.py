"""Deployed models beside their plain twins."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

import torch
from benchmarks import mnist
from benchmarks.manual import write_table
from benchmarks.runs import run
from torch import Tensor, nn

SAMPLES = 200
EVALUATIONS = 100_000
SIDE = 28


class RowReader(nn.Module):  # type: ignore[misc]
    """An LSTM that reads an image row by row."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.last = nn.LSTM(SIDE, 64, batch_first=True), nn.Linear(64, 10)
        self.unrolled = False

    def forward(self, images: Tensor) -> Tensor:
        rows = images.reshape(-1, SIDE, SIDE)
        if not self.unrolled:
            return self.last(self.lstm(rows)[0][:, -1])
        own = dict(self.lstm.named_parameters())
        hidden = memory = torch.zeros(1, 64)
        for row in rows.unbind(1):
            sums = nn.functional.linear(row, own["weight_ih_l0"], own["bias_ih_l0"])
            sums = sums + nn.functional.linear(hidden, own["weight_hh_l0"], own["bias_hh_l0"])
            admit, keep, new, show = sums.chunk(4, 1)
            memory = keep.sigmoid() * memory + admit.sigmoid() * new.tanh()
            hidden = show.sigmoid() * memory.tanh()
        return self.last(hidden)


class Calibration:
    def __init__(self, name: str) -> None:
        with np.load(mnist.FOLDER / "train.npz") as data:
            self.feeds = iter([{name: (image[None] / 255).astype(np.float32)} for image in data["x"][:256]])

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.feeds, None)


def deployed(plain: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "fused.onnx")
    name = onnxruntime.InferenceSession(plain, options).get_inputs()[0].name
    yield "saved by ONNX Runtime's optimizer", folder / "fused.onnx"
    for form, title in (("QDQ", "int8, QDQ"), ("QOperator", "int8, integer operators")):
        quantization.quantize_static(
            plain,
            folder / f"{form}.onnx",
            Calibration(name),
            quantization.QuantFormat[form],
            activation_type=quantization.QuantType.QUInt8,
        )
        yield title, folder / f"{form}.onnx"
    quantization.quantize_dynamic(plain, folder / "dynamic.onnx", weight_type=quantization.QuantType.QUInt8)
    yield "int8, dynamic", folder / "dynamic.onnx"


def weak_samples(model: Path, epsilon: float, engine: str = "auto") -> int:
    data = ["--data", mnist.FOLDER / "test.npz", "--samples", SAMPLES, "--epsilon", epsilon]
    ended = run(["--model", model, *data, "--engine", engine, "--evaluations", EVALUATIONS, "--seed", 1])
    return len(ended.broken())


def lines(folder: Path) -> Iterator[list[object]]:
    for name, title, epsilon in (("lenet5", "LeNet-5", 0.08), ("robust", "robust LeNet-5", 0.2)):
        plain = mnist.FOLDER / f"{name}.onnx"
        wanted = weak_samples(plain, epsilon)
        for form, model in deployed(plain, folder):
            counts = weak_samples(model, epsilon), wanted, weak_samples(model, epsilon, "ort")
            yield [f"{title}, ε = {epsilon}", form, *counts]
    training, _ = mnist.split()
    reader = mnist.train(RowReader, training, 1)
    for reader.unrolled in (False, True):
        torch.onnx.export(reader, (training[0][:1],), folder / f"lstm-{reader.unrolled}.onnx", dynamo=False)
    model, twin = folder / "lstm-False.onnx", folder / "lstm-True.onnx"
    counts = weak_samples(model, 0.02), weak_samples(twin, 0.02), weak_samples(model, 0.02, "ort")
    yield ["LSTM over rows, ε = 0.02", "one LSTM node", *counts]


def twins() -> None:
    """Quantized, fused and recurrent MNIST models against the same networks in plain operators."""
    mnist.models()
    with tempfile.TemporaryDirectory() as folder:
        header = ["network", "form", "samples broken", "of its plain twin", "with `--engine ort`"]
        write_table("twins", header, lines(Path(folder)))
