"""The wheel's setup.py: the project in analysis/, with the bundle beside it. pack_wheel.py lays them out."""

from pathlib import Path

import tomllib
from setuptools import find_packages, setup

SHARED = Path("harrow_bundle/share/harrow")
SOURCE = SHARED / "analysis"
declared = tomllib.loads((SOURCE / "pyproject.toml").read_text())
project, tool = declared["project"], declared["tool"]["setuptools"]
extras = project["optional-dependencies"]

setup(
    name=project["name"],
    version=project["version"],
    description=project["description"],
    license_expression=project["license"],
    python_requires=project["requires-python"],
    install_requires=project["dependencies"] + extras["export"],
    extras_require=extras,
    packages=[*find_packages(str(SOURCE), **tool["packages"]["find"]), "harrow_bundle"],
    package_dir={"": str(SOURCE), "harrow_bundle": "harrow_bundle"},
    package_data=tool["package-data"] | {"harrow_bundle": ["**/*"]},
    # Where every other installation has them.
    data_files=[("share/harrow/slurm", [str(file) for file in (SHARED / "slurm").iterdir()])],
    entry_points={
        "console_scripts": ["harrow = harrow_bundle:harrow", "harrow-build-torch = harrow_bundle:build_torch"]
    },
    options={
        "bdist_wheel": {"plat_name": "manylinux_2_28_x86_64"},
        "egg_info": {"egg_base": "."},  # not in SOURCE, which is packed
    },
)
