"""The LibTorch and MPI modules: when they are loaded, and what happens without one that fits."""

import json
import re
import shutil
from pathlib import Path

import onnx
import pytest
from harness import BREAKS, LIST, MODEL, SAT_ROWS, harrow, sat_rows, summary
from onnx import helper

PRETENDER = Path(shutil.which("harrow")).parents[1] / "pretend_gpu/libcuda.so.1"
MISSING = {"HARROW_TORCH_MODULE": "/no/such/module.so"}
WITH_A_GPU = {"LD_LIBRARY_PATH": str(PRETENDER.parent), "CUDA_VISIBLE_DEVICES": "0"}
WITH_USABLE_GPUS = WITH_A_GPU | {
    "HARROW_TORCH_MODULE": str(PRETENDER),
    "PRETEND_USABLE_GPUS": "1",
    "CUDA_VISIBLE_DEVICES": "0,1",
}
# So small a batch stays on the CPU, though each rank takes a GPU.
BESIDE_THE_GPU = ("--batch", 16, "--threads", 1)
BUDGET = ("--seed", 1, "--evaluations", 100_000)


@pytest.mark.parametrize(
    ("flags", "loaded"), [((), False), (("--engine", "ort"), False), (("--engine", "torch"), True)]
)
def test_libtorch_is_loaded_only_when_it_is_needed(out, flags, loaded):
    env = WITH_A_GPU | {"CUDA_VISIBLE_DEVICES": "", "LD_DEBUG": "files"}
    result = harrow("run", MODEL, BREAKS, "--out", out, *BUDGET, *flags, env=env)
    assert sat_rows(out) == [1]
    assert ("libtorch_cpu" in result.stderr) == loaded


@pytest.mark.parametrize(("ranks", "loaded"), [(0, False), (2, True)])
def test_mpi_is_loaded_only_under_a_launcher(out, tmp_path, ranks, loaded):
    env = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    harrow("run", MODEL, BREAKS, "--out", out, *BUDGET, ranks=ranks, env=env)
    assert sat_rows(out) == [1]
    logs = [file.read_text() for file in tmp_path.glob("loaded.*")]
    assert {"libmpi.so" in log for log in logs if "libonnxruntime" in log} == {loaded}


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_program_that_starts_mpi_itself_keeps_it(out, ranks):
    harrow(LIST, out, ranks=ranks, program="starts_mpi")
    assert (sat_rows(out), summary(out)["ranks"]) == (SAT_ROWS, max(ranks, 1))


def test_a_rank_without_the_mpi_module_names_it_and_does_not_run_alone(out, tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(shutil.which("harrow"), tmp_path / "bin")
    env = {"PATH": str(tmp_path / "bin"), "PMIX_RANK": "0"}
    result = harrow("run", LIST, "--out", out, *BUDGET, env=env, status=3)
    assert f"the MPI module {tmp_path}/lib/harrow/libharrow_mpi.so does not load" in result.stderr
    assert not out.exists()


@pytest.mark.parametrize("engine", ["auto", "simd", "ort"])
def test_the_other_engines_work_without_it(out, engine):
    result = harrow("run", LIST, "--out", out, "--engine", engine, *BUDGET, env=MISSING)
    assert sat_rows(out) == SAT_ROWS
    assert "LibTorch" not in result.stderr


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (("run", LIST, "--engine", "torch"), 3),
        (("run", LIST, "--device", "cuda"), 3),
        (("diff", "ops", "--backends", "ort,torch"), 2),
        (("diff", "grads", "--backends", "simd,torch-engine"), 2),
    ],
)
def test_what_needs_it_says_how_to_get_it_and_makes_no_folder(out, command, status):
    result = harrow(*command, "--out", out, env=MISSING | WITH_A_GPU, status=status)
    assert "/no/such/module.so is missing" in result.stderr
    assert "harrow-build-torch" in result.stderr
    assert not out.exists()


def test_bench_and_doctor_go_on_without_it(tmp_path):
    result = harrow("bench", MODEL, "--json", "--time", 0.001, env=MISSING)
    assert list(json.loads(result.stdout)["engines"]) == ["simd"]
    assert "harrow-build-torch" in result.stderr
    checks = harrow("doctor", env=MISSING, cwd=tmp_path).stdout
    assert "LibTorch: none, as the LibTorch module /no/such/module.so is missing" in checks
    assert "kernel: ok, by simd on cpu" in checks


def test_a_very_large_model_has_gradients_without_the_module(tmp_path):
    layers = 33  # together too large for a tile of lanes
    ports = [
        [helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, 2**20])] for i in (0, layers)
    ]
    graph = helper.make_graph(
        [helper.make_node("Tanh", [f"x{i}"], [f"x{i + 1}"]) for i in range(layers)], "deep", *ports
    )
    model = tmp_path / "m.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), model)
    assert "engine: simd" in harrow("inspect", model, env=MISSING).stdout


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"PRETEND_SOURCES": "0123456789ab"}, "was built from other sources of Harrow (0123456789ab, where"),
        ({"PRETEND_LIBTORCH": "2.11"}, "was built for LibTorch 2.10, which is now 2.11"),
        ({"HARROW_TORCH_MODULE": str(LIST)}, "does not load"),
        ({"HARROW_TORCH_MODULE": str(PRETENDER.parents[1] / "lib/libharrow.so")}, "is some other library"),
    ],
)
def test_a_module_that_does_not_fit_is_refused_by_name(out, env, cause):
    env = {"HARROW_TORCH_MODULE": str(PRETENDER)} | env
    result = harrow("run", LIST, "--out", out, "--engine", "torch", env=env, status=3)
    assert f"{env['HARROW_TORCH_MODULE']} {cause}" in result.stderr


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"HARROW_TORCH_MODULE": str(PRETENDER)}, "cuda:0 (Tesla V100) has compute capability 7.0"),
        (MISSING, "a GPU needs LibTorch"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_passed_over_with_the_reason(tmp_path, env, cause):
    result = harrow("run", LIST, "--out", tmp_path / "a", *BUDGET, ranks=2, env=WITH_A_GPU | env)
    assert sat_rows(tmp_path / "a") == SAT_ROWS
    assert result.stderr.count(f"note: passing over a GPU: {cause}") == 1
    refused = harrow("doctor", "--device", "cuda", env=WITH_A_GPU | env, cwd=tmp_path, status=3)
    assert f"--device cuda: no GPU: {cause}" in refused.stderr


def test_a_run_too_short_for_a_gpu_to_start_stays_on_the_cpu_and_says_so(out):
    result = harrow("run", MODEL, BREAKS, "--out", out, "--time", 3, env=WITH_A_GPU | {"LD_DEBUG": "files"})
    assert "note: passing over a GPU: it would take most of --time to start" in result.stderr
    assert "libtorch_cpu" not in result.stderr
    assert sat_rows(out) == [1]


@pytest.mark.parametrize(("choice", "notes"), [("auto", 1), ("mpi", 0)])
def test_ranks_exchange_through_mpi_where_nccl_does_not_start_or_is_not_wanted(out, choice, notes):
    how = {"ranks": 2, "env": WITH_USABLE_GPUS | {"PRETEND_NCCL": "refuses"}}
    result = harrow("run", LIST, "--out", out, *BUDGET, *BESIDE_THE_GPU, "--collectives", choice, **how)
    assert sat_rows(out) == SAT_ROWS
    assert result.stderr.count("note: ranks exchange through MPI, as NCCL finds no network") == notes


def test_a_rank_that_freezes_inside_nccl_is_named_by_one_that_was_waiting_for_its_gpu(out):
    how = {"ranks": 2, "env": WITH_USABLE_GPUS | {"PRETEND_NCCL": "freezes"}}
    result = harrow("run", LIST, "--out", out, *BUDGET, *BESIDE_THE_GPU, "--rank-timeout", 2, status=3, **how)
    assert re.search(r"no answer for \d+ s from rank 1 ", result.stderr)


@pytest.mark.parametrize(
    ("budget", "repeatable"),
    [(("--evaluations", 1e5), True), (("--evaluations", 1e5, "--time", 60), True), (("--time", 60), False)],
)
def test_a_gpu_keeps_to_repeatable_kernels_just_under_a_budget_of_work(out, budget, repeatable):
    result = harrow("run", MODEL, BREAKS, "--out", out, *budget, *BESIDE_THE_GPU, env=WITH_USABLE_GPUS)
    assert ("pretend GPU: repeatable" in result.stderr) == repeatable


@pytest.mark.parametrize(("flags", "on_gpu"), [((), True), (("--coverage", "nc"), False)])
def test_many_cores_give_way_to_a_gpu_only_if_the_chunk_kernel_can_serve(out, flags, on_gpu):
    arguments = (MODEL, BREAKS, "--out", out, *BUDGET, "--threads", 96, *flags)
    result = harrow("run", *arguments, env=WITH_USABLE_GPUS, status=3 if on_gpu else 0)
    assert ("the pretend GPU was chosen" in result.stderr) == on_gpu
