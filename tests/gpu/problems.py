"""Models and specs with seeded random weights, since a bare machine has no suites."""

import itertools

import numpy as np

from benchmarks.model_maker import ModelMaker

SIDE, CLASSES, SPECS = 10, 4, 4


def small_dense(seed=0):
    """With the shape of ACAS Xu."""
    maker, chance = ModelMaker([1, 5]), np.random.default_rng(seed)
    x = "x"
    for depth, width in itertools.pairwise([5, *[50] * 6, 5]):
        weights, bias = chance.normal(0, (2 / depth) ** 0.5, (depth, width)), chance.normal(0, 0.1, width)
        x = maker.dense(x if x == "x" else maker.node("Relu", x), weights, bias)
    return maker.finish(x, 5)


def write_small_dense_list(folder, models):
    """So many such models, each with one spec that no search breaks."""
    lines = [
        f"(declare-const X_{i} Real) (declare-const Y_{i} Real) (assert (<= 0 X_{i} 1))" for i in range(5)
    ]
    (folder / "spec.vnnlib").write_text("\n".join([*lines, "(assert (>= Y_0 (+ Y_1 20)))"]))
    for seed in range(models):
        (folder / f"{seed}.onnx").write_bytes(small_dense(seed))
    (folder / "instances.csv").write_text("".join(f"{seed}.onnx,spec.vnnlib,60\n" for seed in range(models)))
    return folder / "instances.csv"


def small_convolutional(seed):
    maker, chance = ModelMaker([1, 1, SIDE, SIDE]), np.random.default_rng(seed)
    x = maker.node("Conv", "x", maker.constant(chance.normal(0, 0.4, (6, 1, 3, 3))), pads=[1] * 4)
    x = maker.node("MaxPool", maker.node("Relu", x), kernel_shape=[2, 2], strides=[2, 2])
    x = maker.node("Relu", maker.node("Conv", x, maker.constant(chance.normal(0, 0.2, (8, 6, 3, 3)))))
    x = maker.node(
        "Relu", maker.dense(maker.node("Flatten", x), chance.normal(0, 0.2, (72, 32)), np.zeros(32))
    )
    return maker.finish(maker.dense(x, chance.normal(0, 0.25, (32, CLASSES)), np.zeros(CLASSES)), CLASSES)


def small_layered(seed):
    """It has each layer for which Harrow has a kernel of its own, and each sum that those take in."""
    maker, chance = ModelMaker([1, 1, SIDE, SIDE]), np.random.default_rng(seed)

    def weights(*shape):
        return maker.constant(chance.normal(0, 0.25, shape))

    def normalize(x):
        return maker.node("LayerNormalization", x, maker.constant(chance.uniform(0.5, 1, 16)), weights(16))

    x = maker.node("Conv", "x", weights(16, 1, 3, 3), weights(16), strides=[2, 2], pads=[1] * 4)
    x = maker.node("MaxPool", maker.node("Relu", x), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = maker.node("Relu", maker.node("Conv", x, weights(16, 16, 1, 1), weights(16)))
    inner = maker.node("Conv", x, weights(16, 16, 3, 3), weights(16), pads=[1] * 4)
    x = maker.node("Relu", maker.node("Add", inner, x))
    x = maker.node(
        "Transpose", maker.node("Reshape", x, maker.constant([1, 16, 9], np.int64)), perm=[0, 2, 1]
    )
    normal = normalize(x)
    gate, value = (maker.node("MatMul", normal, weights(16, 16)) for _ in range(2))
    x = maker.node("Add", x, maker.node("Mul", maker.node("Sigmoid", gate), value))
    x = maker.node("Flatten", maker.node("Add", normalize(x), maker.node("Tanh", x)))
    return maker.finish(maker.dense(x, chance.normal(0, 0.08, (144, CLASSES)), np.zeros(CLASSES)), CLASSES)


def pooling_classifier():
    """Of 28 x 28 grey images. The windows of its second pool overlap."""
    maker, chance = ModelMaker([1, 1, 28, 28]), np.random.default_rng(0)
    x = "x"
    for depth, width, window in ((1, 16, 2), (16, 32, 3)):
        weights = maker.constant(chance.normal(0, (2 / (9 * depth)) ** 0.5, (width, depth, 3, 3)))
        x = maker.node("Relu", maker.node("Conv", x, weights, pads=[1] * 4))
        x = maker.node("MaxPool", x, kernel_shape=[window] * 2, strides=[2, 2])
    features = 32 * 6**2
    weights = chance.normal(0, features**-0.5, (features, 10))
    return maker.finish(maker.dense(maker.node("Flatten", x), weights, np.zeros(10)), 10)


def write_holding_specs(folder, make=small_convolutional):
    """Returns a model, a second one for an ensemble, and specs that no search breaks.

    Two runs with one seed then draw the same random numbers, and differ by rounding alone. The last spec has
    an equality between inputs."""
    models = [folder / f"{seed}.onnx" for seed in range(2)]
    for seed, model in enumerate(models):
        model.write_bytes(make(seed))
    specs = [folder / f"{number}.vnnlib" for number in range(SPECS)]
    for number, spec in enumerate(specs):
        lows = np.random.default_rng(number).uniform(0, 0.7, SIDE**2)
        lines = [
            f"(declare-const X_{i} Real) (assert (<= {low:.4f} X_{i} {low + 0.3:.4f}))"
            for i, low in enumerate(lows)
        ]
        lines += [f"(declare-const Y_{i} Real)" for i in range(CLASSES)]
        rivals = (f"(>= Y_{i} (+ Y_{number} 20))" for i in range(CLASSES) if i != number)
        lines.append(f"(assert (or {' '.join(rivals)}))")
        if spec == specs[-1]:
            lines.append(f"(assert (= X_0 (+ X_1 {lows[0] - lows[1]:.4f})))")
        spec.write_text("\n".join(lines))
    return *models, specs
