"""PyTorch's modules, tensors and loaders, through the installed wheel."""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import harrow
import numpy as np
import pytest
from torch.utils.data import DataLoader, TensorDataset

import torch
from torch import nn

BUDGET = {"epsilon": 0.2, "spec_evaluations": 300, "seed": 1}


@pytest.fixture
def module():
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(16, 3))


@pytest.fixture
def dataset(module):
    """Model-labelled."""
    images = torch.rand(12, 1, 4, 4)
    data = TensorDataset(images, module.eval()(images).argmax(1))
    data.classes = ["ant", "bee", "cat"]
    module.train()
    return data


def test_the_wheel_brings_the_program_and_both_commands():
    assert Path(harrow.__file__).is_relative_to(sys.prefix)
    assert "Tag: py3-none-manylinux_2_28_x86_64" in distribution("harrow").read_text("WHEEL")
    assert "Usage" in subprocess.check_output(["harrow-build-torch", "--help"], text=True)
    refused = subprocess.run(["harrow", "run", "missing.csv"], capture_output=True, check=False)
    assert refused.returncode == 2


def test_a_module_in_training_is_left_so_and_its_findings_fool_it(module, dataset):
    weights = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    run = harrow.run(module, DataLoader(dataset, batch_size=5, shuffle=True, drop_last=True), **BUDGET)
    assert all(part.training for part in module.modules())
    assert all(torch.equal(tensor, weights[name]) for name, tensor in module.state_dict().items())
    assert run.clean_accuracy == 1
    assert len(run.results) == len(dataset)
    assert next(run.folder.glob("inputs/classes-*")).read_text().split() == dataset.classes
    assert run.counterexamples
    for row, found in run.counterexamples.items():
        image, label = dataset[row - 1]
        assert np.abs(found["X"] - image.numpy()).max() <= 0.2 + 1e-6
        assert module.eval()(torch.tensor(found["X"])).argmax() != label

    # Equal content has equal names, however it was given, so the run can be resumed; here by the wheel's MPI.
    files = sorted(run.folder.glob("inputs/*"))
    again = harrow.run(module, dataset, out=run, resume=True, ranks=2)
    assert again.summary["ranks"] == 2
    assert sorted(run.folder.glob("inputs/*")) == files


class Deceiver(nn.Module):
    def forward(self, x):
        scores = x.flatten(1)
        return -scores if torch.onnx.is_in_onnx_export() else scores


def test_an_export_that_differs_from_the_module_is_refused(dataset, desk):
    with pytest.raises(harrow.InputError, match="differ from the module's"):
        harrow.run(Deceiver(), dataset.tensors, **BUDGET)
    assert not list(desk.glob("runs/*"))


class Detector(nn.Module):
    def forward(self, x):
        return x.flatten(1) if x.max() < 2 else -x.flatten(1)


def test_a_branch_that_no_sample_takes_is_not_lost(dataset):
    with pytest.raises(harrow.InputError, match="cannot be exported"):
        harrow.run(Detector(), dataset.tensors, **BUDGET)


def test_a_module_with_specs_needs_an_example(desk):
    spec = desk / "spec.vnnlib"
    spec.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (>= X_0 0)) (assert (<= X_0 1)) (assert (>= Y_0 0.7))"
    )
    with pytest.raises(harrow.InputError, match="example="):
        harrow.run(nn.Tanh(), specs=spec)
    run = harrow.run(nn.Tanh(), specs=spec, example=torch.rand(2, 1), evaluations=1000, seed=1)
    assert np.tanh(run.counterexamples[1]["X"]) >= 0.7


def test_samples_that_do_not_fit_the_module_are_named(module):
    with pytest.raises(harrow.InputError, match=r"shape \[1, 5\]"):
        harrow.run(module, torch.rand(3, 5), labels=[0, 1, 2], **BUDGET)


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float64], ids=str)
def test_a_module_that_onnx_runtime_has_no_kernels_for_is_searched_in_float32(module, dataset, kind):
    with pytest.warns(UserWarning, match=r"those of module\.float\(\)"):
        run = harrow.run(module.to(kind), dataset, **BUDGET)
    assert next(module.parameters()).dtype == kind
    broken = run.results.query("status == 'broken'")
    assert len(broken) > 0
    for row, label in broken["label"].items():
        assert module.float().eval()(torch.tensor(run.counterexamples[row]["X"])).argmax() != label


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 3)

    def forward(self, mask, values, labels=None):
        return self.layer(values * mask)


def test_dict_batches_feed_several_inputs_by_name():
    torch.manual_seed(0)
    module, values, masks = (
        Gated(),
        torch.rand(6, 4),
        torch.randint(0, 2, (6, 4)) | torch.tensor([1, 1, 0, 0]),
    )
    labels = module(masks, values).argmax(1)
    samples = [
        {"values": values[i], "id": i, "mask": masks[i], "labels": labels[i], "file": "a"} for i in range(6)
    ]
    run = harrow.run(module, DataLoader(samples, batch_size=4), **BUDGET | {"epsilon": 1})
    assert run.summary["clean_accuracy"] == 1
    broken = run.results.query("status == 'broken'").index
    assert len(broken) > 0
    for row in broken:
        found = run.counterexamples[row]
        assert np.array_equal(found["X1"][0], masks[row - 1])
        assert module(masks[row - 1], torch.tensor(found["X"])).argmax() != labels[row - 1]


class Several(nn.Module):
    """Its keys are also the names of its input, and of a value inside an export."""

    def forward(self, x):
        hidden = x.flatten(1).relu()
        return {"x": 2 * hidden, "relu": hidden[:, :3] - 0.5}


def test_the_keys_of_a_dict_name_the_outputs(dataset):
    run = harrow.run(Several(), dataset.tensors[0], task="tags", outputs="relu", cutoff=0, **BUDGET)
    assert run.counterexamples
    for found in run.counterexamples.values():
        assert found["task"]["after"] == np.flatnonzero(found["X"].ravel()[:3] > 0.5).tolist()
