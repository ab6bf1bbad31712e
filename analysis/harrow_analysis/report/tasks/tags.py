"""The tags that hold for the original and for the counterexample."""

from dataclasses import dataclass

from harrow_analysis.report.marks import Marked, Piece
from harrow_analysis.report.run import Array, Record, Run
from harrow_analysis.report.wording import listed

MOST_TAGS = 40


@dataclass(frozen=True)
class Tags:
    headline: str
    # The changed ones first.
    marked: Marked


def change(run: Run, facts: Record, _details: dict[str, Array]) -> Tags:
    before, after = set(facts["before"]), set(facts["after"])

    def named(tags: set[int]) -> list[str]:
        return [run.class_name(tag, "tag ") for tag in sorted(tags)]

    def pieces(changed: set[int]) -> list[Piece]:
        own = [Piece(name, True) for name in named(changed)] + [
            Piece(x, False) for x in named(before & after)
        ]
        more = len(own) - MOST_TAGS
        return own[:MOST_TAGS] + [Piece(f"and {more:,} more", False)] * (more > 0)

    verbs = {"loses": before - after, "gains": after - before}
    headline = "; ".join(f"{verb} {listed(named(tags))}" for verb, tags in verbs.items() if tags)
    return Tags(headline, Marked(pieces(before - after), pieces(after - before)))
