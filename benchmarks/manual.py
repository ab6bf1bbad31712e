"""Writes measured tables into the manual."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints the rows as they come, and then replaces the table after the comment `<!-- name -->`."""
    lines: list[str] = []

    def add(cells: Sequence[object]) -> None:
        lines.append(f"| {' | '.join(map(str, cells))} |\n")
        print(lines[-1], end="", flush=True)

    add(header)
    add(["---"] * len(header))
    for row in rows:
        add(row)
    place = re.compile(rf"(<!-- {name} -->\n)(\|.*\n)*")
    (page,) = (page for page in DOCS.glob("*.md") if place.search(page.read_text()))
    page.write_text(place.sub(lambda found: found[1] + "".join(lines), page.read_text()))
