"""Runs under mpirun."""

import json
import os
import shutil

import pytest
from harness import (
    BREAKS,
    HOLDS,
    LIST,
    MODEL,
    SAT_ROWS,
    assert_exports_counterexamples,
    column,
    harrow,
    results,
    running,
    sat_rows,
    stored_ids,
    summary,
    wait_for,
)


@pytest.mark.parametrize("ranks", [1, 2, 3, 16])
def test_any_number_of_ranks_gives_the_same_verdicts(out, ranks):
    result = harrow("run", LIST, "--out", out, "--evaluations", 400_000 * ranks, "--seed", 1, ranks=ranks)
    assert result.stdout.count("Broke 3 of 12") == 1
    assert sat_rows(out) == SAT_ROWS
    assert all(int(row["evaluations"]) > 0 for row in results(out))
    assert summary(out)["ranks"] == ranks
    assert_exports_counterexamples(out, LIST.parent)
    harrow("replay", out)


def test_each_rank_loads_only_its_shard(out, tmp_path):
    other = shutil.copy(MODEL, tmp_path / "other.onnx")
    (tmp_path / "list.csv").write_text(f"{MODEL},{HOLDS},1\n{other},{HOLDS},1\n" * 2)
    harrow("run", tmp_path / "list.csv", "--out", out, "--evaluations", 100_000, ranks=2)
    loaded = zip(*(column(out / "store.h5", f"tallies/{name}") for name in ("rank", "row")), strict=True)
    assert sorted(loaded) == [(0, 1), (0, 3), (1, 2), (1, 4)]


def test_a_rank_whose_specs_are_broken_takes_over_others(out):
    harrow("run", MODEL, BREAKS, BREAKS, HOLDS, HOLDS, "--out", out, "--evaluations", 4e6, ranks=2)
    names = ("rank", "row", "evaluations")
    tallies = zip(*(column(out / "store.h5", f"tallies/{name}") for name in names), strict=True)
    assert any(rank == 0 and row > 2 and evaluations > 1e6 for rank, row, evaluations in tallies)


def test_ranks_on_one_spec_trade_elites_and_share_its_budget(out):
    harrow("run", MODEL, HOLDS, "--out", out, "--spec-evaluations", 200_000, "--seed", 1, ranks=8)
    assert 200_000 <= summary(out)["evaluations"] <= 230_000
    assert summary(out)["seeds_imported"] > 0
    assert [row["status"] for row in results(out)] == ["survived"]
    assert sum(count > 5_000 for count in column(out / "store.h5", "tallies/evaluations")) == 8


@pytest.mark.parametrize(
    "flags",
    [
        ("--evaluations", 1000),
        ("--spec-evaluations", 2000, "--engine", "ort"),
        ("--spec-evaluations", 2000, "--strategy", "deephunter"),
    ],
)
def test_many_ranks_spend_a_small_budget_as_one_does(tmp_path, flags):
    for ranks in (0, 8):
        harrow("run", MODEL, HOLDS, "--out", tmp_path / str(ranks), *flags, "--seed", 1, ranks=ranks)
    assert [row["status"] for row in results(tmp_path / "8")] == ["survived"]
    assert summary(tmp_path / "8")["evaluations"] <= 1.3 * summary(tmp_path / "0")["evaluations"]


def test_ranks_on_one_spec_share_its_timeout(out, tmp_path):
    (tmp_path / "list.csv").write_text(f"{MODEL},{HOLDS},2\n")
    harrow("run", tmp_path / "list.csv", "--list-timeouts", "--out", out, "--threads", 1, ranks=4)
    assert 2 <= float(results(out)[0]["seconds"]) < 6


def test_each_rank_reports_the_time_that_it_searched(out):
    harrow("run", MODEL, HOLDS, "--out", out, "--evaluations", 1e6, ranks=2)
    work = json.loads(harrow("status", out, "--json").stdout)["useful_work"]["ranks"]
    assert [0 < rank["search_share"] < 1 for rank in work] == [True, True]
    assert [rank["evaluation_share"] for rank in work] == pytest.approx([0.5, 0.5], abs=0.05)


def test_ranks_on_one_spec_draw_different_numbers_and_count_distinct_findings(out):
    harrow("run", MODEL, BREAKS, "--out", out, "--per-spec", 500, "--seed", 1, ranks=3)
    assert set(column(out / "store.h5", "findings/rank")) == {0, 1, 2}
    assert len(set(stored_ids(out))) >= 500


@pytest.mark.parametrize(
    ("ranks", "engine", "pace"), [(0, "simd", "auto"), (3, "simd", "auto"), (2, "torch", "gpu")]
)
def test_a_budget_in_evaluations_repeats_exactly(tmp_path, ranks, engine, pace):
    def outcome(name, seed, threads):
        # Findings flow through many epochs, so they depend on every seed that is exchanged.
        flags = (
            "--evaluations",
            3e6 if engine == "simd" else 1e6,
            "--per-spec",
            4000,
            "--seed",
            seed,
            "--threads",
            threads,
        )
        flags += ("--device", "cpu", "--engine", engine, "--pace", pace)
        harrow("run", LIST, "--out", tmp_path / name, *flags, ranks=ranks)
        rows = [(row["evaluations"], row["best_margin"]) for row in results(tmp_path / name)]
        return sorted(stored_ids(tmp_path / name)), rows

    first = outcome("first", seed=1, threads=1)
    assert outcome("again", seed=1, threads=2) == first
    assert outcome("other", seed=2, threads=1) != first


def test_an_error_is_printed_once_and_is_the_exit_status(out):
    result = harrow("run", "absent.csv", "--out", out, ranks=3, status=2)
    assert result.stderr.count("absent.csv: cannot read") == 1


def test_tasks_that_do_not_know_of_each_other_are_refused(out):
    result = harrow("run", LIST, "--out", out, env={"SLURM_STEP_NUM_TASKS": "4"}, status=2)
    assert "srun --mpi=pmix" in result.stderr


def test_doctor_checks_every_rank_and_leaves_nothing(tmp_path):
    report = harrow("doctor", "--out", tmp_path, ranks=3).stdout
    for part in (
        "3 ranks",
        "rank 2 on ",
        "kernel: ok, by simd and torch",
        "all-reduce: ok",
        "all-gather: ok",
        "store: ok",
    ):
        assert part in report
    assert not list(tmp_path.iterdir())
    assert "cannot create" in harrow("doctor", "--out", MODEL, ranks=2, status=2).stderr


@pytest.mark.parametrize("budget", [("--time", 60), ("--evaluations", 1e5)])
def test_ranks_that_share_a_row_store_about_what_was_asked_for(out, budget):
    harrow(
        "run", MODEL, BREAKS, "--per-spec", 100, *budget, "--seed", 1, "--threads", 1, "--out", out, ranks=4
    )
    assert 100 <= summary(out)["violations"] <= 103


def test_the_first_status_counts_what_was_found_while_loading(out):
    specs = [BREAKS] * 600 + [HOLDS]
    with running("run", MODEL, *specs, "--time", 600, "--threads", 1, "--out", out, ranks=2):
        wait_for(lambda: (out / "status.json").exists())
        assert json.loads((out / "status.json").read_text())["sat"] > 0


def test_idle_cores_are_warned_of_and_slurms_count_is_kept_to(tmp_path):
    if len(os.sched_getaffinity(0)) != os.cpu_count() or os.cpu_count() == 1:
        pytest.skip("needs all of several cores")
    run = ("run", MODEL, BREAKS, "--device", "cpu", "--out")
    for policy in ("hwthread", "none"):
        said = harrow("-n", 1, "--bind-to", policy, "harrow", *run, tmp_path / policy, program="mpirun")
        assert ("use `mpirun --bind-to none`" in said.stderr) == (policy != "none")
    assert "with 1 thread" in harrow(*run, tmp_path / "slurm", env={"SLURM_CPUS_PER_TASK": "1"}).stderr
