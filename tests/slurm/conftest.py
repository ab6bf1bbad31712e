"""One real Slurm for all tests, with an empty queue and a fresh folder for each."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from slurm_cluster import Slurm, own_environment, wait_for

pytest.register_assert_rewrite("slurm_runs")


def skip_unless_slurm_can_run() -> None:
    if os.geteuid() != 0:
        pytest.skip("starting Slurm needs root")
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    programs = ["slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"]
    if missing := [program for program in programs if not shutil.which(program, path=path)]:
        pytest.skip(f"not installed: {', '.join(missing)}; run tests/slurm/install-packages")
    probe = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "true"]
    if (result := subprocess.run(probe, capture_output=True, text=True, check=False)).returncode != 0:
        pytest.skip(f"starting Slurm needs private namespaces: {result.stderr.strip()}")


@pytest.fixture(scope="session")
def cluster() -> Iterator[tuple[int, Path]]:
    skip_unless_slurm_can_run()
    assert shutil.which("harrow"), "harrow is not on PATH; run `source scripts/env`"
    # Not under pytest's folder, whose paths can be too long for a socket.
    with (
        tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as state,
        subprocess.Popen(
            [Path(__file__).with_name("start-cluster"), state],
            env=own_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        assert process.stdout.readline() == "ready\n"
        yield process.pid, Path(state)


@pytest.fixture
def slurm(cluster: tuple[int, Path], tmp_path: Path) -> Iterator[Slurm]:
    slurm = Slurm(*cluster, tmp_path)
    yield slurm
    for log in sorted(tmp_path.glob("slurm-*.out")):  # shown if the test failed
        print(f"--- {log.name}\n{log.read_text()}")
    if left := slurm.queue():
        slurm.run("scancel", *left, check=False)
        wait_for("an empty queue", lambda: not slurm.queue())
