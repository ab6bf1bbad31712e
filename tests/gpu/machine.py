"""Drives an unpacked bundle as a user would."""

import contextlib
import csv
import json
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py

# So that one command that hangs leaves time for the others.
LONGEST_COMMAND = 90
# All ranks are on this machine, and talk through shared memory or loopback.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_DEBUG": "WARN",
}
GIVING_WAY = ("without CUDA graphs", "without the chunk kernel", "falling back")
MPIRUN = ("mpirun", "--oversubscribe", "--bind-to", "none")
ONE_GPU = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]}


class Skip(Exception):
    """The check means nothing here."""


def column(file, path):
    with h5py.File(file, "r", locking=False) as store:
        return store[path][:].tolist() if path in store else []


@dataclass
class Run:
    folder: Path
    log: str

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def results(self):
        with (self.folder / "results.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    @property
    def sat_rows(self):
        return [int(row["row"]) for row in self.results if row["verdict"] == "sat"]

    @property
    def replays(self):
        return self.summary["counts"].get("graph_replays", 0)

    def column(self, path):
        return column(self.folder / "store.h5", path)


class Machine:
    def __init__(self, arguments, work, deadline):
        self.bundle, self.suites, self.out = arguments.bundle, arguments.suites, arguments.out.absolute()
        self.work, self.cache, self.deadline = work, arguments.cache, deadline
        self.profiles_kernels = arguments.kernels
        self.root = work / "unpacked here/harrow"
        self.device = self.device_name = arguments.device
        self.on_gpu = self.device == "cuda"
        # On a GPU these are all that a user would say.
        self.on_device = ("--device", "cuda") if self.on_gpu else ("--device", "cpu", "--engine", "torch")
        self.kernel_stepper = "auto" if self.on_gpu else "kernel"
        self.without_graphs = ("--no-cuda-graphs",) if self.on_gpu else ()
        # For checks that run side by side.
        self.threads = ("--threads", 3 if self.on_gpu else 1)
        # By name: what checks leave to be done once all have had their turn.
        self.last_steps = {}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.work))

    @contextlib.contextmanager
    def started(self, *command, env=None):
        """A command in a process group of its own, which is gone afterwards."""
        assert time.monotonic() < self.deadline, "not run, as the time is up"
        own = {key: value for key, value in os.environ.items() if not key.startswith("HARROW_")}
        path = {"PATH": f"{self.root / 'bin'}:{os.environ['PATH']}"}
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=self.work,
            env=own | ENVIRONMENT | path | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            # mpirun's ranks have groups of their own, and it ends them on SIGTERM.
            for number in (signal.SIGTERM, signal.SIGKILL):
                if process.poll() is None:
                    os.killpg(process.pid, number)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(3)

    def call(self, *command, env=None, status=0, seconds=LONGEST_COMMAND):
        """Returns what it printed, on stdout and on stderr. A `status` of None accepts any."""
        with self.started(*command, env=env) as process:
            try:
                output, log = process.communicate(timeout=min(seconds, self.deadline - time.monotonic()))
            except subprocess.TimeoutExpired as late:
                said = ((late.stdout or b"") + (late.stderr or b"")).decode(errors="replace")
                raise AssertionError(f"no end after {late.timeout:.0f} s\n{command}\n{said}") from None
        last = log.strip().rpartition("\n")[2]
        assert status in (None, process.returncode), (
            f"status {process.returncode}: {last}\n{command}\n{output}{log}"
        )
        return output, log

    def run(self, *arguments, launcher=(), env=None, out=None, pace="gpu", stepper="tensor"):
        """`harrow run`, whose findings must then pass `harrow replay`. At a GPU's pace, the CPU draws the
        same random numbers. The checks of the chunk kernel ask for their stepper."""
        out = out or self.new_folder()
        arguments += ("--pace", pace, "--stepper", stepper)
        _, log = self.call(*launcher, "harrow", "run", *arguments, "--out", out, env=env)
        self.call("harrow", "replay", out)
        return Run(out, log)

    def doctor(self, *launcher, env=None):
        return "".join(self.call(*launcher, "harrow", "doctor", "--device", self.device, env=env))

    def ask_driver(self, *fields):
        query = (f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits")
        return self.call("nvidia-smi", "-i", ONE_GPU["CUDA_VISIBLE_DEVICES"], *query)[0].strip().split(", ")

    def check_device(self, run):
        """Nothing may have given way to something slower."""
        devices = {name.decode().partition(":")[0] for name in run.column("reports/device")}
        assert devices == {self.device}, f"it ran on {devices}"
        for line in run.log.splitlines():
            assert not any(words in line for words in GIVING_WAY), line

    def check_tensors(self, run, replays=True):
        """On a GPU, chunks must have been replayed as CUDA graphs just if `replays`."""
        self.check_device(run)
        assert run.summary["engines"] == ["torch"], f"it fell back to {run.summary['engines']}\n{run.log}"
        assert (run.replays > 0) == (replays and self.on_gpu), f"{run.replays} chunks were replayed"

    def check_kernel(self, run):
        self.check_tensors(run, replays=False)
        counts = run.summary["counts"]
        assert counts.get("kernel_chunks") == counts["chunks"], f"it fell back\n{run.log}"

    def run_on_device(self, *arguments, replays=True, **how):
        run = self.run(*arguments, *self.on_device, **how)
        self.check_tensors(run, replays)
        return run
