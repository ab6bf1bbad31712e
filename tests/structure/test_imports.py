"""The modules in analysis/ import each other one way only."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGES = Path(__file__).resolve().parents[2] / "analysis"


def imports_in(root: Path) -> dict[str, set[str]]:
    """By module, those of `root` that it imports, also inside a function or for types only."""
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for file in root.glob("harrow*/**/*.py")
    }
    graph: dict[str, set[str]] = {module: set() for module in files}
    for module, file in files.items():
        package = ".".join(file.parent.relative_to(root).parts)
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                names = (f"{source}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in files else source for name in names}
    return {module: imported & files.keys() for module, imported in graph.items()}


def test_no_modules_import_each_other() -> None:
    order = list(TopologicalSorter(imports_in(PACKAGES)).static_order())
    assert order.index("harrow._errors") < order.index("harrow._program") < order.index("harrow._results")


def test_harrow_analysis_does_without_harrow() -> None:
    uses = {
        (module.split(".")[0], other.split(".")[0])
        for module, imported in imports_in(PACKAGES).items()
        for other in imported
    }
    assert {(user, used) for user, used in uses if user != used} == {("harrow", "harrow_analysis")}


@pytest.mark.parametrize("text", ["import harrow.a", "from . import a", "def f():\n  from harrow.a import x"])
def test_a_circle_would_be_noticed(tmp_path: Path, text: str) -> None:
    (tmp_path / "harrow").mkdir()
    (tmp_path / "harrow/a.py").write_text("import harrow.b")
    (tmp_path / "harrow/b.py").write_text(text)
    with pytest.raises(CycleError):
        TopologicalSorter(imports_in(tmp_path)).prepare()
