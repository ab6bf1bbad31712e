"""Writes measurements into the manual. Each is the paragraph that follows a comment `<!-- name -->`."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The pages of one group have all their figures from one processor.
RESULTS = ("docs/results.md", "docs/reproduction.md")
HARD_CASES = ("docs/hard.md", "README.md")
SPEED = ("docs/speed.md",)
SCALING = ("docs/scaling.md",)
TASKS = ("docs/tasks.md",)
PAGES = RESULTS + HARD_CASES + SPEED + SCALING + TASKS
UNMEASURED = "*Not measured yet.*\n"
UNFINISHED = "| *The other rows are not measured yet.* |\n"

# The folder that holds the pages.
folder = ROOT


def write_to_copy(empty: Path) -> None:
    """From now on, the manual itself stays as it is."""
    global folder
    (empty / "docs").mkdir()
    for page in PAGES:
        shutil.copy(ROOT / page, empty / page)
    folder = empty


def write(name: str, text: str, group: Sequence[str] = PAGES) -> None:
    """`name` is a regular expression."""
    place = re.compile(rf"(<!-- {name} -->\n)(.+\n)*")
    pages = [folder / page for page in group if place.search((folder / page).read_text())]
    if not pages:
        raise ValueError(f"the manual has no <!-- {name} -->")
    for page in pages:
        draft = page.with_suffix(".draft")  # so that a kill leaves the page whole
        draft.write_text(place.sub(lambda found: found[1] + text, page.read_text()))
        draft.replace(page)


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints and saves the rows as they come, so a part that is cut short keeps those that it has."""
    lines: list[str] = []

    def add(cells: Sequence[object]) -> None:
        lines.append(f"| {' | '.join(map(str, cells))} |\n")
        print(lines[-1], end="", flush=True)

    add(header)
    add(["---"] * len(header))
    for row in rows:
        add(row)
        write(name, "".join(lines) + UNFINISHED)
    write(name, "".join(lines))


def name_processor(group: Sequence[str]) -> None:
    """Names this one on the pages. Their measurements from another are removed."""
    facts = dict(re.findall(r"^(.+?)\t+: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    vectors = "AVX-512" if "avx512f" in facts["flags"] else "no AVX-512"
    kind = f"family {facts['cpu family']}, model {facts['model']}, {vectors}"
    line = f"Processor: {len(os.sched_getaffinity(0))} cores of {facts['model name']} ({kind}).\n"
    print(line, end="", flush=True)
    if line not in (folder / group[0]).read_text():
        write(r"\w+", UNMEASURED, group)
        write("processor", line, group)
