"""Robustness specs made from images and arrays."""

import re

import h5py
import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from harness import MODEL, assert_exports_counterexamples, harrow, results, sat_rows, stored_ids, summary
from PIL import Image
from sklearn.datasets import load_digits

SHORT = ("--evaluations", 50_000, "--seed", 1)
MEAN, STD = np.array([0.4, 0.5, 0.6]), np.array([0.2, 0.25, 0.5])
NORMALIZED = ("--mean", "0.4,0.5,0.6", "--std", "0.2,0.25,0.5")


@pytest.fixture(scope="module")
def digits():
    """Twenty 8-bit images, sorted by label, which the model gets right but for the last."""
    data = load_digits()
    images = np.uint8(data.images[:40] * 255 / 16)
    session = onnxruntime.InferenceSession(MODEL)
    answers = [session.run(None, {"pixels": np.float32(x / 255).reshape(1, 64)})[0].argmax() for x in images]
    right = np.flatnonzero(answers == data.target[:40])[:20]
    order = right[np.argsort(data.target[right], kind="stable")]
    images, labels = images[order], data.target[order]
    images[-1] = images[0]
    return images, labels


def run(out, *flags, model=MODEL, status=0):
    return harrow("run", "--model", model, "--epsilon", "32/255", "--out", out, *SHORT, *flags, status=status)


def test_findings_lie_near_their_samples_and_fool_the_model(digits, tmp_path, out):
    images, labels = digits
    np.savez(tmp_path / "d.npz", x=images, y=labels)
    assert "1 misclassified: skipped" in run(out, "--data", tmp_path / "d.npz").stdout
    assert summary(out)["statuses"]["misclassified"] == 1
    assert "skipped" not in summary(out)
    assert results(out)[-1]["message"].startswith("skipped")
    assert 0 < len(sat_rows(out)) < 20
    session = onnxruntime.InferenceSession(MODEL)
    with h5py.File(out / "store.h5") as store:
        for row, x in zip(store["findings/row"], store["inputs/0/X"], strict=True):
            assert np.abs(x - images[row - 1].ravel() / 255).max() <= 32 / 255 + 1e-12
            assert 0 <= x.min() <= x.max() <= 1
            assert session.run(None, {"pixels": x})[0].argmax() != labels[row - 1]
    harrow("replay", out)
    harrow("run", "--job", out / "job.ini", "--out", tmp_path / "again")
    assert sorted(stored_ids(tmp_path / "again")) == sorted(stored_ids(out))
    assert "in another way" in harrow("run", "--resume", "--out", out, "--epsilon", 0.5, status=2).stderr


def test_every_form_of_the_same_data_gives_the_same_specs(digits, tmp_path):
    images, labels = digits
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    for i, (image, label) in enumerate(zip(images, labels, strict=True)):
        for folder, mode in ((f"numbered/{label}", "L"), (f"named/{names[label]}", "RGBA")):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).convert(mode).save(tmp_path / folder / f"{i:02}.PNG")
            (tmp_path / folder / "._junk.png").write_text("")
    (tmp_path / "names.txt").write_text("\r\n".join(names), encoding="utf-8-sig")
    np.savez_compressed(tmp_path / "unnamed.npz", np.eye(10)[labels], images.reshape(20, 64))
    np.save(tmp_path / "x.npy", np.asfortranarray((images / 255).astype(">f8")))
    np.save(tmp_path / "y.npy", labels.astype(np.int32))

    def specs(data, *flags):
        folder = tmp_path / f"specs of {data}"
        harrow(
            "spec", "--model", MODEL, "--data", data, "--epsilon", 0.1, "--to", folder, *flags, cwd=tmp_path
        )
        return sorted(file.read_text().split("\n", 1)[1] for file in (folder / "vnnlib").iterdir())

    expected = specs("numbered")
    assert len(expected) == 19
    assert specs("named", "--labels", "names.txt") == expected
    assert specs("unnamed.npz") == expected
    assert specs("x.npy", "--labels", "y.npy") == expected
    harrow("run", tmp_path / "specs of x.npy/instances.csv", "--out", tmp_path / "run", *SHORT)
    assert sat_rows(tmp_path / "run")
    assert_exports_counterexamples(tmp_path / "run", tmp_path / "specs of x.npy")


def constant_classifier(folder, shape):
    """Always says class 0."""
    graph = f"""g (float[{shape}] x) => (float[2] y) <float[2] scale = {{0, 0}}, float[2] bias = {{1, 0}}>
                {{ s = ReduceSum<keepdims=0>(x) t = Mul(s, scale) y = Add(t, bias) }}"""
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {graph}'), folder / "m.onnx")
    return folder / "m.onnx"


def centre_of_spec(tmp_path, shape, data, *flags):
    model = constant_classifier(tmp_path, shape)
    harrow("spec", "--model", model, "--data", data, "--epsilon", 1e-6, "--to", tmp_path / "s", *flags)
    bounds = re.findall(r"[<>]= X_\d+ (\S+?)\)", (tmp_path / "s/vnnlib/1.vnnlib").read_text())
    return np.array(bounds, float).reshape(-1, 2).mean(axis=1)


@pytest.mark.parametrize(
    ("shape", "axes", "method"), [("n,3,12,12", (2, 0, 1), "bilinear"), ("1,12,12,3", (0, 1, 2), "bicubic")]
)
@pytest.mark.parametrize(("kind", "mode"), [("png", "RGB"), ("png", "P"), ("jpg", "RGB"), ("jpg", "CMYK")])
def test_images_are_prepared_as_pillow_would(tmp_path, shape, axes, method, kind, mode):
    (tmp_path / "data/0").mkdir(parents=True)
    file = tmp_path / f"data/0/a.{kind}"
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (40, 60, 3), np.uint8)).convert(mode).save(file)
    file.write_bytes(file.read_bytes().replace(b"\xff\xda", b"stray\xff\xda", kind == "jpg"))
    pixels = (
        np.array(Image.open(file).convert("RGB").resize((24, 16), Image.Resampling[method.upper()]))[
            2:14, 6:18
        ]
        / 255
    )
    centre = centre_of_spec(
        tmp_path, shape, tmp_path / "data", "--resize", 16, "--interpolation", method, *NORMALIZED
    )
    assert centre == pytest.approx(
        ((pixels - MEAN) / STD).transpose(axes).ravel(), abs=1.01 / 255 / STD.min()
    )


def test_arrays_are_turned_to_the_models_layout_and_range(tmp_path):
    x = np.random.default_rng(1).integers(0, 256, (1, 4, 5, 3), np.uint8)
    np.savez(tmp_path / "d.npz", images=x, labels=[0])
    centre = centre_of_spec(tmp_path, "1,3,4,5", tmp_path / "d.npz", "--range=-1,1", *NORMALIZED)
    assert centre == pytest.approx(((x[0] / 127.5 - 1 - MEAN) / STD).transpose(2, 0, 1).ravel(), abs=1e-4)


@pytest.mark.parametrize(
    ("arrays", "flags", "message"),
    [
        ({"x": np.zeros((2, 64)), "y": [1]}, (), "there are 2 samples"),
        ({"x": np.zeros((1, 64)), "y": [None], "ids": [1]}, (), "'y' holds neither numbers nor 1 name"),
        ({"x": np.zeros((1, 64)), "y": ["ant", "bee"]}, (), "'y' holds neither numbers nor 1 name"),
        ({"x": np.zeros((2, 63)), "y": [1, 2]}, (), "a sample has 63 values"),
        ({"x": np.zeros((2, 64)), "y": [1, 10]}, (), "d.npz#1: its label is 10"),
        ({"x": np.full((1, 64), 7.0), "y": [1]}, ("--range", "0,1"), "d.npz#0: the sample holds 7"),
        ({"x": np.zeros((1, 64)), "y": [1]}, ("--mean", "1,2,3"), "--mean: 3 numbers"),
    ],
)
def test_data_that_does_not_fit_is_explained(tmp_path, out, arrays, flags, message):
    np.savez(tmp_path / "d.npz", **arrays)
    assert message in run(out, "--data", tmp_path / "d.npz", *flags, status=2).stderr


def test_a_damaged_image_fails_alone(digits, tmp_path, out):
    (tmp_path / "data/0").mkdir(parents=True)
    for name in ("a.png", "b.jpg", "c.png", "d.bmp"):
        Image.fromarray(digits[0][0]).save(tmp_path / "data/0" / name)
    for file in (tmp_path / "data/0/a.png", tmp_path / "data/0/b.jpg", tmp_path / "data/0/d.bmp"):
        file.write_bytes(file.read_bytes()[:-30])
    run(out, "--data", tmp_path / "data", status=2)
    assert [row["verdict"] == "error" for row in results(out)] == [True, True, False, True]
