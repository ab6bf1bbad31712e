"""The tensor stepper against the CPU. Each check returns what it measured, or raises. The CPU's results come
from the simd engine, which shares no arithmetic with LibTorch."""

from functools import partial

from machine import Run, Skip
from problems import small_convolutional, small_layered, write_holding_specs, write_small_dense_list

SAT_ROWS = [4, 8, 12]
ON_CPU = ("--device", "cpu", "--engine", "simd")
# The specs' margins lie near -20, and a search moves them by 0.1 to 3.
MARGIN_TOLERANCE = 1e-3
BFLOAT16_TOLERANCE = 0.5
IN_FLOAT32 = ("--without", "coarse")
STRATEGIES = ("adaptive", "paper", "critical", "deephunter", "tensorfuzz")
CRITERIA = ("firing", "nc", "kmnc", "nbc", "snac", "tknc", "critical", "tensorfuzz")


def quickstart_job(machine):
    return ("--job", machine.root / "share/harrow/jobs/quickstart.ini")


def digits(machine, on_gpu=True):
    """On a GPU, with a budget that leaves the batch at its full size."""
    evaluations = 20_000_000 if on_gpu and machine.on_gpu else 50_000
    return (*quickstart_job(machine), "--time", "auto", "--evaluations", evaluations, *machine.threads)


def steppers_on_digits(machine):
    runs = {
        "tensor": machine.run_on_device(*digits(machine)),
        "fused": machine.run(*digits(machine, on_gpu=False), *ON_CPU),
        "exact": machine.run(
            *digits(machine, on_gpu=False), "--device", "cpu", "--engine", "ort", pace="auto"
        ),
    }
    broken = {name: run.sat_rows for name, run in runs.items()}
    assert all(rows == SAT_ROWS for rows in broken.values()), f"they broke rows {broken}"
    return "tensor, fused and exact break the same rows"


def holding_specs(machine, *flags, strategy="adaptive", ensemble=False, make=small_convolutional):
    """On a GPU, the budget lasts until chunks are replayed as graphs."""
    model, second, specs = write_holding_specs(machine.new_folder(), make)
    on_gpu = {"adaptive": 500_000, "paper": 8_000}.get(strategy, 130_000)
    flags += ("--strategy", strategy, "--evaluations", on_gpu if machine.on_gpu else 1_000)
    return (
        model,
        *specs,
        "--seed",
        1,
        *machine.threads,
        *flags,
        *(("--ensemble", second) if ensemble else ()),
    )


def compare_margins(run_one, run_other, tolerance=MARGIN_TOLERANCE):
    """Rounding can send two sound searches different ways, so one seed of four must agree."""
    gaps = []
    for seed in range(1, 5):
        pairs = zip(run_one("--seed", seed).results, run_other("--seed", seed).results, strict=True)
        gaps.append(max(abs(float(a["best_margin"]) - float(b["best_margin"])) for a, b in pairs))
        if gaps[-1] <= tolerance:
            return f"best margins within {tolerance} on seed {seed}"
    raise AssertionError(f"best margins differ by {', '.join(f'{gap:.2g}' for gap in gaps)} on four seeds")


def search_as_on_cpu(machine, tensor_cores=False, strategy="adaptive", **problem):
    # Few sections, so that rounding seldom moves a neuron into another.
    sections = ("--k", 10) if strategy == "deephunter" else ()
    arguments = holding_specs(machine, *sections, strategy=strategy, **problem)
    precision = IN_FLOAT32 if strategy == "adaptive" and not tensor_cores else ()
    return compare_margins(
        partial(machine.run_on_device, *arguments, *precision),
        partial(machine.run, *arguments, *ON_CPU),
        BFLOAT16_TOLERANCE if tensor_cores else MARGIN_TOLERANCE,
    )


def covered(run):
    """The last count of each layer and class, summed."""
    parts = zip(run.column("coverage/layer"), run.column("coverage/label"), strict=True)
    return sum(dict(zip(parts, run.column("coverage/covered"), strict=True)).values())


def criterion_as_on_cpu(machine, name):
    # Without a say in the search, a cell that rounding decides changes nothing else.
    arguments = holding_specs(machine, "--coverage", name, "--novelty", 0)
    ours = covered(machine.run_on_device(*arguments, *IN_FLOAT32))
    theirs = covered(machine.run(*arguments, *ON_CPU))
    detail = f"{ours} cells, and {theirs} on the CPU"
    assert theirs > 0, detail
    assert abs(ours - theirs) <= 1 + 0.03 * theirs, detail
    return detail


def graph_replay(machine):
    replayed = partial(machine.run_on_device, *holding_specs(machine), *IN_FLOAT32)
    plain = partial(replayed, *machine.without_graphs, replays=False)
    agreement = compare_margins(replayed, plain)
    if not machine.on_gpu:
        raise Skip(f"the CPU has no graphs; two plain runs have {agreement}")
    return agreement


def repeats(machine):
    """An ensemble's views and an equality between inputs both scatter sums."""
    arguments = holding_specs(machine, ensemble=True)
    first, second = (
        ([(row["best_margin"], row["evaluations"]) for row in run.results], covered(run))
        for run in (machine.run_on_device(*arguments) for _ in range(2))
    )
    assert first == second, f"{first} and then {second}"
    return "two runs give the same margins, evaluations and coverage"


def many_models(machine):
    """They have more streams than LibTorch's pool, and some end while the others' graphs are in use."""
    models, evaluations = (40, 200_000) if machine.on_gpu else (2, 200)
    instances = write_small_dense_list(machine.new_folder(), models)
    run = machine.run_on_device(instances, "--seed", 1, "--spec-evaluations", evaluations, *machine.threads)
    least = min(int(row["evaluations"]) for row in run.results)
    assert least >= evaluations, f"a model had only {least} evaluations"
    return f"{models} models were searched to the end of their budgets"


def differential(machine):
    """A difference may be the framework's fault, so it is only reported."""
    backend, out = "torch-cuda" if machine.on_gpu else "torch", machine.new_folder()
    cases = 400 if machine.on_gpu else 40
    flags = ("--backends", f"reference,{backend}", "--device", machine.device, "--seed", 1)
    machine.call("harrow", "diff", "ops", *flags, "--evaluations", cases, "--out", out)
    machine.call("harrow", "replay", out)
    summary = Run(out, "").summary
    faults = {key: count for key, count in summary["counts"].items() if backend in key}
    detail = f"{summary['evaluations']} cases; {faults or 'no fault'}"
    assert summary["evaluations"] >= cases, detail
    assert not any(word in key for key in faults for word in ("crash", "hang", "lacks")), detail
    return detail


CHECKS = {
    "stepper-digits": steppers_on_digits,
    "stepper-ensemble": partial(search_as_on_cpu, ensemble=True),
    "stepper-tensor-cores": partial(search_as_on_cpu, tensor_cores=True),
    "stepper-layers": partial(search_as_on_cpu, strategy="paper", make=small_layered),
    "stepper-layers-tensor-cores": partial(search_as_on_cpu, tensor_cores=True, make=small_layered),
    "stepper-graphs": graph_replay,
    "stepper-repeats": repeats,
    "stepper-many-models": many_models,
    **{f"strategy-{name}": partial(search_as_on_cpu, strategy=name) for name in STRATEGIES},
    **{f"coverage-{name}": partial(criterion_as_on_cpu, name=name) for name in CRITERIA},
    "diff": differential,
}
