"""Fills in templates/. Every value is escaped, and a name that was not given is an error."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from harrow_analysis.report.wording import count_of, number, percent, thousands

FOLDER = Path(__file__).parent


def render(template: str, /, **values: object) -> str:
    """Templates also get `style` and `script`, which are all that they may mark as `safe`."""
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count_of": count_of,
        "number": number,
        "percent": percent,
        "thousands": thousands,
    }
    # The table of specs may have tens of thousands of rows.
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = (FOLDER / "specs.js").read_text(encoding="utf-8")
    return environment.get_template(template).render(
        style=(FOLDER / "style.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
