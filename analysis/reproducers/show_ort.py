"""Shows the finding in note.json. It fails, or never ends, for as long as the difference is there."""

import onnxruntime
from finding import MODEL, NOTE, check, load

levels = onnxruntime.GraphOptimizationLevel
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = (
    levels.ORT_ENABLE_ALL if NOTE["backend"] == "ort" else levels.ORT_DISABLE_ALL
)
session = onnxruntime.InferenceSession(MODEL, options, ["CPUExecutionProvider"])
check(session.run(None, {port.name: x for port, x in zip(session.get_inputs(), load("X"), strict=False)}))
