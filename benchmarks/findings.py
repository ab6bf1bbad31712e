"""Whether findings are reproducible, targeted, plausible, transferable, severe and explained."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

import torch
from benchmarks import mnist
from benchmarks.baseline.vnnlib import read_disjuncts
from benchmarks.manual import ROOT, write_table
from benchmarks.runs import Run, harrow, harrow_json, job, run, scratch_folder
from benchmarks.suites import Suite, read_bytes

JOBS = ROOT / "jobs/findings"
PGD_STEPS = 50
# That of filtered.ini.
FILTER_EPSILON = 0.2

Row = list[object]


def run_job(name: str, *flags: object, keep: Path | None = None) -> Run:
    return run([*job(JOBS / f"{name}.ini"), *flags], keep=keep)


def outlasts_png(model: Path, spec: Path, point: Any) -> bool:
    """Whether an MNIST image still violates its spec after Pillow has saved and read it."""
    Image.fromarray(np.rint(point.reshape(28, 28) * 255).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    x = (np.array(Image.open(file)) / 255).astype(np.float32).ravel()
    session = onnxruntime.InferenceSession(read_bytes(model))
    y = session.run(None, {session.get_inputs()[0].name: x.reshape(point.shape)})[0].ravel()
    return any(
        (one.weights @ y + one.offsets >= 0).all() and ((one.lower <= x) & (x <= one.upper)).all()
        for one in read_disjuncts(read_bytes(spec).decode(), x.size, y.size)
    )


def reproducible() -> Iterator[Row]:
    suite = Suite("mnistfc")

    def cell(*flags: str) -> str:
        with scratch_folder() as scratch:
            broken = run_job("grid", suite.instances, *flags, keep=scratch / "run").broken()
            harrow("export", scratch / "run", "--format", "npy", "--to", scratch)
            held = sum(outlasts_png(*suite.rows()[i], np.load(scratch / f"{i + 1}.npy")) for i in broken)
        return f"{held} of {len(broken)}"

    figure = "findings on mnistfc that still violate as a PNG file"
    yield [figure, f"`--grid u8`: {cell()}", f"without: {cell('--grid', 'none')}"]


def targeted() -> Iterator[Row]:
    result = run_job("targets")
    right = len(result.rows) - result.summary["statuses"]["misclassified"]
    reached = f"`--target all`: {len(result.findings):,} of {9 * right:,}"
    yield ["pairs of an original and a wrong label that are reached", reached, ""]


def plausible() -> Iterator[Row]:
    def cell(*flags: str) -> str:
        result = run_job("plausible", *flags)
        least = min((float(line["psnr"]) for line in result.findings), default=np.nan)
        return f"{len(result.broken())}, {least:.1f} dB"

    figure = "originals broken, and the least PSNR"
    yield [figure, f"`--min-psnr 20`: {cell()}", f"without: {cell('--min-psnr', 'auto')}"]


def transferable() -> Iterator[Row]:
    def cell(name: str) -> str:
        with scratch_folder() as scratch:
            run_job(name, keep=scratch / "run")
            (held_out,) = harrow_json("transfer", scratch / "run", mnist.FOLDER / "lenet4.onnx")["models"]
        return f"{held_out['transferred']} of {held_out['counted']}, noise {held_out['by_noise']:.1f}"

    figure = "findings that also break LeNet-4"
    yield [figure, f"`--ensemble` with LeNet-1: {cell('ensemble')}", f"without: {cell('single')}"]


def broken_by_pgd(network: Any, images: Any, labels: Any, budget: int) -> int:
    """Sign steps on the cross-entropy. It restarts on the unbroken images until `budget` passes are spent."""
    torch.manual_seed(1)
    count = len(labels)
    while budget > 0 and len(labels):
        lower, upper = (images - FILTER_EPSILON).clamp(0, 1), (images + FILTER_EPSILON).clamp(0, 1)
        points = lower + torch.rand_like(images) * (upper - lower)
        right = torch.ones_like(labels, dtype=torch.bool)
        for _ in range(PGD_STEPS):
            scores = network(points.requires_grad_())
            right &= scores.argmax(1) == labels
            (gradient,) = torch.autograd.grad(torch.nn.functional.cross_entropy(scores, labels), points)
            points = (points.detach() + 2.5 * FILTER_EPSILON / PGD_STEPS * gradient.sign()).clamp(
                lower, upper
            )
        budget -= PGD_STEPS * len(labels)
        images, labels = images[right], labels[right]
    return count - len(labels)


def severe() -> Iterator[Row]:
    result = run_job("filtered")
    right = [int(row["vnnlib"].split("#")[-1]) for row in result.rows if row["status"] != "misclassified"]
    images, labels = (values[right] for values in mnist.split()[1])
    by_pgd = broken_by_pgd(mnist.load_network("filtered"), images, labels, result.summary["evaluations"])
    figure = f"originals broken behind a filter of four grey levels, of {len(right)}"
    yield [figure, f"Harrow: {len(result.broken())}", f"PGD: {by_pgd}"]


def explained() -> Iterator[Row]:
    def cell(model: str, training: str) -> str:
        with scratch_folder() as scratch:
            run_job("diagnose", "--model", mnist.FOLDER / f"{model}.onnx", keep=scratch / "run")
            report = harrow_json("diagnose", scratch / "run", "--training", mnist.FOLDER / f"{training}.npz")
        supported = (one for one in report["models"][0]["weaknesses"] if one["verdict"] == "supported")
        named = (" ".join([one["kind"], *(f"of class {c}" for c in one["classes"])]) for one in supported)
        return "; ".join(named) or "none"

    clean = f"clean data: {cell('lenet5', 'train')}"
    planted = {
        "shortcut": f"a patch on class {mnist.SHORTCUT_CLASS}",
        "imbalance": f"{mnist.RARE_SAMPLES} images of class {mnist.RARE_CLASS}",
    }
    for data, label in planted.items():
        yield ["weaknesses that `diagnose` names", f"{label}: {cell(f'{data}-7', data)}", clean]


def codebook() -> None:
    """One experiment for each of the six metrics of findings."""
    mnist.prepare("lenet1", "lenet4", "lenet5", "filtered", "shortcut-7", "imbalance-7")
    metrics = (reproducible, targeted, plausible, transferable, severe, explained)
    rows = ([metric.__name__, *row] for metric in metrics for row in metric())
    write_table("codebook", ["metric", "figure", "result", "control"], rows)
