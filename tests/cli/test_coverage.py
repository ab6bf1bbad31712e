"""Profiles, coverage criteria, and the strategies that follow them."""

import json
import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import onnx
import pytest
from classifiers import findings, save_data, save_model, search
from harness import LIST, MODEL, assert_exports_counterexamples, column, harrow, results, summary
from numpy.lib.stride_tricks import sliding_window_view
from onnx.helper import make_node
from scipy import ndimage

CRITERIA = ("firing", "nc", "kmnc", "nbc", "snac", "tknc", "critical", "tensorfuzz")
PROFILED = ("kmnc", "nbc", "snac", "critical")
THRESHOLD, FREQUENCY, K = 0.25, 0.6, 3
RANDOM = np.random.default_rng(3)
WEIGHTS = {
    name: RANDOM.normal(size=shape) for name, shape in {"c": (5, 1, 3, 3), "u": (45, 8), "v": (8, 3)}.items()
}


def layers_of(images, masks=(1, 1)):
    """For each layer, [sample][neuron][element]."""
    windows = sliding_window_view(images[:, 0], (3, 3), (1, 2))
    maps = np.einsum("nyxij,cij->ncyx", windows, WEIGHTS["c"][:, 0]).clip(0).reshape(-1, 5, 9) * np.reshape(
        masks[0], (-1, 1)
    )
    hidden = np.tanh(maps.reshape(-1, 45) @ WEIGHTS["u"] / 8) * masks[1]
    return [maps, hidden[..., None], (hidden @ WEIGHTS["v"])[..., None]]


def means_of(images):
    return np.hstack([layer.mean(2) for layer in layers_of(images)])


def scaled_of(images):
    parts = [
        (layer.mean(2) - layer.min((1, 2))[:, None]) / np.ptp(layer, (1, 2))[:, None]
        for layer in layers_of(images)
    ]
    return np.hstack(parts)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    nodes = [
        make_node("Conv", ["x", "c"], ["a"]),
        make_node("Relu", ["a"], ["b"]),
        make_node("Flatten", ["b"], ["f"]),
        make_node("Gemm", ["f", "u"], ["g"], alpha=1 / 8),
        make_node("Tanh", ["g"], ["h"]),
        make_node("MatMul", ["h", "v"], ["y"]),
    ]
    model = save_model(folder / "tiny.onnx", nodes, WEIGHTS, [1, 1, 5, 5])
    train, test = (np.float32(RANDOM.normal(size=(count, 1, 5, 5))) for count in (60, 7))
    labels, test_labels = layers_of(train)[2][..., 0].argmax(1), np.arange(7) % 3
    labels[:5] = (labels[:5] + 1) % 3
    data = ("--model", model, "--data", save_data(folder / "train.npz", train, labels))
    profiling = ("profile", *data, "--threshold", THRESHOLD, "--frequency", FREQUENCY)
    harrow(*profiling, "--to", folder / "profile.json")
    critical = np.array([(scaled_of(train)[labels == c] > THRESHOLD).mean(0) > FREQUENCY for c in range(3)])
    measuring = (
        "coverage",
        "--model",
        model,
        "--data",
        save_data(folder / "test.npz", test, test_labels),
        "--json",
    )
    return SimpleNamespace(**locals())


def flags_of(criterion, tiny):
    profile = ("--profile", tiny.folder / "profile.json") if criterion in PROFILED else ()
    return ("--coverage", criterion, *profile, *(("--k", K) if criterion in ("kmnc", "tknc") else ()))


def expected_cells(criterion, tiny):
    """[class][neuron][cell]; one class where the criterion has none."""
    low, high, values = means_of(tiny.train).min(0), means_of(tiny.train).max(0), means_of(tiny.test)
    if criterion == "critical":
        active = [(scaled_of(tiny.test)[tiny.test_labels == c] > THRESHOLD).any(0) for c in range(3)]
        return (tiny.critical & active)[..., None]
    layers = layers_of(tiny.test)
    sections = np.where((low <= values) & (values <= high), np.floor(K * (values - low) / (high - low)), -1)
    reached = {
        "firing": [np.hstack([layer.max(2) for layer in layers]) > 0.1],
        "nc": [scaled_of(tiny.test) > 0.75],
        "kmnc": [sections == section for section in range(K)],
        "nbc": [values < low, values > high],
        "snac": [values > high],
        "tknc": [np.hstack([(-layer.mean(2)).argsort().argsort() < K for layer in layers])],
    }
    return np.any(reached[criterion], 1).T[None]


@pytest.mark.parametrize("engine", ["simd", "torch"])
@pytest.mark.parametrize("criterion", CRITERIA[:-1])
def test_a_criterion_matches_numpy(tiny, criterion, engine):
    measured = json.loads(harrow(*tiny.measuring, *flags_of(criterion, tiny), "--engine", engine).stdout)
    expected = [
        int(layer.sum()) for cells in expected_cells(criterion, tiny) for layer in np.split(cells, [5, 13])
    ]
    assert [part["covered"] for part in measured["parts"]] == expected
    assert measured["cells"] == {"kmnc": 16 * K, "nbc": 32, "critical": tiny.critical.sum()}.get(
        criterion, 16
    )
    assert measured["covered"] > 0


@pytest.mark.parametrize("engine", ["simd", "torch"])
def test_signatures_match_numpy(tiny, engine):
    kept = []
    for logits in layers_of(tiny.train)[2][np.argsort(tiny.labels, kind="stable")]:
        kept += [logits] if all(((logits - other) ** 2).sum() > 1 for other in kept) else []
    measured = harrow("coverage", *tiny.data, "--coverage", "tensorfuzz", "--engine", engine, "--json")
    assert 1 < json.loads(measured.stdout)["covered"] == len(kept) < 60


@pytest.mark.parametrize("criterion", CRITERIA[:-1])
def test_the_merged_map_of_two_ranks_is_that_of_one(tiny, criterion):
    one, two = (
        json.loads(harrow(*tiny.measuring, *flags_of(criterion, tiny), ranks=n).stdout) for n in (0, 2)
    )
    assert one == two


def test_a_profile_and_its_ablation_match_numpy_on_any_ranks(tiny, tmp_path):
    (profile,) = json.loads((tiny.folder / "profile.json").read_text())["models"]
    assert profile["low"] == pytest.approx(means_of(tiny.train).min(0), abs=1e-5)
    assert profile["high"] == pytest.approx(means_of(tiny.train).max(0), abs=1e-5)
    assert [one["critical"] for one in profile["classes"]] == [
        np.flatnonzero(row).tolist() for row in tiny.critical
    ]

    shown = harrow(*tiny.profiling, "--to", tmp_path / "p.json", "--ablate", "--json", ranks=3).stdout
    assert (tmp_path / "p.json").read_text() == (tiny.folder / "profile.json").read_text()
    for label, one in enumerate(json.loads(shown)["models"][0]["classes"]):
        right = tiny.train[5:][tiny.labels[5:] == label]
        assert one["ablation"]["samples"] == len(right)
        for key, kept in {
            "without_critical": ~tiny.critical[label],
            "without_others": tiny.critical[label],
        }.items():
            scores = layers_of(right, (kept[:5], kept[5:13]))[2][..., 0]
            assert one["ablation"][key] == ((scores >= scores[:, [label]]).sum(1) > 1).sum()


def test_without_data_it_profiles_on_the_boxes_and_says_so(tiny, tmp_path, out):
    assert "random points of the specs' boxes" in harrow("profile", LIST, "--to", tmp_path / "p.json").stdout
    (profile,) = json.loads((tmp_path / "p.json").read_text())["models"]
    assert profile["source"] == "boxes"
    assert sum(one["samples"] for one in profile["classes"]) == 12 * 256
    assert all(one["label"] >= 0 for one in profile["classes"])
    refused = harrow(
        "run", LIST, "--coverage", "nbc", "--profile", tiny.folder / "profile.json", "--out", out, status=2
    )
    assert f"no profile of {MODEL}" in refused.stderr


def test_a_profile_that_the_time_cuts_short_is_not_kept(out):
    assert (
        "before its profile was made"
        in harrow("run", LIST, "--coverage", "nbc", "--time", 1e-9, "--out", out).stderr
    )
    assert not (out / "run-profile.json").exists()


def own_samples(folder):
    """By label, of the run's own profile."""
    (profile,) = json.loads((folder / "run-profile.json").read_text())["models"]
    return {one["label"]: one["samples"] for one in profile["classes"]}


@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize("strategy", ["critical", "deephunter"])
def test_a_runs_own_profile_keeps_to_its_share_of_the_evaluations_and_repeats(strategy, ranks, tmp_path):
    runs = [tmp_path / "a", tmp_path / "b"]
    for run in runs:
        harrow(
            "run", LIST, "--strategy", strategy, "--evaluations", 4000, "--seed", 1, "--out", run, ranks=ranks
        )
    samples = own_samples(runs[0])
    assert sum(samples.values()) == 4000 / 40
    assert len(samples) == 4
    assert min(samples.values()) >= 8  # a label has two rows or more
    assert len({(run / "run-profile.json").read_text() for run in runs}) == 1
    assert np.array_equal(*(column(run / "store.h5", "findings/id") for run in runs))


def test_a_runs_own_profile_takes_the_classes_in_turn_and_all_samples_if_it_can(tiny, tmp_path):
    flags = ("--epsilon", 1e-3, "--coverage", "critical", "--threshold", THRESHOLD, "--frequency", FREQUENCY)
    harrow("run", *tiny.data, *flags, "--evaluations", 240, "--out", tmp_path / "few")
    assert own_samples(tmp_path / "few") == {0: 2, 1: 2, 2: 2}
    harrow("run", *tiny.data, *flags, "--spec-evaluations", 40, "--out", tmp_path / "all")
    assert (tmp_path / "all/run-profile.json").read_text() == (tiny.folder / "profile.json").read_text()


def test_a_model_that_there_is_no_time_to_profile_is_searched_without_coverage(tmp_path, out):
    """The rows' timeouts leave the profile no time, and the run as much as its first passes take."""
    models = [shutil.copy(MODEL, tmp_path / "a.onnx"), tmp_path / "b.onnx"]
    other = onnx.load(MODEL)
    other.doc_string = "another"
    onnx.save(other, models[1])
    spec = MODEL.parent / "specs/image1_eps0.1.vnnlib"
    (tmp_path / "list.csv").write_text("".join(f"{model},{spec},1e-9\n" for model in models))
    done = harrow("run", tmp_path / "list.csv", "--coverage", "nbc", "--list-timeouts", "--out", out)
    assert "no time to profile some models" in done.stderr
    assert [row["engine"] for row in results(out)] == ["simd", "simd"]
    assert set(column(out / "store.h5", "coverage/row")) == {1}
    assert not (out / "run-profile.json").exists()


def last_counts(folder, attempt):
    """By rank, layer and label."""
    names = ("attempt", "rank", "layer", "label", "covered")
    records = zip(*(column(folder / "store.h5", f"coverage/{name}") for name in names), strict=True)
    return {record[1:4]: record[4] for record in records if record[0] == attempt}


@pytest.mark.parametrize("criterion", CRITERIA)
def test_coverage_is_merged_stored_and_taken_up_again(criterion, out):
    flags = ("--coverage", criterion, "--keep-going", "--seed", 1, "--out", out)
    harrow("run", LIST, *flags, "--evaluations", 60_000, ranks=2)
    first = last_counts(out, 1)
    by_rank = [{key[1:]: count for key, count in first.items() if key[0] == rank} for rank in (0, 1)]
    assert sum(by_rank[0].values()) > 0 or criterion in ("nbc", "snac")
    assert (by_rank[0] == by_rank[1]) != (criterion == "tensorfuzz")
    harrow("run", "--resume", "--out", out, "--evaluations", summary(out)["evaluations"] + 2, ranks=2)
    second = last_counts(out, 2)
    assert second
    assert all(count >= first[key] for key, count in second.items())


@pytest.mark.parametrize("strategy", ["critical", "deephunter", "tensorfuzz"])
@pytest.mark.parametrize("engine", ["simd", "torch", "ort"])
def test_mutants_of_a_spec_never_leave_its_box(strategy, engine, tmp_path, out):
    harrow(
        "run",
        LIST,
        "--strategy",
        strategy,
        "--engine",
        engine,
        "--evaluations",
        30_000,
        "--seed",
        1,
        "--out",
        out,
    )
    assert all(int(row["evaluations"]) > 1 for row in results(out))
    assert_exports_counterexamples(out, LIST.parent)


def redrawn(original, brightness, contrast, blur, across, down, scale, shear, rotation):
    cosine, sine = (function(np.radians(np.float64(rotation))) / (1 + scale) for function in (np.cos, np.sin))
    back = np.array([[1, 0], [-shear, 1]]) @ [[cosine, -sine], [sine, cosine]]
    image = ndimage.affine_transform(
        original, back, 5.5 - back @ (5.5 + 12 * np.array([down, across])), order=1, mode="nearest"
    )
    image = ndimage.gaussian_filter(image, blur, mode="nearest", radius=int(np.ceil(3 * blur)))
    return (image + (image - image.mean()) * contrast + brightness).clip(0, 1)


@pytest.mark.parametrize("strategy", ["adaptive", "critical", "deephunter", "tensorfuzz"])
def test_a_finding_is_its_original_a_transform_and_a_residual(reader, strategy, out):
    search(
        out,
        reader.model,
        reader.data,
        "--strategy",
        strategy,
        "--transforms",
        "all,rotation=5",
        "--per-spec",
        3,
        epsilon=0.02,
    )
    found = findings(out)
    assert len(found) > 20
    for finding in found:
        original = reader.images[finding["row"] - 1, 0]
        assert (np.abs(finding["transform"]) <= np.float32([0.08, 0.2, 1, 0.1, 0.1, 0.1, 0.2, 5])).all()
        assert np.abs(finding["residual"]).max() <= 0.02 + 1e-7
        rebuilt = redrawn(original, *finding["transform"]) + finding["residual"].reshape(12, 12)
        assert finding["x"][0, 0] == pytest.approx(rebuilt, abs=1e-5)
    if strategy == "adaptive":
        assert np.any([finding["transform"] for finding in found], 0).all()
    else:
        mutators = {name.decode() for name in column(out / "store.h5", "mutators/mutator")}
        assert mutators >= {
            "brightness",
            "contrast",
            "blur",
            "noise",
            "translation",
            "scale",
            "shear",
            "rotation",
        }
    harrow("replay", out)


def test_replay_holds_a_finding_to_its_transform(reader, tmp_path, out):
    search(out, reader.model, reader.data, "--transforms", "all", epsilon=0.02)
    for amounts, fault in (([0] * 7 + [16], "past the limits"), ([0.08] + [0] * 7, "does not meet")):
        with h5py.File(shutil.copy(out / "store.h5", tmp_path / "changed.h5"), "r+") as store:
            store["details/0/transform"][0] = amounts
            del store["checksums"]
        assert fault in harrow("replay", tmp_path / "changed.h5", status=1).stderr
    assert (
        "began with 'all'" in harrow("run", "--resume", "--out", out, "--transforms", "blur", status=2).stderr
    )
