"""A model so large that each pass counts; and a small one with very many classes."""

from types import SimpleNamespace

import numpy as np
import pytest
from classifiers import findings, save_model, search
from harness import harrow, peak_mebibytes, results, session_of, statuses, summary
from onnx.helper import make_node

SIDE, WIDTH, CLASSES = 128, 64, 300
AS_GPU = ("--pace", "gpu")


def scores_of(model, samples):
    return np.concatenate([session_of(model).run(None, {"x": sample[None]})[0] for sample in samples])


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Six images, model-labelled. The scores of two classes differ only in their last digits on the last."""
    folder, random = tmp_path_factory.mktemp("large"), np.random.default_rng(1)
    weights = {"a": random.normal(size=(WIDTH, 3, 1, 1)), "b": random.normal(size=(WIDTH, CLASSES))}
    nodes = [
        make_node("Conv", ["x", "a"], ["c"]),
        make_node("Relu", ["c"], ["r"]),
        make_node("GlobalAveragePool", ["r"], ["p"]),
        make_node("Flatten", ["p"], ["f"]),
        make_node("Gemm", ["f", "b", "bias"], ["y"]),
    ]
    images = np.float32(random.uniform(0, 1, (6, 3, SIDE, SIDE)) ** random.uniform(0.2, 5, (6, 3, 1, 1)))
    model = save_model(
        folder / "draft.onnx", nodes, weights | {"bias": np.zeros(CLASSES)}, [1, 3, SIDE, SIDE]
    )
    last = scores_of(model, images)[-1]
    second, first = np.argsort(last)[-2:]
    bias = np.where(np.arange(CLASSES) == second, last[first] - last[second] + 4e-6, 0)
    model = save_model(folder / "m.onnx", nodes, weights | {"bias": bias}, [1, 3, SIDE, SIDE])
    return SimpleNamespace(model=model, images=images, labels=scores_of(model, images).argmax(1))


def flags_for(large, out, epsilon, labels=None):
    data = out.with_name("data.npz")
    np.savez(data, x=large.images, y=large.labels if labels is None else labels)
    return ["run", "--model", large.model, "--data", data, "--epsilon", epsilon, "--seed", 1, "--out", out]


@pytest.mark.parametrize(("asked", "taken"), [("auto", "simd"), ("torch", "torch")])
def test_an_easy_row_takes_its_sample_and_a_step_or_two(large, out, asked, taken):
    harrow(*flags_for(large, out, 0.6), "--threads", 1, "--time", 1000, "--engine", asked)
    assert summary(out)["engines"] == [taken]
    assert statuses(out) == ["broken"] * 6
    evaluations = sorted(int(row["evaluations"]) for row in results(out))
    assert evaluations[-1] <= 3
    assert evaluations[3] == 1  # most go from their first gradient straight to the replay
    harrow("replay", out)


def test_the_first_step_tells_the_models_answer_as_a_replay_would(large, out):
    labels = large.labels.copy()
    labels[1] = (labels[1] + 1) % CLASSES
    labels[-1] = np.argsort(scores_of(large.model, large.images)[-1])[-2]
    harrow(*flags_for(large, out, 0.6, labels), "--evaluations", 200)
    rows = results(out)
    assert [row["status"] == "misclassified" for row in rows] == list(labels != large.labels)
    assert [int(rows[i]["predicted"]) for i in (1, -1)] == list(large.labels[[1, -1]])
    assert len(findings(out)) == 4


def test_a_row_that_has_had_no_step_counts_for_no_accuracy(large, out):
    harrow(*flags_for(large, out, 1e-4), "--evaluations", 1, "--batch", 1)
    assert summary(out)["clean_accuracy"] is None


def test_rows_take_turns_from_their_first_steps_on(large, out):
    harrow(*flags_for(large, out, 1e-6), "--evaluations", 40, "--batch", 1, "--samples", 5)
    assert {int(row["evaluations"]) for row in results(out)} == {8}


def test_it_takes_no_more_memory_than_a_few_lanes(large, out):
    assert peak_mebibytes(*flags_for(large, out, 1e-4), "--evaluations", 100) < 600


def test_at_a_gpus_pace_too_a_row_begins_with_a_step(large, out):
    whole_chunks = ("--without", "smoothing")  # which evaluates corners of the box
    harrow(*flags_for(large, out, 0.6), "--time", 1000, "--batch", 1, "--samples", 2, *AS_GPU, *whole_chunks)
    assert statuses(out) == ["broken"] * 2
    assert all(int(row["evaluations"]) % 8 == 0 for row in results(out))


def test_a_search_in_bfloat16_is_finished_in_float32(tmp_path):
    """The model is linear, so each row's worst margin is known. They lie within bfloat16's error of 0."""
    random = np.random.default_rng(2)
    kernel, images = random.normal(size=(2, 1, 6, 6)), np.float32(random.uniform(0.2, 0.8, (16, 1, 6, 6)))
    slope, epsilon = (kernel[1] - kernel[0]).ravel(), 0.05
    worst = np.tile([0.004, -0.004], 8)
    missing = worst - epsilon * np.abs(slope).sum() - images.reshape(16, -1) @ slope
    images += np.outer(missing, slope / (slope @ slope)).reshape(images.shape)
    nodes = [make_node("Conv", ["x", "k", "b"], ["c"]), make_node("Flatten", ["c"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"k": kernel, "b": [20, 20]}, [1, 1, 6, 6])
    np.savez(tmp_path / "d.npz", x=images, y=np.zeros(16, int))
    flags = ["--range=-9,9", "--engine", "torch", "--batch", 16, *AS_GPU]
    search(tmp_path / "run", model, tmp_path / "d.npz", *flags, epsilon=epsilon, evaluations=20_000)
    assert statuses(tmp_path / "run") == ["broken", "survived"] * 8
    margins = [float(row["best_margin"]) for row in results(tmp_path / "run")]
    assert margins[1::2] == pytest.approx(worst[1::2], abs=1e-4)


@pytest.mark.parametrize(("floor", "status"), [(0, "survived"), (2, "unsearched")])
def test_a_gain_that_bfloat16_rounds_away_is_no_sign_of_masking(tmp_path, out, floor, status):
    """The budget has room for steps, and not for points. Above the pixels, a `floor` makes a true plateau."""
    random = np.random.default_rng(2)
    weights = {"k": random.normal(size=(2, 1, 32, 32)) / 32, "b": [60, 20], "floor": [floor]}
    nodes = [
        make_node("Max", ["x", "floor"], ["m"]),
        make_node("Conv", ["m", "k", "b"], ["c"]),
        make_node("Flatten", ["c"], ["y"]),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, weights, [1, 1, 32, 32])
    np.savez(tmp_path / "d.npz", x=np.float32(random.uniform(0.5, 1, (16, 1, 32, 32))), y=np.zeros(16, int))
    flags = ["--engine", "torch", "--batch", 16, *AS_GPU]
    said = search(out, model, tmp_path / "d.npz", *flags, epsilon=2e-4, evaluations=16_000).stderr
    assert statuses(out) == [status] * 16
    assert floor or "masked" not in said


def search_linear(out, worst, *flags, side=4, peak=1):
    """On a linear model that is wide enough for int8, with a row for each `worst` margin. One pixel of its
    map has `peak` times the weight of the others."""
    random, epsilon, shape = np.random.default_rng(3), 0.05, [1, 96, side + 2, side + 2]
    kernel, last = (
        random.normal(size=(96, 96, 3, 3)) / 30,
        random.normal(size=(96, side, side, 2)) / (10 * side**2),
    )
    last[:, side // 2, side // 2] *= peak
    nodes = [
        make_node("Conv", ["x", "k"], ["c"]),
        make_node("Flatten", ["c"], ["f"]),
        make_node("MatMul", ["f", "w"], ["y"]),
    ]
    model = save_model(out.with_name("m.onnx"), nodes, {"k": kernel, "w": last.reshape(-1, 2)}, shape)
    slope = np.zeros(shape[1:])
    for y, x in np.ndindex(3, 3):
        slope[:, y : y + side, x : x + side] += np.einsum(
            "oi,oyx->iyx", kernel[:, :, y, x], np.diff(last)[..., 0]
        )
    images = random.uniform(0.2, 0.8, (len(worst), slope.size))
    missing = worst - epsilon * np.abs(slope).sum() - images @ slope.ravel()
    images += np.outer(missing, slope / np.square(slope).sum())
    np.savez(
        out.with_name("d.npz"), x=np.float32(images).reshape(-1, *shape[1:]), y=np.zeros(len(worst), int)
    )
    flags = ["--range=-9,9", "--innermost", "channels", *flags]
    search(out, model, out.with_name("d.npz"), *flags, epsilon=epsilon, evaluations=500 * len(worst))
    return [(float(row["best_margin"]), row["evaluations"]) for row in results(out)]


THIN = np.tile([0.0005, -0.0005], 6)


@pytest.mark.parametrize("flags", [(), ("--without", "coarse")], ids=str)
def test_a_search_in_int8_is_finished_in_float32(out, flags):
    rows = search_linear(out, THIN, *flags)
    assert statuses(out) == ["broken", "survived"] * 6
    assert [margin for margin, _ in rows[1::2]] == pytest.approx(THIN[1::2], abs=5e-5)


def test_a_search_in_int8_repeats_on_any_number_of_threads(tmp_path):
    one, two = (search_linear(tmp_path / str(threads), THIN, "--threads", threads) for threads in (1, 2))
    assert one == two


def test_small_gradients_beside_a_peak_are_not_lost_to_int8(out):
    search_linear(out, np.full(2, 0.05), side=8, peak=400)
    assert statuses(out) == ["broken"] * 2


def test_the_first_pass_aims_at_the_nearest_of_thousands_of_classes(tmp_path, out):
    """Only one class can win. The one that leads at the centre is far from it in the list, and fixed."""
    weights, bias = np.zeros((4, 5000)), np.full(5000, -100.0)
    bias[[0, 10, 4900]], weights[:, 4900] = [0, -0.1, -2.11], 1
    nodes = [make_node("Gemm", ["x", "w", "b"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"w": weights, "b": bias}, [1, 4])
    np.savez(tmp_path / "d.npz", x=np.full((1, 4), 0.5, np.float32), y=[0])
    harrow(
        "run",
        "--model",
        model,
        "--data",
        tmp_path / "d.npz",
        "--epsilon",
        0.1,
        "--evaluations",
        1000,
        "--batch",
        1,
        "--out",
        out,
    )
    assert [(one["mutator"], one["predicted"]) for one in findings(out)] == [(b"first", 4900)]
