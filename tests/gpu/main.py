"""Runs every check on a bundle, goes on after a failure, and ends with one table."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import checks
import kernel_checks
import timed_checks
from machine import Machine, Skip

# On a GPU, whose time is dear, what has not ended by then fails, and the table still comes within 9 minutes.
SECONDS = {"cuda": 520, "cpu": 1800}


def attempt(machine, name, check):
    started = time.monotonic()
    try:
        result, detail = "ok", check(machine)
    except Skip as reason:
        result, detail = "skipped", str(reason)
    except Exception as failure:
        print(f"--- {name}\n{traceback.format_exc()}", file=sys.stderr)
        result, detail = "FAILED", (str(failure).strip() or repr(failure)).splitlines()[0][:160]
    print(f"{name}: {result}", file=sys.stderr)
    return name, result, f"{time.monotonic() - started:.0f}", detail


def print_table(rows):
    rows = [("check", "result", "seconds", "detail"), ("---",) * 4, *rows]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for *cells, detail in rows:
        print("|", " | ".join([*map(str.ljust, cells, widths), detail]), "|")


def main():
    parser = argparse.ArgumentParser("tests/gpu/run", description=__doc__)
    parser.add_argument("bundle", type=Path, help="from scripts/bundle")
    parser.add_argument("--device", choices=SECONDS, default="cuda", help="cpu stands in for the GPU")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    arguments = parser.parse_args()
    if not arguments.bundle.is_file():
        parser.error(f"{arguments.bundle}: no such file; make one with scripts/bundle")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists; name a new folder")
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.keep or Path(scratch)).absolute()
        machine = Machine(arguments.bundle, work, arguments.device, started + SECONDS[arguments.device])
        rows = [attempt(machine, *check) for check in checks.FIRST]
        with ThreadPoolExecutor(max(2, len(os.sched_getaffinity(0)) // 4)) as pool:
            rows += pool.map(
                lambda check: attempt(machine, *check), checks.SIDE_BY_SIDE + kernel_checks.SIDE_BY_SIDE
            )
        rows += [attempt(machine, *check) for check in kernel_checks.TIMED + timed_checks.TIMED]
    failed = sum(row[1] == "FAILED" for row in rows)
    skipped = sum(row[1] == "skipped" for row in rows)
    print(
        f"\n{failed} of {len(rows)} checks failed and {skipped} were skipped, on {machine.device_name}, ",
        end="",
    )
    print(f"in {time.monotonic() - started:.0f} s.\n")
    print_table(rows)
    return 1 if failed else 0


sys.exit(main())
