"""The set-up scripts, with mocks for the programs that they call."""

import re
import shutil
import subprocess

import pytest
from harness import ROOT, harrow


def shell(tmp_path, line, programs):
    """Runs `line` after scripts/toolchain.sh, with only basic tools and the mocks `programs` on PATH."""
    folder = tmp_path / "bin"
    folder.mkdir(exist_ok=True)
    for tool in ("grep", "sha256sum", "cut", "mkdir", "rm", "touch", "flock", "ln", "readlink", "sleep"):
        if not (folder / tool).exists():
            (folder / tool).symlink_to(shutil.which(tool))
    for name, body in programs.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    env = {"PATH": str(folder), "HARROW_ROOT": str(ROOT), "HARROW_CACHE": str(tmp_path / "a cache")}
    script = f'source "$HARROW_ROOT/scripts/toolchain.sh"; {line}'
    return subprocess.run([shutil.which("bash"), "-c", script], env=env, capture_output=True, text=True)


INSTALL = 'harrow_environment "$HARROW_ROOT/environment.yml"'


def test_without_an_installer_one_line_says_how_to_get_one(tmp_path):
    result = shell(tmp_path, INSTALL, {})
    assert result.returncode == 3
    assert result.stderr.count("\n") == 1
    assert "micromamba" in result.stderr


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_an_install_is_repeated_only_if_it_failed(tmp_path, installer):
    works = 'while [ "$1" != --prefix ]; do shift; done; mkdir "$2"'
    assert shell(tmp_path, INSTALL, {installer: works + "; exit 1"}).returncode == 3
    prefix = shell(tmp_path, INSTALL, {installer: works}).stdout
    assert prefix.startswith(str(tmp_path / "a cache/env-"))
    assert shell(tmp_path, INSTALL, {installer: "exit 1"}).stdout == prefix


def test_where_flock_is_refused_installs_still_take_turns(tmp_path):
    works = 'while [ "$1" != --prefix ]; do shift; done; echo installing >&2; sleep 0.3; mkdir "$2"'
    programs = {"micromamba": works, "flock": "echo 'flock: 9: No locks available' >&2; exit 71"}
    result = shell(tmp_path, f"{INSTALL} & {INSTALL}; wait", programs)
    first, second = result.stdout.splitlines()
    assert (first, result.stderr.splitlines().count("installing")) == (second, 1)
    after_a_kill = (
        'ln -s "$HOSTNAME:99999999" "$HARROW_CACHE/x.holder"; harrow_locked "$HARROW_CACHE/x" echo done'
    )
    assert shell(tmp_path, after_a_kill, programs).stdout == "done\n"


@pytest.mark.parametrize(
    ("gpus", "preset", "reason"),
    [
        ("echo 580.65.06, 9.0, NVIDIA H100", "cuda", ""),
        ("echo 580.65.06, 7.0, Tesla V100; echo 580.65.06, 12.0, RTX 5090", "cuda", ""),
        ("echo 580.65.06, 7.0, Tesla V100", "cpu", "compute capability 7.5 and the Tesla V100 has 7.0"),
        ("echo 535.1.2, 8.0, A100", "cpu", "driver 580 and this is 535"),
        ("echo none; exit 9", "cpu", ""),
    ],
)
def test_the_cuda_build_is_picked_where_it_can_run(tmp_path, gpus, preset, reason):
    result = shell(tmp_path, "harrow_detect_preset", {"nvidia-smi": gpus})
    assert result.stdout == f"{preset}\n"
    assert reason in result.stderr if reason else not result.stderr


def test_both_environments_pin_the_same_versions():
    def packages(name):
        return set(re.findall(r"^  - (\S+)", (ROOT / name).read_text(), re.MULTILINE))

    (only_cpu,) = packages("environment.yml") - packages("environment-cuda.yml")
    assert only_cpu.replace("cpu", "cuda130") in packages("environment-cuda.yml")


def test_the_recipe_pins_what_the_environment_does():
    recipe = (ROOT / "recipe/recipe.yaml").read_text()
    pins = {
        re.sub(r"\.\*", "", pin).replace(" ", "=")
        for pin in re.findall(r"^    - (\S+ \d.*)", recipe, re.MULTILINE)
    }
    assert len(pins) > 10
    assert pins <= set(re.findall(r"^  - (\S+)", (ROOT / "environment.yml").read_text(), re.MULTILINE))


def test_all_parts_have_one_version():
    version = harrow("--version").stdout.strip()
    assert f"version: {version}\n" in (ROOT / "recipe/recipe.yaml").read_text()
    assert f'version = "{version}"' in (ROOT / "analysis/pyproject.toml").read_text()
