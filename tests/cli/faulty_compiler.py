"""ONNX Runtime as a compiler with one planted fault. The environment says which:

FAULT    how Relu after Add fails: `wrong`, `rare`, `later`, `garbage`, `refusal`, `crash` or `hang`
ON       an operator that has the fault instead
BEHIND   the settings that this takes, in their order, such as `level=2 pass3=True`
LAG      after its first long hang and until its second, a graph with Add takes so many seconds to compile
STALL    after showing its fault so many times, it compiles for ever
LOG      a file for the settings of each compilation, and the id of any program that stalls. With `hang`, also
         for each compilation that ends, and each that stalls for a second
"""

import os
import subprocess
import sys
import time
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
LOG = Path(os.environ.get("LOG", os.devnull))
faults_left = float(os.environ.get("STALL", "inf"))


def log(*words):
    with LOG.open("a") as file:
        print(*words, file=file)


def stall():
    program = subprocess.Popen(["sleep", "1000"])
    log("stalled", program.pid)
    time.sleep(1)
    log("lasted")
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
        if FAULT == "hang":
            if sums and LOG.read_text().count("lasted") == 1:
                time.sleep(float(os.environ.get("LAG", "0")))
            log("ended")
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
