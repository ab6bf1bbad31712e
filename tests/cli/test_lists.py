"""Totals by list and by model, lists' timeouts, and expected verdicts."""

import os
import shutil

import pytest
from harness import BREAKS, HOLDS, MODEL, ROOT, harrow, results, statuses, summary

BUDGET = ("--evaluations", 30_000, "--seed", 1)


def write_list(path, *rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def test_rows_name_their_list_and_are_totalled(tmp_path, out):
    twin = shutil.copy(MODEL, tmp_path / "twin.onnx")
    first = write_list(tmp_path / "a.csv", (MODEL, BREAKS), (MODEL, HOLDS))
    second = write_list(tmp_path / "b.csv", (twin, BREAKS), (MODEL, BREAKS), (MODEL, "missing.vnnlib"))
    printed = harrow("run", first, second, *BUDGET, "--out", out, status=2).stdout
    assert [row["list"] for row in results(out)] == [str(first)] * 2 + [str(second)] * 3

    def totals(key):
        return [(one["name"], one["specs"], one["statuses"]["broken"]) for one in summary(out)[key]]

    assert totals("lists") == [(str(first), 2, 1), (str(second), 3, 2)]
    assert totals("models") == [(str(MODEL), 4, 2), (str(twin), 1, 1)]
    assert [str(second), "3", "2", "0", "0", "1"] in map(str.split, printed.splitlines())


@pytest.mark.parametrize("ranks", [0, 2])
def test_each_row_is_held_to_its_timeout_also_over_attempts(tmp_path, out, ranks):
    rows = write_list(tmp_path / "a.csv", (MODEL, HOLDS, 0.3), (MODEL, HOLDS, 0.9), (MODEL, BREAKS, 600))
    harrow("run", rows, "--list-timeouts", "--seed", 1, "--out", out, ranks=ranks)
    short, long, _ = before = results(out)
    assert statuses(out) == ["survived", "survived", "broken"]
    assert float(short["seconds"]) >= 0.3
    assert float(long["seconds"]) >= 0.9
    assert "timeout" in short["message"]
    harrow("run", "--resume", "--out", out)
    assert [row["evaluations"] for row in results(out)] == [row["evaluations"] for row in before]
    more = summary(out)["evaluations"] + 100_000
    harrow("run", "--resume", "--out", out, "--evaluations", more)  # in place of the timeouts
    assert summary(out)["evaluations"] >= more


def test_a_row_without_a_timeout_is_refused(tmp_path, out):
    rows = write_list(tmp_path / "a.csv", (MODEL, BREAKS, 5), (MODEL, HOLDS))
    assert f"{rows}: --list-timeouts" in harrow("run", rows, "--list-timeouts", "--out", out, status=2).stderr


def test_verdicts_are_compared_with_the_expected_ones(tmp_path, out):
    specs = [shutil.copy(spec, tmp_path / f"{i}.vnnlib") for i, spec in enumerate([BREAKS] * 3 + [HOLDS] * 2)]
    model = os.path.relpath(MODEL, tmp_path)
    lines = [("onnx", "vnnlib", "result"), (model, "0.vnnlib", "violated"), (model, "1.vnnlib", "UNSAT")]
    lines += [(f"elsewhere/{MODEL.name}.gz", "there/3.vnnlib", "sat"), (model, "4.vnnlib", "holds")]
    expected = write_list(tmp_path / "expected.csv", *lines)
    printed = harrow("run", MODEL, *specs, "--expected", expected, *BUDGET, "--out", out).stdout
    assert [row["expected"] for row in results(out)] == ["sat", "unsat", "", "sat", "unsat"]
    assert summary(out)["expected"] == {"found": 1, "missed": 1, "contradicted": 1, "new": 1}
    assert "1 row expected to be unsat but broken" in printed


def test_a_bad_file_of_verdicts_is_refused(tmp_path, out):
    for line, cause in (
        ((MODEL, BREAKS, "perhaps"), ":1: expected MODEL,SPEC"),
        (("a.onnx", "b", "sat"), ": no line"),
    ):
        expected = write_list(tmp_path / "expected.csv", line)
        refused = harrow("run", MODEL, BREAKS, "--expected", expected, "--out", out, status=2)
        assert f"{expected}{cause}" in refused.stderr


def test_equalities_between_inputs_do_not_count_in_the_margin(out):
    harrow("run", ROOT / "tests/cases/list-two-networks/instances.csv", *BUDGET, "--out", out)
    assert float(results(out)[0]["best_margin"]) > 0


@pytest.mark.parametrize(
    ("heading", "line", "cause"),
    [
        ("", "digits,benchmarks/digits/{model},benchmarks/digits/{spec},3.2,{verdict},0.5", None),
        ("Results,,\n\nProperty,Expected,Network", "{spec},{verdict},{model}", None),
        ("\tonnx\tvnnlib\ttimeout\tverdict", "0\t{model}\t{spec}\t60\t{verdict}", None),
        ("a/{model},a/{spec},unsat", "{folder}/{model},{folder}/specs/{spec},{verdict}", None),
        ("{model},{spec},run_instance_timeout", "{model},{spec},{verdict}", None),
        ("{model},{spec},unsat", "{model},{spec},{verdict}", "the other verdict"),
        ("onnx;vnnlib;one;two", "{model};{spec};sat;{verdict}", "different verdicts"),
    ],
)
def test_expected_verdicts_are_read_by_their_heading_or_refused(tmp_path, out, heading, line, cause):
    names = {"model": MODEL.name, "folder": MODEL.parent.name}
    lines = [heading.format(spec=BREAKS.name, **names)]
    lines += [
        line.format(spec=spec.name, verdict=word, **names)
        for spec, word in ((BREAKS, "sat"), (HOLDS, "unsat"))
    ]
    (tmp_path / "e.csv").write_text("\n".join(lines))
    words = ("run", MODEL, BREAKS, HOLDS, "--expected", tmp_path / "e.csv", *BUDGET, "--out", out)
    if cause:
        assert cause in harrow(*words, status=2).stderr
    else:
        harrow(*words)
        assert [row["expected"] for row in results(out)] == ["sat", "unsat"]
