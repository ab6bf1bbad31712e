"""Both masks, and where they differ."""

import colorsys
from dataclasses import dataclass

import numpy as np
from PIL import Image

from harrow_analysis.report.pictures import png_in_base64
from harrow_analysis.report.run import Array, Record, Run

MOST_CLASSES = 8
GOLDEN = (5**0.5 - 1) / 2
BACKGROUND = (0.15, 0.16, 0.18)


@dataclass(frozen=True)
class MaskClass:
    name: str
    colour: str
    # Shares of the pixels.
    before: float
    after: float


@dataclass(frozen=True)
class Masks:
    headline: str
    share: float
    iou: float
    # From a caption to a PNG file in base64.
    pictures: dict[str, str]
    # Of a volume, the one that is drawn: the most changed. It counts from 0.
    slice: int | None
    # The largest.
    classes: list[MaskClass]
    more_classes: int


def colour_of(label: int) -> tuple[float, float, float]:
    """The same in every finding. Neighbours in number are far apart in hue, and differ in lightness."""
    return colorsys.hls_to_rgb(label * GOLDEN % 1, (0.36, 0.52, 0.7)[label % 3], 0.7) if label else BACKGROUND


def name_of(run: Run, label: int) -> str:
    """A model with one score for each pixel may have just one name."""
    if run.terms.get("cutoff") is not None and len(run.classes) != 2:
        return ("background", run.classes[0] if run.classes else "mask")[label]
    return run.class_name(label, "class ")


def change(run: Run, facts: Record, details: dict[str, Array]) -> Masks:
    both = np.stack([details["mask_before"], details["mask_after"]]).astype(int)
    labels, places = np.unique(both, return_inverse=True)
    colours = np.array([colour_of(label) for label in labels.tolist()])
    shares = [np.bincount(one, minlength=len(labels)) / one.size for one in places.reshape(2, -1)]
    # A mask of one axis becomes a strip.
    sides = both.shape[-2:] if both.ndim > 2 else (1, both.shape[1])
    before, after = places.reshape(2, -1, *sides).repeat(1 if both.ndim > 2 else -(-sides[1] // 8), axis=2)
    drawn = int((before != after).sum((1, 2)).argmax())
    row = {
        "the original's mask": colours[before[drawn]],
        "the counterexample's": colours[after[drawn]],
        "changed, in white": (before != after)[drawn, ..., None].astype(float),
    }
    largest = np.argsort(-np.maximum(*shares), kind="stable")[:MOST_CLASSES].tolist()
    return Masks(
        headline=f"{100 * facts['share']:.3g}% of the pixels change class",
        share=facts["share"],
        iou=facts["iou"],
        pictures={name: png_in_base64(one, resample=Image.Resampling.NEAREST) for name, one in row.items()},
        slice=drawn if len(before) > 1 else None,
        classes=[
            MaskClass(
                name_of(run, int(labels[place])),
                "#" + np.rint(255 * colours[place]).astype(np.uint8).tobytes().hex(),
                *(float(one[place]) for one in shares),
            )
            for place in largest
        ],
        more_classes=len(labels) - len(largest),
    )
