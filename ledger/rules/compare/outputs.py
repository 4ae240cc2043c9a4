"""The outputs behind a comparison."""

from ledger.decisions.decision import Decision, find_decision
from ledger.errors import InputError
from ledger.query import lookup, outputs
from ledger.query.arms import Arms
from ledger.query.evidence import Evidence
from ledger.query.metrics import Metric
from ledger.query.selection import check_limit
from ledger.query.session import Row, Session


def outputs_of(session: Session, given: Decision | str, limit: int | None) -> list[Row]:
    """A row for a trial; for a comparison, one for each arm of each case that moved."""
    if isinstance(given, Decision):
        return _of_comparison(session, given, limit)
    found = lookup.find(session, given)
    if found.record["kind"] == "trial":
        return [outputs.of_trial(session, found)]
    if found.record["kind"] == "decision":
        return _of_comparison(session, find_decision(session, found.id), limit)
    raise InputError(f"only a trial or a comparison has outputs, not a {found.record['kind']}")


def _of_comparison(session: Session, decision: Decision, limit: int | None) -> list[Row]:
    check_limit(limit)
    if decision.rule != "compare":
        raise InputError(f"only a trial or a comparison has outputs, not a {decision.rule}")
    moves: dict[str, str] = {}
    for move in ("regressed", "improved"):
        cases = [each.subject for each in decision.findings if each.verdict == move]
        moves |= dict.fromkeys(cases[: limit or None], move)
    if not moves:
        return []
    selection = Evidence.from_stored(decision.evidence).trials[0]
    names = [decision.question["baseline"], decision.question["challenger"]]
    # A dry run stores no policy, so the field that was compared is known by its values.
    by = next(field for field, values in (selection.where or {}).items() if values == names)
    direction = "lower" if decision.figures["lower_is_better"] else "higher"
    metric = Metric.parse(decision.figures["metric"], direction)
    then = session.as_of(decision.heads)
    rows = outputs.of_moves(session, then, Arms(selection, by, names), metric, moves)
    called = decision.question.get("called", {})
    titles = {name: f"{title} ({name[:8]})" for name, title in called.items()}
    return [row | {"arm": titles.get(row["arm"], row["arm"])} for row in rows]
