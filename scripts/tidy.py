"""Runs clang-tidy on every source file of some builds, except those that passed before as they are.

Usage: tidy.py CLANG_TIDY CACHE BUILD...

The sources of a batch (see cmake/Batches.cmake) are joined into one file, which parses their headers once.
They are joined as text, since some checks look only at the main file. Where a batch fails, each of its
sources is checked alone, and that decides.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECKS = ROOT / ".clang-tidy"


@dataclass
class Unit:
    files: list[Path]
    compiler: str
    flags: list[str]

    def text(self) -> str:
        """In the reverse of the build's order, so that a source cannot lean on an earlier one's #include."""
        return "".join(file.read_text() for file in reversed(self.files))


def sources_of(file: Path) -> list[Path]:
    if file.parent.name == "Unity":
        return [Path(name) for name in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)]
    return [] if file.is_relative_to(ROOT / "build") else [file]


def read_units(builds: list[Path]) -> list[Unit]:
    """Each of the project's files once, as the first build that has it compiles it."""
    units: list[Unit] = []
    seen: set[Path] = set()
    for database in (build / "compile_commands.json" for build in builds):
        for entry in json.loads(database.read_text()) if database.exists() else []:
            files = [file for file in sources_of(Path(entry["file"])) if file not in seen]
            seen.update(files)
            compiler, *words = shlex.split(entry["command"])
            flags = [word for word in words[: words.index("-o")] if not word.startswith(("-W", "--param"))]
            if "-include" in flags:  # clang cannot read GCC's precompiled header
                del flags[flags.index("-include") : flags.index("-include") + 2]
            flags.append("-DHWY_COMPILE_ONLY_STATIC")  # or it reads a kernel once for each instruction set
            if files:
                units.append(Unit(files, compiler, flags))
    return units


@dataclass
class Tidy:
    program: str
    cache: Path

    def fingerprint(self, unit: Unit, file: Path) -> str:
        """Changes with the flags, the checks, and any of the project's files that `file` includes."""
        rule = subprocess.check_output([unit.compiler, *unit.flags, "-MM", file], text=True)
        included = shlex.split(rule.replace("\\\n", " "))[1:]
        command = " ".join([self.program, unit.compiler, *unit.flags])
        digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
        for name in [CHECKS, *map(Path, included)]:
            digest.update(name.read_bytes())
        return digest.hexdigest()

    def complaints(self, unit: Unit, file: Path) -> str:
        passed = self.cache / self.fingerprint(unit, file)
        if passed.exists():
            return ""
        prefix = Path(unit.compiler).parents[1]
        toolchain = [f"--gcc-toolchain={prefix}", "-isystem", str(prefix / "include")]
        command = [
            self.program,
            "--quiet",
            f"--config-file={CHECKS}",
            str(file),
            "--",
            *unit.flags,
            *toolchain,
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            return result.stdout or result.stderr or f"{file}: status {result.returncode}"
        passed.touch()
        return ""

    def count_clean(self, unit: Unit) -> int:
        if len(unit.files) == 1:
            complaints = self.complaints(unit, unit.files[0])
            print(complaints, end="", flush=True)
            return 0 if complaints else 1
        with tempfile.TemporaryDirectory() as folder:
            joined = Path(folder, "joined.cpp")
            joined.write_text(unit.text())
            complaints = self.complaints(unit, joined)
        if not complaints:
            return len(unit.files)
        clean = sum(self.count_clean(replace(unit, files=[file])) for file in unit.files)
        if clean == len(unit.files):
            print(
                f"note: the batch of {unit.files[0]} passes only file by file, which is slow:\n{complaints}"
            )
        return clean


def main() -> int:
    tidy = Tidy(sys.argv[1], Path(sys.argv[2]))
    tidy.cache.mkdir(parents=True, exist_ok=True)
    units = sorted(read_units([Path(build) for build in sys.argv[3:]]), key=lambda unit: -len(unit.files))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(tidy.count_clean, units))
    count = sum(len(unit.files) for unit in units)
    print(f"clang-tidy: {clean} of {count} files are clean")
    return 0 if 0 < clean == count else 1


if __name__ == "__main__":
    sys.exit(main())
