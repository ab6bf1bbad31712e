"""How far the embedding has turned."""

from dataclasses import dataclass

from harrow_analysis.report.run import Array, Record, Run


@dataclass(frozen=True)
class Turn:
    headline: str
    cosine: str
    least: float
    # From 0 at a cosine of 0 or less to 1.
    share: float


def change(run: Run, facts: Record, _details: dict[str, Array]) -> Turn:
    cosine, least = facts["cosine"], run.terms["min_cosine"]
    # With as many digits as tell it from the bound.
    text = next((one for n in range(3, 17) if float(one := f"{cosine:.{n}f}") < least), repr(cosine))
    return Turn(f"the cosine falls to {text}", text, least, max(cosine, 0))
