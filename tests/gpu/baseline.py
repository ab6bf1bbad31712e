"""baseline.py MODEL DEVICE: prints the evaluations per second of what a user would write: eager PyTorch in
bf16, channels last, with cuDNN's fastest algorithms, at its best batch size."""

import sys
from pathlib import Path

import torch
from benchmarks.baseline.network import Network, rate_at

model, device = sys.argv[1:]
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False  # for the check against ONNX Runtime; bf16 has no use for it
network = Network(Path(model).read_bytes(), device)
network.to_bfloat16_channels_last()
seconds = 0.15 if device == "cuda" else 0.001
rates = []
for batch in (4**power for power in (range(3, 11) if device == "cuda" else [0])):
    try:
        rates.append(rate_at(network, batch, seconds))
    except torch.OutOfMemoryError:
        break
    if batch / rates[-1] > 0.02:  # so long a pass fills the device
        break
print(max(rates))
