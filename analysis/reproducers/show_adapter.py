"""Shows the finding in note.json. It fails, or never ends, for as long as the difference is there."""

import adapter
from compiler_settings import resolved
from finding import HERE, MODEL, NOTE, check, load

# Where a compiler must depart from its plainest settings, which adapter.py declares.
SETTINGS: list[str] = []

model = MODEL.read_bytes()
if NOTE["mode"] != "outputs":
    check(getattr(adapter, NOTE["mode"])(model, load("X"), load("direction")))
elif hasattr(adapter, "load"):
    check(adapter.load(model)(load("X")))
else:
    settings = resolved(getattr(adapter, "SETTINGS", {}), SETTINGS)
    if hasattr(adapter, "compile_model"):
        check(adapter.compile_model(model, settings)(load("X")))
    else:
        check(adapter.compile_calls((HERE / "network.py").read_text(), model, settings)(load("X")))
