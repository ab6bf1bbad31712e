"""Follows docs/tutorial.md from top to bottom, with the installed wheel."""

import os
import re
import subprocess
import sys
from pathlib import Path

import harrow

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
# A block, and the name under which the text before it says to save it.
BLOCK = re.compile(r"(?:`([\w.-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# They play Slurm, which runs the job at once and on one rank.
MOCKS = {
    "sbatch": """
        while [[ $1 == -* ]]; do shift; done
        SUBMITTED=$PWD/$1 SLURM_JOB_ID=1 SLURM_JOB_NODELIST=here SLURM_SUBMIT_DIR=$PWD exec bash "$@"
    """,
    "squeue": 'echo "$SUBMITTED"',
    "srun": 'while [[ $1 == -* ]]; do shift; done; exec "$@"',
}


def test_the_tutorial_works(desk, monkeypatch):
    (desk / ".venv").symlink_to(sys.prefix)
    (desk / "mocks").mkdir()
    for name, body in MOCKS.items():
        (desk / "mocks" / name).write_text(f"#!/bin/bash\n{body}\n")
        (desk / "mocks" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(desk / "mocks"), prepend=os.pathsep)

    session = {}
    for name, language, text in BLOCK.findall(PAGE.read_text()):
        if language == "python":
            exec(text, session)
        elif language == "bash":
            subprocess.run(["bash", "-ec", text], check=True, timeout=180)
        elif language == "lisp":
            (desk / name).write_text(text)

    run = session["run"]
    curve = run.curve["robust_accuracy"]
    assert run.clean_accuracy > 0.85
    assert curve.is_monotonic_decreasing
    assert curve.iloc[0] > 0.7
    assert curve.iloc[-1] < 0.2
    assert "<svg" in (run.folder / "report.html").read_text()
    assert list(harrow.Run("runs/brake").results["status"]) == ["broken", "broken"]
    assert harrow.Run("runs/cluster").summary["evaluations"] > run.summary["evaluations"]
