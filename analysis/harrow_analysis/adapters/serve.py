"""Answers a rank's requests with the given adapter. src/diff/backends/message.h has the format."""

import json
import os
import resource
import runpy
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from io import BufferedIOBase
from socket import socket
from typing import Any

import numpy as np

from harrow_analysis.adapters.compilation import EARLIER_CALL, choices, compiled

SOCKET = 3
# An adapter has one of these functions. The last is Inductor's alone, and may change.
ENTRIES = ("load", "compile_model", "compile_calls")


def read_frame(stream: BufferedIOBase) -> bytes:
    head = stream.read(8)
    if len(head) < 8:
        sys.exit()  # the rank has ended
    return stream.read(int.from_bytes(head, sys.byteorder))


def reply(stream: BufferedIOBase, status: str, message: str = "", arrays: Sequence[Any] = ()) -> None:
    tensors = [{"name": "", "type": array.dtype.name, "shape": array.shape} for array in arrays]
    head = json.dumps(
        {"status": status, "message": message.encode(errors="replace").decode(), "tensors": tensors}
    )
    for frame in (head.encode(), b"", *(array.tobytes() for array in arrays)):
        stream.write(len(frame).to_bytes(8, sys.byteorder) + frame)
    stream.flush()


def keep_quiet() -> None:
    """A signal for the job is the rank's to handle, and a crash is reported, not shown or dumped."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def end_with_rank() -> None:
    """The programs that an adapter starts join its process group, which the rank kills as a whole."""
    os.setpgid(0, 0)

    def watch() -> None:
        hangup = select.poll()
        hangup.register(SOCKET, select.POLLRDHUP)
        hangup.poll()
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


class Adapter:
    """An adapter's file, and the last model that it has loaded."""

    def __init__(self, file: str) -> None:
        self.names = runpy.run_path(file)
        self.entry = next((name for name in ENTRIES if name in self.names), "")
        if not self.entry:
            raise NameError("it has no function load(model), or compile_model(model, settings)")
        self.loaded: tuple[bytes, str, list[str]] | None = None

    def description(self) -> str:
        return json.dumps(
            {"entry": self.entry, "settings": [] if self.entry == "load" else choices(self.names)}
        )

    def load(self, model: bytes, calls: str, chosen: list[str]) -> Any:
        wanted = model, calls, [setting for setting in chosen if setting != EARLIER_CALL]
        is_compiler = self.entry != "load"
        if wanted != self.loaded or (is_compiler and EARLIER_CALL not in chosen):
            self.program = (
                compiled(self.names, model, calls, chosen) if is_compiler else self.names["load"](model)
            )
            self.loaded = wanted
        return self.program

    def answer(self, head: dict[str, Any], model: bytes, arrays: list[Any]) -> Any:
        inputs, directions = arrays[: head["inputs"]], arrays[head["inputs"] :]
        if head["mode"] == "outputs":
            return self.load(model, head["calls"], head["settings"])(inputs)
        if head["mode"] not in self.names:
            raise NotImplementedError("it has no such gradients")
        return self.names[head["mode"]](model, inputs, directions)


def failure(fault: Exception) -> tuple[str, str]:
    """The status and the message of the reply."""
    if not isinstance(fault, subprocess.CalledProcessError):
        return "skipped" if isinstance(fault, NotImplementedError) else "refused", str(fault)
    said = os.fsdecode(fault.stderr or "").strip().partition("\n")[0]
    if fault.returncode > 0:
        return "refused", said or f"exit status {fault.returncode}"
    return "crashed", f"{signal.strsignal(-fault.returncode)}: {said}".removesuffix(": ")


def serve(file: str, stream: BufferedIOBase) -> None:
    keep_quiet()
    end_with_rank()
    try:
        adapter = Adapter(file)
        description = adapter.description()
    except Exception as fault:
        return reply(stream, "refused", f"{type(fault).__name__}: {fault}")
    reply(stream, "answered", description)
    while True:
        signal.alarm(0)
        head, model = json.loads(read_frame(stream)), read_frame(stream)
        arrays = [
            np.frombuffer(read_frame(stream), one["type"]).reshape(one["shape"]).copy()
            for one in head["tensors"]
        ]
        signal.alarm(int(min(10 * head["seconds"] + 60, 1e9)))
        try:
            answer = [np.asarray(array) for array in adapter.answer(head, model, arrays)]
        except Exception as fault:
            reply(stream, *failure(fault))
        else:
            reply(stream, "answered", arrays=answer)


if __name__ == "__main__":
    serve(sys.argv[1], socket(fileno=SOCKET).makefile("rwb"))
