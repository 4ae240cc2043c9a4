"""Find stored decisions, and tell whether they are stale."""

from collections.abc import Iterator

import attrs

from ledger.decisions.decision import Decision, from_record
from ledger.errors import LedgerError, counted, shown
from ledger.query import log, lookup
from ledger.query.decisions import moved_cases
from ledger.query.engine import literal_rows
from ledger.query.evidence import Evidence
from ledger.query.log import batches_holding
from ledger.query.retractions import retracted_ids, retractions_of
from ledger.query.session import Row, Session
from ledger.records.batch import ancestry
from ledger.records.canonical import Record
from ledger.records.decision import malformation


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
        for row in log.records(session, "decision", limit)
    ]


class Staleness:
    """Only batches that a decision has not seen can date it, and most hold nothing that could."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._retracting = batches_holding(session, "kind = 'retraction'")
        self._stamped = batches_holding(session, "series_identity IS NOT NULL")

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
        named = retracted_ids(session)
        then = session.as_of(decision.get("heads", ()), decision.get("absent", ()))
        gone = then.column(
            f"SELECT id FROM {evidence.trials_sql(then)} WHERE id IN {literal_rows(named)}"
        )
        gone += {decision["policy"], *evidence.records, *evidence.decisions}.intersection(named)
        if gone:
            retractions = retractions_of(session, gone)[:3]
            why = "; ".join(dict.fromkeys(str(each.record.get("reason")) for each in retractions))
            yield f"it rests on {counted(len(gone), 'retracted record')}: {why}"

    def _moved(self, evidence: Evidence, seen: set[str]) -> Iterator[str]:
        if cases := moved_cases(self._session, evidence, seen):
            example = shown(cases[0], 200)
            yield f"the identity of {counted(len(cases), 'case')} has moved, such as {example}"
