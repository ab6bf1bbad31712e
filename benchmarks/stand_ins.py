"""ResNets with the shapes of VNN-COMP's Cifar100 and TinyImageNet models, and random weights. They serve
to measure speed only. The parameter counts are the published ones; strides and padding are a best guess."""

from dataclasses import dataclass

import numpy as np
import onnx

from benchmarks.model_maker import ModelMaker

STEM_CHANNELS = 64


@dataclass(frozen=True)
class Layout:
    side: int
    stem_stride: int
    # Blocks, channels and stride.
    stages: tuple[tuple[int, int, int], ...]
    classes: int
    parameters: int


LAYOUTS = {
    "Cifar100 medium": Layout(32, 2, ((4, 128, 2), (4, 128, 2)), 100, 2_536_344),
    "Cifar100 large": Layout(32, 1, ((2, 64, 1), (2, 128, 2), (2, 128, 2), (2, 256, 2)), 100, 3_808_152),
    "TinyImageNet medium": Layout(56, 2, ((4, 128, 2), (4, 128, 2)), 200, 3_616_144),
}


class ResNetMaker(ModelMaker):
    def __init__(self, side: int) -> None:
        super().__init__([1, 3, side, side])
        self._chance = np.random.default_rng(0)

    def convolve(self, x: str, depth: int, width: int, kernel: int, stride: int, padding: int) -> str:
        weights = self._chance.normal(0, (depth * kernel**2) ** -0.5, (width, depth, kernel, kernel))
        x = self.node("Conv", x, self.constant(weights), strides=[stride] * 2, pads=[padding] * 4)
        statistics = [self.constant(mean + self._chance.uniform(-0.1, 0.1, width)) for mean in (1, 0, 0, 1)]
        return self.node("BatchNormalization", x, *statistics)

    def stages(self, x: str, layout: Layout) -> str:
        depth = STEM_CHANNELS
        for blocks, width, first_stride in layout.stages:
            for stride in [first_stride] + [1] * (blocks - 1):
                inner = self.node("Relu", self.convolve(x, depth, width, 3, stride, 1))
                shortcut = x if stride == 1 else self.convolve(x, depth, width, 1, stride, 0)
                x = self.node("Relu", self.node("Add", self.convolve(inner, width, width, 3, 1, 1), shortcut))
                depth = width
        return x

    def scores(self, x: str, depth: int, classes: int) -> str:
        return self.dense(x, self._chance.normal(0, depth**-0.5, (depth, classes)), np.zeros(classes))

    def finish_as(self, output: str, layout: Layout) -> bytes:
        model = self.finish(output, layout.classes)
        count = sum(int(np.prod(weights.dims)) for weights in onnx.load_from_string(model).graph.initializer)
        if count != layout.parameters:
            raise ValueError(f"a stand-in has {count} parameters instead of {layout.parameters}")
        return model


def stand_in(layout: Layout) -> bytes:
    maker = ResNetMaker(layout.side)
    padding = 1 if layout.stem_stride == 1 else 0
    x = maker.node("Relu", maker.convolve("x", 3, STEM_CHANNELS, 3, layout.stem_stride, padding))
    side = (layout.side + 2 * padding - 3) // layout.stem_stride + 1
    for _, _, stride in layout.stages:
        side = (side - 1) // stride + 1
    x = maker.node("Flatten", maker.stages(x, layout))
    hidden = maker.node("Relu", maker.scores(x, layout.stages[-1][1] * side**2, layout.classes))
    return maker.finish_as(maker.scores(hidden, layout.classes, layout.classes), layout)
