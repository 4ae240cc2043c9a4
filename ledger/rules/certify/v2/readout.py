"""Intervals that hold their error rate at 0, with few units or unequal repeats too."""

from ledger.rules.certify.v1.readout import MetricReader, PairedTrials
from ledger.rules.compare.v1.comparison import Inference, swappable_units
from ledger.rules.compare.v1.units import units_of
from ledger.rules.compare.v2.inference import least_sure, measure_of, widened
from ledger.rules.compare.v2.repeats import read_matches
from ledger.stats.paired import sign_flip


class TestedReader(MetricReader):
    def interval(self, pairs: PairedTrials, place: int) -> tuple[float, float]:
        """A requirement looks one way, so an exact test has the whole of alpha for it."""
        low, high = super().interval(pairs, place)
        if low <= 0 <= high:
            return low, high
        cases, metric = pairs.cases, self.metrics[place]
        chances = sign_flip(swappable_units(cases, metric, place) or units_of(cases, metric, place))
        level = self._registration.protocol.alpha
        if matches := read_matches(
            self._session, pairs.trials, "model", cases, metric, pairs.ungradable, place
        ):
            chances, level = least_sure(chances, matches, measure_of(metric)), level / 2
        tested = widened(Inference(low, high, chances), level)
        return tested.low, tested.high
