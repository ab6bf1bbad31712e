"""Shows the finding in note.json. It fails, or never ends, for as long as the difference is there."""

from functools import partial
from typing import Any

import network
from finding import NOTE, check, load

import torch


def tensors(stem: str) -> tuple[Any, ...]:
    device = "cuda" if NOTE["backend"] == "torch-cuda" else "cpu"
    return tuple(torch.from_numpy(array).to(device) for array in load(stem))


torch.set_num_threads(1)
run = partial(network.run, torch.ops.aten, *tensors("constant"))
if NOTE["mode"] == "reverse":
    answer = torch.func.vjp(run, *tensors("X"))[1](tensors("direction"))
elif NOTE["mode"] == "forward":
    answer = torch.func.jvp(run, tensors("X"), tensors("direction"))[1]
else:
    answer = run(*tensors("X"))
check([tensor.cpu().numpy() for tensor in answer])
