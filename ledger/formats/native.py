"""Our own JSON Lines: one trial's fields to a line, or stored records as they stand."""

from ledger.formats.base import Format
from ledger.records.trial import FIELDS
from ledger.sources.source import Source


def _recognise(source: Source) -> bool:
    first = source.first_object
    if first.keys() == {"id", "record"}:
        return True
    if first:
        return "case_id" in first and ("outcome" in first or first.keys() <= FIELDS.keys())
    # A bad first line should be reported as such.
    opening = source.head.partition("\n")[0]
    return opening.startswith("{") and '"case_id"' in opening


FORMAT = Format(
    name="ledger",
    recognise=_recognise,
    read=lambda source, options: source.json_lines(),
    numbered=True,
    free_rows=True,
    line_by_line=True,
)
