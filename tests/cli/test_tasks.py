"""The tasks beyond classes, on arrays and images. Each finding is checked from its exported file."""

import shutil

import numpy as np
import onnx
import pytest
from deployed import node, normal, save
from harness import ROOT, harrow, results, statuses, stored_ids, summary
from PIL import Image
from task_models import (
    BOXES,
    SCORES,
    broken,
    corners,
    detector,
    events_between,
    exported,
    found_arrays,
    linear,
    objects_in,
    outputs,
    pixelwise,
    refusal,
    rows_that,
    save_array,
    save_images,
    search,
    stored_details,
)

CASES = ROOT / "tests/cases"
EXAMPLES = ROOT / "examples/tasks"
RADIUS = 0.04
AROUND = ("--epsilon", RADIUS, "--range", "0,1")


def tagger(folder, seed=0, last="Sigmoid"):
    """A model, its samples, their logits, and how far each logit can move at a radius of 1."""
    random = np.random.default_rng(seed)
    weights = random.normal(size=(6, 2 + seed % 3)) * 3
    samples = np.float32(random.uniform(0.2, 0.8, (24, 6)))
    bias = -0.5 * weights.sum(0)
    return linear(folder, weights, bias, last), samples, samples @ weights + bias, np.abs(weights).sum(0)


def can_change(logits, reach, radius=RADIUS):
    return (np.abs(logits) < radius * reach).any(1)


@pytest.mark.parametrize(
    ("seed", "last", "cutoff", "engine"),
    [(0, "Sigmoid", None, "simd"), (1, "Identity", None, "torch"), (2, "Sigmoid", 0.8, "ort")],
)
def test_exactly_the_rows_break_whose_tags_can_change(tmp_path, out, seed, last, cutoff, engine):
    model, samples, logits, reach = tagger(tmp_path, seed, last)
    flags = ("--task", "tags", "--engine", engine, *(("--cutoff", cutoff) if cutoff else ()))
    search(out, model, save_array(tmp_path, samples), *AROUND, *flags, evaluations=2000)
    assert broken(out) == rows_that(can_change(logits - (np.log(4) if cutoff else 0), reach))
    details = stored_details(out)
    for row, x in found_arrays(out, samples, RADIUS).items():
        level = cutoff or (0.5 if last == "Sigmoid" else 0)
        before, after = (np.flatnonzero(outputs(model, one)[0] > level).tolist() for one in (samples[row], x))
        assert before != after
        assert details[row]["task"] == {"before": before, "after": after}
    harrow("replay", out)


@pytest.mark.parametrize("form", ["npy", "csv", "named"])
def test_a_sample_with_a_wrong_tag_is_misclassified(tmp_path, out, form):
    model, samples, logits, reach = tagger(tmp_path, 1)
    tags = np.int64(logits > 0)
    tags[[2, 5], [0, 2]] ^= 1
    labels = tmp_path / ("y.npy" if form == "npy" else "y.csv")
    (tmp_path / "names.txt").write_text("sea\nsky\nsun\n")
    if form == "npy":
        np.save(labels, tags)
    else:
        table, heading = (tags[:, ::-1], "sun,sky,sea") if form == "named" else (tags, "")
        np.savetxt(labels, table, "%d", ",", header=heading, comments="")
    flags = ("--task", "tags", "--labels", labels, "--classes", tmp_path / "names.txt")
    search(out, model, save_array(tmp_path, samples), *AROUND, *flags)
    assert [row for row, status in enumerate(statuses(out)) if status == "misclassified"] == [2, 5]
    assert broken(out) == rows_that(can_change(logits, reach)) - {2, 5}
    assert summary(out)["clean_accuracy"] == pytest.approx(22 / 24)
    harrow("replay", out)


@pytest.mark.parametrize(
    ("line", "cause"), [("1,0", "2 labels, and the model has 3 tags"), ("1,0,2", "a 0 or a 1")]
)
def test_labels_that_are_no_tags_are_refused(tmp_path, out, line, cause):
    model, samples, *_ = tagger(tmp_path, 1)
    (tmp_path / "y.csv").write_text(f"{line}\n" * len(samples))
    flags = ("--task", "tags", "--labels", tmp_path / "y.csv")
    assert cause in refusal(out, model, save_array(tmp_path, samples), *AROUND, *flags)


def test_scores_from_0_to_1_without_a_sigmoid_need_a_cutoff(tmp_path, out):
    model, samples, *_ = tagger(tmp_path, last="Softmax")
    assert "--cutoff 0.5" in refusal(out, model, save_array(tmp_path, samples), *AROUND, "--task", "tags")


@pytest.mark.parametrize("labels", [(), ("--labels", CASES / "data-multi-label/tags.csv")])
def test_the_case_of_two_sigmoids(out, labels):
    case = CASES / "data-multi-label"
    run = (out, case / "model.onnx", case / "x.npy", "--epsilon", 0.03, *labels)
    assert "--task" in refusal(*run)
    search(*run, "--task", "tags", evaluations=300)
    assert statuses(out) == (case / "expected.txt").read_text().split()


def test_the_case_of_pixels_that_cannot_change(out):
    case = CASES / "data-segmentation"
    run = (out, case / "model.onnx", case / "images", "--epsilon", "4/255")
    assert "--task" in refusal(*run)
    search(*run, "--task", "segment", "--pixel-share", 0.001, evaluations=300)
    assert statuses(out) == ["survived"] * 12


def painter(classes, seed):
    """The weights and the bias of pixelwise(), with which all classes meet at grey."""
    weights = np.random.default_rng([classes, seed]).normal(size=(classes, 3)) * 4
    return weights, -0.5 * weights.sum(1)


def mask_of(scores, last):
    if len(scores) == 1:
        return scores[0] > (0.5 if last == "Sigmoid" else 0)
    return scores.argmax(2 if last == "Transpose" else 0)


def movable(weights, bias, image, radius):
    """Each pixel's class, and whether it can get another."""
    if len(weights) == 1:
        weights, bias = np.vstack([0 * weights, weights]), np.append(0, bias)
    scores = image.transpose(1, 2, 0) @ weights.T + bias
    own = scores.argmax(2)
    reach = radius * np.abs(weights - weights[own][:, :, None]).sum(3)
    return own, (scores + reach > scores.max(2, keepdims=True)).any(2)


def mean_iou(before, after, labels):
    return np.mean(
        [((before == n) & (after == n)).sum() / ((before == n) | (after == n)).sum() for n in labels]
    )


@pytest.mark.parametrize(
    ("classes", "last", "engine"),
    [
        (1, None, "auto"),
        (1, "Sigmoid", "auto"),
        (2, "Transpose", "torch"),
        (3, None, "auto"),
        (4, "Transpose", "auto"),
    ],
)
def test_exactly_the_masks_break_of_which_enough_pixels_can_change(tmp_path, out, classes, last, engine):
    weights, bias = painter(classes, 0)
    model = pixelwise(tmp_path, weights, bias, (5, 8), last)
    samples = np.float32(np.random.default_rng(classes).uniform(0.1, 0.9, (12, 3, 5, 8)))
    shares = np.array([movable(weights, bias, x, RADIUS)[1].mean() for x in samples])
    share = np.sort(shares)[7]  # which some rows reach only with every pixel that can change
    flags = ("--task", "segment", "--pixel-share", share, "--engine", engine)
    search(out, model, save_array(tmp_path, samples), *AROUND, *flags, evaluations=2000)
    assert broken(out) == rows_that(shares >= share)
    details = stored_details(out)
    for row, x in found_arrays(out, samples, RADIUS).items():
        before, after = (mask_of(outputs(model, one)[0], last) for one in (samples[row], x))
        assert details[row]["task"]["share"] == pytest.approx((before != after).mean())
        assert (before != after).mean() >= share
        assert np.array_equal([details[row]["mask_before"], details[row]["mask_after"]], [before, after])
    harrow("replay", out)


@pytest.mark.parametrize(("classes", "least"), [(1, 0.77), (2, 0.77)])
def test_exactly_the_masks_break_whose_overlap_can_fall(tmp_path, out, classes, least):
    weights, bias = painter(classes, 1)
    model = pixelwise(tmp_path, weights, bias, (5, 8))
    samples = np.float32(np.random.default_rng(classes).uniform(0.1, 0.9, (12, 3, 5, 8)))
    search(out, model, save_array(tmp_path, samples), *AROUND, "--task", "segment", "--min-iou", least)
    labels = [1] if classes == 1 else [0, 1]
    masks = [movable(weights, bias, x, RADIUS) for x in samples]
    assert broken(out) == rows_that([mean_iou(own, own ^ moves, labels) < least for own, moves in masks])
    details = stored_details(out)
    for row, x in found_arrays(out, samples, RADIUS).items():
        overlap = mean_iou(masks[row][0], mask_of(outputs(model, x)[0], None), labels)
        assert overlap < least
        assert details[row]["task"]["iou"] == pytest.approx(overlap)


@pytest.mark.parametrize(("last", "ranks"), [(None, 0), ("Transpose", 2)])
def test_images_of_different_sizes_stay_whole(tmp_path, out, last, ranks):
    weights, bias = painter(2, 2)
    model = pixelwise(tmp_path, weights, bias, ("height", "width"), last)
    random = np.random.default_rng(0)
    sizes = [(6, 9), (9, 6), (6, 9), (7, 7), (2, 20), (12, 5), (1, 30), (8, 10)]
    images = [random.integers(30, 225, (3, *size), np.uint8) for size in sizes]
    flags = ("--task", "segment", "--epsilon", "8/255", "--grid", "u8", "--pixel-share", "12%")
    search(out, model, save_images(tmp_path, images), *flags, ranks=ranks)
    masks = [movable(weights, bias, image / 255, 8 / 255) for image in images]
    assert broken(out) == rows_that([moves.mean() >= 0.12 for _, moves in masks])
    for row, image in exported(
        out, "png", lambda file: np.array(Image.open(file)).transpose(2, 0, 1)
    ).items():
        assert np.abs(np.int64(image) - images[row]).max() <= 8
        scores = outputs(model, image / 255)[0]
        assert (scores.argmax(2 if last else 0) != masks[row][0]).mean() >= 0.12
    harrow("replay", out)


def test_masks_that_may_overlap_are_sent_to_tags(tmp_path, out):
    weights, bias = painter(3, 0)
    model = pixelwise(tmp_path, weights, bias, (5, 8), "Sigmoid")
    data = save_array(tmp_path, np.random.default_rng(0).uniform(size=(2, 3, 5, 8)))
    assert "--task tags --outputs y" in refusal(out, model, data, *AROUND, "--task", "segment")
    search(out, model, data, *AROUND, "--task", "tags", "--outputs", "y")
    assert broken(out) == {0, 1}


def test_numbers_of_classes_are_not_read_as_one_mask(tmp_path, out):
    nodes = [
        node("ArgMax", ["x"], ["best"], axis=1),
        node("Cast", ["best"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    model = save(tmp_path / "m.onnx", nodes, {}, {"x": [1, 3, 5, 8]})
    data = save_array(tmp_path, np.random.default_rng(0).normal(size=(4, 3, 5, 8)))
    assert "export its scores" in refusal(out, model, data, "--task", "segment", "--epsilon", RADIUS)


@pytest.mark.parametrize("order", [[0, 1, 2], [0, 2, 1]])
def test_flattened_pixels_keep_their_classes(tmp_path, out, order):
    nodes = [node("Reshape", ["x", "flat"], ["rows"]), node("Transpose", ["rows"], ["y"], perm=order)]
    model = save(tmp_path / "m.onnx", nodes, {"flat": [1, 3, -1]}, {"x": [1, 3, 5, 8]})
    samples = np.float32(np.random.default_rng(0).uniform(0.1, 0.9, (8, 3, 5, 8)))
    search(out, model, save_array(tmp_path, samples), *AROUND, "--task", "segment", "--pixel-share", 0.3)
    assert broken(out) == rows_that([movable(np.eye(3), 0, x, RADIUS)[1].mean() >= 0.3 for x in samples])
    assert all(
        (one["mask_before"] == samples[row].argmax(0)).all() for row, one in stored_details(out).items()
    )


def test_the_axis_of_the_classes_is_not_that_of_as_many_pixels(tmp_path, out):
    model = pixelwise(tmp_path, *painter(4, 0), ("height", "width"), "Transpose")
    sizes = [(4, 4), (5, 7)]
    images = [np.random.default_rng(0).integers(100, 155, (3, *size), np.uint8) for size in sizes]
    search(out, model, save_images(tmp_path, images), "--task", "segment", "--epsilon", "16/255")
    assert [one["mask_before"].shape for _, one in sorted(stored_details(out).items())] == sizes


def cosines(vectors, own):
    return vectors @ own / np.linalg.norm(vectors, axis=-1) / np.linalg.norm(own)


@pytest.mark.parametrize(("seed", "engine"), [(0, "simd"), (1, "simd"), (2, "torch"), (3, "ort")])
def test_exactly_the_embeddings_break_that_a_corner_turns_far_enough(tmp_path, out, seed, engine):
    random = np.random.default_rng(seed)
    weights, samples = random.normal(size=(6, 4)), np.float32(random.uniform(0.3, 0.7, (16, 6)))
    model = linear(tmp_path, weights, -0.5 * weights.sum(0))
    flags = ("--task", "embed", "--engine", engine, *(("--min-cosine", 0.95) if seed % 2 else ()))
    search(out, model, save_array(tmp_path, samples), *AROUND, *flags, evaluations=2000)
    least = 0.95 if seed % 2 else 0.9
    lowest = [cosines((corners(x, RADIUS) - 0.5) @ weights, (x - 0.5) @ weights).min() for x in samples]
    assert broken(out) == rows_that(np.array(lowest) < least)
    details = stored_details(out)
    for row, x in found_arrays(out, samples, RADIUS).items():
        cosine = cosines(*(np.float64(outputs(model, one)[0]) for one in (x, samples[row])))
        assert cosine < least
        assert details[row]["task"]["cosine"] == pytest.approx(cosine)


def test_an_embedding_without_a_direction_is_an_error_and_no_figure(tmp_path, out):
    data = save_array(tmp_path, [[0.5, 0.2], [0, 0]])
    search(out, linear(tmp_path, np.eye(2)), data, *AROUND, "--task", "embed", status=2)
    assert statuses(out) == ["survived", "error"]
    assert summary(out)["robust_accuracy"] is None


def test_exactly_the_rows_break_whose_own_margin_can_reach_zero(tmp_path, out):
    random = np.random.default_rng(0)
    weights, samples = random.normal(size=(6, 1)), np.float32(random.uniform(0.2, 0.8, (20, 6)))
    model = linear(tmp_path, weights, -0.5 * weights.sum(0) - 0.1)
    search(out, model, save_array(tmp_path, samples), *AROUND, "--task", "margin")
    assert broken(out) == rows_that((samples - 0.5) @ weights[:, 0] + RADIUS * np.abs(weights).sum() >= 0.1)
    assert all(outputs(model, x)[0] >= 0 for x in found_arrays(out, samples, RADIUS).values())
    harrow("replay", out)


def scenes(kind, model, count, seed=0, **reading):
    """Images in which the detector finds something. Nothing is found at the third box of the first."""
    images = np.float32(np.random.default_rng(seed).uniform(0.25, 0.65, (4 * count, 1, 3, SCORES[kind])))
    if kind == "detr":
        images[0, 0, 1:, -1] = 0.9
    return np.array([x for x in images if objects_in(kind, outputs(model, x), **reading)][:count])


def check_scenes(out, kind, model, samples, wanted, watched=None, overlap=0.5, **reading):
    details = stored_details(out)
    for row, x in found_arrays(out, samples, RADIUS).items():
        before, after = (objects_in(kind, outputs(model, one), **reading) for one in (samples[row], x))
        events = events_between(before, after, watched, overlap) & wanted
        assert {event["kind"] for event in details[row]["task"]["events"]} == events != set()
        scale = 1 if kind == "detr" else [SCORES[kind], 3] * 2
        for stored, objects in zip(
            map(details[row]["task"].get, ("before", "after")), (before, after), strict=True
        ):
            ours = [[score, label, *np.divide(box, scale)] for score, label, box in objects]
            theirs = [[one["score"], one["class"], *one["box"]] for one in stored]
            np.testing.assert_allclose(theirs, ours, atol=1e-5)


@pytest.mark.parametrize("kind", SCORES)
def test_each_event_is_found_wherever_a_corner_has_it(tmp_path, kind):
    model = detector(tmp_path, kind)
    samples = scenes(kind, model, 12)
    objects = [
        (
            objects_in(kind, outputs(model, x)),
            [objects_in(kind, outputs(model, c)) for c in corners(x, RADIUS)],
        )
        for x in samples
    ]
    for number, (event, watched) in enumerate(
        [("vanish", None), ("relabel", None), ("appear", None), ("relabel", 1)]
    ):
        out = tmp_path / str(number)
        flags = ("--task", "detect", "--events", event, *(("--objects", watched) if watched else ()))
        said = search(out, model, save_array(tmp_path, samples), *AROUND, *flags, evaluations=2000).stderr
        assert f"a {kind}'s objects" in said
        possible = [any(event in events_between(own, one, watched) for one in all) for own, all in objects]
        assert broken(out) >= rows_that(possible), event
        check_scenes(out, kind, model, samples, {event}, watched)


@pytest.mark.parametrize(
    ("kind", "engine"), [("detr", "torch"), ("yolov5", "simd"), ("yolov8", "ort"), ("yolov10", "auto")]
)
def test_boxes_that_move_are_judged_by_the_users_own_thresholds(tmp_path, out, kind, engine):
    model = detector(tmp_path, kind, drift=0.2 if kind == "detr" else 0.6)
    reading = {"cutoff": 0.4, "suppression": 0.6}
    samples = scenes(kind, model, 12, seed=1, **reading)
    flags = ("--task", "detect", "--cutoff", 0.4, "--nms-iou", 0.6, "--min-iou", 0.8, "--engine", engine)
    search(out, model, save_array(tmp_path, samples), *AROUND, *flags)
    assert len(broken(out)) > 5
    check_scenes(out, kind, model, samples, {"vanish", "relabel", "appear"}, overlap=0.8, **reading)
    harrow("replay", out)


def test_the_names_of_detrs_outputs_prove_the_task(tmp_path, out):
    model = detector(tmp_path, "detr")
    assert "detect, by" in search(out, model, save_array(tmp_path, scenes("detr", model, 3)), *AROUND).stderr


def test_a_yolo_needs_its_task_named(tmp_path, out):
    model = detector(tmp_path, "yolov8")
    assert "--task" in refusal(out, model, save_array(tmp_path, scenes("yolov8", model, 3)), *AROUND)


def test_rows_without_an_objectness_are_not_taken_for_yolov5(tmp_path, out):
    model = detector(tmp_path, "yolov8", transposed=True)
    data = save_array(tmp_path, [[[[0.1, 0.42], [0.1, 0.1], [0.1, 0.1]]]] * 2)
    assert "--detector" in refusal(out, model, data, *AROUND, "--task", "detect")
    search(out, model, data, *AROUND, "--task", "detect", "--detector", "yolov8")
    assert broken(out) == {0, 1}


def test_one_query_with_the_last_class_does_not_prove_a_softmax(tmp_path, out):
    model = detector(tmp_path, "detr", np.tile(BOXES, (4, 1)))
    image = np.tile([0.3, 0.1, 0.1], (12, 1))
    image[0] = [0.1, 0.1, 0.2]
    assert "--detector detr" in refusal(out, model, save_array(tmp_path, [[image]]), *AROUND)


def test_boxes_without_an_area_are_no_objects_to_lose(tmp_path, out):
    model = detector(tmp_path, "yolov8", BOXES * [1, 1, -1, -1], drift=0.1)
    data = save_array(tmp_path, [[[[0.9, 0.1], [0.1, 0.1], [0.1, 0.1]]]])
    search(out, model, data, *AROUND, "--task", "detect", status=2)
    assert not (out / "results.csv").exists() or statuses(out) == ["error"]


def test_a_detector_that_finds_nothing_anywhere_earns_no_figure(tmp_path, out):
    data = save_array(tmp_path, np.random.default_rng(0).uniform(0.05, 0.2, (32, 1, 3, 2)))
    run = (out, detector(tmp_path, "yolov8"), data, *AROUND, "--task", "detect")
    assert "--no-check-reading" in refusal(*run)
    search(*run, "--no-check-reading")
    assert broken(out) == set()


@pytest.mark.parametrize("task", ["segment", "detect", "margin"])
def test_outputs_that_do_not_fit_the_task_are_refused(tmp_path, out, task):
    model, samples, *_ = tagger(tmp_path)
    said = refusal(out, model, save_array(tmp_path, samples), *AROUND, "--task", task)
    assert "this task reads" in said
    assert "'y' (float32 [1,2])" in said


@pytest.mark.parametrize("task", ["segment", "embed", "detect"])
def test_outputs_that_are_no_numbers_pass_no_gate(tmp_path, out, task):
    nodes = [node("Sqrt", ["x"], ["root"]), node("Add", ["root", "base"], ["y"])]
    image = np.full((1, 5, 8), 0.01)
    image[0, 4] = 0.6
    model = save(
        tmp_path / "m.onnx", nodes, {"base": np.array([[9.0], [9], [9], [9], [0]])}, {"x": [1, 1, 5, 8]}
    )
    flags = ("--task", task, "--outputs", "y", "--epsilon", 0.02, "--range", "-1,1", "--no-check-reading")
    search(out, model, save_array(tmp_path, [image]), *flags, "--fail-below", 0.5, status=1)
    assert statuses(out) == ["nonfinite"]


def test_a_curve_and_a_gate_have_the_exact_figures(tmp_path, out):
    model, samples, logits, reach = tagger(tmp_path)
    radii = [0.01, 0.02, 0.04]
    exact = [1 - can_change(logits, reach, radius).mean() for radius in radii]
    run = (model, save_array(tmp_path, samples), "--task", "tags")
    search(out, *run, "--epsilon", "0.01,0.02,0.04", evaluations=2000)
    curve = np.genfromtxt(out / "curve.csv", delimiter=",", names=True)
    assert dict(curve[["epsilon", "robust_accuracy"]][-3:].tolist()) == pytest.approx(
        dict(zip(radii, exact, strict=True)), abs=1e-5
    )
    for status, bound in enumerate([exact[2] - 0.01, exact[2] + 0.01]):
        search(tmp_path / str(status), *run, *AROUND, "--fail-below", bound, evaluations=5000, status=status)


@pytest.fixture(scope="module")
def masks_run(tmp_path_factory):
    """A finished run under segment, with its model and its samples."""
    folder = tmp_path_factory.mktemp("masks")
    model = pixelwise(folder, *painter(2, 0), (5, 8))
    samples = np.float32(np.random.default_rng(2).uniform(0.1, 0.9, (12, 3, 5, 8)))
    search(
        folder / "run",
        model,
        save_array(folder, samples),
        *AROUND,
        "--task",
        "segment",
        "--pixel-share",
        0.25,
    )
    return folder / "run", model, samples


def test_a_run_resumes_with_its_task_and_with_no_other(masks_run, out):
    shutil.copytree(masks_run[0], out)
    resuming = ("run", "--resume", "--out", out, "--spec-evaluations", 2000)
    harrow(*resuming, "--pixel-share", 0.5, status=2)
    harrow(*resuming)
    assert stored_ids(out) == stored_ids(masks_run[0]) != []
    assert summary(out)["evaluations"] > summary(masks_run[0])["evaluations"]
    harrow("replay", out)


def test_a_mask_is_minimized(masks_run, out):
    run, model, samples = masks_run
    shutil.copytree(run, out)
    harrow("minimize", out)
    harrow("export", out, "--minimized", "--format", "npy", "--to", out / "least")
    for row in broken(out):
        x = np.load(out / f"least/{row + 1}.npy").reshape(samples[row].shape)
        assert (outputs(model, x)[0].argmax(0) != outputs(model, samples[row])[0].argmax(0)).mean() >= 0.25
        assert movable(*painter(2, 0), samples[row], 0.9 * np.abs(x - samples[row]).max())[1].mean() < 0.25
    harrow("replay", out)


@pytest.mark.parametrize(("norm", "radius"), [("l2", 0.08), ("l1", 0.15)])
def test_a_task_takes_other_norms(tmp_path, out, norm, radius):
    random = np.random.default_rng(0)
    weights, samples = random.normal(size=(6, 4)), np.float32(random.uniform(0.3, 0.7, (16, 6)))
    model = linear(tmp_path, weights, -0.5 * weights.sum(0))
    search(out, model, save_array(tmp_path, samples), "--task", "embed", "--norm", norm, "--epsilon", radius)
    assert broken(out)
    for row, x in found_arrays(out, samples, radius).items():
        assert np.linalg.norm(x - samples[row], int(norm[1])) <= radius + 1e-6
        assert cosines(outputs(model, x)[0], outputs(model, samples[row])[0]) < 0.9 + 1e-6


@pytest.mark.parametrize("strategy", ["paper", "deephunter", "tensorfuzz"])
def test_a_task_takes_other_strategies(tmp_path, out, strategy):
    model = detector(tmp_path, "yolov8")
    samples = scenes("yolov8", model, 8)
    search(
        out,
        model,
        save_array(tmp_path, samples),
        *AROUND,
        "--task",
        "detect",
        "--strategy",
        strategy,
        "--transforms",
        "none",
    )
    assert any(row["status"] == "broken" for row in results(out))
    check_scenes(out, "yolov8", model, samples, {"vanish", "relabel", "appear"})


def test_written_specs_keep_the_task_or_are_refused(tmp_path, out):
    model, samples, logits, reach = tagger(tmp_path)
    writing = ("spec", "--model", model, "--data", save_array(tmp_path, samples), *AROUND)
    assert "VNN-LIB" in harrow(*writing, "--task", "embed", "--to", tmp_path / "none", status=2).stderr
    harrow(*writing, "--task", "tags", "--to", tmp_path / "specs")
    harrow("run", tmp_path / "specs/instances.csv", "--spec-evaluations", 600, "--seed", 1, "--out", out)
    assert broken(out) == rows_that(can_change(logits, reach))


@pytest.mark.parametrize(("task", "model"), [("segment", "segmenter.onnx"), ("detect", "yolo.onnx")])
def test_a_turned_image_is_not_held_to_its_old_places(out, task, model):
    run = (out, EXAMPLES / model, EXAMPLES / "scenes", "--task", task)
    assert "--transforms" in refusal(*run, "--transforms", "rotation")
    search(*run, "--transforms", "contrast", evaluations=100)
    harrow("replay", out)


def test_other_commands_take_a_run_of_a_task_or_say_why_not(masks_run, out):
    run, model, _ = masks_run
    shutil.copytree(run, out)
    count = len(broken(out))
    for command in (("transfer", out, model), ("diagnose", out)):
        assert "segment" in harrow(*command, status=2).stderr
    assert f"{count} still broken" in harrow("compare", run, out, "--fail-on-regression").stdout
    data = ("--model", model, "--data", run.parent / "x.npy", "--task", "segment")
    assert "25% of the pixels" in harrow("inspect", *data, "--pixel-share", 0.25).stdout
    assert "over 12 samples" in harrow("coverage", *data, "--coverage", "nc").stdout


@pytest.mark.parametrize("seed", range(6))
def test_what_breaks_a_random_network_at_a_random_point_is_found(tmp_path, out, seed):
    random = np.random.default_rng(seed)
    classes, height, width = random.integers(2, 6), *random.integers(3, 9, 2).tolist()
    nodes = [
        node("Conv", ["x", "first"], ["a"], pads=[1] * 4),
        node(random.choice(["Relu", "Tanh"]), ["a"], ["b"]),
        node("Conv", ["b", "second"], ["c"]),
        node("Softmax", ["c"], ["y"], axis=1) if seed % 2 else node("Identity", ["c"], ["y"]),
    ]
    weights = {"first": normal(4, 3, 3, 3, seed=seed), "second": normal(classes, 4, 1, 1, seed=seed)}
    model = save(tmp_path / "random.onnx", nodes, weights, {"x": [1, 3, height, width]})
    samples = np.float32(random.uniform(-1, 1, (6, 3, height, width)))
    flags, breaks = [
        (("segment", "--pixel-share", 0.15), lambda a, b: (a.argmax(0) != b.argmax(0)).mean() >= 0.15),
        (
            ("embed", "--outputs", "y", "--min-cosine", 0.999),
            lambda a, b: cosines(a.ravel(), b.ravel()) < 0.999,
        ),
        (("tags", "--outputs", "y", "--cutoff", 0.7), lambda a, b: ((a > 0.7) != (b > 0.7)).any()),
    ][seed // 2]
    search(out, model, save_array(tmp_path, samples), "--epsilon", 0.08, "--range", "-2,2", "--task", *flags)
    found = found_arrays(out, samples, 0.08)
    assert found
    for row, sample in enumerate(samples):
        own = np.float64(outputs(model, sample)[0])
        points = [found[row]] if row in found else sample + random.choice([-0.08, 0.08], (100, *sample.shape))
        assert any(breaks(own, np.float64(outputs(model, x)[0])) for x in points) == (row in found)
