"""Joins a module and a margin of the user's own into one module, whose further inputs hold the target."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from torch.utils._pytree import tree_flatten, tree_unflatten

import torch
from harrow._data import Array, Samples
from harrow._errors import InputError
from harrow._export import TARGET, Joined, answer_of, prepared, probes_of, tensors_in, typed
from harrow._normalization import Normalization

ROUNDING = 1e-5  # of the largest output


class WithMargin(Joined):
    """Each tensor of the target comes as a row of numbers, and gets back the shape that it has in `form`."""

    def __init__(self, module: Any, names: list[str], margin: Callable[[Any, Any], Any], form: Any) -> None:
        super().__init__()
        self.module, self.margin, self.names = module, margin, names
        leaves, tree = tree_flatten(form)
        # PyTorch warns when a tree is copied, and a function is not.
        self.assembled: Callable[[list[Any]], Any] = lambda parts: tree_unflatten(parts, tree)
        self.shapes = [leaf.shape if isinstance(leaf, torch.Tensor) else None for leaf in leaves]
        self.targets = [f"{TARGET}{place}" for place, shape in enumerate(self.shapes) if shape is not None]
        self.arguments = names + self.targets

    def target(self, inputs: dict[str, Any]) -> Any:
        rows = (inputs[name] for name in self.targets)
        leaves = [None if shape is None else next(rows).reshape(shape) for shape in self.shapes]
        return self.assembled(leaves)

    def forward(self, **inputs: Any) -> Any:
        outputs = self.module(*(inputs[name] for name in self.names))
        return {"margin": self.margin(outputs, self.target(inputs)).reshape(1)}


def row_of(tensor: Any) -> Array:
    return np.array((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).reshape(-1).numpy())


def check_result(margin: Callable[[Any, Any], Any], outputs: Any, target: Any) -> None:
    try:
        result = margin(outputs, target)
    except Exception as fault:
        raise InputError(f"margin: it fails on a batch of one sample: {fault!r}") from fault
    is_tensor = isinstance(result, torch.Tensor)
    if not is_tensor or result.numel() != 1 or not result.is_floating_point():
        given = f"shape {list(result.shape)} and type {result.dtype}" if is_tensor else type(result).__name__
        raise InputError(
            f"margin must give a tensor with one real number for each sample, and for one it gave {given}"
        )


def targets_of(module: Any, arrays: list[Array], labels: Samples | None) -> list[Any]:
    """For each sample, as a batch of one."""
    count = len(arrays[0])
    if labels is None:
        if any(array.dtype == np.uint8 for array in arrays):
            raise InputError(
                "margin: without labels, give the samples as real numbers, as the module takes them"
            )
        return [answer_of(module, tuple(typed(module, x[[row]]) for x in arrays)) for row in range(count)]
    parts, tree = tree_flatten(labels)
    if any(len(part) != count for part in parts):
        raise InputError(f"margin: there are {count} samples, and each needs one target")
    tensors = [typed(module, part, has_pixels=False) for part in parts]
    return [tree_unflatten([part[[row]] for part in tensors], tree) for row in range(count)]


@torch.no_grad()  # type: ignore[untyped-decorator]
def with_margin(
    module: Any, margin: Any, samples: Samples, labels: Samples | None, normalization: Normalization | None
) -> tuple[WithMargin, dict[str, Array], Normalization | None]:
    """Gives the joined module, the arrays for all its inputs, and the normalization that is yet to come."""
    plain, arrays, names = prepared(module, samples, None)
    whole = plain if normalization is None else prepared(module, samples, normalization)[0]
    if not any(array.dtype.kind == "f" or array.dtype == np.uint8 for array in arrays):
        raise InputError("margin: the samples must have real numbers, which the search can move")
    targets = targets_of(whole, arrays, labels)
    joined = WithMargin(plain, names or ["x"], margin, targets[0])
    if not joined.targets:
        raise InputError("margin: the data has no labels, and the module gives no tensor to take their place")
    rows = [
        [row_of(leaf) for leaf in tree_flatten(one)[0] if isinstance(leaf, torch.Tensor)] for one in targets
    ]
    try:
        columns = [np.stack(column) for column in zip(*rows, strict=True)]
    except ValueError:
        raise InputError("margin: the module's outputs differ in shape from one sample to another") from None
    for probe, (row,) in zip(probes_of(whole, arrays), probes_of(whole, [np.arange(len(rows))]), strict=True):
        outputs = answer_of(whole, probe)
        sizes = (np.abs(part[np.isfinite(part)]).max(initial=0) for part in tensors_in(outputs))
        joined.rounding = max(joined.rounding, ROUNDING * max(sizes, default=0))
        check_result(margin, outputs, targets[row])
    if normalization is not None and names is None:
        normalization = replace(normalization, name=joined.names[0])
    return joined, dict(zip(joined.arguments, arrays + columns, strict=True)), normalization
