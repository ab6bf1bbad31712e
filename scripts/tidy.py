"""Runs clang-tidy on every source file of some builds, except those that passed before as they are.

Usage: tidy.py CLANG_TIDY CACHE BUILD...

The sources of a batch (see cmake/Batches.cmake) are joined into one file, which parses their headers once,
and so are small batches. They are joined as text, since some checks look only at the main file. Where such a
file fails, its parts are checked apart, and that decides.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECKS = ROOT / ".clang-tidy"
MOST_FILES = 24
STANDS_ALONE = re.compile(r'^(int main\(|extern "C"|#include <hwy/foreach_target)', re.MULTILINE)


@dataclass
class Unit:
    files: list[Path]
    compiler: str
    flags: list[str]
    # The units that it was joined from, unless those are single files.
    parts: list["Unit"] = field(default_factory=list)

    def split(self) -> list["Unit"]:
        return self.parts or [Unit([file], self.compiler, self.flags) for file in self.files]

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
            compiler, *words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
            flags = [
                word
                for word in words[: words.index("-o")]
                if not word.startswith(("-W", "--param", "-fno-tree"))
            ]
            if "-include" in flags:  # clang cannot read GCC's precompiled header
                del flags[flags.index("-include") : flags.index("-include") + 2]
            flags.append("-DHWY_COMPILE_ONLY_STATIC")  # or it reads a kernel once for each instruction set
            if files:
                units.append(Unit(files, compiler, flags))
    return units


def family_of(unit: Unit) -> object:
    """Units of one family may be joined. A large one, a program's entry and a kernel each have their own."""
    if len(unit.files) > MOST_FILES // 3 or STANDS_ALONE.search(unit.text()):
        return id(unit)
    if any(flag.endswith("/stand_in") for flag in unit.flags):  # its headers would hide the real ones
        return id(unit)
    return unit.compiler, unit.files[0].relative_to(ROOT).parts[0]


def join(parts: list[Unit]) -> Unit:
    flags = list(dict.fromkeys(flag for part in parts for flag in part.flags))
    return Unit([file for part in parts for file in part.files], parts[0].compiler, flags, parts)


def join_small(units: list[Unit]) -> list[Unit]:
    families: dict[object, list[list[Unit]]] = {}
    for unit in units:
        packs = families.setdefault(family_of(unit), [[]])
        if sum(len(part.files) for part in packs[-1]) >= MOST_FILES:
            packs.append([])
        packs[-1].append(unit)
    return [join(pack) if len(pack) > 1 else pack[0] for packs in families.values() for pack in packs]


@functools.cache
def includes_of(file: Path) -> list[str]:
    return re.findall(r'^#\s*include "(.*)"', file.read_text(), re.MULTILINE)


@dataclass
class Tidy:
    program: str
    cache: Path

    def fingerprint(self, unit: Unit) -> str:
        """Changes with the flags, the checks, and any of the project's files that the unit includes."""
        folders = [Path(flag[2:]) for flag in unit.flags if flag.startswith("-I")]
        files = dict.fromkeys([CHECKS, *unit.files])
        unread = list(unit.files)
        while unread:
            read = unread.pop()
            found = (folder / name for name in includes_of(read) for folder in [read.parent, *folders])
            new = [file for file in found if file not in files and file.exists()]
            files |= dict.fromkeys(new)
            unread += new
        command = " ".join([self.program, unit.compiler, *unit.flags])
        digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
        for file in files:
            digest.update(file.read_bytes())
        return digest.hexdigest()

    def complaints(self, unit: Unit, file: Path) -> str:
        passed = self.cache / self.fingerprint(unit)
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
        clean = sum(map(self.count_clean, unit.split()))
        if clean == len(unit.files):
            print(f"note: the batch of {unit.files[0]} passes only in parts, which is slow:\n{complaints}")
        return clean


def main() -> int:
    tidy = Tidy(sys.argv[1], Path(sys.argv[2]))
    tidy.cache.mkdir(parents=True, exist_ok=True)
    units = join_small(read_units([Path(build) for build in sys.argv[3:]]))
    units.sort(key=lambda unit: -len(unit.files))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(tidy.count_clean, units))
    count = sum(len(unit.files) for unit in units)
    print(f"clang-tidy: {clean} of {count} files are clean")
    return 0 if 0 < clean == count else 1


if __name__ == "__main__":
    sys.exit(main())
