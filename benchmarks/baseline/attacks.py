"""AutoAttack and Foolbox on a classifier of images from 0 to 1. ONNX Runtime checks what they return."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import foolbox
import numpy as np
from numpy.typing import NDArray
from pyautoattack import AutoAttack

import torch
from benchmarks.baseline.network import Network, Tensor

ORDERS = {"linf": np.inf, "l2": 2, "l1": 1, "l0": 0}
# These libraries project in float32, so a point may lie outside its ball by this share.
ROUNDING = 1e-5
# The default, 1, does far worse in L∞ and L0.
FMN_STEP_SIZES = {"linf": 100, "l2": 1, "l1": 1, "l0": 30}

Attack = Callable[["Samples"], Tensor]


class Samples:
    def __init__(self, model: Path, images: NDArray[Any], labels: NDArray[Any]) -> None:
        self.network = Network(model.read_bytes())
        self.network.channels_last = True
        self.images = torch.tensor(images / 255, dtype=torch.float32).reshape(-1, *self.network.shape)
        self.labels = torch.tensor(labels, dtype=torch.int64)
        self.module = torch.nn.Module().eval()
        self.module.forward = self.network

    def are_wrong(self, points: Tensor) -> NDArray[np.bool_]:
        return np.asarray([self.network.replay(point).argmax() for point in points] != self.labels.numpy())


@dataclass
class Outcome:
    # For each sample that the model gets right: the size of its adversarial perturbation, or infinity.
    sizes: NDArray[np.float64]
    seconds: float

    def broken(self, epsilon: float) -> int:
        return int((self.sizes <= epsilon * (1 + ROUNDING)).sum())


def measure(attack: Attack, samples: Samples, norm: str) -> Outcome:
    torch.manual_seed(0)
    started = time.perf_counter()
    points = attack(samples).detach()
    seconds = time.perf_counter() - started
    sizes = np.linalg.norm((points - samples.images).flatten(1).double().numpy(), ORDERS[norm], axis=1)
    return Outcome(
        np.where(samples.are_wrong(points), sizes, np.inf)[~samples.are_wrong(samples.images)], seconds
    )


def auto_attack(norm: str, epsilon: float) -> Attack:
    def attack(samples: Samples) -> Tensor:
        suite = AutoAttack(samples.module, norm=norm.capitalize(), eps=epsilon, seed=0, version="standard")
        return suite.run_standard_evaluation(samples.images, samples.labels)[0]

    return attack


def in_foolbox(attack: Any, epsilon: float | None, samples: Samples) -> Tensor:
    model = foolbox.PyTorchModel(samples.module, bounds=(0, 1), device="cpu")
    return attack(model, samples.images, samples.labels, epsilons=epsilon)[0]


def minimal_attacks(norm: str, steps: int) -> dict[str, Attack]:
    """Foolbox's attacks that look for the smallest perturbation."""
    fmn = {"linf": "LInfFMNAttack", "l2": "L2FMNAttack", "l1": "L1FMNAttack", "l0": "L0FMNAttack"}[norm]
    kinds = {"FMN": partial(getattr(foolbox.attacks, fmn), max_stepsize=FMN_STEP_SIZES[norm])}
    if norm == "l2":
        kinds["DDN"] = foolbox.attacks.DDNAttack
    return {name: partial(in_foolbox, kind(steps=steps), None) for name, kind in kinds.items()}


def pgd_attacks(norm: str, epsilon: float, steps: int) -> dict[str, Attack]:
    """Foolbox's PGD, if it has one for the norm."""
    kind = {"linf": "LinfPGD", "l2": "L2PGD", "l1": "SparseL1DescentAttack"}.get(norm)
    return {"PGD": partial(in_foolbox, getattr(foolbox.attacks, kind)(steps=steps), epsilon)} if kind else {}
