"""Packs the Python package and a bundle into one wheel.

Usage: pack_wheel.py BUILD PREFIX FOLDER
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bundle import fill

LAUNCHER = Path(__file__).with_name("wheel_launcher.py")
TAG = "py3-none-manylinux_2_28_x86_64"
COMMANDS = """[console_scripts]
harrow = harrow_bundle:harrow
harrow-build-torch = harrow_bundle:build_torch
"""


def unpack_package(source: Path, root: Path, work: Path) -> Path:
    """Gives its .dist-info."""
    copy = shutil.copytree(source, work / "source")  # setuptools litters it
    build = ["wheel", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", str(work)]
    subprocess.check_call([sys.executable, "-m", "pip", *build, copy])
    (pure,) = work.glob("*.whl")
    with zipfile.ZipFile(pure) as archive:
        archive.extractall(root)
    (info,) = root.glob("*.dist-info")
    return info


def replace_in(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if old not in text:
        sys.exit(f"{file.name} lacks {old!r}")
    file.write_text(text.replace(old, new))


def main() -> None:
    build, prefix, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        root = Path(work, "wheel")
        bundle = root / "harrow_bundle"
        fill(bundle, build, prefix)
        shutil.copy(LAUNCHER, bundle / "__init__.py")
        shared = bundle / "share/harrow"
        info = unpack_package(shared / "analysis", root, Path(work))
        # Where every other installation has them.
        shutil.copytree(shared / "slurm", info.with_suffix(".data") / "data/share/harrow/slurm")
        (info / "entry_points.txt").write_text(COMMANDS)
        replace_in(info / "METADATA", '; extra == "export"', "")
        replace_in(info / "WHEEL", "py3-none-any", TAG)
        replace_in(info / "WHEEL", "Root-Is-Purelib: true", "Root-Is-Purelib: false")
        subprocess.check_call([sys.executable, "-m", "wheel", "pack", root, "--dest-dir", folder])


if __name__ == "__main__":
    main()
