"""A decision as the library hands it out: read from its record, and checked for staleness."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from ledger.decisions.retracted_text import RetractedText
from ledger.decisions.rule import Finding
from ledger.errors import InputError, LedgerError, counted, shown
from ledger.query import grades, log, lookup
from ledger.query.baselines import behind_baselines, named_baselines
from ledger.query.decisions import moved_cases
from ledger.query.engine import literal_rows
from ledger.query.evidence import Evidence
from ledger.query.log import batches_holding
from ledger.query.retractions import retracted_ids, retractions_of
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.records.batch import ancestry
from ledger.records.canonical import Record
from ledger.records.decision import malformation


@attrs.frozen(kw_only=True)
class Decision:
    id: str
    rule: str
    verdict: str
    summary: str
    figures: dict[str, Any]
    findings: list[Finding]
    omitted: dict[str, int]
    """How many findings of each verdict are not in `findings`. A fresh decision has them all."""
    caveats: list[str]
    """Retractions in the evidence, and a verdict that rests on how ungradable trials count."""
    question: dict[str, Any]
    policy: str
    rule_version: int
    decided_at: str
    heads: list[str]
    evidence: dict[str, Any]
    """Its `count` and `digest`, and what it takes to derive it."""
    stored: bool
    """False after a dry run, unless a stored decision says the same."""
    stale: list[str] = attrs.field(factory=list)
    """Why it no longer speaks for the store as it is now."""

    # Users hold this object, so these two reach up to layers that nothing else here may import.
    @property
    def ok(self) -> bool:
        """Whether the verdict is a yes: its command would exit with 0."""
        from ledger.rules.registry import verdicts_of

        return verdicts_of(self.rule, self.rule_version).is_yes(self.verdict)

    def _repr_html_(self) -> str:
        from ledger.render.notebook import decision_html

        return decision_html(self)


def from_record(
    record_id: str,
    record: Record,
    *,
    stored: bool = True,
    findings: Sequence[Record] | None = None,
) -> Decision:
    """`findings` are all of them, where the record keeps only some."""
    if fault := malformation(record):
        raise InputError(f"the decision {record_id} cannot be read: {fault}")
    return Decision(
        id=record_id,
        rule=record["rule"],
        verdict=record["verdict"],
        summary=record["summary"],
        figures=record.get("figures", {}),
        findings=[
            Finding(**{name: each[name] for name in attrs.fields_dict(Finding) if name in each})
            for each in findings or record.get("findings", ())
        ],
        omitted={} if findings else record.get("omitted", {}),
        caveats=_caveats(record),
        question=record.get("question", {}),
        policy=record["policy"],
        rule_version=record["rule_version"],
        decided_at=record["decided_at"],
        heads=record.get("heads", []),
        evidence=record["evidence"],
        stored=stored,
    )


def find_decision(session: Session, decision_id: str) -> Decision:
    found = lookup.find(session, decision_id)
    decision = from_record(found.id, RetractedText(session).withheld_from(found.record))
    return attrs.evolve(decision, stale=Staleness(session).of(found.record))


def list_decisions(session: Session, limit: int | None) -> list[Row]:
    staleness, retracted = Staleness(session), RetractedText(session)
    return [
        row
        | {"record": retracted.withheld_from(row["record"])}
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
        heads, behind = decision.get("heads", ()), behind_baselines(session, evidence)
        records = [decision["policy"], *evidence.records, *evidence.decisions, *behind.records]
        gone = named.intersection(records)
        # A baseline also stands for batches that the decision's own store lacked.
        for rested_on, absent in ((evidence, decision.get("absent", ())), (behind, ())):
            if rested_on.trials:
                then = session.as_of(heads, absent)
                trials = f"SELECT id FROM {rested_on.trials_sql(then)}"
                gone.update(then.column(f"{trials} WHERE id IN {literal_rows(named)}"))
                for grader in {each.grader for each in rested_on.trials if each.grader}:
                    used = grades.in_force(then, grader, then.column(trials)).values()
                    gone.update(each.id for each in used if each.id in named)
        if gone:
            retractions = retractions_of(session, gone)[:3]
            why = "; ".join(dict.fromkeys(str(each.record.get("reason")) for each in retractions))
            yield f"it rests on {counted(len(gone), 'retracted record')}: {why}"

    def _moved(self, evidence: Evidence, seen: set[str]) -> Iterator[str]:
        baselines = named_baselines(self._session, evidence).values()
        mains = [Selection(**each.get("selection", {})) for each in baselines]
        if cases := moved_cases(self._session, Evidence([*mains, *evidence.trials]), seen):
            example = shown(cases[0], 200)
            yield f"the identity of {counted(len(cases), 'case')} has moved, such as {example}"


def _caveats(record: Record) -> list[str]:
    caveats = [
        f"retraction {each['id'][:12]} took {counted(each['trials'], 'trial')} out of the "
        f"evidence: {each['reason']}"
        for each in record.get("retractions", ())
    ]
    if more := record.get("more_retractions"):
        caveats.append(f"{counted(more, 'smaller retraction')} took out more")
    if other := record.get("otherwise"):
        way = "counted as failures" if other["ungradable"] == "fail" else "were left out"
        caveats.append(f"the verdict would be {other['verdict']} if ungradable trials {way}")
    return caveats
