"""Public benchmark suites, found through HARROW_SUITES, at budgets in evaluations."""

import csv
import os
from pathlib import Path

import pytest
from harness import assert_exports_counterexamples, harrow, results, sat_rows, summary

SUITES = os.environ.get("HARROW_SUITES")
pytestmark = pytest.mark.skipif(not SUITES, reason="HARROW_SUITES is not set")


def count_known(out, suite, evaluations, *flags, **how):
    """Searches a suite, and returns how many of its known counterexamples were found."""
    folder = Path(SUITES) / suite
    flags = ("--evaluations", evaluations, "--seed", 1, "--device", "cpu", *flags)
    harrow("run", folder / "instances.csv", "--out", out, *flags, **how)
    known = [row["verdict"] for row in csv.DictReader((folder / "expected.csv").read_text().splitlines())]
    found = [known[row - 1] for row in sat_rows(out)]
    assert "unsat" not in found
    return found.count("sat")


@pytest.mark.parametrize(
    ("suite", "ranks", "evaluations", "at_least"),
    [
        ("acasxu", 0, 1e7, 47),
        ("acasxu", 2, 1e7, 47),
        ("safenlp", 0, 2e6, 160),
        ("safenlp", 2, 2e6, 160),
        ("traffic_signs", 0, 3e4, 45),
        ("traffic_signs", 2, 3e4, 45),
        ("sat_relu", 0, 2e6, 34),
        ("mnistfc", 0, 3e5, 18),
        ("sri_resnet_a", 0, 1e4, 8),
        ("oval21", 0, 1e4, 1),
        ("cifar10_resnet", 0, 1e4, 0),
        ("test", 0, 1e6, 1),
        ("cctsdb_yolo", 0, 1e5, 16),
        ("cgan", 0, 1.2e4, 7),
        ("collins_rul_cnn", 0, 1e5, 20),
        ("tllverifybench", 0, 1e6, 10),
        ("lsnc", 0, 1e5, 0),
        ("nn4sys", 0, 1e6, 0),
        ("vit", 0, 3e3, 0),
        ("yolo", 0, 2e3, 0),
    ],
)
def test_known_counterexamples_are_found_and_no_others(out, suite, ranks, evaluations, at_least):
    assert count_known(out, suite, evaluations, ranks=ranks) >= at_least
    assert all(int(row["evaluations"]) > 0 for row in results(out))
    assert summary(out)["engines"] == [{"cctsdb_yolo": "ort"}.get(suite, "simd")]
    assert_exports_counterexamples(out, Path(SUITES) / suite)


@pytest.mark.parametrize(
    ("suite", "evaluations", "known"),
    [("safenlp", 1e6, 160), ("sat_relu", 2e6, 34), ("sri_resnet_a", 1e4, 8), ("traffic_signs", 2e4, 45)],
)
def test_the_torch_engine_finds_the_known_counterexamples(out, suite, evaluations, known):
    assert count_known(out, suite, evaluations, "--engine", "torch") == known


def test_a_chunk_takes_at_most_four_copies_at_a_gpus_pace(out):
    count_known(out, "acasxu", 2e6, "--engine", "torch", "--pace", "gpu")
    counts = summary(out)["counts"]
    assert 2 * counts["chunks"] <= counts["device_copies"] <= 4 * counts["chunks"]


def test_replay_judges_the_published_witnesses():
    judged = 0
    for table in Path(SUITES).glob("**/witnesses.csv"):
        suite = Path(SUITES) / table.relative_to(SUITES).parts[0]
        for row in csv.DictReader(table.read_text().splitlines()):
            # cctsdb_yolo pins inputs to decimals that no float32 equals, where the nearest counts.
            rule = "valid_2026_rule" if suite.name == "cctsdb_yolo" else "valid_zero_tolerance_as_float32"
            files = (suite / row["onnx"], suite / row["vnnlib"], suite / "witnesses" / row["file"])
            harrow("replay", *files, status=0 if row[rule] == "yes" else 1)
            judged += 1
    assert judged > 0
