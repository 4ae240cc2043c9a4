"""Every stored trial of one run, whether or not it counts."""

from collections.abc import Iterator

import orjson

from ledger.query.engine import literal
from ledger.query.reader import Reader
from ledger.records.canonical import Record


def run_trials(reader: Reader, run_id: str) -> Iterator[tuple[Record, bool]]:
    """Each trial with its `id`, and whether it is retracted, in order of attempt and retry."""
    if reader.is_empty():
        return
    rows = reader.session().tuples(
        "SELECT DISTINCT attempt, retry, id, record, id IN (SELECT id FROM internal.retracted)"
        f" FROM internal.lines WHERE is_trial AND run_id = {literal(run_id)} ORDER BY ALL"
    )
    for _, _, trial_id, record, is_retracted in rows:
        yield orjson.loads(record) | {"id": trial_id}, is_retracted
