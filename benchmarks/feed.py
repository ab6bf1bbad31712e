"""What one host core can feed to a GPU."""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.generated_specs import generate_specs
from benchmarks.manual import write_table
from benchmarks.stand_ins import LAYOUTS, stand_in
from benchmarks.suites import Suite

SECONDS = 5
REPEATS = 3
STAND_IN = "Cifar100 medium"


def feeding_rate(instances: Path) -> str:
    command = ["feed", str(SECONDS), str(instances)]
    return f"{max(int(subprocess.check_output(command)) for _ in range(REPEATS)):,}"


def feed() -> None:
    """The host's side of the loop at a GPU's pace, with a stepper that costs nothing."""
    layout = LAYOUTS[STAND_IN]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.onnx")
        model.write_bytes(stand_in(layout))
        lists = {
            "acasxu": Suite("acasxu").instances,
            f"{STAND_IN} stand-in, 200 specs": generate_specs(
                Path(scratch), 200, model, 3 * layout.side**2, layout.classes
            ),
        }
        rows = ([name, feeding_rate(instances)] for name, instances in lists.items())
        write_table("feed", ["specs", "evaluations/s that one core feeds"], rows)
