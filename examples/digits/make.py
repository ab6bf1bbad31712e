"""Makes this folder's model, specs and instance list from scikit-learn's handwritten digits.

The digits are the "Optical Recognition of Handwritten Digits" data of E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, CC BY 4.0), which scikit-learn ships.

    source scripts/env && python examples/digits/make.py
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

FOLDER = Path(__file__).parent
IMAGES = 6
RADII = (0.02, 0.1)
CLASSES = 10


def to_onnx(classifier: MLPClassifier) -> onnx.ModelProto:
    """The classifier up to its logits."""
    nodes, weights = [], []
    value = "pixels"
    layers = list(zip(classifier.coefs_, classifier.intercepts_, strict=True))
    for index, (matrix, bias) in enumerate(layers):
        names = [f"weight{index}", f"bias{index}"]
        weights += [
            numpy_helper.from_array(array.astype(np.float32), name)
            for array, name in zip((matrix, bias), names, strict=True)
        ]
        last = index == len(layers) - 1
        result = "logits" if last else f"dense{index}"
        nodes.append(helper.make_node("Gemm", [value, *names], [result]))
        if not last:
            value = f"relu{index}"
            nodes.append(helper.make_node("Relu", [result], [value]))
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [1, classifier.n_features_in_])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, CLASSES])],
        weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def robustness_spec(image: NDArray[np.float64], label: int, radius: float) -> str:
    """Unsafe: some image within `radius` of this one scores another class at least as high as `label`."""
    lines = [f"; A handwritten {label}, each pixel moved by at most {radius}, is read as another digit."]
    lines += [f"(declare-const X_{i} Real)" for i in range(image.size)]
    lines += [f"(declare-const Y_{i} Real)" for i in range(CLASSES)]
    for i, pixel in enumerate(image):
        lines.append(f"(assert (>= X_{i} {max(pixel - radius, 0):.4f}))")
        lines.append(f"(assert (<= X_{i} {min(pixel + radius, 1):.4f}))")
    others = " ".join(f"(and (>= Y_{other} Y_{label}))" for other in range(CLASSES) if other != label)
    return "\n".join([*lines, f"(assert (or {others}))", ""])


def main() -> None:
    pixels, labels = load_digits(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(pixels / 16, labels, test_size=0.2, random_state=0)
    classifier = MLPClassifier((48, 32), max_iter=1000, random_state=0).fit(train_x, train_y)
    print(f"accuracy on held-out digits: {classifier.score(test_x, test_y):.1%}")
    onnx.save(to_onnx(classifier), FOLDER / "digits.onnx")

    (FOLDER / "specs").mkdir(exist_ok=True)
    rows = []
    correct = np.flatnonzero(classifier.predict(test_x) == test_y)
    for number, index in enumerate(correct[:IMAGES]):
        for radius in RADII:
            name = f"specs/image{number}_eps{radius}.vnnlib"
            (FOLDER / name).write_text(robustness_spec(test_x[index], int(test_y[index]), radius))
            rows.append(f"digits.onnx,{name},10\n")
    (FOLDER / "instances.csv").write_text("".join(rows))


if __name__ == "__main__":
    main()
