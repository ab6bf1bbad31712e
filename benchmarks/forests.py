"""Forests: the smallest perturbations beside Veritas, and many rows on many trees."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.baseline.veritas_search import least_distances
from benchmarks.manual import write_table
from benchmarks.runs import harrow, lines_of, run, scaled_count, scratch_folder, seeds
from benchmarks.suites import hard_folder

# Each with its flags. Veritas takes the ten columns of a one-hot group for real numbers.
MODELS = {"ijcnn": [f"--column=X_{i}=apart,real" for i in range(10)], "webspam": [], "higgs": []}
TREES, FEATURES, ROWS, TRAINING_ROWS = 500, 30, 10_000, 20_000
SECONDS, SAMPLE = 60, 100


def minimized(name: str, seed: int) -> tuple[dict[int, float], float]:
    """By sample, and the seconds of both processes."""
    stem = hard_folder() / "forests" / name
    files = ["--model", f"{stem}.onnx", "--data", f"{stem}.npz", "--range", "0,1", "--cutoff", 0]
    with scratch_folder() as scratch:
        found = run([*files, *MODELS[name], "--epsilon", 1, "--seed", seed], keep=scratch / "run")
        started = time.monotonic()
        harrow("minimize", scratch / "run", "--norm", "linf", "--quiet")
        seconds = found.wall_seconds + time.monotonic() - started
        harrow("replay", scratch / "run")
        lines = lines_of(scratch / "run/findings.csv")
    return {int(line["row"]) - 1: float(line["minimized_linf"] or line["linf"]) for line in lines}, seconds


def beside_veritas(name: str) -> list[object]:
    stem = hard_folder() / "forests" / name
    lines = lines_of(Path(f"{stem}_expected.csv"))
    best = {
        int(line["sample"]): float(line["linf_best"]) for line in lines if float(line["linf_best"] or 0) > 0
    }
    data = np.load(f"{stem}.npz")
    chosen = list(best)[: scaled_count(len(best))]
    sizes, seconds = least_distances(Path(f"{stem}.onnx"), data["x"][chosen], data["y"][chosen])

    def near(found: dict[int, float]) -> int:
        return sum(found.get(sample, np.inf) <= 1.01 * size for sample, size in best.items())

    own = [minimized(name, seed) for seed in seeds(3)]
    counts = ", ".join(str(near(found)) for found, _ in own)
    theirs = near(dict(zip(chosen, sizes, strict=True)))
    return [
        name,
        len(best),
        f"{counts} in {max(one for _, one in own):.2f} s",
        f"{theirs} in {seconds:.2f} s",
    ]


def fitted_forests(folder: Path) -> Iterator[tuple[str, Path, float]]:
    """Each with its radius. The rows are in `rows.npz`."""
    x, y = make_classification(TRAINING_ROWS + ROWS, FEATURES, n_informative=12, flip_y=0.02, random_state=7)
    x = ((x - x.min(0)) / np.ptp(x, axis=0)).astype(np.float32)
    np.savez(folder / "rows.npz", x=x[TRAINING_ROWS:], y=y[TRAINING_ROWS:])
    np.savez(folder / "sample.npz", x=x[TRAINING_ROWS:][:SAMPLE], y=y[TRAINING_ROWS:][:SAMPLE])
    x, y = x[:TRAINING_ROWS], y[:TRAINING_ROWS]
    boosted = LGBMClassifier(n_estimators=TREES, verbose=-1, random_state=0).fit(x, y)
    onnx.save(
        convert_lightgbm(boosted, initial_types=[("x", FloatTensorType([None, FEATURES]))]), folder / "b.onnx"
    )
    yield "LightGBM, 31 leaves", folder / "b.onnx", 0.045
    bagged = RandomForestClassifier(TREES, max_depth=10, n_jobs=-1, random_state=0).fit(x[:5000], y[:5000])
    onnx.save(to_onnx(bagged, x[:1]), folder / "r.onnx")
    yield "a random forest, 10 deep", folder / "r.onnx", 0.06


def many_rows(name: str, model: Path, radius: float) -> list[object]:
    """The sample gets a hundred times as long for each of its rows."""
    flags = ["--model", model, "--epsilon", radius, "--range", "0,1", "--no-check-reading", "--seed", 1]
    whole = run([*flags, "--data", model.with_name("rows.npz"), "--time", SECONDS])
    longer = run([*flags, "--data", model.with_name("sample.npz"), "--time", 100 * SECONDS * SAMPLE // ROWS])

    def robust(rows: list[dict[str, str]]) -> str:
        return f"{np.mean([row['status'] in ('survived', 'unsearched') for row in rows]):.1%}"

    ruled_out = np.mean(["ruled out" in row["message"] for row in whole.rows])
    unsearched = whole.summary["statuses"]["unsearched"]
    measures = [robust(whole.rows), f"{ruled_out:.1%}", unsearched, f"{whole.wall_seconds:.0f} s"]
    return [name, radius, *measures, robust(whole.rows[:SAMPLE]), robust(longer.rows)]


def forests() -> None:
    """Both tables."""
    write_table("veritas", ["model", "rows", "Harrow, by seed", "Veritas"], map(beside_veritas, MODELS))
    header = ["model", "radius", "robust", "ruled out", "unsearched", "ends after"]
    with scratch_folder() as scratch:
        rows = (many_rows(*forest) for forest in fitted_forests(scratch))
        write_table("trees", [*header, "of the sample", "a hundred times as long"], rows)
