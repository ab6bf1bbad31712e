"""What a module that was built with CUDA shows without a GPU. HARROW_TORCH_MODULE names it."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from harness import LIST, ROOT, SAT_ROWS, harrow, sat_rows

MODULE = os.environ["HARROW_TORCH_MODULE"]


def test_it_links_cuda_and_nccl_and_has_all_their_symbols():
    libraries = subprocess.check_output(["ldd", MODULE], text=True)
    assert all(name in libraries for name in ("libtorch_cuda", "libcudart", "libnccl"))
    ctypes.CDLL(MODULE, os.RTLD_NOW)


def test_doctor_lists_the_architectures_of_its_kernels(tmp_path):
    assert re.search(
        r"LibTorch: ok, .* for .*\bsm_90\b", harrow("doctor", "--device", "cpu", cwd=tmp_path).stdout
    )


def test_the_chunk_kernel_compiles_for_an_a100_and_an_h100_without_spills(tmp_path):
    report = harrow("doctor", "--device", "cpu", cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    found = re.findall(
        r"chunk kernel: compiles for (\w+), with \d+ registers, 0 bytes spilled and 0 on", report
    )
    assert found == ["sm_80", "sm_90"], report


def test_the_text_of_each_fusion_compiles_for_a_gpu():
    module = ctypes.CDLL(MODULE)  # NVRTC's functions are found through it
    texts = re.findall(rb"[^\0]*template <typename T> T harrow_[^\0]*", Path(MODULE).read_bytes())
    sources = "".join(file.read_text() for file in (ROOT / "src/torch").rglob("*.cpp"))
    assert len(set(texts)) == sources.count("HARROW_FUSION(") > 0
    options = (ctypes.c_char_p * 3)(b"--std=c++17", b"-default-device", b"--gpu-architecture=sm_90")
    for text in texts:
        name, parameters = re.search(rb"T (harrow_\w+)\((.*?)\)", text).groups()
        call = b"%s<float>(%s)" % (name, b",".join([b"*x"] * parameters.count(b"float")))
        program = ctypes.c_void_p()
        source = text + b"__global__ void run(float* x) { *x = %s; }" % call
        assert module.nvrtcCreateProgram(ctypes.byref(program), source, name, 0, None, None) == 0
        assert module.nvrtcCompileProgram(program, len(options), options) == 0, name


def test_it_searches_on_the_cpu(tmp_path):
    harrow(
        "run",
        LIST,
        "--engine",
        "torch",
        "--device",
        "cpu",
        "--seed",
        1,
        "--evaluations",
        1e5,
        "--out",
        tmp_path,
    )
    assert sat_rows(tmp_path) == SAT_ROWS


def test_a_driver_that_cuda_cannot_use_is_passed_over(tmp_path):
    env = {"LD_LIBRARY_PATH": str(ROOT / "build/cpu/pretend_gpu")}
    result = harrow("run", LIST, "--seed", 1, "--evaluations", 1e5, "--out", tmp_path, env=env)
    assert "passing over a GPU: LibTorch's CUDA says" in result.stderr
    assert sat_rows(tmp_path) == SAT_ROWS
