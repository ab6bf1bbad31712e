"""What the compiler cannot see from one source file: names that clash, and which folder may include which."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "src"


def sources_of(file):
    """A batch includes its sources."""
    return (
        map(Path, re.findall(r'#include "(.*)"', file.read_text())) if file.parent.name == "Unity" else [file]
    )


COMMANDS = {
    source: shlex.split(entry["command"])
    for entry in json.loads(Path(os.environ["HARROW_BUILD"], "compile_commands.json").read_text())
    for source in sources_of(Path(entry["file"]))
}


def errors_in(text, like, *flags):
    """What the compiler says of `text`, with the flags of the source file `like`."""
    command = COMMANDS[SOURCES / like]
    command = [*command[: command.index("-o")], *flags, "-fsyntax-only", "-xc++", "-"]
    return subprocess.run(
        command, input=text, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}
    ).stderr


def test_no_two_headers_define_one_name():
    """Types in source files are private to them, which clang-tidy's misc-use-internal-linkage sees to."""
    headers = sorted(set(SOURCES.rglob("*.h")) - {SOURCES / "torch/cuda/aten_cuda.h"})  # it needs CUDA's
    includes = [f'#include "{header}"' for header in headers]
    # The clash at the end shows that one would be noticed.
    text = "\n".join([*includes, "namespace harrow { struct Sweep {}; }"])
    module = COMMANDS[SOURCES / "torch/entries.cpp"]
    libtorch = [f"-isystem{module[i + 1]}" for i, word in enumerate(module) if word == "-isystem"]
    errors = errors_in(text, "model/onnx_file.cpp", f"-I{SOURCES}", "-fopenmp-simd", *libtorch)
    assert re.findall(r"error: (.*)", errors) == ["redefinition of 'struct harrow::Sweep'"]


@pytest.mark.parametrize(
    ("source", "header", "visible"),
    [
        ("fuzz/loader.cpp", "records/worker.h", True),
        ("fuzz/loader.cpp", "cluster/solo.h", False),
        ("fuzz/loader.cpp", "store/run_folder.h", False),
        ("search/row.cpp", "fuzz/loader.h", False),
        ("diagnose/case.cpp", "search/corpus.h", False),
        ("engine/choice.cpp", "torch/cuda/cuda.h", False),
    ],
)
def test_a_folder_sees_only_those_that_it_names(source, header, visible):
    assert (SOURCES / header).exists()
    text = f'#if __has_include("{header}")\n#error visible\n#else\n#error hidden\n#endif'
    assert re.findall("error: #error (.*)", errors_in(text, source)) == ["visible" if visible else "hidden"]


def layers():
    """By folder, from the top, those that it uses."""
    found = re.findall(r"^harrow_layer\((\w+)(.*?)\)", (SOURCES / "CMakeLists.txt").read_text(), re.M | re.S)
    return {name: set(text.partition("USES")[2].partition("P")[0].split()) for name, text in found}


def test_no_folder_depends_on_one_below_it():
    order = list(layers())
    assert set(order) == {folder.name for folder in SOURCES.iterdir() if folder.is_dir()} - {"torch"}
    for place, (name, uses) in enumerate(layers().items()):
        assert uses <= set(order[:place]), name
    assert "search" in layers()["fuzz"]


def test_only_the_last_four_folders_see_the_options():
    files = [file for file in SOURCES.rglob("*") if file.suffix in (".h", ".cpp")]
    sees = re.compile(r'"harrow/(options|run)\.h"|\bOptions\b')
    folders = {file.relative_to(SOURCES).parts[0] for file in files if sees.search(file.read_text())}
    assert folders == {"options", "workflow", "api", "cli"}


def test_only_the_module_includes_libtorch_cuda_or_nccl():
    foreign = re.compile(r'^#include (<(ATen/|c10/|torch/|cuda|nccl|nvrtc)|"\.\./)', re.MULTILINE)
    files = [file for file in SOURCES.rglob("*") if file.suffix in (".h", ".cpp")]
    assert {file.relative_to(SOURCES).parts[0] for file in files if foreign.search(file.read_text())} == {
        "torch"
    }
