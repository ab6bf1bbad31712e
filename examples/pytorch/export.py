"""Exports a pretrained timm classifier to ONNX, and prints the command that tests its robustness.

In the packages of this folder's environment.yml:

    python examples/pytorch/export.py resnet18.a1_in1k --data images
"""

import argparse
import shlex
import sys
from pathlib import Path

import onnxruntime
import timm

import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", help="a timm model, such as resnet18.a1_in1k")
    parser.add_argument("--out", type=Path, default=Path("model.onnx"), help="default: %(default)s")
    parser.add_argument("--data", default="images", help="a folder of images by class (default: %(default)s)")
    parser.add_argument("--epsilon", default="2/255", help="how far a pixel may move (default: %(default)s)")
    args = parser.parse_args()

    model = timm.create_model(args.name, pretrained=True, exportable=True).eval()
    config = timm.data.resolve_model_data_config(model)
    shape = config["input_size"]
    args.out.parent.mkdir(parents=True, exist_ok=True)
    example = torch.randn(1, *shape, generator=torch.Generator().manual_seed(0))
    # The optimizer of onnxscript 0.5 gives two convolutions with the same input the same folded bias.
    torch.onnx.export(model, (example,), args.out, optimize=False, external_data=False, verbose=False)

    # Harrow sees only the file, so its findings hold for the module only if the two agree.
    session = onnxruntime.InferenceSession(args.out, providers=["CPUExecutionProvider"])
    scores = session.run(None, {session.get_inputs()[0].name: example.numpy()})[0]
    if not torch.allclose(torch.from_numpy(scores), model(example), rtol=1e-3, atol=1e-3):
        sys.exit(f"{args.out}: the export's outputs differ from the PyTorch module's; do not use it")

    options = {
        "--model": args.out,
        "--data": args.data,
        "--epsilon": args.epsilon,
        "--mean": ",".join(map(str, config["mean"])),
        "--std": ",".join(map(str, config["std"])),
        "--resize": int(min(shape[1:]) / config["crop_pct"]),
        "--interpolation": config["interpolation"],
    }
    print("harrow run", *(f"{flag} {shlex.quote(str(value))}" for flag, value in options.items()))
    if config["crop_mode"] != "center":
        print(f"note: timm crops by '{config['crop_mode']}' here, and Harrow by 'center'", file=sys.stderr)


if __name__ == "__main__":
    main()
