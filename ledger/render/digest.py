"""A triage digest as Markdown."""

from ledger.render.markdown import code, table
from ledger.triage.digest import Digest
from ledger.triage.sections import Field, Row, Section, headline, sections, shallow_note

_MOST_CHARS = 200


def digest_markdown(digest: Digest, limit: int | None) -> str:
    """With at most `limit` rows in a table."""
    notes = filter(None, [headline(digest, code), shallow_note(digest)])
    tables = (_section(section, limit) for section in sections(digest))
    return "\n\n".join(["## Triage", *notes, *tables]) + "\n"


def _section(section: Section, limit: int | None) -> str:
    rows = section.rows[: limit or None]
    fields = [field for field in section.fields if any(map(field.cell, rows))]
    cells = ([_cell(field, row) for field in fields] for row in rows)
    text = f"### {section.title}\n\n{table([field.title for field in fields], cells)}"
    more = len(section.rows) - len(rows)
    return f"{text}\n\nAnd {more:,} more." if more else text


def _cell(field: Field, row: Row) -> str:
    text = field.cell(row)
    if field.kind in ("number", "prose"):
        return text.replace("<", "&lt;")
    return code(text if len(text) <= _MOST_CHARS else f"{text[:_MOST_CHARS]}…")
