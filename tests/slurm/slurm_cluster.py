"""Drives the Slurm that start-cluster runs, as a user at its login node would."""

import os
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "slurm"
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED"}
LOOPBACK_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def wait_for(what: str, condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.25)


def own_environment() -> dict[str, str]:
    """This process's environment, less whatever would steer Slurm or the scripts."""
    steering = ("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SCANCEL_", "SINFO_", "HARROW_", "PMIX_")
    return {name: value for name, value in os.environ.items() if not name.startswith(steering)}


@dataclass
class Slurm:
    pid: int  # of start-cluster
    state: Path
    folder: Path  # where commands run

    def run(self, *command: object, check: bool = True, **variables: str) -> subprocess.CompletedProcess[str]:
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts"]
        enter += [f"--pid=/proc/{self.pid}/ns/pid_for_children", "env", f"--chdir={self.folder}"]
        variables |= LOOPBACK_MPI | {"SLURM_CONF": str(self.state / "slurm.conf")}
        result = subprocess.run(
            [*enter, *map(str, command)],
            env=own_environment() | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result

    def submit(self, *arguments: object, **variables: str) -> "Job":
        return Job(self, self.run("sbatch", "--parsable", *arguments, **variables).stdout.strip())

    def queue(self) -> list[str]:
        return self.run("squeue", "--noheader", "--format=%F").stdout.split()


@dataclass
class Job:
    slurm: Slurm
    id: str

    def task(self, index: int) -> "Job":
        return Job(self.slurm, f"{self.id}_{index}")

    def field(self, name: str) -> str:
        """One value of `scontrol show job`; times are epoch seconds."""
        shown = self.slurm.run("scontrol", "show", "job", self.id, SLURM_TIME_FORMAT="%s").stdout
        match = re.search(rf"\s{name}=(\S*)", shown)
        assert match, shown
        return match[1]

    def log(self) -> str:
        file = self.slurm.folder / f"slurm-{self.id}.out"
        return file.read_text() if file.exists() else ""

    def outcome(self) -> tuple[str, int, int]:
        """Waits until the job has left the queue for good. Gives its state, exit status and restarts."""
        wait_for(f"job {self.id} to end", lambda: self.field("JobState") in ENDED)
        return self.field("JobState"), int(self.field("ExitCode").split(":")[0]), int(self.field("Restarts"))

    def kill_rank(self, rank: int) -> None:
        pid = (self.slurm.state / "tasks" / f"{self.id}.{rank}").read_text().strip()
        self.slurm.run("bash", "-c", 'kill -KILL "$0"', pid)
