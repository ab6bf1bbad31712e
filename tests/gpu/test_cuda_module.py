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


def compile_for_a_gpu(preamble, kind, body):
    """As launch_items() would."""
    module = ctypes.CDLL(MODULE)  # NVRTC's functions are found through it
    source = f"""{preamble}
        using namespace harrow::kernels;
        extern "C" __global__ void run(const __grid_constant__ {kind} work, long item) {{ {body} }}"""
    flags = ("--std=c++20", "-default-device", "--gpu-architecture=sm_90", f"-I{ROOT / 'src'}")
    flags += ("--ptxas-options=--verbose", "--no-cache")
    options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 20)
    assert module.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"run", 0, None, None) == 0
    status = module.nvrtcCompileProgram(program, len(options), options)
    module.nvrtcGetProgramLog(program, log)
    assert status == 0, log.value.decode()
    assert " 0 bytes stack frame" in log.value.decode()


def test_each_fusion_compiles_for_a_gpu_and_stays_in_registers():
    texts = set(re.findall(rb"namespace harrow { inline auto fusion[^\0]*", Path(MODULE).read_bytes()))
    sources = "".join(file.read_text() for file in (ROOT / "src/torch").rglob("*.cpp"))
    assert len(texts) == sources.count("HARROW_FUSION(") > 0
    ways = ("Packed<Bfloat16>", "Repeated<float>", "Strided<Byte>", "Constant", "Absent") * 2
    for text in map(bytes.decode, texts):
        arguments = ", ".join(ways[: text.partition(")")[0].count("float")])
        runner = f"PackRunner<harrow::fusion, 8, 3, Packed<Bfloat16>, Packed<Byte>, {arguments}>"
        preamble = f'#include "torch/kernels/elements.h"\n{text}'
        compile_for_a_gpu(preamble, "Elements", f"{runner}(work, item).run();")


def test_each_kernel_of_a_layer_compiles_for_a_gpu_and_stays_in_registers():
    kernels = [
        (header.name, name)
        for header in (ROOT / "src/torch/kernels").glob("*.h")
        for name in re.findall(r'kName = "(\w+)"', header.read_text())
    ]
    assert kernels
    for header, name in kernels:
        for variant in ("Bfloat16, 8, Team<32>", "float, 1, Team<1>"):
            compile_for_a_gpu(f'#include "torch/kernels/{header}"', name, f"work.run<{variant}>(item);")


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
