"""ResNet-50 and ViT-B/16 with random weights, for measuring speed where timm is not at hand.

Class 0 gets `lead` added to its score. A `brief` model has few layers, and takes 32 x 32 pixels."""

import numpy as np

from benchmarks.stand_ins import STEM_CHANNELS, ResNetMaker

CLASSES = 1000


class LargeMaker(ResNetMaker):
    def __init__(self, brief: bool) -> None:
        self.side = side_of(brief)
        super().__init__(self.side)

    def weights(self, *shape: int, depth: int) -> str:
        return self.constant(self._chance.standard_normal(shape, np.float32) * depth**-0.5)

    def bottleneck(self, x: str, depth: int, width: int, stride: int) -> str:
        inner = self.node("Relu", self.convolve(x, depth, width, 1, 1, 0))
        inner = self.node("Relu", self.convolve(inner, width, width, 3, stride, 1))
        shortcut = x if depth == 4 * width else self.convolve(x, depth, 4 * width, 1, stride, 0)
        return self.node("Relu", self.node("Add", self.convolve(inner, width, 4 * width, 1, 1, 0), shortcut))

    def linear(self, x: str, depth: int, width: int) -> str:
        product = self.node("MatMul", x, self.weights(depth, width, depth=depth))
        return self.node("Add", product, self.weights(width, depth=depth))

    def normalize(self, x: str, width: int) -> str:
        return self.node(
            "LayerNormalization", x, self.constant(np.ones(width)), self.weights(width, depth=width)
        )

    def encoder(self, x: str, width: int, heads: int) -> str:
        normal = self.normalize(x, width)
        parts = (self.linear(normal, width, width) for _ in "qkv")
        mixed = self.node("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)
        x = self.node("Add", x, self.linear(mixed, width, width))
        hidden = self.node("Gelu", self.linear(self.normalize(x, width), width, 4 * width))
        return self.node("Add", x, self.linear(hidden, 4 * width, width))

    def classify(self, x: str, depth: int, lead: float) -> bytes:
        bias = self.constant(lead * (np.arange(CLASSES) == 0))
        return self.finish(
            self.node("Gemm", x, self.weights(depth, CLASSES, depth=depth), bias), CLASSES, opset=23
        )


def side_of(brief: bool) -> int:
    return 32 if brief else 224


def resnet50(lead: float, brief: bool) -> bytes:
    maker, depth = LargeMaker(brief), STEM_CHANNELS
    x = maker.node("Relu", maker.convolve("x", 3, depth, 7, 2, 3))
    x = maker.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for blocks, width, stride in (
        ((2, 64, 1),) if brief else ((3, 64, 1), (4, 128, 2), (6, 256, 2), (3, 512, 2))
    ):
        for block in range(blocks):
            x, depth = maker.bottleneck(x, depth, width, 1 if block else stride), 4 * width
    return maker.classify(maker.node("Flatten", maker.node("GlobalAveragePool", x)), depth, lead)


def vit(lead: float, brief: bool) -> bytes:
    """It takes the mean of its tokens, and has none for the class."""
    maker, patch = LargeMaker(brief), 16
    layers, width, heads = (1, 64, 2) if brief else (12, 768, 12)
    tokens = (maker.side // patch) ** 2
    x = maker.node(
        "Conv", "x", maker.weights(width, 3, patch, patch, depth=3 * patch**2), strides=[patch] * 2
    )
    x = maker.node(
        "Transpose", maker.node("Reshape", x, maker.constant([1, width, tokens], np.int64)), perm=[0, 2, 1]
    )
    x = maker.node("Add", x, maker.weights(1, tokens, width, depth=1))
    for _ in range(layers):
        x = maker.encoder(x, width, heads)
    mean = maker.node("ReduceMean", x, maker.constant([1], np.int64), keepdims=0)
    return maker.classify(maker.normalize(mean, width), width, lead)
