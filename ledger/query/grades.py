"""Read trials through a second grader's verdicts. No stored trial changes."""

from collections.abc import Iterable

import orjson

from ledger.errors import NotFoundError, shown, suggestion
from ledger.query.engine import literal, literal_rows, statement
from ledger.query.lookup import Stored
from ledger.query.session import Session
from ledger.records.values import clean_name


def verdicts(grader: str) -> str:
    """A subquery with `grade`, `graded_trial`, and the verdict as `graded_outcome` and so on."""
    return f"({statement('verdicts', grader=literal(clean_name(grader) or ''))})"


def regraded(trials: str, grader: str) -> str:
    """The trials that the grader has judged, with its verdicts. Stored decisions replay this."""
    return (
        "(SELECT trial.* REPLACE (graded_outcome AS outcome, graded_message AS message,"
        " graded_scores AS scores, graded_counts AS counts,"
        " if(graded_outcome = outcome, failure_class, NULL) AS failure_class)"
        f" FROM {trials} AS trial JOIN {verdicts(grader)} ON graded_trial = id)"
    )


def in_force(session: Session, grader: str, trial_ids: Iterable[str]) -> dict[str, Stored]:
    """The grader's verdict on each of these trials that has one."""
    rows = session.tuples(
        f"SELECT graded_trial, grade, record FROM {verdicts(grader)} JOIN internal.lines"
        f" ON kind = 'grade' AND id = grade WHERE graded_trial IN {literal_rows(trial_ids)}"
    )
    return {trial: Stored(grade, orjson.loads(record)) for trial, grade, record in rows}


def require_grader(session: Session, grader: str | None) -> None:
    if grader is None:
        return
    known = session.column(
        "SELECT DISTINCT record->>'grader' AS grader FROM internal.lines WHERE kind = 'grade'"
        " AND grader NOTNULL AND id NOT IN (SELECT id FROM internal.retracted) ORDER BY 1"
    )
    if clean_name(grader) not in known:
        others = f"; there are {', '.join(map(shown, known[:8]))}" if known else ""
        hint = suggestion(grader, known) or others
        raise NotFoundError(f"no trial has a verdict from the grader {shown(grader)}{hint}")
