"""Runs clang-tidy on every source file of some builds, except those that passed before as they are.

Usage: tidy.py CLANG_TIDY CACHE BUILD...
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Unit:
    file: Path
    compiler: str
    flags: list[str]


def read_units(builds: list[Path]) -> list[Unit]:
    """Each of the project's files once, as the first build that has it compiles it."""
    units: dict[Path, Unit] = {}
    for database in (build / "compile_commands.json" for build in builds):
        for entry in json.loads(database.read_text()) if database.exists() else []:
            file = Path(entry["file"])
            if file.is_relative_to(ROOT / "build"):
                continue
            compiler, *words = shlex.split(entry["command"])
            flags = words[: words.index("-o")]
            if "-include" in flags:  # clang cannot read GCC's precompiled header
                del flags[flags.index("-include") : flags.index("-include") + 2]
            units.setdefault(
                file, Unit(file, compiler, [flag for flag in flags if not flag.startswith("-W")])
            )
    return list(units.values())


def fingerprint(unit: Unit, tidy: str) -> str:
    """Changes with the flags, the checks, and any of the project's files that the unit includes."""
    rule = subprocess.check_output([unit.compiler, *unit.flags, "-MM", unit.file], text=True)
    included = shlex.split(rule.replace("\\\n", " "))[1:]
    digest = hashlib.sha256(" ".join([tidy, unit.compiler, *unit.flags]).replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", *map(Path, included)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def check(unit: Unit, tidy: str, cache: Path) -> bool:
    passed = cache / fingerprint(unit, tidy)
    if passed.exists():
        return True
    prefix = Path(unit.compiler).parents[1]
    toolchain = [f"--gcc-toolchain={prefix}", "-isystem", str(prefix / "include")]
    result = subprocess.run(
        [tidy, "--quiet", unit.file, "--", *unit.flags, *toolchain],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    tidy, cache = sys.argv[1], Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    units = read_units([Path(build) for build in sys.argv[3:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lambda unit: check(unit, tidy, cache), units))
    print(f"clang-tidy: {clean} of {len(units)} files are clean")
    return 0 if 0 < clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
