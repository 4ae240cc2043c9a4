"""Read each candidate's trials from the store."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import attrs

from ledger.decisions.rule import Question
from ledger.errors import InputError, counted, shown, suggestion
from ledger.query.for_rules import (
    FRESH,
    Arms,
    Evidence,
    Metric,
    Session,
    distinct,
    field_sql,
    grouping_field,
    literal,
    require,
)
from ledger.rules.compare.v1.cells import Cell, read_cells
from ledger.rules.select.v1.cascade import COLUMNS, parse_condition, replayed
from ledger.rules.select.v1.policy import Cascade, SelectPolicy

_MOST_CANDIDATES = 200
_CITES = 10


@attrs.define
class Candidate:
    name: str
    stages: list["Candidate"] = attrs.Factory(list)
    """Only a cascade has stages."""
    excluded: str | None = None
    """The policy's reason."""
    needs: dict[str, str] = attrs.Factory(dict)
    """By field, as the policy states it."""
    cases: dict[str, list[Cell]] = attrs.Factory(dict)
    graded: int = 0
    passed: int = 0
    ungradable: int = 0
    escalated: int = 0
    median_duration_s: float | None = None
    cites: list[str] = attrs.Factory(list)
    peaks: dict[str, tuple[float, str]] = attrs.Factory(dict)
    """By field, the most that it used and the trial that did."""
    violations: dict[str, tuple[int, list[str]]] = attrs.Factory(dict)
    """By name, how many trials hit it, and some of them."""


class Contest(NamedTuple):
    """A trial's `arm` is the place of its candidate."""

    candidates: list[Candidate]
    fresh: str
    """A subquery of the recorded trials that are evidence."""
    trials: str
    """The same, with those of cascades."""


def gather(
    session: Session, policy: SelectPolicy, question: Question, at: datetime
) -> tuple[Evidence, list[Candidate]]:
    evidence, roster = enrol(session, policy, at)
    return evidence, read_contest(session, policy, evidence, roster).candidates


def enrol(session: Session, policy: SelectPolicy, at: datetime) -> tuple[Evidence, "Roster"]:
    """The single candidates: those that have trials, and those that the policy names."""
    arms = Arms(policy.selection(at), policy.by, policy.candidates)
    evidence = Evidence([arms.chosen() if policy.candidates else arms.selection])
    roster = Roster(session, arms, evidence.trials_sql())
    tried = list(roster.candidates)
    check_spelling("exclude", policy.exclude, tried)
    for name, reason in policy.exclude.items():
        roster.named(name).excluded = reason
    for budget in policy.budget:
        check_spelling("budget.needs", budget.needs, tried)
        for name, amount in budget.needs.items():
            roster.named(name).needs[budget.field] = amount
    return evidence, roster


def read_contest(
    session: Session, policy: SelectPolicy, evidence: Evidence, roster: "Roster"
) -> Contest:
    for cascade in policy.cascade:
        roster.add(cascade)
    candidates = list(roster.candidates.values())

    names = ", ".join(literal(each.name) for each in candidates if not each.stages)
    arm = f"list_position([{names}]::VARCHAR[], {grouping_field(policy.by)}) - 1"
    recorded = f"(SELECT *, {arm} AS arm FROM {evidence.trials_sql()} WHERE {arm} NOTNULL)"
    fresh = f"(FROM {recorded} WHERE {FRESH})"
    require(session, fresh, [*policy.metrics(), *unscored_metrics(policy)])
    trials = with_cascades(fresh, policy, candidates)
    for cell in read_cells(
        session, trials, policy.by, policy.metrics(), policy.ungradable, pool=fresh
    ):
        candidates[cell.arm].cases.setdefault(cell.case_id, []).append(cell)
    read_totals(session, trials, policy, candidates)
    read_violations(session, recorded, candidates)
    hit = [name for each in candidates for name in each.violations]
    check_spelling("disqualify", policy.disqualify or (), hit)
    return Contest(candidates, fresh, trials)


def check_spelling(key: str, named: Collection[str], recorded: Collection[str]) -> None:
    """A name may have no trials, so a slip would otherwise let in what it was meant to bar."""
    unused = {_loosely(name): name for name in named if name not in recorded}
    for name in recorded:
        if name not in named and (slip := unused.get(_loosely(name))):
            raise InputError(f"{key}: no trial has {shown(slip)}; did you mean {shown(name)}?")


def _loosely(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.casefold())


class Roster:
    """Single candidates first, then cascades. A policy may name a commit or record by a prefix."""

    def __init__(self, session: Session, arms: Arms, trials: str) -> None:
        self._session, self._arms = session, arms
        found = [name for name in distinct(session, trials, arms.by) if name]
        if len(found) > _MOST_CANDIDATES:
            raise InputError(
                f"by: {arms.by} has {counted(len(found), 'value')}; list at most"
                f" {_MOST_CANDIDATES} under candidates"
            )
        self.candidates = {name: Candidate(name) for name in found}
        for name in arms.names:
            self.named(name)

    def named(self, name: str) -> Candidate:
        """The candidate of that name, which joins the roster now if it has no trials."""
        return self._find(name) or self.candidates.setdefault(name, Candidate(name))

    def add(self, cascade: Cascade) -> None:
        if cascade.title in self.candidates:
            raise InputError(f"cascade: {shown(cascade.title)} is already a candidate's name")
        stages = []
        for name in cascade.stages:
            if not (stage := self._find(name)) or stage.stages:
                hint = suggestion(name, [each for each in self.candidates if each != name])
                raise InputError(f"cascade: the stage {shown(name)} is not a candidate{hint}")
            stages.append(stage)
        self.candidates[cascade.title] = Candidate(cascade.title, stages)

    def _find(self, name: str) -> Candidate | None:
        spellings = [name] if name in self.candidates else self._arms.values(self._session, name)
        return self.candidates.get(spellings[-1]) if spellings else None


def unscored_metrics(policy: SelectPolicy) -> list[Metric]:
    """Numbers that the policy reads without scoring them, where a misspelling would go unseen."""
    fields = [budget.field for budget in policy.budget if not budget.needs]
    for cascade in policy.cascade:
        tested = (parse_condition(condition)[0] for condition in cascade.escalate_if)
        fields += [field for field in tested if field_sql(field)[1] in ("DOUBLE", "BIGINT")]
    return [Metric.parse(field) for field in fields]


def with_cascades(fresh: str, policy: SelectPolicy, candidates: list[Candidate]) -> str:
    arms = {candidate.name: arm for arm, candidate in enumerate(candidates)}
    usage = [*policy.peak_fields(), *(metric.name for metric in policy.metrics())]
    parts = [f"SELECT {COLUMNS}, arm, false AS escalated FROM {fresh}"]
    for cascade in policy.cascade:
        arm = arms[cascade.title]
        stages = [arms[stage.name] for stage in candidates[arm].stages]
        trials = replayed(fresh, stages, cascade.escalate_if, usage)
        parts.append(f"SELECT {COLUMNS}, {arm}, escalated FROM {trials}")
    return f"({' UNION ALL '.join(parts)})"


def read_totals(
    session: Session, trials: str, policy: SelectPolicy, candidates: list[Candidate]
) -> None:
    graded = "true" if policy.ungradable == "fail" else "outcome <> 'ungradable'"
    fields = policy.peak_fields()
    peaks = (f"max(({c}, id)) FILTER ({c} NOTNULL)" for c, _ in map(field_sql, fields))
    for arm, *row in session.tuples(
        f"SELECT arm, count(*) FILTER ({graded}), count(*) FILTER (outcome = 'passed'),"
        " count(*) FILTER (outcome = 'ungradable'), count(*) FILTER (escalated),"
        f" median(duration_s) FILTER ({graded}), arg_min(id, (outcome = 'passed', id), {_CITES}),"
        f" {', '.join(peaks)} FROM {trials} GROUP BY arm"
    ):
        each = candidates[arm]
        each.graded, each.passed, each.ungradable, each.escalated = row[:4]
        each.median_duration_s, each.cites = row[4:6]
        each.peaks = {field: peak for field, peak in zip(fields, row[6:], strict=True) if peak}


def read_violations(session: Session, recorded: str, candidates: list[Candidate]) -> None:
    """A violation counts wherever it happened, also in a retry or an ungradable trial."""
    for arm, name, count, ids in session.tuples(
        f"SELECT arm, name, count(DISTINCT id), min(id, {_CITES})"
        f" FROM (SELECT arm, id, unnest(violations) AS name FROM {recorded})"
        " GROUP BY arm, name ORDER BY arm, name"
    ):
        candidates[arm].violations[name] = count, ids
