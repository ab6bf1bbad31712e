"""Small seeded forests, and the truth about them: ONNX Runtime's answer in every one of their cells."""

import itertools

import numpy as np
import onnx
import pandas as pd
from harness import session_of
from onnx import helper, numpy_helper
from skl2onnx import to_onnx

AMPLE = ("--spec-evaluations", 20_000, "--seed", 1, "--threads", 1)
RULED_OUT = "ruled out every combination of leaves that its region reaches"
MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER"]
COLUMNS = ["a", "b", "c"]
WHOLE = np.arange(8.0)
THRESHOLDS = np.float32(WHOLE[1:-1])
HALVES = np.arange(15) / 2
# Each cell's nearest point to a row of halves is among these.
REAL = np.unique([*HALVES, *np.nextafter(THRESHOLDS, 0), *np.nextafter(THRESHOLDS, 9)])
DEPTH = 3
BRANCHES = 2**DEPTH - 1


def full_trees(seed, modes, count):
    """Node `i` of a tree has the children `2i + 1` and `2i + 2`."""
    random = np.random.default_rng(seed)
    shape = (count, BRANCHES)
    tests = {
        "modes": random.choice(modes, shape),
        "featureids": random.integers(0, len(COLUMNS), shape),
        "values": random.choice(THRESHOLDS, shape),
        "missing_value_tracks_true": random.integers(0, 2, shape),
    }
    return random, tests


def eighths(random, shape, low=-8):
    """Their sums are exact, and often tie."""
    return random.integers(low, 9, shape) / 8


def listed(seed, modes, stem, sums, low=-8, votes=None, count=5):
    """The attributes of the two older operators. `votes` makes a leaf's votes of its random ones."""
    random, tests = full_trees(seed, modes, count)
    tests["modes"] = np.char.add("BRANCH_", tests["modes"])
    tests["truenodeids"] = np.tile(2 * np.arange(BRANCHES) + 1, (count, 1))
    tests["falsenodeids"] = tests["truenodeids"] + 1
    nodes = {
        name: np.hstack([part, np.full((count, BRANCHES + 1), "LEAF" if name == "modes" else 0)])
        for name, part in tests.items()
    }
    nodes["treeids"], nodes["nodeids"] = np.indices(nodes["modes"].shape)
    weights = (votes or np.array)(eighths(random, (count, BRANCHES + 1, sums), low))
    trees, leaves, ids = np.indices(weights.shape)
    leaf = {"treeids": trees, "nodeids": leaves + BRANCHES, "ids": ids, "weights": weights}
    parts = {"nodes": nodes, stem: leaf}
    return {f"{of}_{name}": one.ravel().tolist() for of in parts for name, one in parts[of].items()}


def parted(seed, modes, sums, dtype, count=6):
    """The attributes of TreeEnsemble."""
    random, tests = full_trees(seed, modes, count)
    trees, nodes = np.indices((count, BRANCHES))
    given = {
        "nodes_featureids": tests["featureids"],
        "nodes_missing_value_tracks_true": tests["missing_value_tracks_true"],
        "leaf_targetids": np.repeat(np.arange(count) % sums, BRANCHES + 1),
        "tree_roots": np.arange(count) * BRANCHES,
    }
    for side, child in (("true", 2 * nodes + 1), ("false", 2 * nodes + 2)):
        is_leaf = np.int64(child >= BRANCHES)
        given[f"nodes_{side}leafs"] = is_leaf
        given[f"nodes_{side}nodeids"] = trees * (BRANCHES + is_leaf) + child - is_leaf * BRANCHES
    sets = [[*random.choice(THRESHOLDS, 3, False), np.nan] for _ in range(np.sum(tests["modes"] == "MEMBER"))]
    tensors = {
        "nodes_modes": np.uint8([MODES.index(mode) for mode in tests["modes"].ravel()]),
        "nodes_splits": tests["values"].astype(dtype),
        "leaf_weights": eighths(random, count * (BRANCHES + 1)).astype(dtype),
    } | ({"membership_values": np.array(sets, dtype)} if sets else {})
    attributes = {name: part.ravel().tolist() for name, part in given.items()}
    return attributes | {name: numpy_helper.from_array(part.ravel()) for name, part in tensors.items()}


def port(name, dtype, *shape):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), ["N", *shape]
    )


def save(path, operator, dtype, outputs, attributes):
    node = helper.make_node(operator, ["X"], [one.name for one in outputs], domain="ai.onnx.ml", **attributes)
    graph = helper.make_graph([node], "forest", [port("X", dtype, len(COLUMNS))], outputs)
    opsets = {"": 20, "ai.onnx.ml": 5 if operator == "TreeEnsemble" else 3}
    imports = [helper.make_opsetid(*opset) for opset in opsets.items()]
    onnx.save(helper.make_model(graph, opset_imports=imports, ir_version=10), path)
    return path


def classifier(path, seed, classes=3, sums=None, modes=MODES[:-1], dtype="float32", leaves=(), **others):
    attributes = listed(seed, modes, "class", sums or classes, **dict(leaves))
    attributes["classlabels_int64s"] = list(range(classes))
    outputs = [port("label", "int64"), port("scores", "float32", classes)]
    return save(path, "TreeEnsembleClassifier", dtype, outputs, attributes | others)


def regressor(path, seed, sums=1, modes=MODES[:-1], dtype="float32", **others):
    attributes = listed(seed, modes, "target", sums) | {"n_targets": sums} | others
    return save(path, "TreeEnsembleRegressor", dtype, [port("Y", "float32", sums)], attributes)


def ensemble(path, seed, sums=1, modes=MODES, dtype="float32", **others):
    attributes = parted(seed, modes, sums, dtype) | {"n_targets": sums} | others
    return save(path, "TreeEnsemble", dtype, [port("Y", dtype, sums)], attributes)


def stumps(path, trees, transform="NONE"):
    """Each of `trees` has an output of its own. It is a feature, and its values up to 0.8 and above."""
    count = len(trees)
    attributes = {
        "nodes_treeids": np.repeat(range(count), 3).tolist(),
        "nodes_nodeids": [0, 1, 2] * count,
        "nodes_featureids": np.repeat([tree[0] for tree in trees], 3).tolist(),
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"] * count,
        "nodes_values": [0.8] * 3 * count,
        "nodes_truenodeids": [1, 0, 0] * count,
        "nodes_falsenodeids": [2, 0, 0] * count,
        "target_treeids": np.repeat(range(count), 2).tolist(),
        "target_nodeids": [1, 2] * count,
        "target_ids": np.repeat(range(count), 2).tolist(),
        "target_weights": [float(value) for tree in trees for value in tree[1:]],
        "n_targets": count,
        "post_transform": transform,
    }
    return save(path, "TreeEnsembleRegressor", "float32", [port("Y", "float32", count)], attributes)


def edited(path, change):
    """`change` alters the attributes of the model's only node in place."""
    model = onnx.load(path)
    (node,) = model.graph.node
    attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    change(attributes)
    del node.attribute[:]
    node.attribute.extend(helper.make_attribute(*one) for one in attributes.items())
    onnx.save(model, path)
    return path


def fitted(path, estimator, axes, classes=2):
    """Fitted to noisy labels. With strings, it has an input for each column."""
    random = np.random.default_rng(0)
    places = random.integers(0, [len(axis) for axis in axes], (150, len(axes)))
    score = (places / [len(axis) for axis in axes]).sum(1) + random.normal(0, 0.3, len(places))
    x = frame_of(axes, places)
    x = x.astype(dict.fromkeys(x.select_dtypes("number"), "float32"))
    x = x.to_numpy() if x.dtypes.nunique() == 1 else x
    estimator.fit(x, pd.qcut(score, classes, labels=False) if classes else score)
    path.write_bytes(to_onnx(estimator, x[:1]).SerializeToString())
    return path


def frame_of(axes, places):
    return pd.DataFrame({name: np.array(axes[i])[places[:, i]] for i, name in enumerate(COLUMNS)})


class Truth:
    """A model's answers at all points of a lattice, some of which are a table's rows."""

    def __init__(self, model, axes=(WHOLE,) * 3, rows=40, start=0):
        self.model = model
        self.points = frame_of(axes, np.array(list(itertools.product(*(range(len(axis)) for axis in axes)))))
        numbers = self.points.select_dtypes("number")
        self.numbers = numbers.to_numpy()
        plain = np.flatnonzero((numbers.isin(start + HALVES) | numbers.isna()).all(axis=1))
        self.rows = np.random.default_rng(1).choice(plain, rows, replace=False)
        self.data = model.with_name("rows.csv")
        self.points.iloc[self.rows].to_csv(self.data, index=False, na_rep="NA")
        self.label, self.scores = self.answers_of(model)
        kinds = {name: "whole" if (numbers[name].dropna() % 1 == 0).all() else "real" for name in numbers}
        self.flags = ["--model", model, "--data", self.data]
        self.flags += [f"--column={name}={start}..{start + 7},{kind}" for name, kind in kinds.items()]

    def answers_of(self, model):
        session = session_of(model.read_bytes())
        feeds = {}
        for one in session.get_inputs():
            dtype = {"float": "float32", "string": "object"}.get(name := one.type[7:-1], name)
            feeds[one.name] = self.points[[one.name] if one.name in COLUMNS else COLUMNS].to_numpy(dtype)
        *label, scores = session.run(None, feeds)
        scores = pd.DataFrame(scores).to_numpy(float)
        return (label[0].ravel() if label else scores.argmax(1)), scores

    def distances(self, row, norm="linf"):
        """A missing number stays missing, and no other becomes so."""
        own = self.numbers[row]
        changes = np.where(np.isnan(self.numbers) == np.isnan(own), np.nan_to_num(self.numbers - own), np.inf)
        lengths = np.linalg.norm(changes, {"linf": np.inf, "l2": 2, "l1": 1, "l0": 0}[norm], axis=1)
        return np.where(np.isfinite(changes).all(1), lengths, np.inf)

    def changes_class(self, row):
        return self.label != self.label[row]

    def least(self, breaks=None, norm="linf"):
        """For each row, the distance of the nearest point that `breaks(row)` marks."""
        marks = breaks or self.changes_class
        return np.array([self.distances(row, norm)[marks(row)].min(initial=np.inf) for row in self.rows])
