"""Who may be selected, and whether the candidates met the same test."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.errors import counted
from ledger.records.amounts import in_units_of, spell_amount
from ledger.rules.compare.v1.cells import Cell
from ledger.rules.select.v1.facts import Candidate
from ledger.rules.select.v1.policy import SelectPolicy


class Ineligibility(NamedTuple):
    """Why a candidate is out, whatever its score."""

    verdict: str
    reason: str
    cites: Sequence[str] = ()


def why_ineligible(candidate: Candidate, policy: SelectPolicy) -> Ineligibility | None:
    if candidate.excluded:
        why = candidate.excluded.rstrip(".")
        return Ineligibility("excluded", f"The policy excludes it: {why}.")
    for stage in candidate.stages:
        if found := why_ineligible(stage, policy):
            return found._replace(reason=f"Its stage {stage.name} is {found.verdict}.")
    return _over_budget(candidate, policy) or _disqualified(candidate, policy)


def unproven_budget(candidate: Candidate, policy: SelectPolicy) -> str | None:
    """A budgeted field that was neither measured nor stated for it."""
    for budget in policy.budget:
        for each in candidate.stages or [candidate]:
            if budget.field not in each.peaks and budget.field not in each.needs:
                return f"{each.name} has no {budget.field} to hold against the budget"
    return None


def uneven(candidates: Sequence[Candidate]) -> str | None:
    """The first way in which these did not run the same cases equally often."""
    for other in candidates[1:]:
        first = candidates[0]
        for case in sorted(first.cases.keys() | other.cases.keys()):
            one, two = first.cases.get(case, []), other.cases.get(case, [])
            if _trials(one) != _trials(two):
                return (
                    f"the case {case} has {counted(_trials(one), 'trial')} for {first.name}"
                    f" and {_trials(two):,} for {other.name}"
                )
            if how := other_versions(first, other, case):
                return how
    return None


def other_versions(first: Candidate, other: Candidate, case: str) -> str | None:
    one, two = first.cases[case], other.cases[case]
    if _covered(one, two) and _covered(two, one):
        return None
    return f"{first.name} and {other.name} ran different versions of the case {case}"


def _over_budget(candidate: Candidate, policy: SelectPolicy) -> Ineligibility | None:
    for budget in policy.budget:
        field, limit = budget.field, in_units_of(budget.field, budget.limit)
        over = f"of {field}, over the budget of {budget.limit}."
        if (needs := candidate.needs.get(field)) and in_units_of(field, needs) > limit:
            return Ineligibility("excluded", f"It needs {needs} {over}")
        if (peak := candidate.peaks.get(field)) and peak[0] > limit:
            used = spell_amount(field, peak[0])
            return Ineligibility("excluded", f"A trial used {used} {over}", [peak[1]])
    return None


def _disqualified(candidate: Candidate, policy: SelectPolicy) -> Ineligibility | None:
    hits = {
        name: hit
        for name, hit in candidate.violations.items()
        if policy.disqualify is None or name in policy.disqualify
    }
    if not hits:
        return None
    listed = ", ".join(f"{name} in {counted(count, 'trial')}" for name, (count, _) in hits.items())
    cites = [one for _, ids in hits.values() for one in ids]
    return Ineligibility("disqualified", f"It hit {listed}.", cites)


def _trials(cells: Sequence[Cell]) -> int:
    return cells[0].trials if len(cells) == 1 else sum(cell.trials for cell in cells)


def _covered(cells: Sequence[Cell], others: Sequence[Cell]) -> bool:
    return all(any(map(cell.is_same_case, others)) for cell in cells)
