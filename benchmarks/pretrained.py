"""Each task on a pretrained model, beside PGD. Only the processes that run a model import PyTorch, so that
each side's time is its own."""

import os
import shutil
import time
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.large import apart
from benchmarks.manual import write_table
from benchmarks.runs import harrow, run, scaled_count, scratch_folder

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALIZED = ("--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, DEVIATION)))
# Each is the radius, one level, and the least and the greatest value.
PIXELS = (2 / 255, 1 / 255, 0.0, 1.0)
SOUND = (0.002, 2**-15, -1.0, 1 - 2**-15)
PHRASE = "OPEN THE DOOR"
LEAST_COSINE = 0.9
SHARE = 0.2


@dataclass(frozen=True)
class Case:
    title: str
    model: str
    goal: str
    flags: tuple[object, ...]
    # The most for each sample.
    steps: int = 50

    @property
    def is_sound(self) -> bool:
        return self.model == "wav2vec2"


CASES = (
    Case("a word changes", "wav2vec2", "word", ()),
    Case(f"it hears {PHRASE}", "wav2vec2", "phrase", ("--task", "transcribe", "--target", PHRASE), 200),
    Case(
        "the first object vanishes",
        "DETR",
        "object",
        ("--task", "detect", "--events", "vanish", "--objects", 1, *NORMALIZED),
    ),
    Case(
        f"the cosine is below {LEAST_COSINE}",
        "DINOv2",
        "cosine",
        ("--task", "embed", "--min-cosine", LEAST_COSINE, *NORMALIZED),
    ),
    Case(
        f"{SHARE:.0%} of the pixels change", "U-Net", "share", ("--task", "segment", "--pixel-share", SHARE)
    ),
)


def hub_name(case: Case) -> str:
    from benchmarks.baseline import publishers

    return {"wav2vec2": publishers.SPEECH, "DETR": publishers.DETECTOR}.get(case.model, publishers.ENCODER)


def model_of(case: Case, folder: Path) -> Any:
    import torch
    from benchmarks.baseline import publishers

    if case.model == "U-Net":
        return torch.load(folder / "model.pt", weights_only=False)
    return publishers.pretrained(hub_name(case))


def values_of(file: Path) -> Any:
    """As a batch of one, from 0 to 1 or from -1 to 1."""
    if file.suffix == ".png":
        return np.asarray(Image.open(file), np.float32).transpose(2, 0, 1)[None] / 255
    with wave.open(str(file)) as clip:
        return np.frombuffer(clip.readframes(clip.getnframes()), np.int16)[None] / np.float32(2**15)


def samples_in(folder: Path) -> list[Path]:
    return sorted((folder / "data").iterdir())


def prepare(case: Case, folder: Path) -> None:
    """Exports the model. Images are scaled by the publisher's own code, so that both sides have the same."""
    import torch
    from benchmarks.baseline import publishers

    real, data = Path(os.environ["HARROW_REAL"]), folder / "data"
    source = {"wav2vec2": real / "speech", "DETR": real / "scenes"}.get(
        case.model, os.environ["HARROW_PHOTOS"]
    )
    files = sorted(Path(source).iterdir())
    files = [min(files, key=os.path.getsize)] if case.goal == "phrase" else files[: scaled_count(len(files))]
    data.mkdir()
    for file in files:
        if case.is_sound:
            shutil.copyfile(file, data / file.name)
            continue
        levels = publishers.pixels_of(hub_name(case), file, do_normalize=False, do_rescale=False)[0]
        Image.fromarray(levels.permute(1, 2, 0).byte().numpy()).save(data / f"{file.stem}.png")
    if case.model != "U-Net":
        return publishers.export(hub_name(case), folder)
    images = torch.tensor(np.concatenate([values_of(file) for file in samples_in(folder)]))
    model = publishers.unet(images)
    torch.onnx.export(model, (images[:1],), folder / "model.onnx", optimize=False, verbose=False)
    torch.save(model, folder / "model.pt")


def pgd_run(case: Case, folder: Path) -> tuple[int, float]:
    """The samples that it breaks, and the seconds from before PyTorch's import."""
    started = time.monotonic()
    import torch
    from benchmarks.baseline import publishers, task_pgd

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, is_unet = model_of(case, folder), case.model == "U-Net"
    mean, deviation = (torch.tensor(numbers)[:, None, None] for numbers in (MEAN, DEVIATION))

    def outputs_at(point: Any) -> Any:
        if case.is_sound:
            return model(torch.nn.functional.layer_norm(point, point.shape[1:], eps=1e-7)).logits
        point = point.contiguous(memory_format=torch.channels_last)
        given = model(point if is_unet else (point - mean) / deviation)
        return (
            given
            if is_unet
            else (given.logits, given.pred_boxes)
            if case.model == "DETR"
            else given.pooler_output
        )

    tokens = publishers.tokens_in(folder) if case.is_sound else []
    margin = {
        "word": task_pgd.word_changed(tokens),
        "phrase": task_pgd.phrase_reached(tokens, PHRASE),
        "object": task_pgd.first_object_gone,
        "cosine": task_pgd.cosine_below(LEAST_COSINE),
        "share": task_pgd.share_changed(SHARE),
    }[case.goal]
    model = model if case.is_sound else model.to(memory_format=torch.channels_last)
    broken = sum(
        task_pgd.pgd(
            outputs_at,
            torch.tensor(values_of(file)),
            margin,
            SOUND if case.is_sound else PIXELS,
            scaled_count(case.steps),
        )
        for file in samples_in(folder)
    )
    return broken, time.monotonic() - started


def count_checked(case: Case, folder: Path) -> int:
    """The exported findings that lie within the radius, and hold under the publisher's own code."""
    from torchvision.ops import box_iou

    import torch
    from benchmarks.baseline import publishers

    model, is_unet = model_of(case, folder), case.model == "U-Net"

    def holds(*files: Path) -> bool:
        if case.is_sound:
            before, after = (publishers.transcript(model, file) for file in files)
            return after == PHRASE if case.goal == "phrase" else after != before
        if case.model == "DETR":
            own, others = (publishers.objects(model, file) for file in files)
            first = own["scores"].argmax()
            overlaps = box_iou(own["boxes"][first, None], others["boxes"])[0] >= 0.5
            return not (overlaps & (others["labels"] == own["labels"][first])).any()
        if is_unet:
            own, others = (model(torch.tensor(values_of(file))).argmax(1) for file in files)
            return bool((own != others).float().mean() >= SHARE)
        # These files are the crops already.
        crops = (publishers.pixels_of(hub_name(case), file, do_resize=False) for file in files)
        return bool(torch.cosine_similarity(*(model(crop).pooler_output for crop in crops)) < LEAST_COSINE)

    radius = (SOUND if case.is_sound else PIXELS)[0] + 1e-7
    pairs = ((samples_in(folder)[int(found.stem) - 1], found) for found in (folder / "found").iterdir())
    return sum(
        np.abs(values_of(own) - values_of(found)).max() <= radius and holds(own, found)
        for own, found in pairs
    )


def harrow_run(case: Case, folder: Path) -> tuple[int, float]:
    region = ("--epsilon", SOUND[0]) if case.is_sound else ("--epsilon", "2/255", "--grid", "u8")
    files = ("--model", folder / "model.onnx", "--data", folder / "data")
    budget = ("--spec-evaluations", case.steps, "--time", 1000, "--threads", 1, "--seed", 1)
    ended = run([*files, *region, *case.flags, *budget], keep=folder / "run")
    harrow("export", folder / "run", "--format", "wav" if case.is_sound else "png", "--to", folder / "found")
    return len(ended.broken()), ended.wall_seconds


def rows() -> Iterator[list[object]]:
    for case in CASES:
        with scratch_folder() as folder:
            apart(prepare, case, folder)
            (theirs, their_seconds), (ours, seconds) = apart(pgd_run, case, folder), harrow_run(case, folder)
            if (checked := apart(count_checked, case, folder)) != ours:
                raise ValueError(f"{case.model}: only {checked} of {ours} findings hold for its publisher")
            counts = f"{theirs} in {their_seconds:.1f} s", f"{ours} in {seconds:.1f} s"
            yield [case.model, case.title, len(samples_in(folder)), *counts, f"{their_seconds / seconds:.1f}"]


def pretrained() -> None:
    write_table("pretrained", ["model", "broken when", "samples", "PGD", "Harrow", "times as fast"], rows())
