"""What the run lacks that main's last few like runs all had."""

from collections.abc import Mapping, Set
from itertools import islice
from typing import NamedTuple

from ledger.query.for_rules import glob_matcher
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summary
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.past import Past
from ledger.rules.gate.v2.trials import RUNNER

_TOLERATED_LOSS = 0.05


class Loss(NamedTuple):
    gone: list[Case]
    net: int
    """Less the cases that have come, so that a moved file is no loss."""
    expected: int

    @property
    def blocks(self) -> bool:
        return self.net > max(_TOLERATED_LOSS * self.expected, 1)


def lost_cases(policy: GatePolicy, past: Past, ran: Set[Case], excused: Set[str]) -> Loss:
    recent = [set(each.cases) for each in islice(past.like_runs(), policy.expect_runs)]
    if policy.partial or not recent:
        return Loss([], 0, 0)
    is_retired = glob_matcher(policy.retired)
    expected = {case for case in set.intersection(*recent) if case.id != RUNNER}
    come = ran - expected
    # A case that has come on a new subject is not gone.
    kept = {case.id for case in come} | excused
    lacking = [
        case for case in expected - ran if not is_retired(case.id) and case.id not in excused
    ]
    gone = sorted(case for case in lacking if case.id not in kept)
    return Loss(gone, len(lacking) - len(come), len(expected))


def lost_legs(
    policy: GatePolicy, history: Mapping[RunLeg, Summary], legs: Set[str], ids: Set[str]
) -> list[str]:
    """A leg that has come may be one of them under a new name, so then it takes a net loss."""
    runs: dict[str, dict[str, Summary]] = {}
    for key, summary in history.items():
        runs.setdefault(key.run, {})[key.leg] = summary
    alike = (
        set(run)
        for run in reversed(runs.values())
        if any(case.id in ids for summary in run.values() for case in summary.cases)
    )
    recent = list(islice(alike, policy.expect_runs))
    if policy.partial or not recent:
        return []
    is_retired = glob_matcher(policy.retired)
    expected = {leg for leg in set.intersection(*recent) if not is_retired(leg)}
    return sorted(expected - legs) if len(expected) > len(legs) else []
