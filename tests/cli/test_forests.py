"""On small forests, Harrow breaks just the rows that brute force does, and rules out all the others."""

import operator

import numpy as np
import pandas as pd
import pytest
from forests import (
    AMPLE,
    MODES,
    REAL,
    RULED_OUT,
    WHOLE,
    Truth,
    classifier,
    edited,
    ensemble,
    fitted,
    regressor,
)
from harness import column, harrow, results, session_of, statuses, summary
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

RADII = {"linf": 1.2, "l2": 1.3, "l1": 1.7, "l0": 1}
GAPS = np.append(WHOLE, np.nan)
CITIES = ["Graz", "Lyon", "Porto", "Turku"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def run(out, truth, *flags, **how):
    return harrow("run", *truth.flags, "--no-check-reading", *AMPLE, *flags, "--out", out, **how)


def assert_exact(out, breakable):
    assert summary(out)["engines"] == ["trees"]
    assert 0 < sum(breakable) < len(breakable)
    ends = ["ruled out" if RULED_OUT in row["message"] else row["status"] for row in results(out)]
    assert ends == ["broken" if one else "ruled out" for one in breakable]
    assert statuses(out) == ["broken" if one else "survived" for one in breakable]


def assert_sound(out, breakable):
    assert not any(RULED_OUT in row["message"] for row in np.array(results(out))[breakable])


def minimized(out, norm, *flags):
    harrow("minimize", out, "--norm", norm, "--threads", 1, *flags)
    findings = pd.read_csv(out / "findings.csv").set_index("row").sort_index()
    name = "changed" if norm == "l0" else norm
    return findings[[name, f"minimized_{name}"]].min(axis=1).groupby("row").min()


def assert_robustness(out, truth, *flags, radius=1.2, norm="linf", breaks=None):
    run(out, truth, "--epsilon", radius, "--norm", norm, *flags)
    least = truth.least(breaks, norm)
    assert_exact(out, least <= radius)
    assert list(minimized(out, norm)) == pytest.approx(least[least <= radius].tolist(), rel=1e-5, abs=1e-6)


def strays(truth, tolerance):
    return lambda row: (np.abs(truth.scores - truth.scores[row]) > tolerance).any(1)


def forest(trees=4, depth=4):
    return RandomForestClassifier(trees, max_depth=depth, random_state=0)


def boosted():
    return GradientBoostingClassifier(n_estimators=8, random_state=0)


@pytest.mark.parametrize(
    ("make", "mode"), [(regressor, mode) for mode in MODES[:-1]] + [(ensemble, mode) for mode in MODES]
)
def test_each_mode_parts_floats_and_gaps_as_onnx_runtime_does(path, out, make, mode):
    truth = Truth(make(path, MODES.index(mode), modes=[mode]), [np.append(REAL, np.nan), REAL, GAPS])
    assert_robustness(out, truth, "--tolerance", 1.25, breaks=strays(truth, 1.25))


FORMS = {
    "three classes": {},
    "softmax": {"post_transform": "SOFTMAX", "base_values": [0.25, 0.0, -0.5]},
    "a sigmoid for each": {"post_transform": "LOGISTIC"},
    "one logit": {"classes": 2, "sums": 1, "post_transform": "LOGISTIC", "base_values": [-0.25]},
    "one raw score": {"classes": 2, "sums": 1},
    "one share": {"classes": 2, "sums": 1, "leaves": {"low": 0, "count": 4, "votes": lambda w: w / 4}},
    "opposite scores": {"classes": 2, "sums": 1, "leaves": {"votes": lambda w: w * [-1, 1]}},
    "float64": {"dtype": "float64"},
    "int64": {"dtype": "int64"},
    "int32": {"dtype": "int32"},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_classifier(path, out, form):
    axes = [WHOLE if "int" in form else REAL, WHOLE, WHOLE]
    assert_robustness(out, Truth(classifier(path, 3, **FORMS[form]), axes))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("norm", RADII)
def test_each_norm(path, out, norm, dtype):
    truth = Truth(classifier(path, 0, classes=2, sums=1, base_values=[1.0], dtype=dtype), [REAL, REAL, GAPS])
    assert_robustness(out, truth, radius=RADII[norm], norm=norm)


@pytest.mark.parametrize(("norm", "radius"), [("linf", 1), ("l2", 1), ("l1", 2)])
def test_whole_numbers_may_move_by_the_whole_radius(path, out, norm, radius):
    assert_robustness(out, Truth(fitted(path, forest(), [WHOLE] * 3)), radius=radius, norm=norm)


def test_a_far_threshold_does_not_blur_the_near_ones_of_a_float64_input(path, out):
    def add_far_thresholds(tree):
        for node, feature in ((6, 0), (21, 1)):
            tree["nodes_values"][node], tree["nodes_featureids"][node] = 3e6, feature

    classifier(path, 0, classes=2, sums=1, base_values=[1.0], dtype="float64", modes=["LEQ"])
    assert_robustness(
        out, Truth(edited(path, add_far_thresholds), [REAL, REAL, WHOLE]), radius=0.7, norm="l2"
    )


def test_integers_between_two_floats_are_searched(path, out):
    def shift(tree):
        tree["nodes_values"] = [2**24 + value for value in tree["nodes_values"]]

    edited(classifier(path, 0, classes=2, sums=1, base_values=[1.0], dtype="int64"), shift)
    truth = Truth(path, [2**24 + WHOLE] * 3, start=2**24)
    run(out, truth, "--epsilon", 1)
    assert_sound(out, truth.least() <= 1)


def test_a_class_without_a_vote_loses_to_a_negative_score(path, out):
    def thin_out(tree):
        kept = [i for i, weight in enumerate(tree["class_weights"]) if not 0 <= weight < 0.8]
        tree |= {name: [tree[name][i] for i in kept] for name in tree if name.startswith("class_")}

    truth = Truth(edited(classifier(path, 5, leaves={"count": 2}), thin_out), rows=80)
    run(out, truth, "--epsilon", 1, "--spec-evaluations", 300)
    assert_sound(out, truth.least() <= 1)


def test_minimizing_may_return_to_a_rows_own_category(tmp_path, path, out):
    x = np.float32([[a, b, *zone] for a in WHOLE for b in WHOLE for zone in np.eye(4)])
    y = np.int64(x @ [1, 1, 3, -3, 1, 0] + np.random.default_rng(0).normal(0, 2, len(x)) > 7)
    path.write_bytes(to_onnx(forest(5).fit(x, y), x[:1]).SerializeToString())
    y, _ = session_of(path.read_bytes()).run(None, {"X": x})
    pd.DataFrame(x, columns=["a", "b", *(f"zone_{i}" for i in range(4))]).to_csv(
        tmp_path / "d.csv", index=False
    )
    flags = ("--data", tmp_path / "d.csv", "--epsilon", 1, "--column", "zone=free")
    harrow("run", "--model", path, *flags, *AMPLE, "--out", out)
    changes = x[:, None] - x
    breaks = (y[:, None] != y) & (np.abs(changes).max(2) <= 1)
    assert_exact(out, breaks.any(1))
    least = np.linalg.norm(changes, axis=2).min(1, where=breaks, initial=np.inf)
    assert list(minimized(out, "l2")) == pytest.approx(least[breaks.any(1)].tolist(), rel=1e-5)


def test_a_run_in_linf_is_minimized_in_each_norm_within_its_box(path, out):
    truth = Truth(classifier(path, 5), [REAL, REAL, WHOLE])
    run(out, truth, "--epsilon", 2.2)
    for norm in RADII:
        least = truth.least(lambda row: truth.changes_class(row) & (truth.distances(row) <= 2.2), norm)
        assert list(minimized(out, norm)) == pytest.approx(
            least[np.isfinite(least)].tolist(), rel=1e-5, abs=1e-6
        )
    harrow("replay", out)


@pytest.mark.parametrize(("trees", "classes"), [(2, 2), (6, 2), (3, 3), (10, 4)])
def test_a_tie_goes_by_the_models_label(path, out, trees, classes):
    truth = Truth(fitted(path, forest(trees, None), [WHOLE] * 3, classes), rows=100)
    ranked = np.sort(truth.scores[truth.rows])
    assert np.isclose(ranked[:, -1], ranked[:, -2]).any()
    assert_robustness(out, truth)


def encoded(encoder):
    return make_column_transformer((StandardScaler(), ["a", "b"]), (encoder, ["c"]))


PIPELINES = {
    "standard": ([StandardScaler()], WHOLE),
    "min-max": ([MinMaxScaler((-1, 3))], WHOLE),
    "imputer": ([SimpleImputer(), StandardScaler()], GAPS),
    "one-hot": ([encoded(OneHotEncoder())], CITIES),
    "ordinal": ([encoded(OrdinalEncoder())], CITIES),
}


@pytest.mark.parametrize("last", [forest(), boosted()])
@pytest.mark.parametrize("name", PIPELINES)
def test_trees_behind_a_pipeline(path, out, name, last):
    steps, axis = PIPELINES[name]
    axes = [WHOLE, WHOLE, axis]
    truth = Truth(fitted(path, make_pipeline(*steps, last), axes), axes, rows=80)
    run(out, truth, "--epsilon", 1, *(["--column", "c=free"] if axis is CITIES else []))
    assert_exact(out, truth.least() <= 1)


def test_a_curve_has_each_rows_least_radius(path, out):
    truth, radii = Truth(classifier(path, 2), [REAL] * 3), [0.2, 0.7, 1.2]
    run(out, truth, "--epsilon", ",".join(map(str, radii)))
    assert_exact(out, truth.least() <= radii[-1])
    expected = [next((str(radius) for radius in radii if least <= radius), "") for least in truth.least()]
    assert [row["epsilon"] for row in results(out)] == expected


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX"])
def test_each_target_is_reached_where_it_can_be(path, out, transform):
    leaves = {"votes": lambda w: w + np.arange(4) / 1024}
    truth = Truth(classifier(path, 4, classes=4, leaves=leaves, post_transform=transform))
    run(out, truth, "--epsilon", 1, "--target", "all")
    found = pd.read_csv(out / "findings.csv")
    assert set(zip(found.row, found.target, strict=True)) == {
        (number, label)
        for number, row in enumerate(truth.rows, 1)
        for label in truth.label[truth.changes_class(row) & (truth.distances(row) <= 1)]
    }


@pytest.mark.parametrize("make", [regressor, ensemble])
@pytest.mark.parametrize(("aggregate", "bound"), [("SUM", 2), ("AVERAGE", 0.41)])
def test_bounds(path, out, make, aggregate, bound):
    function = aggregate if make is regressor else int(aggregate == "SUM")
    truth = Truth(make(path, 1, sums=1 + (make is regressor), aggregate_function=function))
    run(out, truth, "--epsilon", 1, f"--at-least=-{bound}", "--at-most", bound)
    assert_exact(out, truth.least(lambda _: (np.abs(truth.scores) > bound).any(1)) <= 1)


@pytest.mark.parametrize("radius", [0, 1])
@pytest.mark.parametrize("axis", [WHOLE, CITIES])
def test_fairness(path, out, axis, radius):
    axes = [WHOLE, WHOLE, axis]
    steps = [encoded(OneHotEncoder())] if axis is CITIES else []
    truth = Truth(fitted(path, make_pipeline(*steps, forest()), axes), axes)
    run(out, truth, "--protected", "c", *(["--epsilon", radius] if radius else []))
    unfair = np.repeat(np.ptp(truth.label.reshape(-1, len(axis)), axis=1) > 0, len(axis))
    assert_exact(out, truth.least(lambda _: unfair) <= radius)


@pytest.mark.parametrize(("flag", "sign"), [("--increasing", 1), ("--decreasing", -1)])
def test_monotonicity(path, out, flag, sign):
    truth = Truth(regressor(path, 2))
    run(out, truth, flag, "c", "--tolerance", 1.8, "--epsilon", 1)
    lines = sign * truth.scores.reshape(-1, len(WHOLE))
    falls = np.repeat((np.maximum.accumulate(lines, axis=1) - lines).max(1) > 1.8, len(WHOLE))
    assert_exact(out, truth.least(lambda _: falls) <= 1)


@pytest.mark.parametrize("tolerance", [None, 0.3])
def test_agreement(path, out, tolerance):
    truth = Truth(fitted(path, forest(3), [WHOLE] * 3))
    other = fitted(path.with_name("other.onnx"), forest(7) if tolerance else boosted(), [WHOLE] * 3)
    label, scores = truth.answers_of(other)
    differs = np.abs(scores - truth.scores).max(1) > tolerance if tolerance else label != truth.label
    run(
        out, truth, "--agrees-with", other, "--epsilon", 1, *(["--tolerance", tolerance] if tolerance else [])
    )
    assert_exact(out, truth.least(lambda _: differs) <= 1)


def test_several_findings_lie_in_the_row_and_are_distinct(path, out):
    truth = Truth(classifier(path, 1))
    run(out, truth, "--epsilon", 1, "--per-spec", 3)
    assert_exact(out, truth.least() <= 1)
    counts = np.array([int(row["violations"]) for row in results(out)])
    assert counts.max() == 3
    assert (counts <= [truth.changes_class(row)[truth.distances(row) <= 1].sum() for row in truth.rows]).all()
    harrow("replay", out)


def test_going_on_finds_the_largest_output(path, out):
    truth = Truth(regressor(path, 1), rows=15)
    run(out, truth, "--epsilon", 2, "--at-most", 0.3, "--keep-going", "--evaluations", 60_000)
    for row, result in zip(truth.rows, results(out), strict=True):
        depth = truth.scores[truth.distances(row) <= 2].max() - 0.3
        assert (result["status"] == "broken") == (depth > 0)
        assert depth < 0 or float(result["best_margin"]) == pytest.approx(depth, abs=1e-5)


def test_two_ranks_share_the_rows_and_their_minimizing(path, out):
    truth = Truth(classifier(path, 3), [REAL, WHOLE, WHOLE])
    run(out, truth, "--epsilon", 1.2, ranks=2)
    least = truth.least()
    assert_exact(out, least <= 1.2)
    harrow("minimize", out, "--threads", 1, ranks=2)
    found = pd.read_csv(out / "findings.csv").groupby("row")[["linf", "minimized_linf"]].min().min(axis=1)
    assert list(found) == pytest.approx(least[least <= 1.2].tolist(), rel=1e-5, abs=1e-6)


def test_a_short_run_repeats_and_resumes_to_the_truth(tmp_path, path, out):
    truth = Truth(classifier(path, 1), rows=300)
    for folder in (out, tmp_path / "again"):
        run(folder, truth, "--epsilon", 1, "--evaluations", 300)
    assert "unsearched" in statuses(out)
    assert statuses(out) == statuses(tmp_path / "again")
    assert column(out / "store.h5", "findings/id") == column(tmp_path / "again/store.h5", "findings/id")
    harrow("run", "--resume", "--out", out, "--evaluations", 1_000_000, "--threads", 1)
    assert_exact(out, truth.least() <= 1)


def test_the_summary_and_the_report_count_the_rows_that_are_ruled_out(path, out):
    truth = Truth(classifier(path, 3), [REAL, WHOLE, WHOLE])
    run(out, truth, "--epsilon", 1.2)
    ruled_out = sum(truth.least(None, "linf") > 1.2)
    assert summary(out)["exhausted"] == ruled_out > 0
    harrow("report", out)
    page = (out / "report.html").read_text()
    assert f"{ruled_out} had nothing left to try" in page
    assert "typical survivor" not in page


def test_inspect_names_the_engine_that_a_run_takes(path):
    assert "engine: trees" in harrow("inspect", fitted(path, forest(), [WHOLE] * 3)).stdout


FALL_BACKS = {
    "PCA": lambda path: fitted(path, make_pipeline(PCA(2), forest()), [WHOLE] * 3),
    "Normalizer": lambda path: fitted(path, make_pipeline(Normalizer(), forest()), [WHOLE] * 3),
    "MAX": lambda path: regressor(path, 1, sums=3, aggregate_function="MAX"),
}


@pytest.mark.parametrize("name", FALL_BACKS)
def test_other_forests_go_to_onnx_runtime_with_a_note(path, out, name):
    said = run(out, Truth(FALL_BACKS[name](path), rows=10), "--epsilon", 1, "--spec-evaluations", 200).stderr
    assert summary(out)["engines"] == ["ort"]
    assert "broken" in statuses(out)
    assert not any(RULED_OUT in row["message"] for row in results(out))
    assert ("MAX" if name == "MAX" else "cannot be searched by their leaves") in said


@pytest.mark.parametrize(
    ("model", "flags"), [(SVC(probability=True, random_state=0), []), (forest(), ["--engine", "ort"])]
)
def test_minimizing_without_gradients_comes_near_the_least_distance(path, out, model, flags):
    truth = Truth(fitted(path, model, [WHOLE] * 3), [np.arange(57) / 8] * 2 + [WHOLE], rows=12)
    run(out, truth, "--epsilon", 7, "--spec-evaluations", 500, *flags)
    assert np.median(minimized(out, "l2") / truth.least(norm="l2")) < 1.05


DAMAGE = {
    "a branch to itself": (regressor, "nodes_truenodeids", 0, 0),
    "a cycle": (regressor, "nodes_falsenodeids", 2, 0),
    "no such child": (regressor, "nodes_falsenodeids", 0, 99),
    "no such feature": (regressor, "nodes_featureids", 0, 3),
    "a negative feature": (regressor, "nodes_featureids", 0, -(10**9)),
    "no such target": (regressor, "target_ids", 0, 7),
    "no such leaf": (regressor, "target_nodeids", 0, 99),
    "no such mode": (regressor, "nodes_modes", 0, b"BRANCH_ODD"),
    "too few thresholds": (regressor, "nodes_values", slice(1, None), []),
    "a cycle in a TreeEnsemble": (ensemble, "nodes_truenodeids", 1, 0),
    "no such leaf in a TreeEnsemble": (ensemble, "nodes_truenodeids", 3, 10**9),
    "no such root": (ensemble, "tree_roots", 1, 10**9),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_malformed_tree_is_an_error_or_goes_to_onnx_runtime(path, out, name):
    make, attribute, place, value = DAMAGE[name]
    edited(make(path, 0, modes=["LEQ"]), lambda tree: operator.setitem(tree[attribute], place, value))
    flags = ("--range", "0,7", "--at-most", 99, "--spec-evaluations", 100, "--threads", 1)
    result = harrow("run", "--model", path, *flags, "--out", out, status=None)
    assert result.returncode in (0, 2)
    assert "m.onnx" in result.stderr if result.returncode else summary(out)["engines"] == ["ort"]
