"""50,000 ImageNet images on ResNet-50, on clusters that are simulated.

tests/simulation runs the search, with Harrow's own scheduler. This adds the start and the merge."""

import json
import subprocess
from collections.abc import Iterator
from typing import Any

from benchmarks.manual import write_table
from benchmarks.runs import ONE_MACHINE, scaled_count, scaled_seconds, scratch_folder

ROWS = 50_000
RANKS_PER_NODE = 8
# docs/scaling.md says which of these costs are measured. See tests/simulation/scenario.h for the names.
SCENARIO = {
    "wrong": 0.36,
    "robust": 0.35,
    "seed_bytes": 602_112,
    "lanes": 256,
    "steps": 8,
    "rate": 5000,
    "row_seconds": (0.010 + 0.093) / 15,
    "confirm_seconds": 0.1,
    "publish_seconds": 0.4,
    "spread": 0.05,
    "stragglers": 0.02,
    "start_spread": 1.0,
    "hop_seconds": 1e-3,
    "link_bytes_per_second": 12.5e9 / RANKS_PER_NODE,
}
FILE_BYTES_PER_SECOND = 1e10
RANK_FILE_BYTES_PER_SECOND = 4e8
FILE_CALLS_PER_SECOND = 5e4
FINDING_BYTES = 400e3
MODEL_BYTES = 102e6
CHECKPOINT_BYTES = 2**30


def file_seconds(ranks: int, size: float, calls: float) -> float:
    return (
        size / min(FILE_BYTES_PER_SECOND, ranks * RANK_FILE_BYTES_PER_SECOND) + calls / FILE_CALLS_PER_SECOND
    )


def start_seconds(ranks: int) -> float:
    nodes = ranks / RANKS_PER_NODE
    mpi = 0.17 + 1e-3 * ranks + file_seconds(ranks, 0, 800 * nodes)
    # Rank 0 lists the rows and checks their reading while each rank starts its GPU.
    gpu, listing = 5, 0.71 + file_seconds(ranks, MODEL_BYTES * nodes, 21 * ranks)
    manifest, engine, first_chunks = 0.18, 0.35, 1
    return mpi + max(gpu, listing) + manifest + engine + first_chunks


def merge_seconds(ranks: int, findings: int) -> float:
    """The last checkpoint is written, and then it and the findings are read and written again."""
    checkpoint = max(CHECKPOINT_BYTES, ranks * SCENARIO["seed_bytes"])
    on_rank_0 = 0.5 + 1e-4 * ranks
    return on_rank_0 + file_seconds(ranks, 3 * checkpoint + 2 * findings * FINDING_BYTES, 60 * ranks)


def simulate(ranks: int, rows: int, seconds: float, for_real: bool = False) -> Any:
    scenario = SCENARIO | {"ranks": ranks, "rows": scaled_count(rows), "seconds": scaled_seconds(seconds)}
    with scratch_folder() as folder:
        command = ["simulate", json.dumps(scenario)]
        if for_real:
            command = [
                "mpirun",
                *ONE_MACHINE,
                "--bind-to",
                "none",
                "-n",
                str(ranks),
                *command,
                str(folder / "run"),
            ]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def clusters() -> Iterator[list[str]]:
    for ranks, seconds in ((64, 60), (512, 60), (4096, 60), (512, 24), (512, 300)):
        start = start_seconds(ranks)
        # As Harrow does, it keeps time for the merge, but for one second.
        reserve = merge_seconds(ranks, round(ROWS * (1 - SCENARIO["wrong"] - SCENARIO["robust"]))) - 1
        search = simulate(ranks, ROWS, seconds - start - reserve)
        phases = (start, search["seconds"], merge_seconds(ranks, search["broken"]))
        yield [
            f"{ranks:,}",
            f"{seconds} s",
            *(f"{phase:.1f} s" for phase in phases),
            f"{search['useful_seconds'] / search['seconds']:.0%}",
            f"{search['useful_seconds'] / sum(phases):.0%}",
            f"{search['bytes'] / 1024:.0f}",
            f"{search['messages']:.1f}",
        ]


def checks() -> Iterator[list[str]]:
    for ranks in (2, 8, 32):
        pair = [simulate(ranks, 100 * ranks, 15, for_real) for for_real in (False, True)]
        figures = (
            [f"{one['search_seconds'] / one['seconds']:.0%}" for one in pair],
            [f"{one['evaluations']:,}" for one in pair],
            [f"{one['broken']:,}" for one in pair],
            [f"{one['epochs']}" for one in pair],
            [f"{one['bytes'] / 1024:.0f}" for one in pair],
        )
        yield [str(ranks), *map(" / ".join, figures)]


def simulation() -> None:
    header = ["GPUs", "`--time`", "start", "search", "merge", "useful share of the search", "efficiency"]
    write_table("clusters", [*header, "KiB an epoch", "messages an epoch"], clusters())
    header = ["ranks", "share of the time in chunks", "evaluations", "rows broken", "epochs", "KiB an epoch"]
    write_table("checks", header, checks())
