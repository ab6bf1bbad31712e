"""Data as it is kept: each form of the same samples gives the same rows."""

import gzip
import io
import struct

import numpy as np
import pytest
from classifiers import search
from deployed import node, normal, save
from harness import harrow, results, statuses, summary
from PIL import Image

NAMES = np.array(["ant", "bee", "cat"])
IMAGES = np.random.default_rng(0).integers(0, 256, (9, 6, 6), np.uint8)
WEIGHTS = normal(36, 3) - normal(36, 3).mean(0)
SCORES = IMAGES.reshape(9, -1) / 255 @ WEIGHTS
LABELS = SCORES.argmax(1)
EPSILON = 0.03


def exact_statuses(weights):
    """The model is linear, so each rival does best at a corner."""
    found = []
    for image in IMAGES.reshape(9, -1, 1) / 255:
        gains = weights - weights[:, [(image.T @ weights).argmax()]]
        corners = np.clip(image + EPSILON * np.sign(gains), 0, 1)
        found.append("broken" if (corners * gains).sum(0).max() > 0 else "survived")
    return found


def linear(path, weights, shape, last="Identity"):
    nodes = [node("Flatten", ["x"], ["f"]), node("MatMul", ["f", "w"], ["s"]), node(last, ["s"], ["y"])]
    return save(path, nodes, {"w": weights}, {"x": shape})


@pytest.fixture
def find(tmp_path, out):
    model = linear(tmp_path / "m.onnx", WEIGHTS, ["n", 1, 6, 6])
    return lambda data, *flags, **how: search(
        out, model, data, *flags, epsilon=EPSILON, evaluations=3000, cwd=tmp_path, **how
    )


def idx(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + np.uint8(array).tobytes()
    )


def table(heading, *columns, mark=","):
    return "\n".join(
        mark.join(map(str, row)) for row in [*heading, *np.column_stack(columns).tolist()]
    ).encode()


def saved(save_with, *arrays):
    save_with(file := io.BytesIO(), *arrays)
    return file.getvalue()


ACCENTED = np.array(["ant", "bee", "crème brûlée"])[LABELS]
PIXELS = IMAGES.reshape(9, -1)
HEADING = [f"p{i}" for i in range(36)]
FORMS = {
    "label first": {"d.csv": table([], LABELS, PIXELS)},
    "label last, with a heading": {"d.csv": table([[*HEADING, "digit"]], PIXELS, LABELS, mark=";")},
    "names, and an index": {"d.csv": table([["", "label", *HEADING]], range(9), NAMES[LABELS], PIXELS)},
    "shades": {"d.tsv": table([], LABELS, PIXELS / 255, mark="\t")},
    "idx": {"images-ubyte.gz": gzip.compress(idx(IMAGES)), "labels-ubyte": idx(LABELS)},
    "numbers as text": {"images": idx(IMAGES), "l.txt": table([], LABELS).replace(b"\n", b"\r\n")},
    "names as text": {"images": idx(IMAGES), "l.csv": table([["id", "kind"]], range(9), NAMES[LABELS])},
    "one-hot text": {"images": idx(IMAGES), "l.csv": table([], np.eye(3)[LABELS])},
    "names in an archive": {"d.npz": saved(np.savez_compressed, IMAGES, ACCENTED)},
    "names in a big-endian column": {
        "images": idx(IMAGES),
        "l.npy": saved(np.save, ACCENTED.astype(">U12")[:, None]),
    },
    "names as bytes": {"images": idx(IMAGES), "l.npy": saved(np.save, np.char.encode(ACCENTED))},
    "no labels": {"images": idx(IMAGES)},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_of_samples(tmp_path, out, find, form):
    for name, content in FORMS[form].items():
        (tmp_path / name).write_bytes(content)
    data, *labels = FORMS[form]
    find(data, *(f"--labels={name}" for name in labels))
    assert statuses(out) == exact_statuses(WEIGHTS)
    assert set(statuses(out)) == {"broken", "survived"}
    assert [int(row["label"]) for row in results(out)] == LABELS.tolist()
    assert summary(out)["clean_accuracy"] == (None if form == "no labels" else 1)
    harrow("replay", out)


@pytest.mark.parametrize("coarse", [False, True])
def test_a_cifar_batch(tmp_path, out, coarse):
    images = np.random.default_rng(0).integers(0, 256, (4, 3072), np.uint8)
    weights = normal(3072, 3) - normal(3072, 3).mean(0)
    labels = (images / 255 @ weights).argmax(1)
    np.uint8(np.column_stack([[7] * 4] * coarse + [labels, images])).tofile(tmp_path / "test_batch.bin")
    search(
        out,
        linear(tmp_path / "m.onnx", weights, [1, 3, 32, 32]),
        tmp_path / "test_batch.bin",
        evaluations=500,
    )
    assert [(int(row["label"]), row["status"]) for row in results(out)] == [
        (label, "broken") for label in labels
    ]


def write_images(folder, places, endings=("png",)):
    for i, (image, place) in enumerate(zip(IMAGES, places, strict=True)):
        (folder / place).mkdir(parents=True, exist_ok=True)
        ending = endings[i % len(endings)]
        picture = Image.fromarray(image).convert("RGB" if ending in ("ppm", "webp") else "L")
        picture.save(folder / place / f"{i}.{ending}", lossless=True)


def test_images_of_any_common_format_with_their_labels_in_a_list(tmp_path, out, find):
    write_images(tmp_path / "d", [""] * 9, ("png", "bmp", "ppm", "pgm", "gif", "tiff", "webp"))
    (tmp_path / "val.txt").write_text("".join(f"{i}.img {LABELS[i]}\n" for i in reversed(range(9))))
    find("d", "--labels", "val.txt")
    assert statuses(out) == exact_statuses(WEIGHTS)


def test_the_parts_of_a_data_set_are_no_classes(tmp_path, find):
    write_images(tmp_path / "d", [f"{['train', 'test', 'val'][i % 3]}/{NAMES[LABELS[i]]}" for i in range(9)])
    assert "give one part, as in --data d/test" in find("d", status=2).stderr


def test_folders_for_only_some_classes_need_the_list_of_all(tmp_path, out, find):
    write_images(tmp_path / "d", [".hidden" if label == 1 else NAMES[label] for label in LABELS])
    assert "--labels" in find("d", status=2).stderr
    (tmp_path / "all.txt").write_text("\n".join(NAMES))
    find("d", "--labels", "all.txt")
    assert summary(out)["clean_accuracy"] == 1


@pytest.mark.parametrize("targets", [SCORES, SCORES[:, 0]])
def test_regression_targets_are_no_labels(tmp_path, out, find, targets):
    np.savez(tmp_path / "d.npz", x=IMAGES, y=targets)
    assert "for a regression, give --tolerance" in find("d.npz", status=2).stderr
    reach = EPSILON * np.abs(WEIGHTS).sum(0).max()
    find("d.npz", "--tolerance", 0.8 * reach)
    assert set(statuses(out)) == {"broken"}
    assert summary(out)["kept"] == "property"


@pytest.mark.parametrize(("last", "cutoff"), [("Sigmoid", 0.5), ("Identity", 0)])
def test_one_output_is_a_binary_classifier(tmp_path, out, last, cutoff):
    model = linear(tmp_path / "m.onnx", WEIGHTS[:, [1]] - WEIGHTS[:, [0]], ["n", 1, 6, 6], last)
    labels = SCORES[:, :2].argmax(1)
    np.savez(tmp_path / "d.npz", x=IMAGES, y=[1 - labels[0], *labels[1:]])
    said = search(out, model, tmp_path / "d.npz", epsilon=EPSILON, evaluations=3000).stderr
    assert f"class 1 above {cutoff};" in said
    assert statuses(out) == ["misclassified", *exact_statuses(WEIGHTS[:, :2])[1:]]
    assert all(row["predicted"] != row["label"] for row in results(out) if row["status"] != "survived")
    np.save(tmp_path / "d.npy", IMAGES)
    alone = search(tmp_path / "alone", model, tmp_path / "d.npy", evaluations=3000, status=0 if cutoff else 2)
    assert cutoff or "--cutoff" in alone.stderr
