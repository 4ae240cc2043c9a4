"""Which batches hold what, for those who send or fetch only some of them."""

from collections.abc import Collection

from ledger.query.engine import literal, one_of
from ledger.query.session import Session


def batches_of_kinds(session: Session, *kinds: str) -> set[str]:
    if not any(kind in kinds for kind, _ in session.tables.kinds):
        return set()
    query = f"SELECT DISTINCT batch FROM internal.lines WHERE {one_of('kind', kinds)}"
    return set(session.column(query))


def newest_runs(
    session: Session, batches: Collection[str], limit: int
) -> list[tuple[str | None, str | None, str | None, list[str]]]:
    """The id, commit and branch of runs, each with the batches that add or retract its trials."""
    among = one_of("batch", batches)
    touches = (
        "SELECT run_id, commit_sha, branch, batch, received_at FROM internal.lines"
        f" WHERE is_trial AND {among}"
    )
    if ("retraction", 1) in session.tables.kinds:
        touches += (
            " UNION ALL SELECT run_id, commit_sha, branch, batch, received_at FROM"
            " (SELECT unnest(targets) AS id, batch, received_at FROM internal.lines"
            f" WHERE kind = 'retraction' AND {among}) JOIN"
            " (SELECT id, run_id, commit_sha, branch FROM internal.lines WHERE is_trial) USING (id)"
        )
    return session.tuples(
        f"SELECT run_id, commit_sha, branch, list(DISTINCT batch) FROM ({touches}) GROUP BY ALL"
        f" ORDER BY max(received_at) DESC, run_id DESC LIMIT {limit}"
    )


def holds_other_runs(session: Session, run_id: str | None) -> bool:
    other = f"run_id IS DISTINCT FROM {literal(run_id)}" if run_id else "true"
    return bool(session.tuples(f"SELECT 1 FROM internal.lines WHERE is_trial AND {other} LIMIT 1"))
