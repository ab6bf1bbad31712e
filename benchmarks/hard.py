"""The suites on which the best tools fall short."""

from collections.abc import Sequence

from benchmarks.manual import write_table
from benchmarks.runs import counts_broken, run, seeds
from benchmarks.suites import all_suites, digits, hard_list


def row(
    name: str, inputs: Sequence[object], budget: tuple[str, int], count: int, others: str
) -> list[object]:
    runs = [run([*inputs, *budget, "--seed", seed]) for seed in seeds(count)]
    last = max(max(one.broken().values(), default=0) for one in runs)
    amount = f"{budget[1]:,} {'s' if budget[0] == '--time' else 'evaluations'}"
    return [name, f"{len(runs[0].rows):,}", amount, counts_broken(runs), f"{last:.1f} s", others]


def hard() -> None:
    """The hard suites, and all the others in one run."""
    lists = [suite.instances for suite in all_suites()]
    listed = (
        ("forests", ("--time", 10), "542 are known†"),
        ("oval_edge", ("--evaluations", 200_000), "136 are known†"),
        ("bab_attack", ("--time", 60), "AutoAttack 3†; a MIP solver 56†"),
        ("signs_2026", ("--time", 180), "all of VNN-COMP 2026's tools together 36†"),
    )
    cases: tuple[tuple[str, Sequence[object], tuple[str, int], int, str], ...] = (
        *((f"`{name}`", [hard_list(name)], budget, 3, others) for name, budget, others in listed),
        (
            "TRADES on MNIST, ε = 0.3",
            digits("trades", 0.3),
            ("--time", 600),
            1,
            "AutoAttack 667†; the record 702†",
        ),
        (f"{len(lists)} VNN-COMP suites in one run", lists, ("--time", 60), 1, "367 are known†"),
    )
    header = ["suite", "rows", "budget", "Harrow breaks, by seed", "the last after", "others"]
    write_table("hard", header, (row(*case) for case in cases))
