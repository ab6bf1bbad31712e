"""One rank for each GPU. Slurm's binding and harrow are real; the driver and the LibTorch module pretend."""

import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from onnx import helper
from slurm_cluster import SCRIPTS, Job, Slurm
from slurm_runs import summary

GPUS = SCRIPTS / "gpus.sbatch"
USABLE = {"PRETEND_USABLE_GPUS": "1"}


def submit(slurm: Slurm, *arguments: object, **variables: str) -> Job:
    pretender = Path(shutil.which("harrow")).parents[1] / "pretend_gpu/libcuda.so.1"
    pretence = {"LD_LIBRARY_PATH": str(pretender.parent), "HARROW_TORCH_MODULE": str(pretender)}
    return slurm.submit(*arguments, HARROW_MAX_RESTARTS="1", **pretence, **variables)


@pytest.fixture(autouse=True)
def job_file(tmp_path: Path) -> None:
    """Only ONNX Runtime runs this model, so a rank takes its GPU but computes nothing there."""
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 1, 1])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1])
    graph = helper.make_graph([helper.make_node("Det", ["x"], ["y"])], "determinant", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, tmp_path / "m.onnx")
    (tmp_path / "p.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= 0 X_0 1)) (assert (>= Y_0 0.9))"
    )
    (tmp_path / "a.csv").write_text("m.onnx,p.vnnlib,1\n")
    (tmp_path / "a.ini").write_text("input=a.csv\nevaluations=100\nthreads=1\ndevice=cpu\n")


@pytest.mark.parametrize(
    ("options", "gpus", "bound"),
    [
        ([], 4, False),
        (["--gpus-per-node=2"], 2, False),
        (["--gpus-per-node=2", "--ntasks-per-node=2", "--gpus-per-task=1"], 2, True),
        (["--gpus-per-node=2", "--ntasks-per-gpu=1"], 2, False),
        (["--gpus-per-node=1", "--exclusive"], 1, False),
    ],
)
def test_every_rank_has_a_gpu_of_its_own(slurm: Slurm, options: list[str], gpus: int, bound: bool) -> None:
    job = submit(slurm, "--nodelist=node1,node2", *options, GPUS, "a.ini", "--out=run", **USABLE)
    assert job.outcome() == ("COMPLETED", 0, 0)
    run = slurm.folder / "run"
    assert (summary(run)["ranks"], summary(run)["sat"]) == (2 * gpus, 1)
    status = subprocess.run(["harrow", "status", run], capture_output=True, text=True, check=True).stdout
    # A rank that sees only its own GPU calls it cuda:0. NCCL needs each to see its neighbours' too.
    assert sorted(re.findall(r"rank \d+ on (.*\)), as of", status)) == [
        f"node{node}, cuda:{0 if bound else gpu} (GPU {gpu})" for node in (1, 2) for gpu in range(gpus)
    ]


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["--gpus-per-node=2", GPUS, "a.ini"], {}, "no GPU: cuda:0 (Tesla V100) has compute capability 7.0"),
        (
            ["--gpus-per-node=1", GPUS, "a.ini", "--engine=torch"],
            {"PRETEND_LIBTORCH": "2.11"},
            "was built for LibTorch 2.10",
        ),
        (["--gpus=1", SCRIPTS / "one-node.sbatch", "a.ini", "--device=cuda"], {}, "--device cuda: no GPU: "),
    ],
)
def test_gpus_that_cannot_be_used_fail_the_job_once(
    slurm: Slurm, arguments: list[object], variables: dict[str, str], message: str
) -> None:
    job = submit(slurm, *arguments, **variables)
    assert job.outcome() == ("FAILED", 3, 0)
    assert job.log().count(message) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([GPUS], "usage: sbatch"),
        (["--ntasks-per-node=2", GPUS, "a.ini"], "4 tasks do not match its 8 GPUs"),
        (["--gres=gpu:2", GPUS, "a.ini"], "give sbatch --gpus-per-node=2"),
        (["--gpus-per-node=0", GPUS, "a.ini"], "asks for no GPU"),
        ([GPUS, "a.ini", "--device", "auto"], "runs only on GPUs"),
    ],
)
def test_a_mistake_is_named(slurm: Slurm, arguments: list[object], message: str) -> None:
    job = submit(slurm, *arguments, **USABLE)
    assert job.outcome() == ("FAILED", 2, 0)
    assert message in job.log()
