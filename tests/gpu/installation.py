"""Unpacks the bundle, gives it a LibTorch module, and checks both."""

import hashlib
import importlib.util
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

from checks import SAT_ROWS, digits
from machine import MPIRUN

MODULE = "lib/harrow/libharrow_torch.so"


def module_key(root):
    """A hash of all that the module is built from: the bundle's sources, and the PyTorch with its place."""
    torch = importlib.util.find_spec("torch")
    assert torch, f"{sys.executable} has no PyTorch; name a Python that has in PYTHON"
    version = Path(torch.origin).with_name("version.py")
    digest = hashlib.sha256(bytes(version) + version.read_bytes())
    for file in sorted([root / "bin/harrow-build-torch", *(root / "share/harrow/module").rglob("*")]):
        if file.is_file():
            digest.update(bytes(file.relative_to(root)) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:16]


def kept_module(machine, root):
    return machine.cache / f"libharrow_torch-{module_key(root)}.so"


def install(machine):
    with tarfile.open(machine.bundle) as archive:
        archive.extractall(machine.root.parent, filter="data")
    assert not (machine.root / MODULE).exists(), "the bundle holds a module"
    if machine.on_gpu:
        machine.device_name = machine.ask_driver("name")[0]
    cache, kept = machine.cache, kept_module(machine, machine.root)
    if kept.exists():
        shutil.copy(kept, machine.root / MODULE)
        return f"the one that is kept in {cache}"
    _, log = machine.call("harrow-build-torch", sys.executable, seconds=240 if machine.on_gpu else 1200)
    cache.mkdir(parents=True, exist_ok=True)
    for outdated in cache.glob("libharrow_torch-*.so"):
        outdated.unlink()
    shutil.copy(machine.root / MODULE, kept.with_suffix(".part")).rename(kept)
    return "built with " + re.search(r"Harrow's module: (.*)", log)[1]


def module_is_kept(machine):
    copy = machine.new_folder()
    for part in ("bin", "share/harrow/module"):
        shutil.copytree(machine.root / part, copy / part, copy_function=os.link)
    assert kept_module(machine, copy).exists(), "the next call would build the module again"
    source = copy / "share/harrow/module/src/torch/entries.cpp"
    source.unlink()
    source.write_text("other")
    assert not kept_module(machine, copy).exists(), "other sources would get the same module"
    return "the next call builds it only for other sources"


def bundle_alone(machine):
    size = machine.bundle.stat().st_size / 2**20
    without = {"HARROW_TORCH_MODULE": str(machine.work / "none.so")}
    run = machine.run(*digits(machine, on_gpu=False), launcher=(*MPIRUN, "-n", 2), env=without)
    summary = run.summary
    assert (run.sat_rows, summary["engines"], summary["ranks"]) == (SAT_ROWS, ["simd"], 2), summary
    _, log = machine.call("harrow", "run", *digits(machine), "--engine", "torch", env=without, status=3)
    assert "harrow-build-torch" in log, log
    assert size <= 50, f"it has {size:.1f} MiB"
    return f"{size:.1f} MiB; two ranks run simd without the module"


def doctor(machine):
    report = machine.doctor()
    assert "LibTorch: ok" in report, report
    kernel = re.search(rf"kernel: ok, (by .*torch on {machine.device}.*)", report)
    assert kernel, report
    return f"{re.search(r'with (LibTorch .*)', report)[1]}; a kernel {kernel[1]}"


CHECKS = {"module-kept": module_is_kept, "bundle": bundle_alone, "doctor": doctor}
