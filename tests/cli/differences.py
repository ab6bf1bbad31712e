"""Runs `harrow diff`, and its findings' scripts."""

import json
import subprocess
import sys

from harness import harrow


def diff(out, *arguments, cases, **how):
    return harrow("diff", *arguments, "--evaluations", cases, "--seed", 1, "--out", out, **how)


def exported(out):
    """Each finding's note, with its kind and its folder."""
    harrow("export", out, "--to", out / "findings")
    folders = sorted(file.parent for file in out.glob("findings/*/note.json"))
    return [
        json.loads((one / "note.json").read_text()) | {"kind": one.name.split("-")[0], "folder": one}
        for one in folders
    ]


def shows(note, python=sys.executable, **how):
    """Whether the finding's script fails."""
    try:
        return (
            subprocess.run([python, note["folder"] / "show.py"], capture_output=True, **how).returncode != 0
        )
    except subprocess.TimeoutExpired:
        return True
