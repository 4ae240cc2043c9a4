"""What making and reading decisions needs to know of the store."""

from collections import defaultdict
from collections.abc import Iterable

import orjson

from ledger.query.columns import listed
from ledger.query.engine import literal, literal_rows, statement
from ledger.query.evidence import Evidence
from ledger.query.lookup import Stored, records_by_id
from ledger.query.session import Session
from ledger.records.batch import ancestry
from ledger.records.decision import malformation
from ledger.records.trial import SUBJECT


def newest_decisions(session: Session, rule: str, name: str | None = None) -> list[Stored]:
    """A rule's newest unretracted decision for each `figures.name`, or for one, in order of id."""
    is_named = "true" if name is None else f"about[2] = {literal(name)}"
    rows = session.tuples(
        "SELECT id, record FROM (SELECT id, record, received_at, line,"
        " json_extract_string(record, ['rule', '$.figures.name']) AS about FROM internal.lines"
        " WHERE kind = 'decision' AND id NOT IN (SELECT id FROM internal.retracted))"
        f" WHERE about[1] = {literal(rule)} AND {is_named} QUALIFY row_number() OVER"
        " (PARTITION BY about[2] ORDER BY received_at DESC, line DESC, id) = 1 ORDER BY id"
    )
    found = (Stored(each, orjson.loads(record)) for each, record in rows)
    return [each for each in found if not malformation(each.record)]


def unfollowed_decisions(session: Session, rule: str, but_method: str = "") -> list[Stored]:
    """A rule's unretracted decisions that no other of their `figures.name` follows, in order of id.

    Those whose `figures.method` is `but_method` are left out first.
    """
    rows = session.tuples(
        "SELECT about[2], id, batch FROM (SELECT id, batch, json_extract_string(record,"
        " ['rule', '$.figures.name', '$.figures.method']) AS about FROM internal.lines"
        " WHERE kind = 'decision' AND id NOT IN (SELECT id FROM internal.retracted))"
        f" WHERE about[1] = {literal(rule)} AND about[2] IS NOT NULL"
        f" AND about[3] IS DISTINCT FROM {literal(but_method)}"
    )
    held = {each: session.snapshot.history.batches[each] for each in session.batches}
    parents: dict[str, set[str]] = defaultdict(set)
    for name, _, batch in rows:
        parents[name].update(held[batch].parents)
    followed = {name: ancestry(held, batches) for name, batches in parents.items()}
    last = records_by_id(session, {each for name, each, at in rows if at not in followed[name]})
    return [Stored(each, last[each]) for each in sorted(last) if not malformation(last[each])]


def moved_cases(session: Session, evidence: Evidence, seen_batches: Iterable[str]) -> list[str]:
    """The cases whose newest trials have an identity that none in those batches has."""
    trials, seen = evidence.trials_sql(session), literal_rows(seen_batches)
    return session.column(statement("moved", trials=trials, seen=seen, subject=listed(SUBJECT)))
