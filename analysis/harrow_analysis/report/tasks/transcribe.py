"""Both transcripts."""

from dataclasses import dataclass

from harrow_analysis.report.marks import Marked, changed_words
from harrow_analysis.report.run import Array, Record, Run
from harrow_analysis.report.wording import count_of


@dataclass(frozen=True)
class Transcripts:
    headline: str
    marked: Marked


def change(run: Run, facts: Record, _details: dict[str, Array]) -> Transcripts:
    marked, count = changed_words(facts["before"], facts["after"])
    if run.terms.get("phrase"):
        return Transcripts("the phrase is reached", marked)
    return Transcripts(f"{count_of(count, 'word')} changed", marked)
