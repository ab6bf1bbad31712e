"""The checks that need the device to themselves. On the CPU they run briefly, and no speed is required."""

import csv
import json
import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from machine import ONE_GPU, Skip
from problems import small_dense

from benchmarks.generated_specs import generate_specs
from benchmarks.stand_ins import LAYOUTS, stand_in

OWN_PACE = {"HARROW_PACE": ""}
CIFAR = LAYOUTS["Cifar100 medium"]
SUITES = ("acasxu", "mnistfc", "safenlp", "sat_relu", "sri_resnet_a", "traffic_signs")


def bench(machine, make_model, least_gain=0.0):
    model = machine.new_folder() / "model.onnx"
    model.write_bytes(make_model())
    flags = ("--json", "--time", 0.1, "--engine", "torch", "--device", machine.device)
    report = json.loads(machine.call("harrow", "bench", model, *flags, env=OWN_PACE)[0])
    ours = report["engines"]["torch"]
    assert ours["device"] == machine.device, f"it ran on {ours['device']}"
    # In a process of its own, so that a hang or a crash costs this check alone.
    command = (
        sys.executable,
        "-B",
        "-m",
        "benchmarks.baseline.network",
        model,
        machine.device,
        report["threads"],
    )
    eager, rate = float(machine.call(*command)[0]), ours["evaluations_per_second"]
    detail = f"{rate:,.0f} evaluations/s, {rate / eager:.2f} times eager PyTorch's"
    assert machine.device == "cpu" or rate >= least_gain * eager, detail
    return f"{detail}; error {ours['relative_error']:.0e}"


def holding_list(machine, name):
    """Many specs of one model, which stay open."""
    folder = machine.new_folder()
    model, inputs, classes = {
        "small dense": (small_dense, 5, 5),
        "Cifar100 medium": (partial(stand_in, CIFAR), 3 * CIFAR.side**2, CIFAR.classes),
    }[name]
    (folder / "model.onnx").write_bytes(model())
    return generate_specs(folder, 100, folder / "model.onnx", inputs, classes), "--keep-going"


def busy(machine, name):
    """By the driver's count, over the second half of a run."""
    if machine.device == "cpu":
        raise Skip("it needs a GPU")
    seconds, shares = 16, []
    command = (
        "harrow",
        "run",
        *holding_list(machine, name),
        *machine.on_device,
        "--time",
        seconds,
        "--quiet",
    )
    query = ("--query-gpu=utilization.gpu", "--format=csv,noheader,nounits")
    out = machine.new_folder()
    with machine.started(*command, "--out", out, env=ONE_GPU) as process:
        started = time.monotonic()
        time.sleep(seconds / 2)
        while time.monotonic() < started + seconds - 1:
            shares.append(int(machine.call("nvidia-smi", "-i", ONE_GPU["CUDA_VISIBLE_DEVICES"], *query)[0]))
            time.sleep(0.2)
        log = process.communicate(timeout=30)[1]
    assert process.returncode == 0, log
    evaluations = json.loads((out / "summary.json").read_text())["evaluations"]
    detail = f"{statistics.mean(shares):.0f}% busy; {evaluations:,} evaluations in {seconds} s"
    assert statistics.mean(shares) > 90, detail
    return detail


def paper_batch(machine):
    arguments = (*holding_list(machine, "small dense"), "--strategy", "paper")
    budget = ("--time", 8 if machine.device == "cuda" else 2)
    batch, sequential = (
        machine.run_on_device(*arguments, *budget, *flags).summary["evaluations"]
        for flags in ((), ("--batch", 1))
    )
    detail = f"100 specs in a batch take {batch / sequential:.1f} times the evaluations of one at a time"
    assert batch > sequential, detail
    return detail


def known_counterexamples(machine):
    if machine.device == "cpu" or not os.environ.get("HARROW_SUITES"):
        raise Skip("it needs a GPU and HARROW_SUITES")
    folders = [Path(os.environ["HARROW_SUITES"]).absolute() / suite for suite in SUITES]
    run = machine.run_on_device(
        *(folder / "instances.csv" for folder in folders), "--time", 40, env=machine.with_kernel
    )
    verdicts = [
        row["verdict"]
        for folder in folders
        for row in csv.DictReader((folder / "expected.csv").read_text().splitlines())
    ]
    found = [verdicts[row - 1] for row in run.sat_rows]
    detail = f"{found.count('sat')} of {verdicts.count('sat')}"
    assert "unsat" not in found, "it broke a spec that holds"
    assert found.count("sat") == verdicts.count("sat"), detail
    return detail


TIMED = [
    ("bench: small dense", partial(bench, make_model=small_dense)),
    ("bench: Cifar100 medium", partial(bench, make_model=partial(stand_in, CIFAR), least_gain=1.5)),
    *((f"busy: {name}", partial(busy, name=name)) for name in ("small dense", "Cifar100 medium")),
    ("paper: batch against sequential", paper_batch),
    ("known counterexamples", known_counterexamples),
]
