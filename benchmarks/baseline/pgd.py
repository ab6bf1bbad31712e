"""Restarted projected gradient descent. A model's open specs share its batch, and the models take turns."""

import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import torch
from benchmarks.baseline.network import Network, tune
from benchmarks.baseline.vnnlib import Disjunct, read_disjuncts
from benchmarks.suites import Suite, read_bytes

STEPS = 40
# As a share of each input's range, which makes it a quarter of a ball's radius.
FIRST_STEP = 0.125
DECAY = 0.95


@dataclass
class Attack:
    network: Network
    batch: int
    # Rows and their disjuncts, in the order of their turns.
    targets: deque[tuple[int, Disjunct]] = field(default_factory=deque)

    def restart(self) -> set[int]:
        """One restart in each lane. Returns the rows that it broke, as confirmed by ONNX Runtime."""
        lanes = [self.targets[lane % len(self.targets)] for lane in range(self.batch)]
        self.targets.rotate(-self.batch)
        lower = torch.tensor(np.stack([target.lower for _, target in lanes]))
        upper = torch.tensor(np.stack([target.upper for _, target in lanes]))
        rows = np.arange(max(len(target.offsets) for _, target in lanes))
        weights = torch.tensor(np.stack([t.weights.take(rows, 0, mode="clip") for _, t in lanes])).float()
        offsets = torch.tensor(np.stack([t.offsets.take(rows, mode="clip") for _, t in lanes])).float()
        broken: set[int] = set()
        points = (lower + torch.rand_like(lower) * (upper - lower)).clamp(lower, upper)
        for step in range(STEPS):
            levels = (weights * self.network(points.requires_grad_())[:, None]).sum(2) + offsets
            (gradient,) = torch.autograd.grad(levels.clamp_max(0).sum(), points)
            points = points.detach()
            for lane in (levels >= 0).all(1).nonzero().flatten().tolist():
                row, target = lanes[lane]
                if (
                    row not in broken
                    and min(target.weights @ self.network.replay(points[lane]) + target.offsets) >= 0
                ):
                    broken.add(row)
            points = (points + FIRST_STEP * DECAY**step * (upper - lower) * gradient.sign()).clamp(
                lower, upper
            )
        self.targets = deque(entry for entry in self.targets if entry[0] not in broken)
        return broken


def prepare(suite: Suite) -> list[Attack]:
    attacks: dict[Path, Attack] = {}
    tuned: dict[int, tuple[int, bool]] = {}  # models whose files are as long are taken to have one shape
    for row, (model, spec) in enumerate(suite.rows()):
        if model not in attacks:
            file = read_bytes(model)
            network = Network(file)
            if len(file) not in tuned:
                tuned[len(file)] = tune(network, 0.06)[1], network.channels_last
            batch, network.channels_last = tuned[len(file)]
            attacks[model] = Attack(network, batch)
        network = attacks[model].network
        disjuncts = read_disjuncts(read_bytes(spec).decode(), network.inputs, network.outputs)
        attacks[model].targets.extend((row, disjunct) for disjunct in disjuncts)
    torch.manual_seed(1)
    for attack in attacks.values():
        attack.targets = deque(attack.targets[i] for i in torch.randperm(len(attack.targets)).tolist())
    return list(attacks.values())


def attack_suite(suite: Suite, seconds: float) -> dict[int, float]:
    """When each broken row was broken. Loading and tuning are not counted."""
    waiting = deque(prepare(suite))
    broken: dict[int, float] = {}
    started = time.perf_counter()
    while waiting and time.perf_counter() - started < seconds:
        attack = waiting.popleft()
        broken |= dict.fromkeys(attack.restart(), time.perf_counter() - started)
        if attack.targets:
            waiting.append(attack)
    return broken
