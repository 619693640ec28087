"""Filling the HTML templates. Everything is escaped, so users' text stays text."""

import base64
import hashlib
from importlib.resources import files
from math import floor, isfinite, log10
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from landecho.version import __version__

_DASH = "\u2013"
_SCRIPTS = ("maps.js", "tables.js")


def figure_text(value: float | None, digits: int = 3) -> str:
    """A number to a few significant digits, without an exponent where one can be avoided."""
    if value is None or not isfinite(value):
        return _DASH
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(digits - 1 - floor(log10(abs(value))), 0) if value else 0}f}"


def render(template: str, **content: Any) -> str:
    templates = Environment(
        loader=PackageLoader("landecho.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "figure": figure_text,
        "percent": lambda share: _DASH if share is None else f"{100 * share:.1f}",
        "points": lambda share: f"{100 * share:+.1f}",
        "decimals": lambda value: _DASH if value is None else f"{value:.2f}",
        "count": "{:,}".format,
        "column_sums": lambda rows: list(map(sum, zip(*rows, strict=True))),
        "rows_of": lambda columns, marks: list(zip(*columns, map(int, marks), strict=True)),
    }
    stored: set[str] = set()

    def is_new(key: str) -> bool:
        was_stored = key in stored
        stored.add(key)
        return not was_stored

    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["is_new"] = is_new
    templates.globals["frame"] = templates.get_template("frame.html").module
    # The page lets only this script run, which it knows by its hash.
    script = "".join((files("landecho.report") / "templates" / name).read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(version=__version__, script=script, script_hash=digest, **content)
