"""Measures the manual's tables and writes them into it. Run it on an idle machine.

A page names one processor. On another, all its tables are emptied first."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import manual, runs
from benchmarks.parts import EXTRAS, FOLDERS, SPARE_MINUTES, TABLES, Part, attempt_all

PARTS = {part.name: part for part in (*TABLES, *EXTRAS)}
SMOKE_SCALE = 0.04


def describe_parts() -> str:
    def lines(parts: tuple[Part, ...]) -> list[str]:
        return [f"  {part.name:11}{part.minutes:5g}  {part.subject}" for part in parts]

    total = sum(part.minutes for part in TABLES)
    return "\n".join(
        [
            f"parts, with their allowances in minutes ({total:g} in all):",
            *lines(TABLES),
            "\nparts that run only when named, and only print:",
            *lines(EXTRAS),
            "\nvariables, each the folder of:",
            *(f"  {name:20}{content}" for name, content in FOLDERS.items()),
        ]
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        epilog=describe_parts(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", choices=PARTS, metavar="PART", help="only these")
    parser.add_argument("--dry", action="store_true", help="print the tables, and leave the manual as it is")
    parser.add_argument("--smoke", action="store_true", help="the same with tiny budgets, to try the code")
    parser.add_argument(
        "--spare",
        type=float,
        default=SPARE_MINUTES,
        metavar="MINUTES",
        help="end a part once the run is so far behind its allowances (default: %(default)g)",
    )
    arguments = parser.parse_args()
    arguments.parts = [PARTS[name] for name in arguments.parts] or TABLES
    for name, content in FOLDERS.items():
        needed = any(name in part.folders for part in arguments.parts)
        if needed and not (os.environ.get(name) and Path(os.environ[name]).is_dir()):
            parser.error(f"set {name} to the folder of {content}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    runs.scale = SMOKE_SCALE if arguments.smoke else 1
    with runs.scratch_folder() as scratch:
        if arguments.dry or arguments.smoke or set(arguments.parts) <= set(EXTRAS):
            manual.write_to_copy(scratch)
        for group in {part.pages for part in arguments.parts}:
            manual.name_processor(group)
        outcomes = list(attempt_all(arguments.parts, arguments.spare))
    print()
    for part, minutes, fault in outcomes:
        print(f"{part.name:11}{minutes:5.1f} of {part.minutes:g} minutes  {fault}".rstrip())
    sys.exit(any(fault for _, _, fault in outcomes))


main()
