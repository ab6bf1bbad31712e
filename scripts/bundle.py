"""Packs a build, with the libraries and the MPI launcher of its conda environment, into a movable folder.

Usage: bundle.py BUILD PREFIX FILE.tar.xz LEVEL
"""

import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

LAUNCHER = Path(__file__).with_name("bundle-launcher")
MPI_MODULE = Path("lib/harrow/libharrow_mpi.so")
MPI_PROGRAMS = ("mpirun", "prterun", "prted")
# What Open MPI opens by itself: settings, the texts of its messages, and one plug-in.
MPI_FILES = (
    "etc/*-mca-params.conf",
    "etc/prte*",
    "share/openmpi/help-*",
    "share/pmix/**/*",
    "share/prte/**/*.txt",
)
MPI_PLUGINS = "lib/pmix/*.so"


def libraries_of(binary: Path, prefix: Path) -> set[Path]:
    """Those from `prefix`, under the names that the loader asks for. The rest are the C library's."""
    listing = subprocess.check_output(["ldd", binary], text=True, env={"PATH": os.environ["PATH"]})
    found = (Path(os.path.normpath(path)) for path in re.findall(r"=> (/.+) \(0x", listing))
    return {path for path in found if path.resolve().is_relative_to(prefix.resolve())}


class Bundle:
    def __init__(self, root: Path, prefix: Path) -> None:
        self.root, self.prefix = root, prefix
        self.sources: set[Path] = set()

    def add(self, source: Path, name: Path) -> Path:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        self.sources.add(source.resolve())
        return Path(shutil.copy(source, self.root / name))

    def add_binary(self, source: Path, name: Path) -> None:
        """With the libraries that it needs."""
        copy = self.add(source, name)
        subprocess.check_call(["strip", "--strip-debug", copy])
        # RPATH, unlike RUNPATH, wins over an LD_LIBRARY_PATH that names a site's older libraries.
        path = "$ORIGIN/" + os.path.relpath(self.root / "lib", copy.parent)
        subprocess.check_call(["patchelf", "--force-rpath", "--set-rpath", path, copy])
        for library in libraries_of(source, self.prefix):
            if not (self.root / "lib" / library.name).exists():
                self.add_binary(library, Path("lib", library.name))

    def add_licences(self) -> None:
        """Of each package that has given a file."""
        for record in self.prefix.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            if self.sources.isdisjoint(self.prefix.resolve() / file for file in package["files"]):
                continue
            folder = self.root / "share/licenses" / package["name"]
            texts = Path(package.get("extracted_package_dir", ""), "info/licenses")
            folder.mkdir(parents=True)
            (folder / "PACKAGE").write_text(f"{record.stem}, from conda-forge: {package.get('license')}\n")
            if texts.is_dir():  # not once the package cache has been cleaned
                shutil.copytree(texts, folder, dirs_exist_ok=True)


def fill(root: Path, build: Path, prefix: Path) -> None:
    install = ["cmake", "--install", str(build), "--component", "program", "--prefix", str(root)]
    subprocess.check_call(install, stdout=subprocess.DEVNULL)
    bundle = Bundle(root, prefix)
    bundle.add_binary(build / "bin/harrow", Path("libexec/harrow"))
    bundle.add_binary(build / MPI_MODULE, MPI_MODULE)
    for name in MPI_PROGRAMS:
        bundle.add_binary(prefix / "bin" / name, Path("libexec", name))
    for name in ("harrow", "mpirun", "prted"):
        bundle.add(LAUNCHER, Path("bin", name))
    for plugin in prefix.glob(MPI_PLUGINS):
        bundle.add_binary(plugin, plugin.relative_to(prefix))
    for file in (file for pattern in MPI_FILES for file in prefix.glob(pattern) if file.is_file()):
        bundle.add(file, file.relative_to(prefix))
    bundle.add_licences()


def ownerless(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="root", gname="root", deep=False)


def main() -> None:
    build, prefix, file = map(Path, sys.argv[1:4])
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as work:
        root, packed = Path(work, "harrow").absolute(), Path(work, file.name)
        fill(root, build, prefix)
        with (
            lzma.open(packed, "w", preset=int(sys.argv[4])) as stream,
            tarfile.open(fileobj=stream, mode="w") as archive,
        ):
            archive.add(root, "harrow", filter=ownerless)
        packed.replace(file)
    print(f"Packed {file}, {file.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
