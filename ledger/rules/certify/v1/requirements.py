"""Hold a readout against what the registration requires."""

from collections.abc import Iterator, Sequence

from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.experiments.for_rules import BOUNDS, Protocol, Requirement
from ledger.rules.certify.v1.readout import Reading
from ledger.stats.wording import figure

MET, NOT_MET, UNKNOWN = "met", "not_met", "unknown"
_FIGURES = {
    "delta": "the change in {}",
    "low": "the lower bound of the change in {}",
    "high": "the upper bound of the change in {}",
    "challenger": "the challenger's {}",
}


def weigh(protocol: Protocol, readings: Sequence[Reading]) -> list[Finding]:
    findings = [each for rule in protocol.require for each in _weigh(protocol, rule, readings)]
    return sorted(findings, key=lambda each: (NOT_MET, UNKNOWN, MET).index(each.verdict))


def verdict_of(findings: Sequence[Finding]) -> str:
    verdicts = {each.verdict for each in findings}
    return "reject" if NOT_MET in verdicts else "insufficient" if UNKNOWN in verdicts else "promote"


def _weigh(protocol: Protocol, rule: Requirement, readings: Sequence[Reading]) -> Iterator[Finding]:
    (test, bound), metric = rule.bound, rule.metric or protocol.metric
    for reading in readings:
        if reading.metric != metric or (reading.group is None) != (rule.over == "pooled"):
            continue
        value = getattr(reading, rule.figure)
        where = f"In {reading.group}" if reading.group else "Pooled"
        what = f"{where}, {figure_name(protocol, rule)}"
        if value is None:
            verdict = UNKNOWN
            reason = f"{what} is unknown: both arms have it on {counted(reading.units, 'unit')}."
        else:
            verdict = MET if BOUNDS[test](value, bound) else NOT_MET
            spelt = figure(value, "" if rule.figure == "challenger" else "+")
            verb = "is" if verdict == MET else "must be"
            reason = f"{what} is {spelt}; it {verb} {bound_in_words(rule)}."
        figures = {"metric": metric, "figure": rule.figure, "value": value, test: bound}
        yield Finding(reading.group or "pooled", verdict, reason, figures)


def figure_name(protocol: Protocol, rule: Requirement) -> str:
    return _FIGURES[rule.figure].format(rule.metric or protocol.metric)


def bound_in_words(rule: Requirement) -> str:
    test, bound = rule.bound
    return f"{test.replace('_', ' ')} {bound:g}"
