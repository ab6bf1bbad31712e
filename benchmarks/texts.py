"""DistilBERT on sentences of SST-2."""

import csv
import os
from pathlib import Path
from typing import Any

from benchmarks.baseline import publishers
from benchmarks.baseline.every_edit import PRINTABLE, EveryEdit, single_edits
from benchmarks.manual import write_table
from benchmarks.runs import harrow, run, scaled_count, scratch_folder

# Of the first 200 sentences of the development set, by `every_edit`.
FLIPPED_BY_EVERY_EDIT = 150
# The edits, and the evaluations for all sentences.
BUDGETS = ((1, 70_000), (10, 20_000))


def table() -> Path:
    return Path(os.environ["HARROW_REAL"]) / "sentences.tsv"


def sentences() -> list[tuple[str, int]]:
    lines = csv.DictReader(table().read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [(line["sentence"], int(line["label"])) for line in lines]


def classifier() -> tuple[Any, Any]:
    return publishers.pretrained(publishers.SENTIMENT), publishers.processor_of(publishers.SENTIMENT)


def class_of(text: str, model: Any, tokenizer: Any) -> int:
    return int(model(**tokenizer(text, return_tensors="pt")).logits.argmax())


def check(found: Path, edits: int) -> None:
    """Each exported text is near enough, and loses its label under the publisher's own code."""
    originals, judge = sentences(), classifier()
    for file in found.iterdir():
        (original, label), text = originals[int(file.stem) - 1], file.read_text()
        if publishers.edits_between(original, text) > edits or class_of(text, *judge) == label:
            raise ValueError(f"{text!r} is no finding for {original!r}")


def row(folder: Path, edits: int, budget: int) -> list[object]:
    files = ("--model", folder / "model.onnx", "--tokenizer", folder / "tokenizer.json", "--data", table())
    ended = run(
        [*files, "--edits", edits, "--evaluations", budget, "--seed", 1], keep=folder / f"run-{edits}"
    )
    harrow("export", folder / f"run-{edits}", "--format", "txt", "--to", folder / f"found-{edits}")
    check(folder / f"found-{edits}", edits)
    right = len(ended.rows) - ended.summary["statuses"]["misclassified"]
    counts = f"{len(ended.broken())} of {right}", f"{ended.summary['evaluations']:,}"
    return [f"Harrow, `--edits {edits}`", *counts]


def texts() -> None:
    judge = classifier()
    right = [text for text, label in sentences() if class_of(text, *judge) == label]
    tries = sum(len(single_edits(text, PRINTABLE)) for text in right)
    with scratch_folder() as folder:
        publishers.export(publishers.SENTIMENT, folder)
        every: list[object] = [
            "every single edit",
            f"{FLIPPED_BY_EVERY_EDIT} of {len(right)}",
            f"{tries:,}",
        ]
        rows = [every, *(row(folder, *budget) for budget in BUDGETS)]
    write_table("texts", ["search", "sentences flipped", "evaluations"], rows)


def every_edit() -> None:
    judge, all_of_them = classifier(), sentences()
    tried = [
        one for one in all_of_them[: scaled_count(len(all_of_them))] if class_of(one[0], *judge) == one[1]
    ]
    search = EveryEdit(*judge)
    print(f"{sum(search.flip(*one) is not None for one in tried)} of {len(tried)} sentences flip")
