"""The most severe findings, as pictures."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from harrow_analysis.report.charts import BoundedInput, point_in_box
from harrow_analysis.report.run import Array, Run

MOST_SHOWN = 12
LARGEST_SIDE = 256
TRANSFORM = ("brightness", "contrast", "blur", "across", "down", "scale", "shear", "rotation")


@dataclass(frozen=True)
class Card:
    """An image has `pictures`, a point with few inputs has `box`, and any other finding has neither."""

    severity: int
    row: int
    target: str
    spec: str
    inputs: int
    # From a caption to a PNG file in base64.
    pictures: dict[str, str]
    box: list[BoundedInput]
    measures: list[str]


def shades_of(values: Array, details: dict[str, Array]) -> Array:
    """As rows, columns and channels, from 0 for black to 1 for white."""
    channels, height, width, channels_last = map(int, details["frame"])
    if channels_last:
        pixels = values.reshape(height, width, channels)
    else:
        pixels = values.reshape(channels, height, width).transpose(1, 2, 0)
    return (pixels - details["black"]) / (details["white"] - details["black"])


def png_in_base64(shades: Array) -> str:
    levels = np.rint(255 * np.nan_to_num(shades).clip(0, 1)).astype(np.uint8)
    image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
    image.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    image.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def pictures(details: dict[str, Array], minimized: dict[str, Array] | None) -> dict[str, str]:
    original, found = shades_of(details["original"], details), shades_of(details["point"], details)
    # Mid-grey is no change, and the largest change is black or white.
    half_range = 2 * max(float(np.abs(found - original).max()), 1e-9)
    row = {"original": original, "counterexample": found, "difference": 0.5 + (found - original) / half_range}
    if minimized:
        row["minimized"] = 0.5 + (shades_of(minimized["point"], details) - original) / half_range
    return {caption: png_in_base64(shades) for caption, shades in row.items()}


def measures(ranked: dict[str, str], details: dict[str, Array]) -> list[str]:
    names = {"margin": "margin", "linf": "L∞", "l2": "L2", "psnr": "PSNR", "ssim": "SSIM"}
    parts = [f"{name} {float(ranked[key]):.3g}" for key, name in names.items() if ranked[key]]
    if ranked["changed"]:
        parts.append(f"{float(ranked['changed']):.0f} changed")
    parts += [
        f"{name} {amount:.2g}"
        for name, amount in zip(TRANSFORM, details.get("transform", ()), strict=False)
        if amount
    ]
    if ranked["minimized_linf"]:
        parts.append(
            f"minimized to L∞ {float(ranked['minimized_linf']):.3g}, "
            f"{float(ranked['minimized_changed']):.0f} changed"
        )
    if ranked["defended"] == "1":
        parts.append("passes a defence")
    return parts


def card(run: Run, ranked: dict[str, str]) -> Card:
    number, row = int(ranked["id"]), int(ranked["row"])
    details = run.tensors(run.findings[number])
    images, box = {}, []
    if "frame" in details:
        smaller = run.minimized.get(number)
        images = pictures(details, run.tensors(run.findings[smaller]) if smaller else None)
    elif "lower" in details:
        box = point_in_box(details["point"], details["lower"], details["upper"])
    return Card(
        severity=int(ranked["severity"]),
        row=row,
        target=ranked["target"],
        spec=run.results[row - 1]["vnnlib"],
        inputs=len(details["point"]),
        pictures=images,
        box=box,
        measures=measures(ranked, details),
    )


def cards(run: Run) -> list[Card]:
    """The most severe finding of each row, for the rows where that is worst."""
    by_row = {ranked["row"]: ranked for ranked in reversed(run.ranking)}
    shown = sorted(by_row.values(), key=lambda ranked: int(ranked["severity"]))[:MOST_SHOWN]
    return [card(run, ranked) for ranked in shown]
