"""Test the winner against each rival, allowing for its having been picked as the best of many."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import comb, exp, fsum

import attrs

from ledger.rules.compare.v1.comparison import Comparison, compare_units
from ledger.rules.compare.v1.wording import difference
from ledger.rules.compare.v2.effort import effort_in_words, with_effort
from ledger.rules.compare.v2.inference import infer_with_repeats, measure_of, summed
from ledger.rules.compare.v2.repeats import Match
from ledger.rules.select.v1 import rule as v1
from ledger.rules.select.v1.findings import Scored
from ledger.rules.select.v1.scoring import points_of
from ledger.rules.select.v2.facts import Facts
from ledger.rules.select.v2.policy import SelectPolicy
from ledger.stats.paired import RESAMPLES, Share, Unit
from ledger.stats.rotation import Sums


def win_over(policy: SelectPolicy, facts: Facts, winner: Scored, rivals: list[Scored]) -> v1.Win:
    tested = {rival.candidate.name: _lead(policy, facts, winner, rival) for rival in rivals}
    leads = {
        name: with_effort(lead, v1.measure_of(policy), policy.alpha)
        for name, lead in corrected(tested, policy.alpha).items()
    }
    among = f" for the best of {len(rivals) + 1:,}" if len(rivals) > 1 else ""
    placings = {
        name: (
            f"The lead of {winner.candidate.name}, {difference(lead, policy.alpha)}, is"
            f" {'beyond' if lead.verdict == 'better' else 'within'} noise{among}."
        )
        for name, lead in leads.items()
    }
    return v1.Win(leads, placings, v1.summarise(policy, winner, leads, effort_in_words))


def corrected(leads: Mapping[str, Comparison], alpha: float) -> dict[str, Comparison]:
    """Any two candidates could have come first and last, so `alpha` is shared among all pairs.

    A winner that beats even its closest rival was not found by searching, and needs no correction.
    """
    if all(lead.verdict == "better" for lead in leads.values()):
        return dict(leads)
    level = alpha / comb(len(leads) + 1, 2)
    return {
        name: attrs.evolve(lead, verdict="insufficient")
        if lead.verdict == "better" and _finest_p(lead) > level
        else lead
        for name, lead in leads.items()
    }


def _finest_p(lead: Comparison) -> float:
    """Draws cannot show less than one in their number. There, Hoeffding's bound takes over."""
    drawn, delta, error = lead.p_value or 1, lead.delta or 0, lead.standard_error or 0
    if drawn > 2 / RESAMPLES:
        return drawn
    variance_if_swapped = (error**2 * (lead.units - 1) + delta**2) / lead.units
    return min(drawn, 2 * exp(-(delta**2) / (2 * variance_if_swapped)))


def _lead(policy: SelectPolicy, facts: Facts, winner: Scored, rival: Scored) -> Comparison:
    metric = v1.measure_of(policy)
    measure = partial(_points, policy) if policy.scorecard else measure_of(metric)
    matches = _matches(facts, winner, rival)
    sides = (
        [measure(summed([each.tallies for each in arm])) for arm in (one.baseline, one.challenger)]
        for one in matches
    )
    infer = partial(
        infer_with_repeats,
        matches=[[each] for each in matches],
        measure=measure,
        swappable=[Unit(before, after) for before, after in sides if before and after],
    )
    return compare_units(v1.units_between(rival, winner), metric, policy.alpha, infer=infer)


def _matches(facts: Facts, winner: Scored, rival: Scored) -> Sequence[Match]:
    """One for each case; none where the two have equal repeats throughout."""
    if not facts.repeats:
        return []
    matches = list(map(Match, facts.trials_of(rival.candidate), facts.trials_of(winner.candidate)))
    return matches if any(len(each.baseline) != len(each.challenger) for each in matches) else []


def _points(policy: SelectPolicy, sums: Sums) -> Share | None:
    shares = (
        measure_of(metric)(sums[3 * place : 3 * place + 3])
        for place, metric in enumerate(policy.metrics())
    )
    earned = [
        points_of(criterion, [share])[0]
        for criterion, share in zip(policy.scorecard, shares, strict=True)
        if share
    ]
    return (fsum(earned), 1.0) if len(earned) == len(policy.scorecard) else None
