"""Runs what the manual shows, page by page, on small files with the names that it uses."""

import os
import re
import shutil
import subprocess
import sys

import classifiers
import numpy as np
import pytest
from harness import BREAKS, DIGITS, ENVIRONMENT, MODEL, PATIENCE, ROOT, harrow, statuses
from PIL import Image

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"  # tests/wheel runs it
TASKS = ROOT / "docs/tasks.md"
# These need a cluster, a download or a whole build. tests/slurm, tests/package, tests/wheel, tests/pytorch
# and tests/compilers run them; here the files that they name must exist.
ELSEWHERE = re.compile(
    r"source scripts/env|(\w+=\S+ )?(scripts/(?!harrow)|tests/)|sbatch |cmake |micromamba |python -m pytest"
    r"|\S*harrow_environment|python -m harrow_analysis.paper runs/full|pip install |python3 -m venv "
    r"|.*harrow diff models (--backends iree|--job jobs/diff/compilers)"
)
NEEDS_PYTORCH = re.compile(r"\b(torch|module|loader)\b")
# Stand-ins that cut budgets and ranks down, and play Slurm.
MOCKS = {
    "harrow": """
        case $1 in
          run) set -- "$@" --time auto --evaluations 30000 --seed 1 ;;
          diff) set -- "$@" --time auto --evaluations 20 --seed 1 ;;
          sweep) [[ $2 != */full.ini ]] || set -- "$@" --list ;;
        esac
        exec {harrow} "${{@//\\/shared\\//}}"
    """,
    "mpirun": 'exec {mpirun} --oversubscribe -n 2 "${{@:3}}"',
    "srun": 'while [[ $1 == -* ]]; do shift; done; exec mpirun -n 2 "$@"',
    "sbatch": "true",
}


def blocks(page):
    return re.findall(r"^```(bash|python|ini)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A classifier of colour images with its data, and a spec on two networks."""
    folder = tmp_path_factory.mktemp("files")
    training, (images, labels) = ((np.repeat(x, 3, axis=1), y) for x, y in classifiers.digits())
    classifiers.train(folder / "net.onnx", *training)
    classifiers.save_data(folder / "train.npz", *training)
    classifiers.save_data(folder / "test.npz", images[:20], labels[:20])
    for i, (image, label) in enumerate(zip(images[:20], labels, strict=False)):
        (folder / f"images/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(folder / f"images/{label}/{i}.png")
    for file in (ROOT / "tests/cases/list-two-networks").glob("*/*"):
        shutil.copy(file, folder)
    return folder


@pytest.fixture
def desk(tmp_path, files):
    """A folder like a checkout, with a user's own files beside it."""
    for name in ("jobs", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copytree(DIGITS, tmp_path, dirs_exist_ok=True)
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    shutil.copy(MODEL, tmp_path / "model.onnx")
    shutil.copy(BREAKS, tmp_path / "spec.vnnlib")
    (tmp_path / "mocks").mkdir()
    for name, body in MOCKS.items():
        text = body.format(harrow=shutil.which("harrow"), mpirun=shutil.which("mpirun"))
        (tmp_path / "mocks" / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / "mocks" / name).chmod(0o755)
    return tmp_path


def execute(command, desk):
    env = os.environ | ENVIRONMENT | {"PATH": f"{desk}/mocks:{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=desk, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"


def follow(page, desk):
    for language, text in blocks(page):
        if language == "ini":
            (desk / "shown.ini").write_text(text)
            execute(["bash", "-c", "harrow sweep shown.ini --list"], desk)
        elif language == "python" and not NEEDS_PYTORCH.search(text):
            execute([sys.executable, "-c", text], desk)
        for line in text.splitlines() if language == "bash" else ():
            for file in re.findall(r"(?<![\w/])(?:scripts|tests|slurm|jobs|examples)/[\w./-]+", line):
                assert (ROOT / file).exists(), line
            if not ELSEWHERE.match(line):
                execute(["bash", "-c", line.removeprefix("scripts/")], desk)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p not in (TUTORIAL, TASKS)], ids=lambda page: page.name
)
def test_what_a_page_shows_works(page, desk):
    follow(page, desk)


def test_each_example_of_a_task_breaks_some_rows_and_not_all(desk):
    follow(TASKS, desk)
    runs = list((desk / "runs").iterdir())
    assert len(runs) == 8
    for run in runs:
        assert set(statuses(run)) == {"broken", "survived"}, run.name
        harrow("replay", run)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}, (
                    page.name,
                    anchor,
                )


def test_every_command_and_flag_is_in_the_manual_and_every_help_has_an_example():
    manual = "".join(page.read_text() for page in PAGES)
    commands = re.findall(r"^  ([a-z]+) ", harrow("--help").stdout, re.MULTILINE)
    assert len(commands) > 15
    for name in commands:
        text = harrow("help", name).stdout
        assert re.search(rf"\nExample:\n.*harrow {name} ", text)
        assert re.search(rf"`(harrow )?{name}\b", manual), name
        flags = re.findall(r"^  (--[\w-]+)", text, re.MULTILINE) if name != "supports" else []
        assert [flag for flag in flags if flag not in manual] == [], name
