"""The suites on which the best tools fall short."""

from collections.abc import Sequence

from benchmarks.manual import write_table
from benchmarks.runs import run
from benchmarks.suites import all_suites, digits, hard_list


def row(name: str, seconds: int, others: str, inputs: Sequence[object]) -> list[object]:
    result = run([*inputs, "--time", seconds, "--seed", 1])
    broken = result.broken()
    last = max(broken.values(), default=0)
    return [name, f"{len(result.rows):,}", f"{seconds} s", len(broken), f"{last:.0f} s", others]


def hard() -> None:
    """The hard suites, and all the others in one run."""
    lists = [suite.instances for suite in all_suites()]
    cases = (
        ("`bab_attack`", 60, "AutoAttack 3†; a MIP solver 56†", [hard_list("bab_attack")]),
        ("`signs_2026`", 120, "all of VNN-COMP 2026's tools together 36†", [hard_list("signs_2026")]),
        ("TRADES on MNIST, ε = 0.3", 600, "AutoAttack 667†; the record 702†", digits("trades", 0.3)),
        (f"{len(lists)} VNN-COMP suites in one run", 60, "367 are known†", lists),
    )
    header = ["suite", "rows", "budget", "Harrow breaks", "the last after", "others"]
    write_table("hard", header, (row(*case) for case in cases))
