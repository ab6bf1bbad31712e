"""Pretrained models of each task: how they are exported, and how their publishers read their outputs."""

import functools
import json
from pathlib import Path
from typing import Any

import soundfile
import transformers
from PIL import Image

import torch
from benchmarks.deployed_networks import network

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SPEECH = "facebook/wav2vec2-base-960h"
DETECTOR = "facebook/detr-resnet-50"
ENCODER = "facebook/dinov2-small"
LOADERS = {
    SENTIMENT: "AutoModelForSequenceClassification",
    SPEECH: "AutoModelForCTC",
    DETECTOR: "AutoModelForObjectDetection",
    ENCODER: "AutoModel",
}


def pretrained(name: str) -> Any:
    """It is frozen."""
    return getattr(transformers, LOADERS[name]).from_pretrained(name).eval().requires_grad_(False)


@functools.cache
def processor_of(name: str) -> Any:
    return transformers.AutoProcessor.from_pretrained(name)


class Named(torch.nn.Module):  # type: ignore[misc]
    """Takes and gives tensors in the order of their names."""

    def __init__(self, model: Any, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *tensors: Any) -> Any:
        given = self.model(**dict(zip(self.inputs, tensors, strict=True)))
        return tuple(given[name] for name in self.outputs)


def export(name: str, folder: Path) -> None:
    """Writes `model.onnx` with open sizes, and beside it what the publisher has there."""
    words = torch.ones(2, 9, dtype=torch.long)
    examples, axes, outputs = {
        SENTIMENT: ({"input_ids": words, "attention_mask": words.clone()}, (0, 1), ["logits"]),
        SPEECH: ({"input_values": torch.randn(1, 16000)}, (1,), ["logits"]),
        DETECTOR: ({"pixel_values": torch.randn(1, 3, 256, 320)}, (2, 3), ["logits", "pred_boxes"]),
        ENCODER: ({"pixel_values": torch.randn(1, 3, 224, 224)}, (), ["last_hidden_state", "pooler_output"]),
    }[name]
    torch.onnx.export(
        Named(pretrained(name), list(examples), outputs).eval(),
        tuple(examples.values()),
        folder / "model.onnx",
        input_names=list(examples),
        output_names=outputs,
        dynamic_shapes=(tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for _ in examples),),
        optimize=False,
        verbose=False,
    )
    processor_of(name).save_pretrained(folder)


def unet(images: Any) -> Any:
    """It is untrained, and takes pixels from 0 to 1."""
    model = network("U-Net", images)
    model[1].is_pooled = False
    return model


def pixels_of(name: str, file: Path, **changes: object) -> Any:
    processor = processor_of(name)
    return processor(Image.open(file).convert("RGB"), return_tensors="pt", **changes).pixel_values


def transcript(model: Any, file: Path) -> str:
    processor = processor_of(SPEECH)
    values, rate = soundfile.read(file)
    scores = model(processor(values, sampling_rate=rate, return_tensors="pt").input_values).logits
    return " ".join(processor.batch_decode(scores.argmax(-1))[0].split())


def objects(model: Any, file: Path) -> Any:
    processor = processor_of(DETECTOR)
    return processor.post_process_object_detection(model(pixels_of(DETECTOR, file)))[0]


def edits_between(first: str, second: str) -> int:
    costs = list(range(len(second) + 1))
    for i, letter in enumerate(first, 1):
        diagonal, costs[0] = costs[0], i
        for j, other in enumerate(second, 1):
            diagonal, costs[j] = costs[j], min(costs[j] + 1, costs[j - 1] + 1, diagonal + (letter != other))
    return costs[-1]


def tokens_in(folder: Path) -> list[str]:
    """What each output of wav2vec2 writes."""
    numbers = json.loads((folder / "vocab.json").read_text())
    return [{"<pad>": "", "|": " "}.get(token, token) for token in sorted(numbers, key=numbers.get)]
