"""Packs the Python package and a bundle into one wheel.

Usage: pack_wheel.py BUILD PREFIX FOLDER
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bundle import fill

SCRIPTS = Path(__file__).parent


def main() -> None:
    build, prefix, folder = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as project:
        bundle = Path(project, "harrow_bundle")
        fill(bundle, build, prefix)
        shutil.copy(SCRIPTS / "wheel_launcher.py", bundle / "__init__.py")
        shutil.copy(SCRIPTS / "wheel_setup.py", Path(project, "setup.py"))
        offline = ["--no-deps", "--no-index", "--no-build-isolation"]
        subprocess.check_call([sys.executable, "-m", "pip", "wheel", *offline, "-w", folder, project])


if __name__ == "__main__":
    main()
