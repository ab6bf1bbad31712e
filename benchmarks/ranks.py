"""What a second rank gains, and what the exchange costs."""

from pathlib import Path

from benchmarks.manual import write_table
from benchmarks.runs import Run, counts_broken, run, seeds
from benchmarks.suites import Suite, hard_list

SECONDS = 3


def row(instances: Path) -> list[str]:
    def trial(seed: int) -> list[Run]:
        flags = [instances, "--time", SECONDS, "--threads", 1, "--seed", seed]
        return [run(flags, 1), run(flags, 2), run([*flags, "--without", "exchange"], 2)]

    one, two, apart = zip(*map(trial, seeds(3)), strict=True)
    work_of_one, work_of_two = (sum(each.summary["evaluations"] for each in runs) for runs in (one, two))
    total = {name: sum(sum(each.reports[name]) for each in two) for name in two[0].reports}
    return [
        instances.parent.name,
        f"{work_of_two / max(work_of_one, 1):.2f}",
        f"{total['exchange_seconds'] / total['seconds']:.2%}",
        f"{total['exchange_bytes'] / max(total['epochs'], 1):,.0f}",
        *map(counts_broken, (one, two, apart)),
    ]


def ranks() -> None:
    """Two ranks against one, with the exchange and without."""
    header = ["suite", "evaluations, two ranks / one", "time in the exchange", "bytes an epoch"]
    header += ["broken by one rank", "by two", "by two without the exchange"]
    write_table("ranks", header, map(row, (Suite("acasxu").instances, hard_list("bab_attack"))))
