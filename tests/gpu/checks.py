"""Each check returns what it measured, or raises. The CPU's results come from the simd engine, which shares
no arithmetic with LibTorch."""

import re
import sys
import tarfile
import time
from functools import partial

from machine import MPIRUN, ONE_GPU, Run, Skip, column
from problems import write_holding_specs

SAT_ROWS = [4, 8, 12]
ON_CPU = ("--device", "cpu", "--engine", "simd")
# A GPU's own batch would spend these budgets before a chunk is captured.
REPEATABLE = ("--seed", 1, "--batch", 128, "--threads", 1)
# NCCL lets two ranks share a GPU only if it takes them for ranks on two hosts.
AS_TWO_HOSTS = (*MPIRUN, "-n", 2, "sh", "-c", 'NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK exec "$@"', "sh")
# The specs' margins lie near -20, and a search moves them by 0.1 to 3.
MARGIN_TOLERANCE = 1e-3
TF32_TOLERANCE = 0.03
IN_FLOAT32 = {"NVIDIA_TF32_OVERRIDE": "0"}


def quickstart_job(machine):
    return ("--job", machine.root / "share/harrow/jobs/quickstart.ini")


def digits(machine):
    return (*quickstart_job(machine), "--time", "auto", "--evaluations", 200_000, *REPEATABLE)


def unpack(machine):
    size = machine.bundle.stat().st_size / 2**20
    with tarfile.open(machine.bundle) as archive:
        archive.extractall(machine.root.parent, filter="data")
    run = machine.run(*digits(machine), launcher=(*MPIRUN, "-n", 2))
    assert (run.sat_rows, run.summary["engines"], run.summary["ranks"]) == (SAT_ROWS, ["simd"], 2), (
        run.summary
    )
    _, log = machine.call("harrow", "run", *digits(machine), "--engine", "torch", status=3)
    assert "harrow-build-torch" in log, log
    assert size <= 40, f"it has {size:.1f} MiB"
    return f"{size:.1f} MiB; two ranks run simd"


def build_module(machine):
    _, log = machine.call(
        "harrow-build-torch", sys.executable, seconds=240 if machine.device == "cuda" else 1200
    )
    return re.search(r"Harrow's module: (.*)", log)[1]


def doctor(machine, *launcher, env=None):
    return machine.call(*launcher, "harrow", "doctor", "--device", machine.device, env=env)[0]


def one_rank_doctor(machine):
    report = doctor(machine)
    assert "LibTorch: ok" in report, report
    kernel = re.search(rf"kernel: ok, (by .*torch on ({machine.device}.*))", report)
    assert kernel, report
    machine.device_name = kernel[2]
    return f"{re.search(r'with (LibTorch .*)', report)[1]}; a kernel {kernel[1]}"


def quickstart(machine):
    # With the device's own batch. The job's 3 s are too few for a GPU to start.
    run = machine.run_on_device(*quickstart_job(machine), "--time", "auto", "--evaluations", 3_000_000)
    assert run.sat_rows == SAT_ROWS, f"it broke rows {run.sat_rows}"
    return f"{len(SAT_ROWS)} rows broken and replayed, {run.summary['evaluations']:,} evaluations"


def steppers_on_digits(machine):
    runs = {
        "tensor": machine.run_on_device(*digits(machine)),
        "fused": machine.run(*digits(machine), *ON_CPU),
        "exact": machine.run(*digits(machine), "--device", "cpu", "--engine", "ort", "--evaluations", 60_000),
    }
    broken = {name: run.sat_rows for name, run in runs.items()}
    assert all(rows == SAT_ROWS for rows in broken.values()), f"they broke rows {broken}"
    return "tensor, fused and exact break the same rows"


def holding_specs(machine, *flags, ensemble=False):
    model, second, specs = write_holding_specs(machine.new_folder())
    return (model, *specs, *REPEATABLE, *flags, *(("--ensemble", second) if ensemble else ()))


def compare_margins(run_one, run_other, tolerance=MARGIN_TOLERANCE):
    """Rounding can send two sound searches different ways, so one seed of four must agree."""
    gaps = []
    for seed in range(1, 5):
        pairs = zip(run_one("--seed", seed).results, run_other("--seed", seed).results, strict=True)
        gaps.append(max(abs(float(a["best_margin"]) - float(b["best_margin"])) for a, b in pairs))
        if gaps[-1] <= tolerance:
            return f"best margins within {tolerance} on seed {seed}"
    raise AssertionError(f"best margins differ by {', '.join(f'{gap:.2g}' for gap in gaps)} on four seeds")


def search_as_on_cpu(machine, flags, ensemble=False, tensor_cores=False):
    # Few sections, so that rounding seldom moves a neuron into another.
    arguments = holding_specs(machine, *flags, "--k", 10, "--evaluations", 16_000, ensemble=ensemble)
    return compare_margins(
        partial(machine.run_on_device, *arguments, env={} if tensor_cores else IN_FLOAT32),
        partial(machine.run, *arguments, *ON_CPU),
        TF32_TOLERANCE if tensor_cores else MARGIN_TOLERANCE,
    )


def covered(run):
    """The last count of each layer and class, summed."""
    parts = zip(run.column("coverage/layer"), run.column("coverage/label"), strict=True)
    return sum(dict(zip(parts, run.column("coverage/covered"), strict=True)).values())


def criterion_as_on_cpu(machine, name):
    # Without a say in the search, a cell that rounding decides changes nothing else.
    arguments = holding_specs(machine, "--coverage", name, "--novelty", 0, "--evaluations", 16_000)
    ours = covered(machine.run_on_device(*arguments, env=IN_FLOAT32))
    theirs = covered(machine.run(*arguments, *ON_CPU))
    detail = f"{ours} cells, and {theirs} on the CPU"
    assert theirs > 0, detail
    assert abs(ours - theirs) <= 1 + 0.03 * theirs, detail
    return detail


def graph_replay(machine):
    replayed = partial(
        machine.run_on_device, *holding_specs(machine, "--evaluations", 16_000), env=IN_FLOAT32
    )
    plain = partial(replayed, replays=False, env=IN_FLOAT32 | {"HARROW_CUDA_GRAPHS": "0"})
    agreement = compare_margins(replayed, plain)
    if machine.device == "cpu":
        raise Skip(f"the CPU has no graphs; two plain runs have {agreement}")
    return agreement


def check_collectives(report, by):
    found = re.findall(r"(all-reduce|all-gather): ok, .* by (\w+)", report)
    assert found == [("all-reduce", by), ("all-gather", by)], f"expected both collectives by {by}\n{report}"
    return f"all-reduce and all-gather by {by}"


def nccl_alone(machine):
    if machine.device == "cpu":
        raise Skip("it needs a GPU")
    return check_collectives(doctor(machine), "NCCL")


def two_ranks(machine, launcher, by):
    """`by` is what must carry the exchange on a GPU."""
    report = doctor(machine, *launcher, env=ONE_GPU)
    transport = check_collectives(report, by if machine.device == "cuda" else "MPI")
    # Only under a time limit is the coverage map reduced in place.
    budget = ("--time", 15) if machine.device == "cuda" else ("--time", "auto", "--evaluations", 200_000)
    run = machine.run_on_device(
        *quickstart_job(machine), *REPEATABLE, *budget, launcher=launcher, env=ONE_GPU
    )
    assert (run.sat_rows, run.summary["ranks"]) == (SAT_ROWS, 2), run.summary
    assert run.summary["seeds_imported"] > 0, "no seed crossed between the ranks"
    detail = f"{transport}; {run.summary['seeds_imported']} seeds imported"
    if by == "NCCL" and machine.device == "cpu":
        raise Skip(f"NCCL needs a GPU; in its place, {detail}")
    return detail


def kill_and_resume(machine):
    out = machine.new_folder()
    arguments = (*quickstart_job(machine), *REPEATABLE, "--per-spec", 5, "--checkpoint-interval", 600)
    saved = set()
    with machine.started(
        "harrow", "run", *arguments, *machine.on_device, "--time", 80, "--out", out
    ) as process:
        while not saved:
            assert process.poll() is None, f"it ended with nothing saved\n{process.stderr.read()}"
            assert time.monotonic() < machine.deadline, "the time is up"
            time.sleep(0.05)
            saved = {one for file in out.glob("segments/*.h5") for one in column(file, "findings/id")}
        process.kill()
        process.wait()
    assert machine.call("harrow", "status", out)[0].startswith("dead"), "harrow status does not say dead"
    machine.call("harrow", "merge", out)
    total = Run(out, "").summary["evaluations"] + 200_000
    run = machine.run_on_device(*arguments, "--resume", "--time", 600, "--evaluations", total, out=out)
    ids = run.column("findings/id")
    assert saved <= set(ids), "a saved finding is lost"
    assert len(ids) == len(set(ids)), "a finding is stored twice"
    assert (run.sat_rows, run.summary["attempts"]) == (SAT_ROWS, 2), run.summary
    return f"the {len(saved)} findings saved before SIGKILL are among the {len(ids)} after"


STRATEGIES = ("adaptive", "paper", "critical", "deephunter", "tensorfuzz")
CRITERIA = ("firing", "nc", "kmnc", "nbc", "snac", "tknc", "critical", "tensorfuzz")

FIRST = [
    ("the bundle alone", unpack),
    ("build the module", build_module),
    ("doctor", one_rank_doctor),
    ("quickstart", quickstart),
]
SIDE_BY_SIDE = [
    ("steppers", steppers_on_digits),
    ("stepper: ensemble", partial(search_as_on_cpu, flags=(), ensemble=True)),
    ("stepper: tensor cores", partial(search_as_on_cpu, flags=(), tensor_cores=True)),
    *((f"strategy: {name}", partial(search_as_on_cpu, flags=("--strategy", name))) for name in STRATEGIES),
    *((f"coverage: {name}", partial(criterion_as_on_cpu, name=name)) for name in CRITERIA),
    ("graph replay", graph_replay),
    ("NCCL: one rank", nccl_alone),
    ("NCCL: two ranks", partial(two_ranks, launcher=AS_TWO_HOSTS, by="NCCL")),
    ("two ranks, one device", partial(two_ranks, launcher=(*MPIRUN, "-n", 2), by="MPI")),
    ("kill and resume", kill_and_resume),
]
