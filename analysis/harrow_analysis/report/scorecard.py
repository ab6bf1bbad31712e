"""The six metrics for DNN fuzzers, rated from one run's evidence. docs/findings.md gives the rules."""

import math
from dataclasses import dataclass

from harrow_analysis.report.run import Run
from harrow_analysis.report.wording import count_of, number
from harrow_analysis.table_rows import table_rows

Rating = tuple[str, str]

UNMEASURED = "not measured"
# In decibels. Below it, a change is on average a third of the way from black to white.
LEAST_PLAUSIBLE_PSNR = 10
# In decibels. Below it, the change has a third of the sound's own amplitude.
LEAST_PLAUSIBLE_SNR = 10
# Of a text's characters.
MOST_PLAUSIBLE_EDITS = 1 / 3


@dataclass(frozen=True)
class Score:
    metric: str
    rating: str
    evidence: str


def measured(run: Run, name: str) -> list[float]:
    return [float(ranked[name]) for ranked in run.violations if ranked[name]]


def severity(run: Run) -> Rating:
    if passed := int(sum(measured(run, "defended"))):
        return "High", f"{count_of(passed, 'finding')} on a model that was declared as defended."
    has_distances = run.medium == "text" or bool(measured(run, "linf"))
    unlabelled = {tally["row"] for tally in run.tallies if tally["label"] < 0 and tally["engine"]}
    if others := sum(int(ranked["row"]) in unlabelled for ranked in run.violations if has_distances):
        return (
            "Medium",
            f"{count_of(others, 'finding')} against stated properties other than a label; "
            "no defence was declared.",
        )
    if not has_distances:
        return UNMEASURED, "The store does not say what its specs protect."
    return "Low", "The findings are wrong labels on models without a declared defence (--defended)."


def targeting(run: Run) -> Rating:
    if run.terms.get("phrase"):
        return (
            "High",
            f"{run.summary['sat']:,} of {count_of(run.summary['specs'], 'sample')} reached the phrase.",
        )
    if not run.targets:
        return UNMEASURED, "The run had no --target or --disjuncts."
    wanted = {(tally["row"], aim) for tally in run.tallies for aim in tally["aims"].split(",") if aim}
    reached = {(ranked["row"], ranked["target"]) for ranked in run.violations}
    return "High", f"{len(reached):,} of {count_of(len(wanted), 'chosen target')} reached."


def plausibility_of_texts(run: Run) -> Rating:
    edits = [int(count.item()) for count in run.details("edits")]
    lengths = (len(table_rows(table)[1]["original"][0]) for table in run.details("table"))
    share = max(count / length for count, length in zip(edits, lengths, strict=True))
    evidence = f"No finding has over {count_of(max(edits), 'edit')}, or changes over {share:.0%} of its text."
    if share > MOST_PLAUSIBLE_EDITS:
        return "Low", evidence + " So many let a text become another; lower --edits."
    return "High", evidence


def plausibility_of_sounds(run: Run) -> Rating:
    snr = min(ratio.item() for ratio in run.details("snr"))
    evidence = (
        f"Every finding is within its bounds against the original; the least SNR is {number(snr, 3)} dB."
    )
    if snr < LEAST_PLAUSIBLE_SNR:
        return "Low", evidence + " Those bounds let noise drown a sound; lower --epsilon."
    return "High", evidence


def plausibility(run: Run) -> Rating:
    if run.medium:
        return plausibility_of_texts(run) if run.medium == "text" else plausibility_of_sounds(run)
    if not (sizes := measured(run, "linf")):
        return UNMEASURED, "The store has no distances."
    evidence = (
        f"Every finding is within its bounds against the original; the largest change is {max(sizes):.3g}."
    )
    if not (similarities := measured(run, "ssim")):
        return "High", evidence
    psnr = min(measured(run, "psnr"))
    if math.isinf(psnr):  # no picture was changed
        return "High", evidence
    evidence += f" The least PSNR is {psnr:.3g} dB, and the least SSIM {min(similarities):.2f}."
    if psnr < LEAST_PLAUSIBLE_PSNR:
        return "Low", evidence + " Those bounds let an image become another; set --min-psnr or --min-ssim."
    return "High", evidence


def reproducibility(run: Run) -> Rating:
    if run.medium:
        trip = (
            "its text was tokenized anew"
            if run.medium == "text"
            else "a round trip through a 16-bit WAV file"
        )
        return "High", f"Each of {count_of(len(run.violations), 'finding')} was confirmed after {trip}."
    if not run.is_set("grid"):
        return UNMEASURED, "The run had no --grid u8."
    held, tried = run.summary["jpeg_held"], run.summary["jpeg_tried"]
    jpeg = f" {held:,} of {tried:,} also outlast JPEG at quality 75." if tried else ""
    return (
        "High",
        f"Each of {count_of(len(run.violations), 'finding')} was confirmed after a PNG round trip.{jpeg}",
    )


def diagnostics(run: Run) -> Rating:
    if not run.is_diagnosable:
        return UNMEASURED, f"harrow diagnose does not take {f'--task {run.task}' if run.task else 'texts'}."
    if not run.diagnoses:
        return UNMEASURED, "harrow diagnose has not been run."
    found = {
        one["kind"] for model in run.diagnoses for one in model["weaknesses"] if one["verdict"] == "supported"
    }
    if found:
        return "High", f"The evidence links failures to: {', '.join(sorted(found))}."
    suspects = [one for model in run.diagnoses for mode in model["modes"] for one in mode["suspects"]]
    confirmed = sum(one["confirmed"] for one in suspects)
    return (
        "Medium",
        f"{confirmed} of {count_of(len(suspects), 'suspected cause')} confirmed, "
        "but no weakness of the model.",
    )


def transferability(run: Run) -> Rating:
    if run.task not in ("", "margin"):
        return UNMEASURED, f"harrow transfer does not take --task {run.task}."
    results = [result for result in run.transfers if result["held_out"] and result["counted"]]
    if not results:
        return UNMEASURED, "harrow transfer has not been run on a held-out model."
    found, noise, counted = (
        sum(result[key] for result in results) for key in ("transferred", "by_noise", "counted")
    )
    evidence = (
        f"{found / counted:.0%} of the findings break held-out models, "
        f"and {noise / counted:.0%} of equal noise does."
    )
    if found <= noise:
        return "Low", evidence
    return (
        ("High", evidence) if run.is_set("ensemble") else ("Medium", evidence + " The run had no --ensemble.")
    )


METRICS = {
    "Failure severity": severity,
    "Targeted attack discovery": targeting,
    "Input plausibility": plausibility,
    "Failure reproducibility": reproducibility,
    "Failure diagnostics": diagnostics,
    "Attack transferability": transferability,
}


def scores(run: Run) -> list[Score]:
    if not run.violations:
        return [Score(metric, UNMEASURED, "There is no finding.") for metric in METRICS]
    return [Score(metric, *rate(run)) for metric, rate in METRICS.items()]
