"""PGD in PyTorch on the margins of Harrow's tasks. Each margin is a value, above 0 where the sample is
broken, and a sum to climb."""

import itertools
from collections.abc import Callable
from typing import Any

from torchvision.ops import box_convert, box_iou

import torch

type Margin = Callable[[Any], tuple[float, Any]]


def pgd(
    model: Any, sample: Any, margin_of: Callable[[Any], Margin], grid: tuple[float, ...], steps: int
) -> bool:
    """`grid` is the radius, one level, and the least and the greatest value. The first pass also gives the
    outputs that the margin is held against."""
    radius, level, low, high = grid
    radius = int(radius / level + 1e-6) * level
    change, margin = torch.zeros_like(sample), None
    for step in range(steps + 1):
        point = (sample + (change / level).round() * level).clamp(low, high).requires_grad_()
        outputs = model(point)
        margin = margin or margin_of(outputs)
        value, climbed = margin(outputs)
        if value > 0:
            return True
        (gradient,) = torch.autograd.grad(climbed, point)
        size = radius * max(0.7**step, 0.25 * (1 - step / steps))
        change = (change + size * gradient.sign()).clamp(-radius, radius)
    return False


def cosine_below(least: float) -> Callable[[Any], Margin]:
    def against(first: Any) -> Margin:
        own = first.detach()

        def margin(outputs: Any) -> tuple[float, Any]:
            cosine = torch.cosine_similarity(outputs, own)[0]
            # The cosine has no slope at the sample.
            return least - cosine.item(), (
                outputs * torch.randn_like(own)
            ).sum() if outputs is first else -cosine

        return margin

    return against


def share_changed(share: float) -> Callable[[Any], Margin]:
    def against(first: Any) -> Margin:
        own = first.argmax(1, keepdim=True)
        needed = int(share * own.numel()) + 1

        def margin(scores: Any) -> tuple[float, Any]:
            leads = scores.scatter(1, own, -torch.inf).amax(1) - scores.gather(1, own)[:, 0]
            leading = leads.flatten().topk(min(2 * needed, own.numel())).values
            return leading[needed - 1].item(), leading[needed // 2 :].sum()

        return margin

    return against


def first_object_gone(first: Any) -> Margin:
    """For DETR's logits and boxes."""

    def objects_in(outputs: Any) -> tuple[Any, Any, Any]:
        scores, labels = outputs[0][0].softmax(1)[:, :-1].max(1)
        return scores, labels, box_convert(outputs[1][0].detach(), "cxcywh", "xyxy")

    own_scores, own_labels, own_boxes = objects_in(first)
    best, known = own_scores.argmax(), own_scores > 0.5

    def margin(outputs: Any) -> tuple[float, Any]:
        scores, labels, boxes = objects_in(outputs)
        overlaps = box_iou(boxes, own_boxes) >= 0.5
        matches = overlaps & (labels[:, None] == own_labels) & known
        near = scores[overlaps[:, best] & (matches[:, best] | ~matches.any(1))]
        return (0.5 - near.max().item() if len(near) else 1), -(near.detach() * near.logit(1e-7)).sum()

    return margin


def transcript_of(path: list[int], tokens: list[str]) -> list[str]:
    return "".join(tokens[token] for token, _ in itertools.groupby(path)).split()


def word_changed(tokens: list[str]) -> Callable[[Any], Margin]:
    def against(first: Any) -> Margin:
        own = transcript_of(first[0].argmax(1).tolist(), tokens)

        def margin(scores: Any) -> tuple[float, Any]:
            best, places = scores[0].topk(2)
            gaps, (path, seconds) = best[:, 0] - best[:, 1], places.T.tolist()
            deciding = (
                frame
                for frame in gaps.argsort().tolist()
                if transcript_of([*path[:frame], seconds[frame], *path[frame + 1 :]], tokens) != own
            )
            nearest = gaps[list(itertools.islice(deciding, 4))]
            return (1 if transcript_of(path, tokens) != own else -1), -(
                (-nearest.detach() / 2).softmax(0) * nearest
            ).sum()

        return margin

    return against


def alignment(scores: Any, spelling: list[int]) -> list[int]:
    """The best path that writes `spelling`. Token 0 is the blank."""
    states = torch.tensor([0, *itertools.chain.from_iterable((token, 0) for token in spelling)])
    may_skip = torch.cat([torch.zeros(2, dtype=torch.bool), states[2:] != states[:-2]])
    sums, strides = torch.where(torch.arange(len(states)) == 0, 0, -torch.inf), []
    for frame in scores[:, states]:
        before = torch.nn.functional.pad(sums, (2, 0), value=-torch.inf)
        sums, stride = torch.stack([sums, before[1:-1], before[:-2].where(may_skip, -torch.inf)]).max(0)
        sums = sums + frame
        strides.append(stride)
    state, path = len(states) - 2 + int(sums[-2:].argmax()), []
    for stride in reversed(strides):
        path.append(int(states[state]))
        state -= int(stride[state])
    return path[::-1]


def phrase_reached(tokens: list[str], phrase: str) -> Callable[[Any], Margin]:
    def margin(scores: Any) -> tuple[float, Any]:
        path = torch.tensor(alignment(scores[0].detach(), [tokens.index(letter) for letter in phrase]))[
            :, None
        ]
        gaps = scores[0].gather(1, path)[:, 0] - scores[0].scatter(1, path, -torch.inf).amax(1)
        is_reached = transcript_of(scores[0].argmax(1).tolist(), tokens) == phrase.split()
        width = (-gaps[gaps <= 0].detach().mean()).clamp(1e-6, 1)
        return (1 if is_reached else -1), ((-gaps.detach() / width).sigmoid() * gaps).sum()

    return lambda _: margin
