"""Small image classifiers and their data, made on the spot."""

import h5py
import numpy as np
import onnx
import onnxruntime
from harness import harrow
from onnx import helper, numpy_helper
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier


def save_model(path, nodes, weights, shape):
    """The nodes lead from `x` to `y`."""
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, size)
        for name, size in (("x", shape), ("y", None))
    ]
    constants = [numpy_helper.from_array(np.float32(value), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "net", ports[:1], ports[1:], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return path


def digits():
    """8-bit images of 12 by 12 pixels with a black border, and labels: for training, and for testing."""
    data = load_digits()
    images = np.pad(np.uint8(data.images * 255 / 16), ((0, 0), (2, 2), (2, 2)))[:, None]
    held = np.random.default_rng(0).permutation(len(images)) < 300
    return (images[~held], data.target[~held]), (images[held], data.target[held])


def train(path, images, labels, seed=0, levels=0):
    """With `levels`, the model first rounds its input to so many above black."""
    fitted = MLPClassifier((32,), learning_rate_init=0.01, tol=1e-2, n_iter_no_change=20, random_state=seed)
    fitted.fit(images.reshape(len(images), -1) / 255, labels)
    node = helper.make_node
    rounding = [node("Mul", ["f", "n"], ["m"]), node("Round", ["m"], ["r"]), node("Div", ["r", "n"], ["q"])]
    nodes = [
        node("Flatten", ["x"], ["f"]),
        *(rounding if levels else [node("Identity", ["f"], ["q"])]),
        node("Gemm", ["q", "w1", "b1"], ["g"]),
        node("Relu", ["g"], ["h"]),
        node("Gemm", ["h", "w2", "b2"], ["y"]),
    ]
    weights = dict(zip(("w1", "w2", "b1", "b2"), fitted.coefs_ + fitted.intercepts_, strict=True))
    return save_model(path, nodes, weights | ({"n": levels} if levels else {}), [1, *images.shape[1:]])


def save_data(path, images, labels):
    np.savez(path, x=images, y=labels)
    return path


def predict(model, images):
    session = onnxruntime.InferenceSession(model)
    (port,) = session.get_inputs()
    return np.array(
        [session.run(None, {port.name: np.float32(x).reshape(port.shape)})[0].argmax() for x in images]
    )


def search(out, model, data, *flags, epsilon=0.15, evaluations=30_000, **how):
    sizes = ("--epsilon", epsilon, "--evaluations", evaluations, "--seed", 1)
    return harrow("run", "--model", model, "--data", data, *sizes, "--out", out, *flags, **how)


def findings(folder, kind="violation"):
    """Each with its columns, its details, and its first input as `x`."""
    with h5py.File(folder / "store.h5") as store:
        table = {name: column[:] for name, column in store["findings"].items()}
        records = [
            {name: column[i] for name, column in table.items()}
            for i in np.flatnonzero(table["kind"] == kind.encode())
        ]
        for record in records:
            record["x"] = store[f"inputs/{record['input_stack']}/X"][record["input_index"]]
            record |= {
                name: data[record["detail_index"]]
                for name, data in store[f"details/{record['detail_stack']}"].items()
            }
            record["original"] = store[f"originals/{record['original_stack']}/original"][
                record["original_index"]
            ]
    return records


def random_problem(folder, shape, count, hidden=8):
    """A random dense network, and 8-bit samples that it gets right."""
    random = np.random.default_rng(0)
    inputs = int(np.prod(shape))
    first, second = random.normal(size=(inputs, hidden)) / np.sqrt(inputs), random.normal(size=(hidden, 10))
    first -= first.mean(0)
    node = helper.make_node
    nodes = [
        node("Flatten", ["x"], ["f"]),
        node("MatMul", ["f", "a"], ["g"]),
        node("Tanh", ["g"], ["h"]),
        node("MatMul", ["h", "b"], ["y"]),
    ]
    model = save_model(folder / "random.onnx", nodes, {"a": first, "b": second}, [1, *shape])
    images = random.integers(0, 256, (count, *shape), np.uint8)
    labels = [(np.tanh(image.ravel() / 255 @ first) @ second).argmax() for image in images]
    return model, save_data(folder / "random.npz", images, labels)


def box_spec(path, low, high, unsafe, inputs=2, outputs=2):
    names = [f"X_{i}" for i in range(inputs)] + [f"Y_{i}" for i in range(outputs)]
    lines = [f"(declare-const {name} Real)" for name in names]
    lines += [f"(assert (>= {name} {low})) (assert (<= {name} {high}))" for name in names[:inputs]]
    path.write_text("\n".join([*lines, f"(assert {unsafe})\n"]))
    return path


def one_operator(path, name):
    return save_model(path, [helper.make_node(name, ["x"], ["y"])], {}, [1, 2])
