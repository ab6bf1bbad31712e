"""A small run of each task and medium, for the report's tests. Each function takes an empty folder.

As a program, it makes the run that its first argument names, and its report, in the second."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import task_models as models
from harness import harrow

# It would end an attribute or an element, and has an entity and a template's braces.
MARKUP = "\"'></dd><blink>&amp;{{ 7 * 7 }}"
NAMES = [f"ant{MARKUP}", "bee", "cat", "dog"]
TEXTS = [
    "a good film",
    f"not  bad {MARKUP}",
    "so\tdull,\nso sad",
    "fun",
    "the café food, " + "so " * 200 + "good",
]


def search(folder, model, data, *flags, names=0):
    (folder / "names.txt").write_text("\n".join(NAMES[:names]))
    models.search(folder / "run", model, data, *flags, *["--classes", folder / "names.txt"] * (names > 0))
    return folder / "run"


def tags(folder):
    """The last sample's label is wrong."""
    samples = np.array([[-0.1, 2, -2, 2], [0.1, -2, -2, -2], [2, 2, 2, -2], [2, 2, 2, 2]])
    np.savez(folder / "data.npz", x=np.float32(samples), y=(samples > 0) ^ (np.arange(4) == 3)[:, None])
    flags = ("--task", "tags", "--epsilon", "0.05,0.3")
    return search(folder, models.linear(folder, np.eye(4)), folder / "data.npz", *flags, names=4)


def embed(folder):
    samples = np.random.default_rng(0).normal(size=(3, 4))
    flags = ("--task", "embed", "--min-cosine", 0.95, "--epsilon", 0.5, "--keep-going")
    return search(folder, models.linear(folder, np.eye(4)), models.save_array(folder, samples), *flags)


def margin(folder):
    samples = models.save_array(folder, [[-0.1, 0], [-3, 0]])
    return search(
        folder, models.linear(folder, np.ones((2, 1))), samples, "--task", "margin", "--epsilon", 0.3
    )


def segment(folder):
    """A pixel's class is its strongest colour. The images differ in size."""

    def waves(height, width):
        down, across = np.mgrid[:height, :width]
        return np.uint8(128 + 100 * np.sin([down / 5, across / 7, (down + across) / 9]))

    images = models.save_images(folder, [waves(24, 40), waves(36, 20), waves(40, 300)])
    model = models.pixelwise(folder, np.eye(3), np.zeros(3), ["height", "width"])
    return search(folder, model, images, "--task", "segment", "--epsilon", "16/255", names=3)


def detect(folder):
    """Beside an object that stays, one is about to vanish, one to be relabelled and one to appear."""
    stays, nothing = [0, 255, 0], [0, 0, 255]
    last = ([130, 0, 126], [230, 226, 0], [0, 126, 130])
    images = models.save_array(folder, np.array([[[stays, nothing, one]] for one in last]) / 255)
    return search(
        folder, models.detector(folder, "detr"), images, "--epsilon", "8/255", "--layout", "nchw", names=2
    )


def save_speech(folder, copies=1, silence=0):
    """The word that wavers is the second: A B C, and A B."""
    for number, path in enumerate([[2, 1, 3, 1, 4], [2, 1, 3]] * copies):
        frames = 0.5 * np.eye(5)[path + [0] * silence]
        frames[2, 4] = 0.495
        models.save_clip(folder / f"clips/{number:02}.wav", frames.ravel())
    return folder / "clips"


def transcribe(folder, *flags, **clips):
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(models.TOKENS)}))
    data = save_speech(folder, **clips)
    return search(folder, models.listener(folder), data, "--epsilon", 0.004, *flags)


def loudness(folder):
    """A sound under no task: its class is the sign of its sum."""
    models.save_clip(folder / "clips/0.wav", [0.01, -0.012] * 50)
    return search(
        folder, models.linear(folder, np.ones((100, 2)) * [1, -1]), folder / "clips", "--epsilon", 0.01
    )


def text(folder):
    reader = models.Reader(folder, models.byte_pairs())
    with (folder / "texts.csv").open("w", newline="") as file:
        labels = reader.scores(TEXTS).argmax(1)
        csv.writer(file, lineterminator="\n").writerows([("text", "label"), *zip(TEXTS, labels, strict=True)])
    flags = ("--tokenizer", reader.file, "--edits", "1,2")
    return search(folder, reader.model, folder / "texts.csv", *flags, names=2)


if __name__ == "__main__":
    harrow("report", globals()[sys.argv[1]](Path(sys.argv[2])))
