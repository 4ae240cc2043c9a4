"""How far two graders agree on the same trials."""

import attrs

from ledger.query.grades import require_grader
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.stats.rates import cohens_kappa

_GRADED = "NOT cached AND outcome IN ('passed', 'failed')"


def agreement(session: Session, selection: Selection, against: str | None) -> Row:
    """The selection's grader, against another or else the trials' own verdicts."""
    require_grader(session, selection.grader)
    require_grader(session, against)
    ours, theirs = (
        f"(SELECT id, case_id, outcome FROM {each.sql(session)} WHERE {_GRADED})"
        for each in (selection, attrs.evolve(selection, grader=against))
    )
    both = (
        "(SELECT ours.case_id, id AS trial, ours.outcome, theirs.outcome AS against"
        f" FROM {ours} AS ours JOIN {theirs} AS theirs USING (id))"
    )
    ((trials, passed, passed_against, ungraded),) = session.tuples(
        "SELECT count(*), count(*) FILTER (outcome = 'passed'),"
        f" count(*) FILTER (against = 'passed'), (SELECT count(*) FROM {theirs}) - count(*)"
        f" FROM {both}"
    )
    differing = session.rows(f"FROM {both} WHERE outcome <> against ORDER BY case_id, trial")
    agreed = trials - len(differing)
    return {
        "grader": selection.grader,
        "against": against,
        "trials": trials,
        "agreed": agreed,
        "kappa": cohens_kappa(trials, agreed, passed, passed_against),
        "ungraded": ungraded,
        "differing": differing,
    }
