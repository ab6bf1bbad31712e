"""Writes report.html into the folder that `harrow report` has made: a run's merged copy, or an empty one."""

import argparse
from pathlib import Path

from harrow_analysis.report.page import run_page, sweep_page
from harrow_analysis.report.run import Run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--title", required=True)
parser.add_argument("--sweep", type=Path, help="report on this sweep's folder instead")
arguments = parser.parse_args()
title = Path(arguments.title).name if Path(arguments.title).is_absolute() else arguments.title
html = sweep_page(arguments.sweep, title) if arguments.sweep else run_page(Run(arguments.folder), title)
(arguments.folder / "report.html").write_text(html, encoding="utf-8", errors="replace")
