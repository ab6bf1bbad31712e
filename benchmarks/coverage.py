"""CriticalFuzz's claims: whether critical neurons matter, and whether coverage guidance finds more."""

import numpy as np

from benchmarks.manual import ROOT, write_table
from benchmarks.mnist import FOLDER, prepare
from benchmarks.runs import harrow, harrow_json, job, run, scratch_folder, seeds, side_by_side, spread

JOBS = ROOT / "jobs/coverage"
LENETS = {"lenet1": "LeNet-1", "lenet4": "LeNet-4", "lenet5": "LeNet-5"}
# Each with its job file, and further flags.
STRATEGIES = {
    "`critical`": ("critical",),
    "`deephunter`": ("deephunter",),
    "`tensorfuzz`": ("tensorfuzz",),
    "`tensorfuzz`, noise alone": ("tensorfuzz-noise",),
    "the control: no coverage": ("control",),
    "`adaptive`": ("adaptive",),
    "`adaptive`, no coverage": ("adaptive", "--coverage", "none"),
}
ORIGINALS = 200


def masking(name: str) -> list[str]:
    """Also saves the profile that the job files name."""
    flags = ["--job", JOBS / f"profile-{name}.ini", "--to", FOLDER / f"{name}.profile.json", "--ablate"]
    ablations = [one["ablation"] for one in harrow_json("profile", *flags)["models"][0]["classes"]]
    total = {key: sum(ablation[key] for ablation in ablations) for key in ablations[0]}
    sizes = [spread([one[key] for one in ablations]) for key in ("critical_neurons", "other_neurons")]
    shares = [f"{total[f'without_{key}'] / total['samples']:.1%}" for key in ("critical", "others", "random")]
    return [LENETS[name], *sizes, *shares]


def critical_coverage(*data: object) -> float:
    """Of LeNet-5, in percent, over all classes."""
    model = ["--model", FOLDER / "lenet5.onnx", "--profile", FOLDER / "lenet5.profile.json", "--threads", 1]
    parts = harrow_json("coverage", *model, "--coverage", "critical", "--data", *data)["parts"]
    return float(100 * sum(part["covered"] for part in parts) / sum(part["cells"] for part in parts))


def trial(seed: int, name: str, *flags: str) -> tuple[float, ...]:
    """The originals broken, the pairs, the error classes and the findings' critical coverage."""
    with scratch_folder() as scratch:
        out = scratch / "run"
        result = run([*job(JOBS / f"{name}.ini"), *flags, "--seed", seed, "--threads", 1], keep=out)
        pairs = sorted({(int(line["row"]), int(line["target"])) for line in result.findings})
        if not pairs:
            return 0, 0, 0, 0
        harrow("export", out, "--format", "npy", "--to", scratch)
        images = np.concatenate([np.load(scratch / f"{row}-{target}.npy") for row, target in pairs])
        np.savez(scratch / "found.npz", x=images, y=[int(result.rows[row - 1]["label"]) for row, _ in pairs])
        covered = critical_coverage(scratch / "found.npz")
    return len(result.broken()), len(pairs), len({target for _, target in pairs}), covered


def strategy(label: str) -> list[str]:
    trials = side_by_side(lambda seed: trial(seed, *STRATEGIES[label]), seeds(4))
    return [label, *map(spread, zip(*trials, strict=True))]


def coverage() -> None:
    """CriticalFuzz's masking, and its search beside its baselines."""
    prepare(*LENETS)
    header = ["model", "critical neurons of a class", "others", "labels changed without the critical ones"]
    write_table("masking", [*header, "without the others", "without random ones"], map(masking, LENETS))
    alone = critical_coverage(FOLDER / "test.npz", "--samples", ORIGINALS)
    header = ["strategy", "originals broken", "pairs", "error classes", "critical coverage, %"]
    rows = [*map(strategy, STRATEGIES), ["the originals alone", "", "", "", f"{alone:.0f}"]]
    write_table("strategies", header, rows)
