"""The main job and its rates, which need the device to themselves. On the CPU they run briefly, and no speed
is required."""

import csv
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from checks import SAT_ROWS, quickstart_job
from machine import ONE_GPU, Skip
from problems import pooling_classifier, small_dense, write_small_dense_list
from profiles import timed_run

from benchmarks.generated_specs import generate_specs
from benchmarks.large_stand_ins import resnet50, side_of, vit
from benchmarks.stand_ins import LAYOUTS, stand_in

LEAST_RATE_ON_HOPPER = 300e6
LEAST_BUSY = 90
CIFAR = LAYOUTS["Cifar100 medium"]
# Each with its inputs, its outputs, and the least share of PyTorch's rate. On the small ones the step rule
# costs as much as the network, so only a rate below a tenth shows a fault, such as a kernel for each lane.
MODELS = {
    "dense": (small_dense, 5, 5, 0.1),
    "resnet": (partial(stand_in, CIFAR), 3 * CIFAR.side**2, CIFAR.classes, 1),
    "pooling": (pooling_classifier, 28**2, 10, 0.1),
}


def budget(machine, seconds, evaluations_on_cpu):
    return ("--time", seconds) if machine.on_gpu else ("--evaluations", evaluations_on_cpu, *machine.threads)


def suites_in(folder):
    lists = [*folder.glob("instances.csv"), *sorted(folder.glob("*/instances.csv"))]
    return [file.parent.absolute() for file in lists if file.with_name("expected.csv").exists()]


def break_known(machine, name, arguments, verdicts):
    """`verdicts` has one for each row."""
    run = timed_run(machine, name, *arguments, "--seed", 1, stepper="auto").run
    machine.check_device(run)
    assert "torch" in run.summary["engines"], f"it fell back to {run.summary['engines']}\n{run.log}"
    found = [verdicts[row - 1] for row in run.sat_rows]
    missed = {row for row, verdict in enumerate(verdicts, 1) if verdict == "sat"} - set(run.sat_rows)
    detail = f"{found.count('sat')} of {verdicts.count('sat')} known counterexamples, all replayed"
    assert "unsat" not in found, "it broke a spec that holds"
    assert not missed, f"{detail}; it missed rows {sorted(missed)}"
    last = max((float(row["first_seconds"]) for row in run.results if row["verdict"] == "sat"), default=0)
    return f"{detail}, the last after {last:.0f} s; {run.summary['evaluations']:,} evaluations"


def suites(machine):
    if not machine.suites:
        raise Skip("it needs --suites")
    folders = suites_in(machine.suites)
    verdicts = [
        row["verdict"]
        for folder in folders
        for row in csv.DictReader((folder / "expected.csv").read_text().splitlines())
    ]
    lists = [folder / "instances.csv" for folder in folders]
    return f"{len(folders)} suites: " + break_known(machine, "job-suites", (*lists, "--time", 60), verdicts)


def quickstart(machine):
    # The job's own 3 s are too few for a GPU to start.
    arguments = (*quickstart_job(machine), "--time", "auto", *budget(machine, 10, 50_000))
    verdicts = ["sat" if row in SAT_ROWS else "unsat" for row in range(1, 13)]
    return break_known(machine, "job-quickstart", arguments, verdicts)


def baseline(machine, model):
    """In a process of its own, so that a hang or a crash costs this check alone."""
    program = Path(__file__).with_name("baseline.py")
    return float(machine.call(sys.executable, "-B", program, model, machine.device, env=ONE_GPU)[0])


def chunk_kernel_rate(machine):
    """On as many networks as ACAS Xu has, and of its shape."""
    instances = write_small_dense_list(machine.new_folder(), 45 if machine.on_gpu else 1)
    arguments = (instances, *budget(machine, 16, 100))
    timing = timed_run(machine, "rate-acasxu", *arguments, stepper=machine.kernel_stepper, chunk_kernel=True)
    machine.check_kernel(timing.run)
    counts = timing.run.summary["counts"]
    detail = (
        f"{timing.rate:,.0f} evaluations/s; {counts['kernel_chunks'] / counts['kernel_launches']:.1f} chunks "
        "in a launch"
    )
    if any(card in machine.device_name for card in ("H100", "H200")):
        assert timing.rate >= LEAST_RATE_ON_HOPPER, detail
    return detail


def holding_list(machine, name):
    """A model, and the arguments of a run on many specs of it, which stay open."""
    make, inputs, classes, _ = MODELS[name]
    model = machine.new_folder() / "model.onnx"
    model.write_bytes(make())
    instances = generate_specs(model.parent, 100 if machine.on_gpu else 4, model, inputs, classes)
    return model, (instances, "--keep-going", "--seed", 1)


def tensor_rate(machine, name):
    """That of a whole run, that of its chunks alone, and PyTorch's."""
    model, arguments = holding_list(machine, name)
    timing = timed_run(machine, f"rate-{name}", *arguments, *budget(machine, 16, 1))
    machine.check_tensors(timing.run)
    flags = ("--json", "--time", 0.3 if machine.on_gpu else 0.001, "--engine", "torch")
    report = machine.call("harrow", "bench", model, *flags, "--device", machine.device, env=ONE_GPU)
    chunks = json.loads(report[0])["engines"]["torch"]
    assert chunks["device"] == machine.device, f"bench ran on {chunks['device']}"
    share = timing.rate / baseline(machine, model)
    detail = (
        f"{timing.rate:,.0f} evaluations/s, {share:.2f} times PyTorch's in bf16; "
        f"bench {chunks['evaluations_per_second']:,.0f} with {chunks['batch']} lanes"
    )
    return judge_pace(machine, timing, detail, share >= MODELS[name][3])


def judge_pace(machine, timing, detail, is_fast=True):
    """A GPU must also have been busy."""
    if machine.on_gpu:
        busy = timing.gauges.get("utilization.gpu", 0)
        detail += f"; {busy:.0f}% busy"
        assert is_fast, detail
        assert busy > LEAST_BUSY, detail
    return detail


def photographs_run(machine, make, lead):
    """A model, and the arguments of a run on random images, which stay open."""
    folder, brief = machine.new_folder(), not machine.on_gpu
    (folder / "model.onnx").write_bytes(make(lead, brief))
    shape = (4 if brief else 512, 3, side_of(brief), side_of(brief))
    np.savez(folder / "images.npz", x=np.random.default_rng(0).random(shape, np.float32))
    files = ("--model", folder / "model.onnx", "--data", folder / "images.npz", "--no-check-reading")
    return folder / "model.onnx", (*files, "--keep-going", "--seed", 1, *budget(machine, 30, 20))


def large_rate(machine, make):
    # A trained model is as sure of its class. One in doubt would be searched in float32.
    model, arguments = photographs_run(machine, make, lead=20)
    timing = timed_run(machine, f"large-{make.__name__}", *arguments, "--epsilon", 1e-4)
    machine.check_tensors(timing.run)
    share = timing.rate / baseline(machine, model)
    detail = f"{timing.rate:,.0f} evaluations/s, {share:.2f} times PyTorch's in bf16"
    return judge_pace(machine, timing, detail, share >= 1)


def pouring_findings(machine):
    arguments = photographs_run(machine, resnet50, lead=0)[1]
    timing = timed_run(machine, "large-findings", *arguments, "--epsilon", 0.3, "--per-spec", 1000)
    machine.check_device(timing.run)
    seconds = timing.run.column("findings/seconds")
    late = sum(one > timing.run.summary["seconds"] / 2 for one in seconds)
    detail = f"{len(seconds):,} findings, {late:,} of them in the second half"
    assert (late if machine.on_gpu else len(seconds)) > 0, detail
    return judge_pace(machine, timing, detail)


def paper_batch(machine):
    arguments = (*holding_list(machine, "dense")[1], "--strategy", "paper", *budget(machine, 8, 200))
    batch = timed_run(machine, "rate-paper", *arguments).run
    machine.check_tensors(batch)
    sequential = machine.run_on_device(*arguments, "--batch", 1, pace="auto")
    if machine.on_gpu:
        gain = batch.summary["evaluations"] / sequential.summary["evaluations"]
    else:
        gain = sequential.summary["counts"]["chunks"] / batch.summary["counts"]["chunks"]
    detail = f"a batch of all specs gets {gain:.1f} times as far as one spec at a time"
    assert gain > 1, detail
    return detail


CHECKS = {
    "job-suites": suites,
    "job-quickstart": quickstart,
    "rate-acasxu": chunk_kernel_rate,
    **{f"rate-{name}": partial(tensor_rate, name=name) for name in ("resnet", "pooling", "dense")},
    "rate-paper": paper_batch,
    **{f"large-{make.__name__}": partial(large_rate, make=make) for make in (resnet50, vit)},
    "large-findings": pouring_findings,
}
