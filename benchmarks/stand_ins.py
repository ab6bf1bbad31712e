"""ResNets with the shapes of VNN-COMP's Cifar100 and TinyImageNet models, and random weights. They serve to
measure speed only. The parameter counts are the published ones; strides and padding are a best guess."""

from dataclasses import dataclass

import numpy as np
import onnx

from benchmarks.model_maker import ModelMaker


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


def stand_in(layout: Layout) -> bytes:
    maker, chance = ModelMaker([1, 3, layout.side, layout.side]), np.random.default_rng(0)

    def convolve(x: str, depth: int, width: int, kernel: int, stride: int, padding: int) -> str:
        weights = chance.normal(0, (depth * kernel**2) ** -0.5, (width, depth, kernel, kernel))
        x = maker.node("Conv", x, maker.constant(weights), strides=[stride] * 2, pads=[padding] * 4)
        statistics = [maker.constant(mean + chance.uniform(-0.1, 0.1, width)) for mean in (1, 0, 0, 1)]
        return maker.node("BatchNormalization", x, *statistics)

    def dense(x: str, depth: int) -> str:
        return maker.dense(
            x, chance.normal(0, depth**-0.5, (depth, layout.classes)), np.zeros(layout.classes)
        )

    padding = 1 if layout.stem_stride == 1 else 0
    depth, side = 64, (layout.side + 2 * padding - 3) // layout.stem_stride + 1
    x = maker.node("Relu", convolve("x", 3, depth, 3, layout.stem_stride, padding))
    for blocks, width, first_stride in layout.stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            inner = maker.node("Relu", convolve(x, depth, width, 3, stride, 1))
            shortcut = x if stride == 1 else convolve(x, depth, width, 1, stride, 0)
            x = maker.node("Relu", maker.node("Add", convolve(inner, width, width, 3, 1, 1), shortcut))
            depth, side = width, (side - 1) // stride + 1
    hidden = maker.node("Relu", dense(maker.node("Flatten", x), depth * side**2))
    model = maker.finish(dense(hidden, layout.classes), layout.classes)
    count = sum(int(np.prod(weights.dims)) for weights in onnx.load_from_string(model).graph.initializer)
    if count != layout.parameters:
        raise ValueError(f"a stand-in has {count} parameters instead of {layout.parameters}")
    return model
