"""Evaluations per second, against PyTorch."""

import torch
from benchmarks.baseline.network import Network, tune
from benchmarks.manual import write_table
from benchmarks.runs import harrow_json, run, scaled_seconds, seeds
from benchmarks.suites import Suite, read_bytes

# A suite, and parts of the names of a model and of a spec that holds.
CASES = {
    "ACAS Xu 1_1": ("acasxu", "_1_1_", "prop_2."),
    "mnistfc 256x4": ("mnistfc", "256x4", "prop_0_0.03"),
    "resnet_2b": ("cifar10_resnet", "resnet_2b", "prop_22_"),
}
SECONDS_FOR_A_BATCH_SIZE = 0.3


def row(case: str) -> list[str]:
    """Rivals are timed in turn, and the best of each counts, since other load only ever slows one down."""
    suite, model_name, spec_name = CASES[case]
    model, spec = next(r for r in Suite(suite).rows() if model_name in r[0].name and spec_name in r[1].name)
    network = Network(read_bytes(model))
    trials = []
    for seed in seeds(2):
        baseline, _ = tune(network, scaled_seconds(SECONDS_FOR_A_BATCH_SIZE))
        report = harrow_json(
            "bench", model, "--device", "cpu", "--threads", 1, "--time", SECONDS_FOR_A_BATCH_SIZE
        )
        bare = (report["engines"][name]["evaluations_per_second"] for name in ("torch", "simd"))
        summary = run([model, spec, "--time", 2, "--threads", 1, "--seed", seed]).summary
        if summary["sat"]:
            raise ValueError(f"{spec} does not hold")
        trials.append((baseline, *bare, summary["evaluations"] / summary["seconds"]))
    baseline, *rates = map(max, zip(*trials, strict=True))
    return [case, f"{baseline:,.0f}", *(f"{rate:,.0f} ({rate / baseline:.1f})" for rate in rates)]


def engines() -> None:
    """The rates of the engines and of a whole run, beside PyTorch's."""
    torch.set_num_threads(1)
    write_table("engines", ["model", "PyTorch", "`torch`", "`simd`", "a whole run"], map(row, CASES))
