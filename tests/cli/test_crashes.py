"""No kill and no full disk loses or doubles a finding that was saved."""

import itertools
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import (
    BREAKS,
    HOLDS,
    LIST,
    MODEL,
    assert_kept_once,
    harrow,
    published_ids,
    running,
    sat_rows,
    summary,
    wait_for,
    with_fault,
)

# Findings come in several segments, with checkpoints and compactions between them.
RUN = ("run", MODEL, BREAKS, HOLDS, "--evaluations", 4e4, "--per-spec", 2500, "--checkpoint-interval", 1e-3)
COMMON = ("--batch", 3, "--seed", 1, "--threads", 1, "--resume")


def run_with_fault(folder, fault, call):
    """Returns the run's result, and the kinds of call that were spoilt."""
    published = folder / "published"
    env = with_fault(fault, call, folder / "run*", published)
    result = harrow(*RUN, *COMMON, "--out", folder / "run", env=env, status=None)
    return result, {file.name.removeprefix("spoilt-") for file in published.glob("spoilt-*")}


def assert_recovers(folder):
    saved = published_ids(folder / "published")
    if saved:
        held = int(harrow("replay", folder / "run").stdout.split()[0])
        assert held >= len(saved)
    harrow(*RUN, *COMMON, "--out", folder / "run")
    assert_kept_once(saved, folder / "run")
    assert sat_rows(folder / "run") == [1]
    assert not list((folder / "run").rglob("*.tmp"))


def test_a_kill_before_each_write_sync_and_rename_in_turn(tmp_path):
    def crash(call):
        result, spoilt = run_with_fault(tmp_path / str(call), "kill", call)
        assert result.returncode == (-signal.SIGKILL if spoilt else 0), result.stderr
        assert_recovers(tmp_path / str(call))
        return spoilt

    kinds = set()
    with ThreadPoolExecutor(2) as pool:
        for call in itertools.count(1, 2):
            outcomes = list(pool.map(crash, (call, call + 1)))
            kinds.update(*outcomes)
            if not any(outcomes):  # the run makes fewer calls than this
                break
    print(f"killed before each of about {call - 1} calls")
    assert kinds == {"write", "fsync", "rename", "remove"}
    assert len(list((tmp_path / f"{call}/published").glob("a1-r0-??????.h5"))) >= 3


@pytest.mark.parametrize("call", [1, 9, 14, 22, 34])
def test_a_full_disk_is_status_3_and_keeps_what_was_saved(tmp_path, call):
    result, _ = run_with_fault(tmp_path, "full", call)
    assert result.returncode == 3
    assert "No space left on device" in result.stderr
    assert_recovers(tmp_path)


def test_kills_at_random_moments(out, request):
    """One run is killed and resumed again and again, on changing numbers of ranks."""
    chance = random.Random(1)
    saved = set()
    for kill in range(1, request.config.getoption("--kills") + 1):
        flags = ("--time", 1e6, "--per-spec", 400 * kill, "--checkpoint-interval", 0.05, "--resume")
        with running("run", LIST, "--out", out, *flags, ranks=chance.choice([0, 0, 2])):
            wait_for((out / f"segments/a{kill}-manifest.h5").exists)
            time.sleep(chance.uniform(0, 0.4))
        wait_for(lambda: not harrow("status", out).stdout.startswith("running"))
        saved |= published_ids(out / "segments")
        assert int(harrow("replay", out).stdout.split()[0]) == len(saved)
    harrow("merge", out)
    assert_kept_once(saved, out)
    assert summary(out)["violations"] == len(saved) > 0
    assert not (out / "segments").exists()
