"""Shows the finding in note.json. It fails, or never ends, for as long as the difference is there."""

import adapter
from compilation import compiled
from finding import HERE, MODEL, NOTE, check, load

# Where a compiler must depart from its plainest settings, which adapter.py declares.
SETTINGS: list[str] = []

model = MODEL.read_bytes()
if NOTE["mode"] != "outputs":
    check(getattr(adapter, NOTE["mode"])(model, load("X"), load("direction")))
elif hasattr(adapter, "load"):
    check(adapter.load(model)(load("X")))
else:
    calls = (HERE / "network.py").read_text() if hasattr(adapter, "compile_calls") else ""
    check(compiled(vars(adapter), model, calls, SETTINGS)(load("X")))
