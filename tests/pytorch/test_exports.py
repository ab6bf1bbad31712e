"""From a PyTorch module to a Harrow run. tests/pytorch/run installs the packages and runs these."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import h5py
import harrow
import numpy as np
import pytest
import timm
from PIL import Image
from sklearn.datasets import load_sample_image
from torch.nn import functional
from torchvision import datasets, transforms

import torch
from torch import nn

EXPORT = Path(__file__).parents[2] / "examples/pytorch/export.py"
RESNET = "resnet18.a1_in1k"
EPSILON = 2  # in grey levels

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore::FutureWarning",
    "ignore::torch.jit.TracerWarning",
    "ignore:Constant folding",
    "ignore:ONNX export mode",
)


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def photos():
    """scikit-learn's two photos, each whole and in a wide and a tall crop."""
    for name in ("china", "flower"):
        photo = Image.fromarray(load_sample_image(f"{name}.jpg"))
        yield f"{name}.jpg", photo
        yield f"{name}_wide.png", photo.crop((60, 40, 480, 340))
        yield f"{name}_tall.png", photo.crop((170, 10, 451, 420))


@pytest.fixture(scope="module")
def resnet():
    return timm.create_model(RESNET, pretrained=True).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """What export.py prints."""
    folder = tmp_path_factory.mktemp("resnet")
    return shlex.split(call(sys.executable, EXPORT, RESNET, "--out", folder / "resnet18.onnx"))


def test_an_image_folder_that_normalizes_gives_findings_in_grey_levels(resnet, tmp_path):
    config = timm.data.resolve_model_data_config(resnet)
    normalize = transforms.Normalize(config["mean"], config["std"])
    plain = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()])
    for label in range(1000):
        (tmp_path / f"images/{label:03}").mkdir(parents=True)
    for name, photo in photos():  # model-labelled
        label = int(resnet(normalize(plain(photo))[None]).argmax())
        photo.save(tmp_path / f"images/{label:03}/{name}.png")
    data = datasets.ImageFolder(tmp_path / "images", transforms.Compose([plain, normalize]), allow_empty=True)

    run = harrow.run(resnet, data, epsilon="4/255", evaluations=2000, seed=1, out=tmp_path / "run")
    assert len(run.counterexamples) == len(data)
    for row, found in run.counterexamples.items():
        file, label = data.samples[row - 1]
        x = torch.tensor(found["X"])
        assert (x - plain(Image.open(file))).abs().max() * 255 == pytest.approx(4, abs=1e-3)
        assert 0 <= x.min() <= x.max() <= 1
        assert resnet(normalize(x)).argmax() != label


@pytest.mark.parametrize("resizer", ["harrow", "timm"])
def test_resnet_findings_fool_the_pytorch_module(resnet, command, resizer, tmp_path):
    config = timm.data.resolve_model_data_config(resnet)
    command = command.copy()
    command[command.index("--data") + 1] = images = tmp_path / "images"
    if resizer == "harrow":  # it rounds a little differently from Pillow
        slack = 1.01
    else:
        del command[command.index("--resize") : command.index("--resize") + 2]
        slack = 0.01
    transform = timm.data.create_transform(**config)
    resize, crop = transform.transforms[:2]

    def load(path):
        return transform(Image.open(path))[None]

    # The images are model-labelled, but for one that goes under the least likely class.
    for name, photo in [*photos(), ("wrong.png", next(photos())[1])]:
        path = tmp_path / name
        photo.save(path)
        scores = resnet(load(path))
        folder = images / str(int(scores.argmin() if name == "wrong.png" else scores.argmax()))
        folder.mkdir(parents=True, exist_ok=True)
        if resizer == "harrow":
            photo.save(folder / name)
        else:
            crop(resize(Image.open(path))).save(folder / name, format="PNG")

    out = tmp_path / "run"
    call(*command, "--out", out, "--seed", 1, "--evaluations", 2000, "--device", "cpu", "--quiet")

    with (out / "results.csv").open() as file:
        rows = {Path(row["vnnlib"]).name: row for row in csv.DictReader(file)}
    wrong = rows.pop("wrong.png")
    assert (wrong["verdict"], wrong["evaluations"]) == ("unknown", "0")
    assert "skipped" in wrong["message"]
    assert {name: row["verdict"] for name, row in rows.items()} == {name: "sat" for name, _ in photos()}

    mean, std = (np.reshape(config[key], (3, 1, 1)) for key in ("mean", "std"))
    with h5py.File(out / "store.h5") as store:
        findings = store["findings"]
        assert len(findings["row"]) == len(rows)
        for i, row in enumerate(findings["row"]):
            path = Path(store["instances/vnnlib"].asstr()[row - 1])
            x = store[f"inputs/{findings['input_stack'][i]}/X"][findings["input_index"][i]]
            y = store[f"outputs/{findings['output_stack'][i]}/Y"][findings["output_index"][i]]
            assert np.abs((x - load(tmp_path / path.name).numpy()) * std * 255).max() <= EPSILON + slack, path
            assert np.abs(x * std + mean - 0.5).max() <= 0.5 + 1e-6, path
            scores = resnet(torch.from_numpy(x)).numpy()
            np.testing.assert_allclose(scores, y, atol=1e-3)
            assert scores.argmax() != int(path.parent.name), path


def mlp():
    layers = [nn.Linear(20, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 32), nn.GELU("tanh")]
    return nn.Sequential(*layers, nn.Dropout(), nn.Linear(32, 5))


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1),
            nn.Hardswish(),
            nn.BatchNorm2d(8),  # after the activation, so that the exporter cannot fold it
            nn.AdaptiveAvgPool2d(4),
            nn.Conv2d(8, 8, 3, padding=1, groups=8, padding_mode="reflect"),
            nn.BatchNorm2d(8),
            nn.SiLU(),
        )
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 4, 1), nn.ReLU(), nn.Conv2d(4, 8, 1), nn.Hardsigmoid()
        )
        self.head = nn.Sequential(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(32, 5))

    def forward(self, x):
        x = self.stem(x)
        return self.head(x * self.excite(x))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.ReLU())
        self.middle = nn.Sequential(nn.Conv2d(4, 8, 3, 2, 1), nn.InstanceNorm2d(8), nn.LeakyReLU())
        self.bottom = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(8, 8, 3, padding=1), nn.ReLU())
        self.up = nn.ConvTranspose2d(16, 4, 2, stride=2)
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x):
        top = self.top(x)
        middle = self.middle(top)
        bottom = self.bottom(middle)
        smooth = functional.interpolate(bottom, size=middle.shape[2:], mode="bilinear")
        blocky = functional.interpolate(bottom, scale_factor=4, mode="nearest")
        return self.head(torch.cat([top, self.up(torch.cat([middle, smooth], 1)), blocky], 1))


def encoder():
    layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
    return nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Flatten(), nn.Linear(96, 5))


class CausalAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(16, 48)
        self.head = nn.Linear(16, 5)

    def forward(self, x):
        batch, tokens, width = x.shape
        q, k, v = self.qkv(x).view(batch, tokens, 3, 2, -1).permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.head((x + mixed.transpose(1, 2).reshape(batch, tokens, width))[:, -1])


class EinsumAttention(CausalAttention):
    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        weights = (torch.einsum("bid,bjd->bij", q, k) / 4).softmax(-1)
        return self.head(torch.einsum("bij,bjd->bid", weights, v).mean(1))


def vit():
    return timm.models.VisionTransformer(16, 4, num_classes=5, embed_dim=16, depth=2, num_heads=2)


# How to make each model, and the shape of one sample.
MODELS = {
    "mlp": (mlp, (20,)),
    "cnn": (Cnn, (3, 16, 16)),
    "unet": (UNet, (3, 16, 16)),
    "encoder": (encoder, (6, 16)),
    "causal": (CausalAttention, (6, 16)),
    "einsum": (EinsumAttention, (6, 16)),
    "vit": (vit, (3, 16, 16)),
}
EXPORTERS = {
    **{f"script{opset}": {"dynamo": False, "opset_version": opset} for opset in (14, 17, 20)},
    "dynamo": {"dynamo": True},
    "unoptimized": {"dynamo": True, "optimize": False},
}


@pytest.mark.parametrize("batch", ["fixed", "dynamic"])
@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", MODELS)
def test_export_gets_an_engine_with_gradients(name, exporter, batch, tmp_path):
    torch.manual_seed(0)
    make, shape = MODELS[name]
    options = dict(EXPORTERS[exporter])
    if batch == "dynamic" and options["dynamo"]:
        options["dynamic_shapes"] = ({0: torch.export.Dim("batch")},)
    elif batch == "dynamic":
        options["dynamic_axes"] = {"x": {0: "batch"}}
    example = torch.randn(2 if batch == "dynamic" else 1, *shape)  # dynamo takes a size of 1 as fixed
    path = tmp_path / f"{name}_{exporter}_{batch}.onnx"
    torch.onnx.export(make().eval(), (example,), path, input_names=["x"], verbose=False, **options)

    # Harrow picks an engine only if it agrees with ONNX Runtime on the model.
    report = call("harrow", "inspect", path, "--device", "cpu")
    assert re.search(r"engine: (simd|torch) ", report), report
