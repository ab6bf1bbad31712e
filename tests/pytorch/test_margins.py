"""A margin of one's own: each finding is held to the user's own module and function."""

import harrow
import numpy as np
import pytest
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision.transforms import Normalize

import torch
from torch import nn

BUDGET = {"epsilon": 0.2, "spec_evaluations": 300, "seed": 1, "quiet": True}
IMAGES = torch.rand(6, 3, 8, 8, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    return tmp_path


def classifier():
    return nn.Sequential(nn.Flatten(), nn.Linear(192, 8), nn.ReLU(), nn.Linear(8, 3)).requires_grad_(False)


def lead_of_rival(scores, labels):
    own = scores.gather(1, labels[:, None])[:, 0]
    return (scores - 1e4 * functional.one_hot(labels, 3)).amax(1) - own


def assert_found(run, margin_at, images=IMAGES):
    """`margin_at(x, place)` is the user's margin for the sample at that place."""
    assert run.counterexamples
    assert "ort" not in run.summary["engines"]
    for row, found in run.counterexamples.items():
        assert np.abs(found["X"] - images[row - 1].numpy()).max() <= BUDGET["epsilon"] + 1e-6
        assert np.allclose(found["original"], images[row - 1].ravel())
        margin = margin_at(torch.tensor(found["X"]), [row - 1]).item()
        assert margin == pytest.approx(found["Y"].item(), abs=1e-4)
        assert margin > -1e-5 > margin_at(images[[row - 1]], [row - 1]).item()


def test_class_numbers_as_the_target_break_the_rows_that_the_built_in_property_breaks():
    module = classifier()
    labels = module(IMAGES).argmax(1)
    run = harrow.run(module, (IMAGES, labels), margin=lead_of_rival, **BUDGET)
    assert_found(run, lambda x, rows: lead_of_rival(module(x), labels[rows]))
    assert run.counterexamples.keys() == harrow.run(module, (IMAGES, labels), **BUDGET).counterexamples.keys()
    assert run.report().read_text().count("<img") == 3 * len(run.counterexamples)


def largest_two(scores, labels):
    first, second = scores.topk(2).values.unbind(1)
    return second - first


USUAL_LOSSES = {
    "cross_entropy": lambda y, t: functional.cross_entropy(y, t, reduction="none"),
    "mean_cross_entropy": functional.cross_entropy,
    "of_pixels": lambda y, t: functional.cross_entropy(
        y[..., None, None], t[:, None, None], ignore_index=255
    ),
    "nll": lambda y, t: functional.nll_loss(y.log_softmax(1), t, reduction="none"),
    "bce": lambda y, t: functional.binary_cross_entropy_with_logits(y, functional.one_hot(t, 3).float()),
    "kl": lambda y, t: functional.kl_div(y.log_softmax(1), functional.one_hot(t, 3).float(), reduction="sum"),
    "norm": lambda y, t: (y - t[:, None]).norm(dim=1) + functional.smooth_l1_loss(y[:, 0], t.float()),
    "indexed": lambda y, t: y.logsumexp(1) - y[torch.arange(len(t)), t],
    "masked": lambda y, t: y.masked_fill(functional.one_hot(t, 3).bool(), -torch.inf).max(1).values,
    "scatter": lambda y, t: y.scatter(1, t[:, None], -1e9).max(1).values,
    "topk": largest_two,
}


@pytest.mark.parametrize("name", USUAL_LOSSES)
def test_the_usual_losses_are_searched_with_gradients(name):
    module, images, loss = classifier(), IMAGES[:1], USUAL_LOSSES[name]
    labels = module(images).argmax(1)
    bound = loss(module(images), labels).item() + 0.02
    run = harrow.run(module, (images, labels), margin=lambda y, t: loss(y, t) - bound, **BUDGET)
    assert_found(run, lambda x, rows: loss(module(x), labels) - bound)


@pytest.mark.parametrize("kind", [torch.uint8, torch.bool, torch.float64], ids=str)
def test_masks_keep_their_shape_and_their_values(kind):
    module = nn.Conv2d(3, 1, 3, padding=1).requires_grad_(False)
    masks = (module(IMAGES) > 0).to(kind)

    def margin(logits, mask):
        assert mask.shape == logits.shape
        return functional.relu(logits * (1 - 2 * mask.float())).mean((1, 2, 3)) - 0.01

    run = harrow.run(module, DataLoader(TensorDataset(IMAGES, masks), 4), margin=margin, **BUDGET)
    assert_found(run, lambda x, rows: margin(module(x), masks[rows]))


class Locator(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(192, 5)

    def forward(self, image):
        both = self.layer(image.flatten(1))
        return {"box": both[:, :4], "rest": (both[:, 4], None)}


def drift(outputs, target):
    return (outputs["box"] - target["box"]).abs().amax(1) - 0.5


class Normalized(Dataset):
    def __init__(self, targets=None):
        self.transform, self.targets = Normalize([0.5, 0.4, 0.3], [0.3, 0.2, 0.4]), targets

    def __len__(self):
        return len(IMAGES)

    def __getitem__(self, place):
        image = self.transform(IMAGES[place])
        return image if self.targets is None else (image, {"box": self.targets[place].tolist()})


@pytest.mark.parametrize("has_labels", [False, True])
def test_a_normalize_comes_first_and_without_labels_the_target_is_the_modules_own_answer(has_labels):
    module, normalize = Locator().requires_grad_(False), Normalized().transform
    boxes = module(normalize(IMAGES))["box"] + 0.1 * has_labels
    run = harrow.run(module, Normalized(boxes if has_labels else None), margin=drift, **BUDGET)
    assert_found(run, lambda x, rows: drift(module(normalize(x)), {"box": boxes[rows]}))


def test_a_dict_has_its_target_by_name():
    module = Locator().requires_grad_(False)
    boxes = module(IMAGES)["box"] + 0.3

    def margin(outputs, target):
        return drift(outputs, {"box": target})

    run = harrow.run(module, {"target": boxes.numpy(), "image": IMAGES.numpy()}, margin=margin, **BUDGET)
    assert_found(run, lambda x, rows: margin(module(x), boxes[rows]))


def test_a_margin_that_has_changed_is_exported_anew():
    """No sample reaches a limit, so the check against the module cannot tell them apart."""
    module, limits = classifier(), {"number": 50.0, "tensor": torch.tensor(60.0)}

    def margin(outputs, target):
        return (outputs - target)[:, 0].clamp(max=limits["number"]).minimum(limits["tensor"]) - 1

    def file():
        run = harrow.run(module, IMAGES[:1], margin=margin, **BUDGET | {"spec_evaluations": 10})
        return next(run.folder.glob("inputs/model-*")).name

    first = file()
    assert file() == first
    limits["number"] = 51.0
    second = file()
    limits["tensor"] += 1
    assert len({first, second, file()}) == 3


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"margin": lambda y, t: y - t}, r"one real number for each sample.*shape \[1, 3\]"),
        ({"margin": lambda y, t: y.argmax(1) != t.argmax(1)}, "one real number.*torch.bool"),
        ({"margin": lambda y, t: 1.0}, "one real number.*float"),
        ({"margin": lambda y, t: y.box}, "margin: it fails on a batch"),
        ({"labels": [0, 1]}, "6 samples, and each needs one target"),
        ({"labels": list("abcdef")}, "the targets must be an array of numbers"),
        ({"data": (IMAGES * 255).byte()}, "give the samples as real numbers"),
        ({"data": IMAGES.long(), "labels": IMAGES}, "must have real numbers"),
        ({"data": "images"}, "as arrays, tensors"),
    ],
)
def test_what_is_wrong_is_named(how, words, desk):
    with pytest.raises(harrow.InputError, match=words):
        harrow.run(classifier(), **{"data": IMAGES, "margin": lead_of_rival} | how, **BUDGET)
    assert not list(desk.glob("runs/*"))


def test_an_export_that_differs_from_the_margin_is_refused():
    def margin(outputs, target):
        return (outputs - target)[:, 0] - (1.01 if torch.onnx.is_in_onnx_export() else 1)

    with pytest.raises(harrow.InputError, match="differ from the module's"):
        harrow.run(classifier(), IMAGES[:3, :, :, :].flip(0), margin=margin, **BUDGET)
