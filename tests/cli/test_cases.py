"""The small inputs of tests/cases, each of a kind that tools get wrong."""

import pytest
from harness import ROOT, harrow, results

CASES = sorted(path.parent for path in (ROOT / "tests/cases").glob("*/expect.txt"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(out, case):
    expected = (case / "expect.txt").read_text().splitlines()[0]
    refused = expected.startswith("error: ")
    inputs = ["instances.csv"] if (case / "instances.csv").exists() else ["model.onnx", "spec.vnnlib"]
    run = harrow(
        "run", *inputs, "--out", out, "--evaluations", 1e5, "--seed", 1, cwd=case, status=2 * refused
    )
    rows = results(out)
    verdicts = sorted(row["verdict"] for row in rows)
    if refused:
        assert expected.removeprefix("error: ") in run.stderr
        assert verdicts == ["error"] + ["sat"] * (len(rows) - 1)
    else:
        assert set(verdicts) == {"sat" if expected == "sat" else "unknown"}
    if expected == "sat":
        harrow("export", out, "--to", out)
        for witness in (case / "witness.txt", out / "1.txt"):
            assert harrow("replay", rows[0]["onnx"], rows[0]["vnnlib"], witness, cwd=case).stdout == "valid\n"
