"""Veritas's binary search for the least L∞ distance, on a forest with one output whose sign is the class."""

import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import veritas
from numpy.typing import NDArray

# It stops once the distance is known to within 1%, or after so many halvings or seconds for one row.
MOST_HALVINGS, MOST_SECONDS = 30, 10


def trees_of(model: Path) -> veritas.AddTree:
    (node,) = onnx.load(model).graph.node
    given = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    places = {
        key: i for i, key in enumerate(zip(given["nodes_treeids"], given["nodes_nodeids"], strict=True))
    }
    leaves = zip(given["target_treeids"], given["target_nodeids"], strict=True)
    weights = dict(zip(leaves, given["target_weights"], strict=True))
    forest = veritas.AddTree(1, veritas.AddTreeType.REGR)
    forest.set_base_score(0, given.get("base_values", [0])[0])

    def copy(tree: veritas.Tree, own: int, number: int, theirs: int) -> None:
        place = places[number, theirs]
        if given["nodes_modes"][place] == b"LEAF":
            tree.set_leaf_value(own, 0, weights[number, theirs])
            return
        tree.split(own, given["nodes_featureids"][place], given["nodes_values"][place])
        copy(tree, tree.left(own), number, given["nodes_truenodeids"][place])
        copy(tree, tree.right(own), number, given["nodes_falsenodeids"][place])

    for number in dict.fromkeys(given["nodes_treeids"]):
        tree = forest.add_tree()
        copy(tree, tree.root(), number, 0)
    return forest


def least_distances(model: Path, x: NDArray[np.float32], y: NDArray[np.int64]) -> tuple[list[float], float]:
    """And the seconds of the searches, without loading."""
    forest = trees_of(model)
    session = onnxruntime.InferenceSession(model)
    expected = [session.run(None, {session.get_inputs()[0].name: row[None]})[0].item() for row in x]
    np.testing.assert_allclose(forest.eval(x).ravel(), expected, atol=1e-3)
    sizes, started = [], time.monotonic()
    for row, label in zip(x.astype(float), y, strict=True):
        search = veritas.VeritasRobustnessSearch(
            row,
            1.0,
            *((forest, None) if label else (None, forest)),
            num_steps=MOST_HALVINGS,
            max_time=MOST_SECONDS,
            stop_condition=lambda low, high: high <= 1.01 * low,
            search_guard=1e-7,  # its default would miss small distances by over 1%
            silent=True,
        )
        search.search()
        sizes.append(min((np.abs(found - row).max() for found in search.generated_examples), default=np.inf))
    return sizes, time.monotonic() - started
