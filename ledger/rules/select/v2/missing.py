"""Give every contender the same cases, where some lack a value on some."""

from collections.abc import Collection, Sequence
from statistics import median_low

from ledger.query.for_rules import Session, literal_rows
from ledger.rules.compare.v1.cells import Cell, read_cells
from ledger.rules.select.v1.facts import Candidate, Contest, read_totals
from ledger.rules.select.v1.scoring import case_share
from ledger.rules.select.v2.policy import SelectPolicy

_NOBODY = -1


def valued_cases(candidate: Candidate, policy: SelectPolicy) -> set[str]:
    metrics = list(enumerate(policy.metrics()))
    return {
        case
        for case, cells in candidate.cases.items()
        if all(case_share(cells, metric, place) for place, metric in metrics)
    }


def keep_only(
    session: Session,
    policy: SelectPolicy,
    contest: Contest,
    contenders: Sequence[Candidate],
    cases: Collection[str],
) -> None:
    """Budgets and violations still count wherever they happened."""
    totals = [Candidate(each.name) for each in contest.candidates]
    trials = f"(FROM {contest.trials} WHERE case_id IN {literal_rows(cases)})"
    read_totals(session, trials, policy, totals)
    by_name = {each.name: each for each in totals}
    for each in contenders:
        within = by_name[each.name]
        each.cases = {case: cells for case, cells in each.cases.items() if case in cases}
        each.graded, each.passed, each.ungradable = within.graded, within.passed, within.ungradable
        each.escalated, each.median_duration_s = within.escalated, within.median_duration_s


def fail_on(candidate: Candidate, failures: dict[str, Cell]) -> None:
    cases = candidate.cases | {case: [cell] for case, cell in failures.items()}
    candidate.cases = dict(sorted(cases.items()))
    candidate.graded += sum(cell.trials for cell in failures.values())


def failures_on(
    session: Session, policy: SelectPolicy, contest: Contest, cases: Collection[str]
) -> dict[str, Cell]:
    """For each case, what the usual number of trials earns if all are ungradable, and so fail."""
    made = f"FROM {contest.trials} WHERE case_id IN {literal_rows(cases)}"
    usual = median_low(
        sum(cell.trials for cell in cells)
        for each in contest.candidates
        for cells in each.cases.values()
    )
    tries = max(usual, *(metric.k or 1 for metric in policy.metrics()))
    forfeit = f"{_NOBODY} AS arm, 'ungradable' AS outcome, NULL AS counts"
    one_each = f"SELECT DISTINCT ON (case_id) * REPLACE ({forfeit}) {made} ORDER BY case_id, id"
    # The real trials come too, since a forfeit misses as much gold as they had.
    trials = f"({made} UNION ALL SELECT forfeits.* FROM ({one_each}) AS forfeits, range({tries}))"
    cells = read_cells(session, trials, policy.by, policy.metrics(), "fail", pool=contest.fresh)
    return {cell.case_id: cell for cell in cells if cell.arm == _NOBODY}
