"""Fill the templates, and put the styles, scripts and data inside the page."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
import orjson
from markupsafe import Markup

from ledger.render import html

_STYLES = ("theme.css", "layout.css", "charts.css", "triage.css", "evals.css")
_SCRIPTS = (
    "data.js",
    "elements.js",
    "cases.js",
    "failures.js",
    "timeline.js",
    "decision.js",
    "main.js",
)


def assemble(**content: Any) -> bytes:
    templates = html.environment(jinja2.PackageLoader(__package__, "page"))
    templates.filters |= {
        "as_data": _as_data,
        "fragment": lambda link: f"#{link[0]}={quote(link[1], safe='')}",
        "minute": lambda time: time[:16].replace("T", " "),
        "steps": _steps,
    }
    script = f'"use strict";\n{_joined(_SCRIPTS)}'
    page = templates.get_template("report.html").render(
        style=Markup(_joined(_STYLES)),
        script=Markup(script),
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **content,
    )
    return page.encode(errors="replace")


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((files(__package__) / "page" / name).read_text("utf-8") for name in names)


def _as_data(value: object) -> Markup:
    """JSON in which no text can close the script element that holds it."""
    return Markup(orjson.dumps(value).replace(b"<", rb"\u003c").decode())


def _steps(shares: Sequence[float]) -> str:
    """A backtest's line, in percent of its chart: each share holds until the next revision."""
    return " ".join(
        f"{100 * edge / len(shares):.2f},{100 - 100 * share:.2f}"
        for place, share in enumerate(shares)
        for edge in (place, place + 1)
    )
