"""Key the stored trials under each scheme, and see what that gains and costs.

The costs are pooling across a change, and resetting across none.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ledger.errors import require_whole, warn
from ledger.query.columns import listed, series_id
from ledger.query.engine import literal
from ledger.query.rekeying import KEYABLE
from ledger.query.selection import Selection, failing_letters
from ledger.query.session import Session
from ledger.records.trial import SUBJECT
from ledger.series.past import CaseAtCommit, past_identities
from ledger.series.project import Project
from ledger.series.registry import Registry
from ledger.series.scheme import Scheme
from ledger.stats.tests import fisher_drop, holm

ALPHA = 0.05


class Tally(NamedTuple):
    passed: int
    trials: int

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.passed + other.passed, self.trials + other.trials)


class Shift(NamedTuple):
    series: int
    at: int
    """The first commit of the later part, as an index into the series."""
    before: Tally
    after: Tally
    p_value: float


class _Group(NamedTuple):
    """The graded trials of one case and subject, at one commit, with one stamp."""

    commit_sha: str
    case_id: str
    file: str | None
    stamped: str | None
    subject_id: str
    subject: dict[str, Any]
    passed: int
    trials: int


def backtest(
    session: Session,
    project: Project,
    schemes: Sequence[Scheme],
    selection: Selection,
    *,
    min_trials: int,
    ungradable: str,
) -> dict[str, Any]:
    require_whole(1, min_trials=min_trials)
    groups = _groups(session, selection, ungradable)
    if not groups:
        warn("no graded trial names its commit; import with --commit or --here")
    tried = (CaseAtCommit(group.commit_sha, group.case_id, group.file) for group in groups)
    past = past_identities(project, schemes, tried, bumps=project.registry.backtests_see_bumps)
    stamped = _judge(groups, (group.stamped for group in groups), project.registry, min_trials)
    rows = []
    for scheme, identities in zip(schemes, past.identities, strict=True):
        keyed = (identities.get((group.commit_sha, group.case_id)) for group in groups)
        rows.append({"scheme": scheme.name, **_judge(groups, keyed, project.registry, min_trials)})
    return {
        "trials": sum(group.trials for group in groups),
        "revisions": past.revisions,
        "missing": past.missing,
        "shallow": past.shallow,
        "blocking": sum(map(project.registry.blocks, {group.case_id for group in groups})),
        "as_stamped": stamped.pop("qualifying"),
        "stamped_costs": stamped,
        "schemes": rows,
    }


def _groups(session: Session, selection: Selection, ungradable: str) -> list[_Group]:
    """Oldest first."""
    graded = ", ".join(map(literal, "P" + failing_letters(ungradable)))
    rows = session.tuples(
        f"SELECT commit_sha, case_id, min(labels['file']), series_identity,"
        f" {series_id(SUBJECT)}::VARCHAR AS subject_id,"
        f" struct_pack({listed(SUBJECT, '{0} := any_value({0})')}),"
        " count(*) FILTER (outcome = 'passed'), count(*)"
        f" FROM {selection.sql(session)}"
        f" WHERE {KEYABLE} AND NOT cached AND upper(outcome[1]) IN ({graded})"
        " GROUP BY commit_sha, case_id, series_identity, subject_id"
        " ORDER BY min((happened_at, received_at, line)), commit_sha, case_id, subject_id,"
        " series_identity"
    )
    return [_Group(*row) for row in rows]


def _judge(
    groups: list[_Group], identities: Iterable[str | None], registry: Registry, min_trials: int
) -> dict[str, Any]:
    by_series: defaultdict[tuple[str, str, str], list[_Group]] = defaultdict(list)
    for group, identity in zip(groups, identities, strict=True):
        if identity:
            by_series[group.case_id, group.subject_id, identity].append(group)
    keys, members = list(by_series), list(by_series.values())
    tallies = [[Tally(group.passed, group.trials) for group in each] for each in members]
    in_turn: defaultdict[tuple[str, str], list[Tally]] = defaultdict(list)
    for (case_id, subject_id, _), each in zip(keys, tallies, strict=True):
        in_turn[case_id, subject_id].append(reduce(Tally.plus, each))
    qualifying = {
        case_id
        for (case_id, _), totals in in_turn.items()
        if registry.blocks(case_id) and any(each.trials >= min_trials for each in totals)
    }
    return {
        "qualifying": len(qualifying),
        "series": len(keys),
        "resets": len(keys) - len(in_turn),
        "quiet_resets": sum(map(_quiet_resets, in_turn.values())),
        "shifts": [
            {
                "case_id": keys[shift.series][0],
                "series_identity": keys[shift.series][2],
                **members[shift.series][0].subject,
                "commit_sha": members[shift.series][shift.at].commit_sha,
                "passed_before": shift.before.passed,
                "graded_before": shift.before.trials,
                "passed_after": shift.after.passed,
                "graded_after": shift.after.trials,
                "p_value": shift.p_value,
            }
            for shift in shifts(tallies)
        ],
    }


def shifts(every_series: Sequence[Sequence[Tally]]) -> list[Shift]:
    """The series, each a tally for every commit in turn, whose pass rate demonstrably moves.

    Each is cut where its two parts differ most. Fisher's p-value there is multiplied by the
    number of cuts that could have been chosen, and Holm's correction runs across the series.
    """
    cuts = [_sharpest(index, each) for index, each in enumerate(every_series) if len(each) > 1]
    adjusted = holm([cut.p_value for cut in cuts])
    return [cut._replace(p_value=p) for cut, p in zip(cuts, adjusted, strict=True) if p < ALPHA]


def _quiet_resets(in_turn: Sequence[Tally]) -> int:
    """How many series of one case show no difference from the one before."""
    return sum(_two_sided(before, after) >= ALPHA for before, after in pairwise(in_turn))


def _sharpest(index: int, commits: Sequence[Tally]) -> Shift:
    *heads, whole = accumulate(commits, Tally.plus)

    def contrast(cut: int) -> float:
        """Proportional to the chi-squared statistic."""
        head = heads[cut]
        excess = head.passed * whole.trials - whole.passed * head.trials
        return excess**2 / (head.trials * (whole.trials - head.trials))

    cut = max(range(len(heads)), key=contrast)
    before = heads[cut]
    after = Tally(whole.passed - before.passed, whole.trials - before.trials)
    return Shift(index, cut + 1, before, after, min(1.0, len(heads) * _two_sided(before, after)))


def _two_sided(one: Tally, other: Tally) -> float:
    excess = one.passed * other.trials - other.passed * one.trials
    if not excess:
        return 1.0
    higher, lower = (one, other) if excess > 0 else (other, one)
    return min(1.0, 2 * fisher_drop(*higher, *lower))
