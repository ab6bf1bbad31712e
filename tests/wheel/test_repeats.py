"""A later call on a module takes an earlier export only if that is still the module's."""

import harrow
import numpy as np
import pytest
from harrow import _export
from torch.nn.utils import parametrizations

import torch
from torch import nn

SAMPLES = np.random.default_rng(0).random((4, 1, 4, 4), np.float32)


class Gate(nn.Module):
    is_stuck = False

    def train(self, mode=True):
        return super().train(mode or self.is_stuck)

    def forward(self, x):
        return x.clamp(max=50) if self.training else x


class Net(nn.Module):
    """No sample reaches `limit`, so only its record tells two limits apart."""

    shift = 0.0

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.act = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU()
        self.first, self.second, self.last = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 3)
        self.second.weight, self.gate = self.first.weight, Gate()
        self.register_buffer("gain", torch.tensor(1.0), persistent=False)
        self.limit, self.floor, self.extra = 50.0, torch.full((8,), -50.0), None

    def forward(self, x):
        x = self.extra(x) if self.extra else self.gate(x)
        x = self.act(self.norm(self.conv(x))).flatten(1).clamp(max=self.limit + Net.shift)
        return self.gain * self.last(self.second(self.first(x)).maximum(self.floor))


@pytest.fixture
def net():
    torch.manual_seed(0)
    return Net()


@pytest.fixture
def exports(monkeypatch):
    """The `dynamo` of each call of PyTorch's exporter."""
    calls, real = [], torch.onnx.export
    monkeypatch.setattr(torch.onnx, "export", lambda *a, **k: (calls.append(k["dynamo"]), real(*a, **k)))
    return calls


def file_of(module, desk, samples=SAMPLES):
    _export.export(module, samples, desk / "net.onnx", None)
    return (desk / "net.onnx").read_bytes()


def first_file_of(module, desk):
    """As a new process would write it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_export, "remembered", {})
        return file_of(module, desk)


def learn(net):
    net.train()(torch.tensor(SAMPLES)).sum().backward()
    torch.optim.SGD(net.parameters(), 0.1).step()


VALUES = {
    "a step of training": learn,
    "weights behind autograd's back": lambda net: net.last.weight.data.mul_(2),
    "a new parameter": lambda net: setattr(net.last, "bias", nn.Parameter(torch.ones(3))),
    "a buffer": lambda net: net.norm.running_var.add_(1),
    "a buffer outside the state": lambda net: net.gain.fill_(-1),
}
STRUCTURES = {
    "a number": lambda net, _: setattr(net, "limit", 40.0),
    "a class's number": lambda _, patch: patch.setattr(Net, "shift", 1.0),
    "a plain tensor": lambda net, _: net.floor.fill_(-40),
    "a layer": lambda net, _: setattr(net, "act", nn.ReLU6()),
    "a layer's setting": lambda net, _: setattr(net.norm, "eps", 1.01e-5),
    "a hook": lambda net, _: net.last.register_forward_hook(lambda _m, _x, y: y.clamp(max=50)),
    "a method": lambda net, _: setattr(net.act, "forward", lambda x: x.clamp(0, 50)),
    "untied weights": lambda net, _: setattr(net.second, "weight", nn.Parameter(net.first.weight.clone())),
    "a parametrization": lambda net, _: parametrizations.weight_norm(net.last),
    "a mode that eval() leaves": lambda net, _: setattr(net.gate, "is_stuck", True),
}


def test_new_values_are_put_into_the_earlier_export(net, desk, exports):
    files = [file_of(net, desk)]
    exports.clear()
    for change in VALUES.values():
        change(net)
        files.append(file_of(net, desk))
    assert len(set(files)) == len(files)
    assert file_of(net.eval(), desk) == file_of(net.train(), desk, SAMPLES[::-1] / 2) == files[-1]
    assert not exports
    assert files[-1] == first_file_of(net, desk)


@pytest.mark.parametrize("change", STRUCTURES)
def test_any_other_change_gives_a_new_export(net, desk, exports, monkeypatch, change):
    before = file_of(net, desk)
    exports.clear()
    STRUCTURES[change](net, monkeypatch)
    assert file_of(net, desk) != before
    assert exports


@pytest.mark.parametrize(
    "detects", [lambda x: x.max() > 2, lambda x: x.numpy().max() > 2, lambda x: x.flatten().tolist()[0] > 2]
)
def test_a_new_branch_that_no_sample_takes_is_refused(net, desk, detects):
    file_of(net, desk)
    net.extra = lambda x: -x if detects(x) else x
    with pytest.raises(
        harrow.InputError, match=r"cannot be exported.*test_repeats\.py:\d+ takes a tensor's values"
    ):
        file_of(net, desk)


def test_a_number_that_python_applies_to_a_value_is_not_missed(net, desk):
    net.extra = lambda x: x * torch.sym_max(x.max().item(), 0.1)
    before = file_of(net, desk)
    net.extra = lambda x: x * torch.sym_max(x.max().item(), 0.2)
    assert file_of(net, desk) != before


def test_a_change_in_the_untaken_side_of_an_exported_branch_is_not_missed(net, desk):
    net.extra = lambda x: torch.cond(x.max() > 2, lambda x: x * 2, lambda x: x + 1, (x,))
    before = file_of(net, desk)
    net.extra = lambda x: torch.cond(x.max() > 2, lambda x: x * 3, lambda x: x + 1, (x,))
    assert file_of(net, desk) != before


def test_a_weight_that_is_used_under_no_name_is_not_left_behind(desk):
    class Hider(nn.Module):
        def __init__(self):
            super().__init__()
            self.limit = nn.Parameter(torch.full((16,), 50.0))
            self.hidden = [self.limit]

        def forward(self, x):
            return x.flatten(1).minimum(self.hidden[0])

    before = file_of(hider := Hider(), desk)
    hider.limit.data.fill_(40)
    assert before != file_of(hider, desk) == first_file_of(hider, desk)


def test_a_buffer_that_is_no_plain_array_does_not_stop_an_export(net, desk):
    net.register_buffer("unused", torch.eye(2).to_sparse())
    before = file_of(net, desk)
    net.gain.fill_(2)
    assert file_of(net, desk) != before


def test_a_module_that_needs_the_older_exporter_goes_there_at_once(desk, exports):
    layers = nn.Sequential(nn.Flatten(), nn.Linear(16, 3))
    layers.register_forward_hook(lambda _m, _x, y: y[torch.compiler.is_exporting() and 9])
    before = file_of(layers, desk)
    layers[1].bias.data.add_(1)
    assert file_of(layers, desk) != before
    assert exports == [True, False, False]


def test_a_module_that_has_become_fragile_is_broken():
    module = nn.Sequential(nn.Flatten(), nn.Linear(16, 2))
    module[1].weight.data = torch.tensor([[0.0] * 16, [1.0] * 16])
    flags = {"labels": [0] * 4, "epsilon": 0.2, "spec_evaluations": 100, "seed": 1}
    module[1].bias.data = torch.tensor([17.0, 0])
    assert harrow.run(module, SAMPLES, **flags).robust_accuracy == 1
    module[1].bias.data[0] = float(SAMPLES.sum((1, 2, 3)).max()) + 0.1
    run = harrow.run(module, SAMPLES, **flags | {"epsilon": 0.5})
    assert run.robust_accuracy == 0
    assert all(module(torch.tensor(found["X"])).argmax() == 1 for found in run.counterexamples.values())
