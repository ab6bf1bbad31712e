"""In a batch, a source sees its neighbours' headers, so the compiler cannot miss an #include."""

import functools
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = [ROOT / "src", ROOT / "include", ROOT / "tests"]
NOT_CODE = re.compile(
    r"#include <[^>]*>|"
    r'\nTEST\w*\([^)]*\)|R"(\w*)\(.*?\)\1"|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\])\'',
    re.DOTALL,
)
# A type, a function or a constant, by what stands before or after its name.
KEYWORDS = r"struct|(?:enum )?class|enum|typename\.*|using|namespace"
DECLARATION = rf"(?:{KEYWORDS}) (\w+)|(?<!return)[\w>&*\]] (\w+)(?:[({{),;]| [=:])"


def included_by(text):
    names = re.findall(r'^#include "(.*)"', text, re.MULTILINE)
    return {folder / name for name in names for folder in FOLDERS if (folder / name).exists()}


@functools.cache
def words_through(header):
    text = header.read_text()
    return frozenset(re.findall(r"\w+", NOT_CODE.sub("", text))).union(*map(words_through, included_by(text)))


def declared_in(lines):
    found = (match for line in lines for match in re.findall(DECLARATION, line))
    return {kind or other for kind, other in found}


@functools.cache
def public_names():
    """Those that the project's headers declare outside any class."""
    texts = (NOT_CODE.sub("", file.read_text()) for folder in FOLDERS[:2] for file in folder.rglob("*.h"))
    lines = (
        line
        for text in texts
        for line in text.splitlines()
        if re.match(r"(?!namespace|template)[\w\[]", line)
    )
    return {name for line in lines for found in re.findall(DECLARATION, line)[:1] for name in found if name}


def unseen_names(text):
    """The project's names that `text` uses, and that neither it nor any of its headers has."""
    code = NOT_CODE.sub("", text)
    used = set(re.findall(r"(?<![\w.>:])([A-Z]\w+|k[A-Z]\w+|\w+(?=\())", code)) & public_names()
    return used.difference(declared_in(code.splitlines()), *map(words_through, included_by(text)))


def test_each_source_includes_the_headers_of_the_names_that_it_uses():
    sources = [file for folder in FOLDERS for file in folder.rglob("*.cpp")]
    kernels = [file for file in sources if "HWY_TARGET_INCLUDE" in file.read_text()]  # in no batch
    unseen = {file: unseen_names(file.read_text()) for file in sources if file not in kernels}
    assert {str(file): names for file, names in unseen.items() if names} == {}


def test_a_missing_include_is_noticed():
    text = (ROOT / "src/search/examination.cpp").read_text()
    assert unseen_names(text.replace('#include "problem/details.h"', "")) == {"complete"}
    assert unseen_names("Stopwatch clock;") == {"Stopwatch"}
