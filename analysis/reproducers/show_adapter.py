"""Shows the finding in note.json. It fails, or never ends, for as long as the difference is there."""

import runpy

from compilation import compiled
from finding import HERE, MODEL, NOTE, check, load

# Where a compiler must depart from its plainest settings, which adapter.py declares.
SETTINGS: list[str] = []

# An import would go by cached bytecode, which can outlive an edit.
adapter = runpy.run_path(str(HERE / "adapter.py"))
model = MODEL.read_bytes()
if NOTE["mode"] != "outputs":
    check(adapter[NOTE["mode"]](model, load("X"), load("direction")))
elif "load" in adapter:
    check(adapter["load"](model)(load("X")))
else:
    calls = (HERE / "network.py").read_text() if "compile_calls" in adapter else ""
    check(compiled(adapter, model, calls, SETTINGS)(load("X")))
