"""What baselines need to know of the store: which batches hold what, and what was taken back."""

from collections.abc import Collection
from typing import NamedTuple

from ledger.query.engine import literal, literal_rows, one_of
from ledger.query.retractions import with_twins
from ledger.query.session import Session
from ledger.storage.blobs import Blobs


class Place(NamedTuple):
    """Where a record stands."""

    kind: str
    id: str
    batch: str


def places_of_kinds(session: Session, *kinds: str) -> list[Place]:
    """Every record of these kinds, retracted or not."""
    if not any((kind, 1) in session.tables.kinds for kind in kinds):
        return []
    rows = session.remembered(
        f"SELECT DISTINCT kind, id, batch FROM internal.lines WHERE {one_of('kind', kinds)}"
        " AND v = 1 ORDER BY ALL"
    )
    return [Place(*row) for row in rows]


def places_retracted_in(session: Session, batches: Collection[str]) -> set[tuple[str, str]]:
    """The kind and batch of what these batches' retractions name. Both are "" for the unknown."""
    named = session.column(
        "SELECT DISTINCT unnest(targets) FROM internal.lines"
        f" WHERE kind = 'retraction' AND {one_of('batch', batches)}"
    )
    return set(
        session.tuples(
            "SELECT DISTINCT coalesce(kind, ''), coalesce(batch, '')"
            f" FROM {literal_rows(with_twins(session, named))} AS named(id)"
            " LEFT JOIN internal.lines USING (id)"
        )
    )


def batches_retracting(session: Session, *kinds: str) -> set[str]:
    """The batches with a retraction that names a record of one of these kinds."""
    return set(
        session.column(
            "SELECT batch FROM (SELECT batch, unnest(targets) AS id FROM internal.lines"
            " WHERE kind = 'retraction')"
            f" WHERE id IN (SELECT id FROM internal.lines WHERE {one_of('kind', kinds)})"
        )
    )


def refused_runs(session: Session, rule: str, batches: Collection[str]) -> set[str]:
    """The runs that a rule's decisions in these batches did not pass, with no rerun to come."""
    return set(
        session.column(
            "SELECT unnest(json_extract_string(record, '$.question.runs[*]')) FROM internal.lines"
            f" WHERE kind = 'decision' AND {one_of('batch', batches)}"
            f" AND (record ->> 'rule') = {literal(rule)} AND (record ->> 'verdict') <> 'pass'"
            " AND NOT json_exists(record, '$.figures.rerun')"
            " AND id NOT IN (SELECT id FROM internal.retracted)"
        )
    )


def blob_bytes(session: Session, blob_id: str) -> bytes:
    return b"".join(Blobs(session.snapshot.layout).read(blob_id))
