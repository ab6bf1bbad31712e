"""Shows the finding in note.json. It fails, or never ends, for as long as the difference is there."""

import adapter
from finding import MODEL, NOTE, check, load

if NOTE["mode"] == "outputs":
    check(adapter.load(MODEL.read_bytes())(load("X")))
else:
    check(getattr(adapter, NOTE["mode"])(MODEL.read_bytes(), load("X"), load("direction")))
