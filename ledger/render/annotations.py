"""GitHub's workflow commands, which Gitea and Forgejo read too. Users' text stays text."""

import re

from ledger.records.spelling import printable


def annotation(level: str, message: str, **properties: object) -> str:
    """One line. `level` is `error`, `warning` or `notice`; empty properties are left out."""
    listed = ",".join(
        f"{name}={_escaped(str(value), ':,')}" for name, value in properties.items() if value
    )
    return f"::{level} {listed}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
    """The runner reads a command to the end of its line, and its properties up to `,` or `::`."""
    return printable(re.sub(f"[%\r\n{also}]", lambda found: f"%{ord(found[0]):02X}", text))
