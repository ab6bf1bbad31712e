"""ONNX Runtime as a compiler with one planted fault. The environment says which:

FAULT    how Relu after Add fails: `wrong`, `rare`, `later`, `garbage`, `refusal`, `crash` or `hang`
ON       an operator that has the fault instead
BEHIND   the settings that this takes, in their order, such as `level=2 pass3=True`
STALL    after showing its fault so many times, it compiles for ever
LOG      a file for the settings of each compilation, and the id of any program that stalls
"""

import os
import subprocess
import sys
from pathlib import Path

import onnx
import onnxruntime

SETTINGS = {
    "level": [0, 1, 2],
    "target": ["plain", 'a "wide" one'],
    **{f"pass{i}": [False, True] for i in range(10)},
}
FAULT = os.environ.get("FAULT", "wrong")
BEHIND = [setting.replace("_", " ") for setting in os.environ.get("BEHIND", "").split()]
faults_left = float(os.environ.get("STALL", "inf"))


def log(*words):
    with Path(os.environ.get("LOG", os.devnull)).open("a") as file:
        print(*words, file=file)


def stall():
    program = subprocess.Popen(["sleep", "1000"])
    log("stalled", program.pid)
    program.wait()


def compile_model(model, settings):
    global faults_left
    chosen = [f"{name}={value}" for name, value in settings.items() if value != SETTINGS[name][0]]
    log("compiled", *chosen)
    if faults_left == 0:
        stall()
    proto = onnx.load_from_string(model)
    sound = open_session(proto)
    sums = {node.output[0] for node in proto.graph.node if node.op_type == "Add"}
    fused = [node for node in proto.graph.node if node.op_type == "Relu" and node.input[0] in sums]
    if "ON" in os.environ:
        fused = [node for node in proto.graph.node if node.op_type == os.environ["ON"]]
    if not fused or [setting for setting in chosen if setting in BEHIND] != BEHIND:
        return sound
    faults_left -= 1
    if FAULT == "hang":
        stall()
    if FAULT in ("refusal", "crash"):
        end = "os.abort()" if FAULT == "crash" else "sys.exit(1)"
        code = f"import os, sys; print('cannot fuse', file=sys.stderr, flush=True); {end}"
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    for node in fused:
        node.op_type = "Neg"
    faulty = open_session(proto)
    if FAULT == "garbage":  # the kind of difference changes with the settings and the graph
        garbage = float("inf") if (len(chosen) + len(proto.graph.node)) % 2 else 1e6
        return lambda inputs: [output + garbage for output in sound(inputs)]
    if FAULT == "later":
        programs = [sound]
        return lambda inputs: (programs.pop() if programs else faulty)(inputs)
    # No generated case starts with so large an input.
    return lambda inputs: (faulty if FAULT == "wrong" or abs(inputs[0]).max() > 8 else sound)(inputs)


def open_session(proto):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    return lambda inputs: session.run(
        None, dict(zip([port.name for port in session.get_inputs()], inputs, strict=True))
    )
