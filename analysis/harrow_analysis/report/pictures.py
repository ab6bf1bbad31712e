"""Draws a finding whose input is a picture."""

import base64
import io

import numpy as np
from PIL import Image

from harrow_analysis.report.run import Array

LARGEST_SIDE = 256
# For one that boxes are drawn on.
SIDE_OF_SCENE = 384


def shades_of(values: Array, details: dict[str, Array]) -> Array:
    """As rows, columns and channels, from 0 for black to 1 for white."""
    channels, height, width, channels_last, *is_bgr = map(int, details["frame"])
    values = values[: channels * height * width]  # a margin's target may follow
    if channels_last:
        pixels = values.reshape(height, width, channels)
    else:
        pixels = values.reshape(channels, height, width).transpose(1, 2, 0)
    if is_bgr:
        pixels = pixels[..., ::-1]
    return (pixels - details["black"]) / (details["white"] - details["black"])


def png_in_base64(
    shades: Array, side: int = LARGEST_SIDE, resample: Image.Resampling = Image.Resampling.BICUBIC
) -> str:
    levels = np.rint(255 * np.nan_to_num(shades).clip(0, 1)).astype(np.uint8)
    image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
    image.thumbnail((side, side), resample)
    image.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def pictures(details: dict[str, Array], minimized: dict[str, Array] | None, side: int) -> dict[str, str]:
    """From a caption to a PNG file in base64."""
    original, found = shades_of(details["original"], details), shades_of(details["point"], details)
    # Mid-grey is no change, and the largest change is black or white.
    half_range = 2 * max(float(np.abs(found - original).max()), 1e-9)
    row = {"original": original, "counterexample": found, "difference": 0.5 + (found - original) / half_range}
    if minimized:
        row["minimized"] = 0.5 + (shades_of(minimized["point"], details) - original) / half_range
    return {caption: png_in_base64(shades, side) for caption, shades in row.items()}
