"""Runs parts of the benchmark, all by default, and writes their tables into the manual."""

import argparse

from benchmarks import (
    ablation,
    confirm,
    coverage,
    differential,
    feed,
    findings,
    hard,
    large,
    mnist,
    robustness,
    scale,
    search,
    sizes,
    speed,
    twins,
)

PARTS = {
    part.__name__: part
    for part in (
        *(hard.hard, search.suites, ablation.ablation, hard.cooperation),
        *(robustness.norms, robustness.minimize, twins.twins),
        *(mnist.models, coverage.masking, coverage.strategies, coverage.criteria, coverage.overhead),
        *(findings.grid, findings.targets, findings.plausible, findings.transfer),
        *(findings.causes, findings.defences, differential.selection, differential.soundness),
        *(
            speed.engines,
            speed.skipping,
            speed.transformers,
            speed.choice,
            speed.loop,
            speed.start,
            feed.feed,
            confirm.confirm,
        ),
        *(large.race, large.rate, large.calls),
        *(scale.reading, scale.loading, scale.memory, scale.scaling, scale.exchange),
        *(sizes.data, sizes.store),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        epilog="\n".join(f"{name:12}{part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", choices=PARTS, metavar="PART")
    for name in parser.parse_args().parts or PARTS:
        print(f"\n{name}")
        PARTS[name]()


main()
