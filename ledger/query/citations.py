"""The `citations` view: every record that a decision rests on, derived when it is asked for."""

from ledger.errors import LedgerError, warn
from ledger.query import lookup
from ledger.query.baselines import behind_baselines
from ledger.query.engine import literal
from ledger.query.evidence import Evidence
from ledger.query.session import Session
from ledger.query.tables import Tables
from ledger.records.canonical import Record
from ledger.records.decision import malformation
from ledger.storage.catalog import Snapshot

_NO_ROWS = "SELECT NULL::VARCHAR AS decision_id, NULL::VARCHAR AS record_id WHERE false"


def define_citations(session: Session) -> None:
    """One branch for each decision, so that a filter on `decision_id` prunes all the others."""
    decisions = {
        each.id: each.record
        for each in lookup.of_kind(session, "decision")
        if not malformation(each.record)
    }
    snapshot, tables = session.snapshot, session.tables

    def cited(decision_id: str) -> str:
        try:
            return _cited(snapshot, tables, decisions[decision_id])
        except (LedgerError, TypeError, AttributeError) as error:
            warn(f"the citations of decision {decision_id[:12]} cannot be derived: {error}")
            return ""

    session.connection.create_function("cited_by", cited, ["VARCHAR"], "VARCHAR", side_effects=True)
    branches = [
        f"SELECT {name}, unnest(string_split(nullif(cited_by({name}), ''), ' '))"
        for name in map(literal, decisions)
    ]
    session.connection.execute(f"CREATE VIEW citations AS {_union([_NO_ROWS, *branches])}")


def _cited(snapshot: Snapshot, tables: Tables, decision: Record) -> str:
    evidence = Evidence.from_stored(decision["evidence"])
    # Always a session of its own, since the caller's is in the middle of a query.
    heads = decision.get("heads", [])
    then = Session(snapshot, tables, heads, unseen=decision.get("absent", ()))
    cited = _ids(then, evidence)
    behind = behind_baselines(then, evidence)
    if behind.trials or behind.records:
        cited += _ids(Session(snapshot, tables, heads), behind)
    return " ".join(dict.fromkeys(cited))


def _ids(session: Session, evidence: Evidence) -> list[str]:
    (trials,) = session.column(f"SELECT list(id) FROM {evidence.trials_sql(session)}")
    return [*(trials or ()), *evidence.records, *evidence.decisions]


def _union(queries: list[str]) -> str:
    """Balanced, since DuckDB limits how deep a statement may be."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])}) UNION ALL ({_union(queries[half:])})"
