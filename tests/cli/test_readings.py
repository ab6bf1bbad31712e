"""Data is read as its owner meant it, or refused: pixels, radii, labels, and the check of a reading."""

import numpy as np
import onnxruntime
import pytest
from deployed import node, save
from harness import harrow, results, sat_rows, statuses, summary
from harrow_analysis.store import read_store
from PIL import Image

BRIEF = ("--spec-evaluations", 200, "--seed", 1, "--threads", 1)
SIDE = 6


def prototypes(classes):
    """Each second one is the one before it, with red and blue swapped."""
    first = np.random.default_rng(0).uniform(0.25, 0.75, ((classes + 1) // 2, 3, SIDE, SIDE))
    first += np.linspace(-0.03, 0.03, len(first))[:, None, None, None]
    return np.stack([first, first[:, ::-1]], axis=1).reshape(-1, 3, SIDE, SIDE)[:classes]


def photos(classes=3, each=12):
    """8-bit images with their channels first, and their labels."""
    labels = np.repeat(np.arange(classes), each)
    noise = np.random.default_rng(1).normal(0, 0.08, (len(labels), 3, SIDE, SIDE))
    levels = np.uint8(np.clip(prototypes(classes)[labels] + noise, 0, 1) * 255)
    levels[:, 0, 0, :2] = 0, 255
    return levels, labels


def nearest_prototype(path, classes=3, white=1.0, mean=0.0, std=1.0, bgr=False, order=slice(None)):
    """A model that takes (shade * white - mean) / std."""
    centres = prototypes(classes)[order, :: -1 if bgr else 1].reshape(classes, -1)
    weights = {"w": centres.T * std / white, "b": centres.sum(1) * mean / white - (centres**2).sum(1) / 2}
    nodes = [node("Flatten", ["x"], ["f"]), node("Gemm", ["f", "w", "b"], ["y"])]
    return save(path, nodes, weights, {"x": [1, 3, SIDE, SIDE]})


def as_files(folder, levels, labels=None):
    for i, image in enumerate(levels):
        place = folder if labels is None else folder / str(labels[i])
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(place / f"{i:03}.png")
    return folder


def run(out, model, data, *flags, status=0):
    return harrow("run", "--model", model, "--data", data, *flags, *BRIEF, "--out", out, status=status)


def refusal(out, model, data, *flags):
    said = run(out, model, data, *flags, status=2).stderr
    assert not (out / "results.csv").exists()
    return said


def findings(out):
    store = read_store(out)
    found = {row - 1: store.tensors(finding)["X"] for finding, row in store.findings["row"].items()}
    assert found
    return found


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The rows that 40 grey levels break, with pixels from 0 to 1."""
    folder = tmp_path_factory.mktemp("plain")
    levels, labels = photos()
    np.savez(folder / "d.npz", x=levels, y=labels)
    run(folder / "out", nearest_prototype(folder / "m.onnx"), folder / "d.npz", "--epsilon", "28/255")
    assert 0 < len(sat_rows(folder / "out")) < len(labels)
    return sat_rows(folder / "out")


@pytest.mark.parametrize(
    ("model", "values", "flags"),
    [
        ({"white": 255.0}, np.float32, ()),
        ({"white": 255.0}, lambda x: np.clip(x, 1e-3, 254.999), ()),
        ({"white": 255.0}, np.uint8, ("--range", "0,255")),
        ({"white": 2.0, "mean": 1.0}, np.uint8, ("--range=-1,1",)),
        ({"mean": 0.5, "std": 0.25}, lambda x: x / 255, ("--mean", 0.5, "--std", 0.25)),
        ({"bgr": True}, np.uint8, ("--channels", "bgr")),
    ],
)
def test_grey_levels_are_the_same_on_every_scale(tmp_path, out, plain, model, values, flags):
    levels, labels = photos()
    np.savez(tmp_path / "d.npz", x=values(levels), y=labels)
    path = nearest_prototype(tmp_path / "m.onnx", **model)
    said = run(out, path, tmp_path / "d.npz", "--epsilon", "28/255", *flags).stderr
    assert "which is 28 grey levels" in said
    assert sat_rows(out) == plain
    for row, x in findings(out).items():
        found = (x[0] * model.get("std", 1) + model.get("mean", 0)) / model.get("white", 1) * 255
        assert np.abs(found[:: -1 if "bgr" in model else 1] - levels[row]).max() == pytest.approx(
            28, abs=0.01
        )
        assert -0.01 < found.min() < found.max() < 255.01
    harrow("replay", out)
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "again")
    assert sat_rows(tmp_path / "again") == plain


@pytest.mark.parametrize(
    ("text", "radii"), [("51/255", [51]), (repr(8 / 255), [8]), ("2,17/255,0.5/255", [0.5, 2, 17])]
)
def test_levels_outlast_a_job_file(tmp_path, out, text, radii):
    levels, labels = photos(each=2)
    np.savez(tmp_path / "d.npz", x=np.float32(levels), y=labels)
    run(out, nearest_prototype(tmp_path / "m.onnx", white=255.0), tmp_path / "d.npz", "--epsilon", text)
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "again")
    harrow("run", "--resume", "--out", out)
    for folder in (out, tmp_path / "again"):
        assert [point["epsilon"] for point in summary(folder)["curve"]] == radii


def stray(x, value):
    x = x / 255
    x[3, 0, 1, 1] = value
    return x


@pytest.mark.parametrize(
    ("values", "epsilon", "message"),
    [
        (lambda x: (x / 255 - 0.5) / 0.25, "8/255", "a level's size is not known"),
        (lambda x: x * 0.4, "8/255", "a level's size is not known"),
        (lambda x: x * 1.0001, "8", "their range is not clear"),
        (lambda x: x // 20, "1", "may be pixels or plain numbers"),
        (np.float32, "0.03", "is a small part of one"),
        (lambda x: x * 0.9, "0.03", "is a small part of one"),
        (lambda x: stray(x, 1 + 1e-7), "0.03", "their range is not clear"),
        (lambda x: stray(x, 255), "1", "their range is not clear"),
        (lambda x: x / 230 - 0.05, "0.03", "their range is not clear"),
    ],
)
def test_a_scale_that_the_files_do_not_prove_is_refused(tmp_path, out, values, epsilon, message):
    levels, labels = photos()
    np.savez(tmp_path / "d.npz", x=values(levels), y=labels)
    model = nearest_prototype(tmp_path / "m.onnx")
    assert message in refusal(out, model, tmp_path / "d.npz", "--epsilon", epsilon)


@pytest.mark.parametrize("width", [4, 64])
@pytest.mark.parametrize("file", ["d.npy", "d.csv"])
def test_small_whole_numbers_are_no_pixels_unless_the_user_says_so(tmp_path, width, file):
    counts = np.random.default_rng(0).integers(0, 200, (20, width), np.uint8)
    np.save(tmp_path / "d.npy", counts)
    np.savetxt(tmp_path / "d.csv", counts, "%d", ",")
    model = save(
        tmp_path / "m.onnx", [node("Gemm", ["x", "w"], ["y"])], {"w": np.ones((width, 1))}, {"x": [1, width]}
    )
    bound = ("--at-most", 100 * width)
    if (file, width) != ("d.csv", 4):
        assert "--layout flat" in refusal(tmp_path / "a", model, tmp_path / file, *bound)
    run(tmp_path / "b", model, tmp_path / file, *bound, "--layout", "flat")
    assert sat_rows(tmp_path / "b") == list(np.flatnonzero(counts.sum(1) > 100 * width) + 1)
    if (file, width) != ("d.csv", 4):
        said = run(tmp_path / "d", model, tmp_path / file, *bound, "--epsilon", "2/255").stderr
        assert "8-bit levels as 0 to 1" in said
    if width == 64:
        run(tmp_path / "c", model, tmp_path / file, "--at-most", 100 * width / 255 + 1e-4, "--range", "0,1")
        assert sat_rows(tmp_path / "c") == sat_rows(tmp_path / "b")


@pytest.mark.parametrize(
    ("model", "seen", "mend"),
    [
        ({"bgr": True}, "but 36 with --channels bgr", ("--channels", "bgr")),
        ({"white": 255.0}, "but 36 with --range 0,255", ("--range", "0,255")),
        ({"order": [0, 2, 1]}, "but 36 with the classes in another order", None),
        ({"mean": 9.0}, "it gives one class for all", ("--mean", 9)),
    ],
)
def test_a_wrong_reading_is_stopped_and_its_mend_is_named(tmp_path, out, model, seen, mend):
    data = as_files(tmp_path / "images", *photos())
    path = nearest_prototype(tmp_path / "m.onnx", **model)
    said = refusal(out, path, data, "--epsilon", "2/255")
    assert seen in said
    assert all(
        flag in said for flag in ("--range", "--mean", "--channels", "--classes", "--no-check-reading")
    )
    assert harrow("inspect", path, "--data", data, status=2).stderr == said
    run(tmp_path / "anyway", path, data, "--epsilon", "2/255", "--no-check-reading")
    assert summary(tmp_path / "anyway")["clean_accuracy"] < 0.7
    if mend:
        run(out, path, data, "--epsilon", "2/255", *mend)
        assert summary(out)["clean_accuracy"] == 1


def test_without_labels_one_class_for_all_is_stopped(tmp_path, out):
    data = as_files(tmp_path / "images", photos()[0])
    model = nearest_prototype(tmp_path / "m.onnx", mean=9.0)
    assert "one class for all 36 samples" in refusal(out, model, data, "--epsilon", "2/255")
    run(out, model, data, "--epsilon", "2/255", "--mean", 9)


@pytest.mark.parametrize("seed", range(8))
def test_an_honest_reading_passes_and_shuffled_labels_do_not(tmp_path, seed):
    """Whatever the number of classes, their balance, and the share of wrong labels."""
    random = np.random.default_rng(seed)
    classes = int(random.choice([2, 3, 10]))
    levels, labels = photos(classes, each=600 // classes)
    kept = random.random(len(labels)) < np.where(labels == 0, 1, random.choice([0.2, 1]))
    levels, labels = levels[kept], labels[kept]
    noisy = np.where(random.random(len(labels)) < 0.3, random.permutation(labels), labels)
    model = nearest_prototype(tmp_path / "m.onnx", classes)
    for name, given, status in (("noisy", noisy, 0), ("shuffled", random.permutation(labels), 2)):
        np.savez(tmp_path / f"{name}.npz", x=levels, y=given)
        harrow("inspect", model, "--data", tmp_path / f"{name}.npz", status=status)


def test_inspect_prints_what_a_run_opens_with(tmp_path, out):
    flags = ("--model", nearest_prototype(tmp_path / "m.onnx", bgr=True, mean=0.5), "--channels", "bgr")
    flags += ("--data", as_files(tmp_path / "images", *photos()), "--epsilon", "4/255", "--mean", 0.5)
    shown = harrow("inspect", *flags).stdout
    assert shown.splitlines()[1:] == [
        "  labels:     the folders' names, counted from 0",
        "  pixels:     8-bit levels as 0 to 1, 6 by 6 in BGR; then less 0.5, and divided by 1",
        "  radius:     linf 0.01569, which is 4 grey levels",
        "  may change: every pixel",
        "  check:      the model gets 32 of 32 samples right",
    ]
    assert harrow("run", *flags, *BRIEF, "--out", out, ranks=2).stderr.count(shown) == 1


def test_pictures_of_a_bgr_model_have_their_own_colours(tmp_path, out):
    levels, labels = photos()
    model = nearest_prototype(tmp_path / "m.onnx", bgr=True)
    data = as_files(tmp_path / "images", levels, labels)
    run(out, model, data, "--epsilon", "40/255", "--channels", "bgr", "--grid", "u8")
    harrow("export", out, "--format", "png", "--to", tmp_path / "png")
    session = onnxruntime.InferenceSession(model)
    assert sat_rows(out)
    for row in sat_rows(out):
        found = np.asarray(Image.open(tmp_path / f"png/{row}.png")).transpose(2, 0, 1)
        assert np.abs(found - np.int64(levels[row - 1])).max() <= 40
        assert session.run(None, {"x": np.float32(found[None, ::-1] / 255)})[0].argmax() != labels[row - 1]
    rgb = nearest_prototype(tmp_path / "rgb.onnx")
    run(tmp_path / "next", rgb, data, "--epsilon", "40/255", "--grid", "u8", "--start-from", out)
    assert set(read_store(tmp_path / "next").findings["mutator"]) == {"earlier"}


def test_a_spare_line_of_labels_is_no_heading(tmp_path, out):
    levels, labels = photos(each=2)
    np.save(tmp_path / "x.npy", levels)
    (tmp_path / "y.csv").write_text("".join(f"{100 + i},{label}\n" for i, label in enumerate([*labels, 2])))
    flags = ("--labels", tmp_path / "y.csv", "--epsilon", "1/255")
    said = refusal(out, nearest_prototype(tmp_path / "m.onnx"), tmp_path / "x.npy", *flags)
    assert "it has 7 labels, but there are 6 samples" in said


def test_a_word_among_numbers_is_no_class_of_its_own(tmp_path, out):
    levels, labels = photos(classes=2)
    np.save(tmp_path / "x.npy", levels)
    (tmp_path / "y.txt").write_text("\n".join(map(str, [*labels[:-1], "unsure"])))
    flags = ("--labels", tmp_path / "y.txt", "--epsilon", "1/255")
    said = refusal(out, nearest_prototype(tmp_path / "m.onnx"), tmp_path / "x.npy", *flags)
    assert "x.npy#23: its label is 'unsure'" in said


def test_classes_may_list_numbered_folders_in_another_order(tmp_path, out):
    order = sorted(range(12), key=str)
    model = nearest_prototype(tmp_path / "m.onnx", 12, order=order)
    data = as_files(tmp_path / "images", *photos(12, each=2))
    assert "--classes" in refusal(out, model, data, "--epsilon", "1/255")
    (tmp_path / "classes.txt").write_text("\n".join(map(str, order)))
    run(out, model, data, "--epsilon", "1/255", "--classes", tmp_path / "classes.txt")
    assert summary(out)["clean_accuracy"] == 1


LABEL_FILES = {
    "a further column": ("file,label,fold", "{name},{label},{other}", ()),
    "the file last": ("Fold;Class;Image", "{other};{label};images\\{name}", ()),
    "a title": ("Labels,,\n\nid,target,fold\n,,", "{stem},{label},{other}", ()),
    "an index": (",file,label", "{other},{name},{label}", ()),
    "no heading": ("# from the lab", "{name} {label}", ()),
    "capitals": ("FILE\tLABEL", "{upper}\t{label}", ()),
    "one-hot": ("file,a,b,c", "{name},{hot}", ()),
    "a named column": ("file,fold,kind", "{name},{other},{label}", ("--label-column", "kind")),
    "two columns": ("file,fold,kind", "{name},{other},{label}", "--label-column"),
    "two labels": ("file,label\n000.png,1", "{name},{label}", "another label"),
    "other files": ("file,label", "x{name},{label}", "names only 0 of the 9 images"),
    "a gap": ("file,label", "{name},{gap}", "it has no label"),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_a_labels_file_is_read_by_its_heading_or_refused(tmp_path, out, form):
    heading, line, outcome = LABEL_FILES[form]
    levels, labels = photos(each=3)
    lines = [
        line.format(
            name=f"{i:03}.png",
            upper=f"{i:03}.PNG",
            stem=f"{i:03}",
            label=label,
            other=i % 2,
            hot=",".join(str(int(label == k)) for k in range(3)),
            gap="NA" if label == 2 else label,
        )
        for i, label in enumerate(labels)
    ]
    (tmp_path / "l.csv").write_text("\n".join([heading, *reversed(lines)]))
    words = (out, nearest_prototype(tmp_path / "m.onnx"), as_files(tmp_path / "images", levels))
    words += ("--epsilon", "1/255", "--labels", tmp_path / "l.csv")
    if isinstance(outcome, str):
        assert outcome in refusal(*words)
    else:
        run(*words, *outcome)
        assert [int(row["label"]) for row in results(out)] == list(labels)
        assert set(statuses(out)) == {"survived"}
