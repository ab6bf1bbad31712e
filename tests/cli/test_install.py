"""An installation, used from another folder with nothing of the checkout in reach."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ENVIRONMENT, PATIENCE, ROOT, SAT_ROWS, sat_rows, summary


def call(*command, cwd=None, path=()):
    outside = [folder for folder in os.environ["PATH"].split(":") if not Path(folder).is_relative_to(ROOT)]
    env = os.environ | ENVIRONMENT | {"PATH": ":".join([*map(str, path), *outside]), "PYTHONPATH": ""}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(request, tmp_path_factory):
    if given := request.config.getoption("--installed"):
        return Path(given)
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", Path(shutil.which("harrow")).parents[1], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved since")


def test_the_quickstart_runs_on_two_ranks_and_gets_its_report(prefix, tmp_path):
    job = prefix / "share/harrow/jobs/quickstart.ini"
    place = {"cwd": tmp_path, "path": [prefix / "bin"]}
    budget = ("--time", "auto", "--evaluations", "200000")
    call(
        "mpirun", "--oversubscribe", "-n", "2", "harrow", "run", "--job", job, *budget, "--out", "a", **place
    )
    assert (sat_rows(tmp_path / "a"), summary(tmp_path / "a")["ranks"]) == (SAT_ROWS, 2)
    call("harrow", "report", "a", **place)
    assert "image1_eps0.1" in (tmp_path / "a/report.html").read_text()


def test_the_program_finds_the_installed_module(prefix, tmp_path):
    assert f"LibTorch: ok, {prefix}/lib/harrow/" in call(prefix / "bin/harrow", "doctor", cwd=tmp_path)


def test_nothing_installed_points_into_the_checkout(prefix):
    files = [prefix / "bin/harrow", *prefix.glob("lib*/cmake/harrow/*"), *prefix.glob("lib*/libharrow.so")]
    assert len(files) > 3
    assert not [file for file in files if f"{ROOT}/analysis".encode() in file.read_bytes()]
    assert not [file for file in (prefix / "share/harrow").rglob("*") if file.is_symlink()]
    scripts = {file.name for file in (prefix / "share/harrow/slurm").iterdir()}
    assert scripts == {file.name for file in (ROOT / "slurm").iterdir()}


def test_the_library_exports_the_public_api_alone(prefix):
    (library,) = prefix.glob("lib*/libharrow.so")
    symbols = call("nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library)
    functions = {line.partition("(")[0] for line in symbols.splitlines() if not line.startswith("typeinfo")}
    assert functions == {"harrow::run", "harrow::read_store", "harrow::Tensor::values"}


def test_the_example_builds_through_find_package(prefix, tmp_path):
    examples = prefix / "share/harrow/examples"
    assert len((examples / "cpp/break_specs.cpp").read_text().splitlines()) < 40
    (library,) = prefix.glob("lib*/libharrow.so")
    flags = "-fsanitize=address,undefined" if "libasan" in call("ldd", library) else ""
    call(
        "cmake",
        "-S",
        examples / "cpp",
        "-B",
        tmp_path,
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_CXX_FLAGS={flags}",
    )
    call("cmake", "--build", tmp_path)
    lines = call(tmp_path / "break_specs", examples / "digits/instances.csv", cwd=tmp_path).splitlines()
    assert lines[0].startswith("specs/image1_eps0.1.vnnlib: margin ")
    assert lines[-1] == "3 of 12 specs broken"


def test_the_analysis_package_installs_with_pip(prefix, tmp_path):
    source = shutil.copytree(prefix / "share/harrow/analysis", tmp_path / "source")
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    call(sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", source)
    for file in ("style.css", "templates/sections/specs.html"):
        assert (tmp_path / "site/harrow_analysis/report" / file).exists()
    code = "import sys; from harrow_analysis.store import *; print(len(read_store(sys.argv[1]).findings) > 0)"
    assert (
        call(sys.executable, "-c", code, ROOT / "tests/fixtures/store-v2", cwd=tmp_path / "site") == "True\n"
    )
