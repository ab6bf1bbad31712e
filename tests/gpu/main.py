"""Runs checks on a bundle, the main job and its rates first. It goes on after a failure, and ends with one
table."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import checks
import installation
import kernel_checks
import rank_checks
import timed_checks
from machine import Machine, Skip

# On a GPU, whose time is dear, the table comes within ten minutes.
SECONDS = {"cuda": 550, "cpu": 1800}
STATE = Path(__file__).resolve().parents[2] / "build/gpu-test"
SIDE_BY_SIDE = installation.CHECKS | rank_checks.CHECKS | checks.CHECKS | kernel_checks.CHECKS
CHECKS = timed_checks.CHECKS | SIDE_BY_SIDE


def attempt(machine, name, check):
    started = time.monotonic()
    if started >= machine.deadline:
        return name, "not run", "0", "the time is up"
    try:
        result, detail = "ok", check(machine)
    except Skip as reason:
        result, detail = "skipped", str(reason)
    except Exception as failure:
        print(f"--- {name}\n{traceback.format_exc()}", file=sys.stderr)
        result, detail = "FAILED", (str(failure).strip() or repr(failure)).splitlines()[0][:200]
    print(f"{name}: {result}: {detail}", file=sys.stderr)
    return name, result, f"{time.monotonic() - started:.0f}", detail


def run_checks(machine, names):
    rows = [attempt(machine, "module", installation.install)]
    if rows[0][1] != "ok":
        return rows + [(name, "not run", "0", "there is no module") for name in names]
    # A speed is measured on a GPU alone.
    alone = [name for name in names if name in timed_checks.CHECKS and machine.on_gpu]
    rows += [attempt(machine, name, CHECKS[name]) for name in alone]
    with ThreadPoolExecutor(max(3, len(os.sched_getaffinity(0)) // 3)) as pool:
        rows += pool.map(lambda name: attempt(machine, name, CHECKS[name]), names[len(alone) :])
    return rows + [attempt(machine, name, step) for name, step in machine.last_steps.items()]


def table_of(rows):
    rows = [("check", "result", "seconds", "detail"), ("---",) * 4, *rows]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    return "".join(f"| {' | '.join([*map(str.ljust, cells, widths), detail])} |\n" for *cells, detail in rows)


def named_by(word):
    return [name for name in CHECKS if f"{name}-".startswith(f"{word}-")]


def parse_arguments():
    parser = argparse.ArgumentParser("tests/gpu/run", description=__doc__)
    add = parser.add_argument
    add("bundle", type=Path, nargs="?", help="from scripts/bundle")
    add("checks", nargs="*", metavar="CHECK", help="a name, or a first word such as `rate` (default: all)")
    add("--list", action="store_true", help="print the checks' names in their order")
    add("--suites", type=Path, default=os.environ.get("HARROW_SUITES") or None, help="a folder of suites")
    add("--out", type=Path, default=STATE / "results", help="for the table and the profiles")
    add("--cache", type=Path, default=STATE / "module", help="keeps the module for the next call")
    add("--kernels", action="store_true", help="add each timed case's kernels to its profile, by ncu")
    add("--keep", type=Path, help="work in this new folder, and leave it")
    add("--device", choices=SECONDS, default="cuda", help="cpu stands in for the GPU")
    arguments = parser.parse_intermixed_args()
    if arguments.list:
        print(*CHECKS, sep="\n")
        parser.exit()
    if not arguments.bundle or not arguments.bundle.is_file():
        parser.error(f"{arguments.bundle or 'bundle'}: no such file; make one with scripts/bundle")
    if unknown := [word for word in arguments.checks if not named_by(word)]:
        parser.error(f"no check is called {unknown[0]}; --list has their names")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists; name a new folder")
    if arguments.suites and not timed_checks.suites_in(arguments.suites):
        parser.error(
            f"{arguments.suites} holds no suite, which is a folder with instances.csv and expected.csv"
        )
    return arguments


def main():
    arguments = parse_arguments()
    wanted = {name for word in arguments.checks for name in named_by(word)} if arguments.checks else CHECKS
    started = time.monotonic()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.keep or Path(scratch)).absolute()
        machine = Machine(arguments, work, started + SECONDS[arguments.device])
        rows = run_checks(machine, [name for name in CHECKS if name in wanted])
    results = [row[1] for row in rows]
    failed, skipped = results.count("FAILED"), results.count("skipped")
    report = (
        f"{failed} of {len(rows)} checks failed and {skipped} were skipped, "
        f"on {machine.device_name}, in {time.monotonic() - started:.0f} s.\n\n{table_of(rows)}"
    )
    if again := [name for name, result, *_ in rows if result in ("FAILED", "not run") and name in CHECKS]:
        report += f"\nTo try these again: tests/gpu/run {arguments.bundle} {' '.join(again)}\n"
    (arguments.out / "report.md").write_text(report)
    print(f"\n{report}\nThis table and the profiles are in {arguments.out}")
    return 1 if again or failed else 0


sys.exit(main())
