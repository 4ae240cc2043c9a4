"""Stored decisions as they stand now: whether they are stale, and what they cite."""

from collections.abc import Iterable, Iterator

import attrs
import orjson

from ledger.decisions.decision import Decision, from_record
from ledger.errors import LedgerError, counted, shown
from ledger.query import arrivals, lookup
from ledger.query.columns import listed
from ledger.query.engine import literal_rows, statement
from ledger.query.evidence import Evidence
from ledger.query.session import Row, Session
from ledger.records.batch import ancestry
from ledger.records.canonical import Record
from ledger.records.decision import malformation
from ledger.records.trial import SUBJECT


def find_decision(session: Session, decision_id: str) -> Decision:
    found = lookup.find(session, decision_id)
    decision = from_record(found.id, found.record)
    return attrs.evolve(decision, stale=Staleness(session).of(found.record))


def list_decisions(session: Session, limit: int | None) -> list[Row]:
    staleness = Staleness(session)
    return [
        row
        | {name: row["record"].get(name) for name in ("rule", "verdict")}
        | {"stale": [] if row["retracted"] else staleness.of(row["record"])}
        for row in arrivals.records(session, "decision", limit)
    ]


def cited_records(session: Session, ids: Iterable[str]) -> dict[str, Record]:
    rows = session.tuples(f"SELECT id, record FROM internal.lines WHERE id IN {literal_rows(ids)}")
    return {record_id: orjson.loads(record) for record_id, record in rows}


class Staleness:
    """Only batches that a decision has not seen can date it, and most hold nothing that could."""

    def __init__(self, session: Session) -> None:
        self._session = session
        batches = "SELECT DISTINCT batch FROM internal.lines WHERE"
        self._retracting = set(session.column(f"{batches} kind = 'retraction'"))
        self._stamped = set(session.column(f"{batches} series_identity IS NOT NULL"))

    def of(self, decision: Record) -> list[str]:
        """Why the decision is stale; nothing if it is not."""
        if fault := malformation(decision):
            return [f"it cannot be read: {fault}"]
        seen = ancestry(self._session.snapshot.history.batches, decision.get("heads", ()))
        try:
            evidence = Evidence.from_stored(decision["evidence"])
            reasons = [] if self._retracting <= seen else [*self._retracted(decision, evidence)]
            if self._stamped - seen or any(each.scheme for each in evidence.trials):
                reasons += self._moved(evidence, seen)
            return reasons
        except (LedgerError, TypeError, AttributeError) as error:
            return [f"its evidence cannot be derived: {error}"]

    def _retracted(self, decision: Record, evidence: Evidence) -> Iterator[str]:
        session = self._session
        named = session.column(
            "SELECT id FROM internal.retracted"
            " UNION SELECT id FROM internal.standing WHERE standing = 'retracted'"
        )
        then = session.as_of(decision.get("heads", ()), decision.get("absent", ()))
        gone = then.column(
            f"SELECT id FROM {evidence.trials_sql(then)} WHERE id IN {literal_rows(named)}"
        )
        gone += {decision["policy"], *evidence.records, *evidence.decisions}.intersection(named)
        if gone:
            why = "; ".join(
                dict.fromkeys(
                    str(each.record.get("reason"))
                    for each in lookup.retractions_of(session, gone)[:3]
                )
            )
            yield f"it rests on {counted(len(gone), 'retracted record')}: {why}"

    def _moved(self, evidence: Evidence, seen: set[str]) -> Iterator[str]:
        query = statement(
            "moved",
            trials=evidence.trials_sql(self._session),
            seen=literal_rows(seen),
            subject=listed(SUBJECT),
        )
        if cases := self._session.column(query):
            example = shown(cases[0], 200)
            yield f"the identity of {counted(len(cases), 'case')} has moved, such as {example}"
