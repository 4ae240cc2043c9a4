"""How many cases and repeats it takes to show a change, asked before they are run."""

from collections.abc import Sequence
from math import isfinite
from statistics import fmean, variance
from typing import NamedTuple

from ledger.decisions.naming import with_ids
from ledger.errors import InputError, counted, shown
from ledger.query.arms import Arms
from ledger.query.metrics import Metric, require
from ledger.query.reader import Reader
from ledger.query.session import Row, Session
from ledger.records.times import now
from ledger.rules.compare.question import arm_name
from ledger.rules.compare.v1.cells import read_cells
from ledger.rules.compare.v1.pairing import pair_up
from ledger.rules.compare.v1.units import units_of
from ledger.rules.compare.v2.effort import units_to_show
from ledger.rules.compare.v2.policy import ComparePolicy
from ledger.rules.compare.v2.repeats import read_repeats
from ledger.stats.paired import paired_se

_REPEATS = (1, 2, 3, 5, 10)
_SMALLEST_CHANGE = 1e-9
_NO_REPEATS = "; none was repeated, so repeats may help less than this"


class Noise(NamedTuple):
    within: float
    """The variance of one trial about its case's mean."""
    between: float
    """The variance of the true change from case to case, which no repeat lessens."""
    basis: str


_COIN = Noise(0.25, 0.0, "cases that pass half of the time, which are the noisiest")


def plan(reader: Reader, policy: ComparePolicy, change: float, names: Sequence[str]) -> list[Row]:
    """A row for each number of repeats. The noise is that of the named arms, if there are any."""
    metric = Metric.parse(policy.metric)
    _check(policy, metric, change, names)
    noise = _measured(reader.session(), with_ids(reader, policy), metric, names) if names else _COIN
    # A change in a rate may fall wholly on a few cases.
    between = noise.between if metric.is_field else max(noise.between, change * (1 - change))
    needed = (
        (repeats, units_to_show(change, between + 2 * noise.within / repeats, policy.alpha))
        for repeats in _REPEATS
    )
    return [
        {"repeats": repeats, "cases": cases, "trials": 2 * repeats * cases, "basis": noise.basis}
        for repeats, cases in needed
    ]


def _check(policy: ComparePolicy, metric: Metric, change: float, names: Sequence[str]) -> None:
    if not isinstance(change, int | float) or not isfinite(change) or change < _SMALLEST_CHANGE:
        raise InputError(f"plan: expected a change above 0, got {shown(change)}")
    if change >= 1 and not metric.is_field:
        raise InputError(f"plan: {metric.name} lies between 0 and 1, got {change:g}")
    if metric.is_pooled or metric.k:
        raise InputError(f"plan: {metric.name} is no mean of trials; plan by pass_rate or macro_f1")
    if policy.no_worse_than is not None or policy.margin:
        raise InputError("plan: it plans for better or worse, so give no margin or no_worse_than")
    if len(names) > 2:
        raise InputError(f"plan: expected at most two arms, got {len(names)}")
    if metric.is_field and not names:
        raise InputError(f"plan: name an arm whose trials show how much {metric.name} varies")
    if policy.cluster and len(names) < 2:
        raise InputError("plan: it takes both arms to see how clusters move together")


def _measured(
    session: Session, policy: ComparePolicy, metric: Metric, names: Sequence[str]
) -> Noise:
    ids = [arm_name(session, policy.by, name)[0] for name in names]
    arms = Arms(policy.selection(now()), policy.by, ids)
    arms.check(session)
    trials = arms.fresh()
    require(session, trials, [metric])
    cells = read_cells(session, trials, policy.by, [metric], policy.ungradable, policy.cluster)
    cases = {cell.case_id for cell in cells if cell.tally()[2]}
    if len(cases) < 2:
        raise InputError(f"plan: it takes two cases with {metric.name} to see how much it varies")
    repeats = read_repeats(
        session, trials, cases, [metric], policy.ungradable, cell="series_id::VARCHAR"
    )
    samples = [[each.tallies[0] for each in made] for made in repeats.values()]
    spreads = [variance(sample) for sample in samples if len(sample) > 1]
    basis = f"the noise of {' and '.join(names)} on {counted(len(cases), 'case')}"
    basis += "" if spreads else _NO_REPEATS
    if len(names) == 1:
        within = fmean(spreads) if spreads else variance(sample[0] for sample in samples)
        return Noise(within, 0.0, basis)

    paired = pair_up(cells, metric, any_identity=policy.any_identity).cases
    if (error := paired_se(units_of(paired, metric))) is None:
        raise InputError("plan: the arms share fewer than two cases or clusters; name just one")
    whole = error**2 * len(paired)
    if not spreads:
        return Noise(whole / 2, 0.0, basis)
    pairs = (pair for case in paired for pair in case.pairs)
    explained = fmean(spreads) * fmean(1 / a.tally()[2] + 1 / b.tally()[2] for a, b in pairs)
    return Noise(fmean(spreads), max(whole - explained, 0.0), basis)
