"""Drives the `harrow` that is on PATH as a user would, and checks its findings with code of its own."""

import contextlib
import csv
import functools
import gzip
import json
import operator
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples/digits"
LIST = DIGITS / "instances.csv"
MODEL = DIGITS / "digits.onnx"
BREAKS = DIGITS / "specs/image1_eps0.1.vnnlib"
HOLDS = DIGITS / "specs/image0_eps0.02.vnnlib"
SAT_ROWS = [4, 8, 12]
# Only a test that hangs gets this far.
PATIENCE = int(os.environ.get("HARROW_TEST_PATIENCE", "180"))
# Shared memory alone: no test needs a network.
ENVIRONMENT = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}


def command(arguments, ranks, program="harrow"):
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
    return [*launcher, program, *map(str, arguments)]


def harrow(*arguments, ranks=0, status=0, env=None, cwd=None, program="harrow"):
    """Runs a command to its end. A `status` of None accepts any."""
    result = subprocess.run(
        command(arguments, ranks, program),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        env=os.environ | ENVIRONMENT | (env or {}),
        cwd=cwd,
    )
    assert status is None or result.returncode == status, result.stderr
    return result


def with_fault(fault, call, files, published):
    """The environment that spoils a command's work on `files`, a pattern; see fault_injector.cpp."""
    published.mkdir(parents=True)
    injector = Path(shutil.which("harrow")).with_name("libfault_injector.so")
    env = {"LD_PRELOAD": str(injector), "FAULT": fault, "FAULT_AT": str(call)}
    return env | {"FAULT_FILES": str(files), "FAULT_PUBLISHED": str(published)}


def peak_mebibytes(*arguments):
    """The most memory that a command has held. Its `ru_maxrss` would include that of this process."""
    with running(*arguments) as process:
        peak = 0
        while process.poll() is None:
            with contextlib.suppress(OSError, TypeError):
                peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            time.sleep(0.002)
        assert process.returncode == 0, process.stderr.read()
    return peak / 1024


@contextlib.contextmanager
def running(*arguments, ranks=0):
    """A command in the background. It and its ranks are gone afterwards."""
    process = subprocess.Popen(
        command(arguments, ranks),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | ENVIRONMENT,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for rank in ranks_of(process).values():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rank, signal.SIGKILL)
            process.kill()
        process.communicate(timeout=PATIENCE)


def ranks_of(launcher):
    """The process id of each rank that `launcher` has started."""
    ranks = {}
    for task in Path(f"/proc/{launcher.pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in task.read_text().split():
                environment = Path(f"/proc/{child}/environ").read_bytes()
                if rank := re.search(rb"OMPI_COMM_WORLD_RANK=(\d+)", environment):
                    ranks[int(rank[1])] = int(child)
    return ranks


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def results(folder):
    with (folder / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def statuses(folder):
    return [row["status"] for row in results(folder)]


def sat_rows(folder):
    return [int(row["row"]) for row in results(folder) if row["verdict"] == "sat"]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def column(file, path):
    with h5py.File(file, "r", locking=False) as store:
        return store[path][:].tolist() if path in store else []


def stored_ids(folder):
    return column(folder / "store.h5", "findings/id")


def published_ids(segments):
    """The findings in a folder of segments. One that is compacted away meanwhile is passed over."""
    ids = set()
    for file in segments.glob("*.h5"):
        with contextlib.suppress(FileNotFoundError):
            ids.update(column(file, "findings/id"))
    return ids


def assert_kept_once(saved, folder):
    ids = stored_ids(folder)
    assert len(ids) == len(set(ids))
    assert saved <= set(ids)


def read(path):
    data = (path if path.exists() else Path(f"{path}.gz")).read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@functools.lru_cache(maxsize=4)
def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def is_counterexample(model, spec, witness):
    """For specs of `and`, `or`, `<=` and `>=` alone."""
    values = {name: float(value) for name, value in re.findall(r"\((X_\d+) (\S+?)\)", witness)}
    session = session_of(read(model))
    (port,) = session.get_inputs()
    point = np.array(list(values.values()), np.float32)
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    (outputs,) = session.run(None, {port.name: point.reshape(shape)})
    values |= {f"Y_{i}": y for i, y in enumerate(outputs.ravel().tolist())}

    heads = {"<=": operator.le, ">=": operator.ge, "assert": bool}
    heads |= {"and": lambda *parts: all(parts), "or": lambda *parts: any(parts)}
    stack = [[]]
    text = re.sub(r";.*|\(declare-const.*?\)", "", read(spec).decode())
    # Only an input that is pinned to a decimal may be no float32.
    bounds = set(re.findall(r"\(([<>]=) (X_\d+) (\S+?)\)", text))
    pinned = {name for relation, name, to in bounds if relation == "<=" and (">=", name, to) in bounds}
    assert all(name in pinned or values[name] == x for name, x in zip(values, point.tolist(), strict=False))
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            head, *operands = stack.pop()
            stack[-1].append(head(*operands))
        else:
            stack[-1].append(heads.get(token) or (values[token] if token in values else float(token)))
    return all(stack[0])


def assert_exports_counterexamples(folder, base):
    """`base` is the folder of the run's instance list."""
    harrow("export", folder, "--format", "vnncomp", "--to", folder / "exported")
    assert sorted(int(file.stem) for file in (folder / "exported").iterdir()) == sat_rows(folder)
    for row in results(folder):
        if row["verdict"] == "sat":
            witness = (folder / f"exported/{row['row']}.txt").read_text()
            assert is_counterexample(base / row["onnx"], base / row["vnnlib"], witness), row
