"""Random robustness specs, for measuring speed and memory."""

import random
from pathlib import Path

DIGITS = Path(__file__).resolve().parents[1] / "examples/digits/digits.onnx"


def generate_specs(
    folder: Path, count: int, model: Path = DIGITS, inputs: int = 64, classes: int = 10
) -> Path:
    """Returns their list."""
    chance = random.Random(count)
    head = [f"(declare-const X_{i} Real)" for i in range(inputs)]
    head += [f"(declare-const Y_{i} Real)" for i in range(classes)]
    rows = []
    for number in range(count):
        lines = list(head)
        for i in range(inputs):
            centre = chance.random()
            lines.append(f"(assert (>= X_{i} {centre - 0.02:.6f}))\n(assert (<= X_{i} {centre + 0.02:.6f}))")
        label, lead = chance.randrange(classes), chance.uniform(0, 60)
        others = (f"(>= Y_{other} (+ Y_{label} {lead:.3f}))" for other in range(classes) if other != label)
        (folder / f"{count}-{number}.vnnlib").write_text(
            "\n".join([*lines, f"(assert (or {' '.join(others)}))"])
        )
        rows.append(f"{model},{count}-{number}.vnnlib,1\n")
    (folder / f"{count}.csv").write_text("".join(rows))
    return folder / f"{count}.csv"
