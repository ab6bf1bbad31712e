"""Players for a finding whose input is a sound."""

import base64
import io
import wave
from dataclasses import dataclass

import numpy as np

from harrow_analysis.report.run import Array

# Of one player, and of all in a page. A value takes 8/3 bytes there.
MOST_VALUES, MOST_IN_PAGE = 500_000, 3_000_000
FULL_SCALE = 1 << 15


@dataclass(frozen=True)
class Sound:
    # From a caption to a WAV file in base64. Empty once the page has enough.
    players: dict[str, str]
    seconds: float
    # Less than `seconds` if the players have only the start.
    played_seconds: float


def wav_in_base64(values: Array, rate: int) -> str:
    with wave.open(file := io.BytesIO(), "wb") as clip:
        clip.setparams((1, 2, rate, 0, "NONE", ""))
        clip.writeframes(
            np.rint(FULL_SCALE * values).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16).tobytes()
        )
    return base64.b64encode(file.getvalue()).decode()


class Players:
    """Those of one page."""

    def __init__(self) -> None:
        self.room = MOST_IN_PAGE

    def sound(self, details: dict[str, Array]) -> Sound:
        rate, length = int(details["sample_rate"].item()), len(details["point"])
        played = min(length, MOST_VALUES)
        self.room -= 2 * played
        clips = (
            {"original": details["original"], "counterexample": details["point"]} if self.room >= 0 else {}
        )
        players = {caption: wav_in_base64(values[:played], rate) for caption, values in clips.items()}
        return Sound(players, length / rate, played / rate)
