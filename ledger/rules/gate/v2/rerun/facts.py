"""What the method `rerun` knows when it judges."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs

from ledger.rules.gate.v1.facts import Attempt, Case, HandEntry
from ledger.rules.gate.v1.panel import grade_attempt
from ledger.rules.gate.v2.baseline.derive import MainHistory
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summary
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.tallies import Tally

# A few cases come and go from one round to the next, such as those that skip themselves.
_SHARE_OF_A_WHOLE_ROUND = 0.95


class Result(NamedTuple):
    """One case in one round."""

    tally: Tally
    details: Attempt
    is_error: bool
    """Whether it failed outside the test's own checks, as a file that does not load does."""

    def outcome(self, policy: GatePolicy, tally: Tally | None = None) -> str:
        """`passed`, `failed`, `incomplete`, `ungradable` or `skipped`, by this case's panel."""
        tally, details = tally or self.tally, self.details
        if details.panel_trials or policy.panels.get(details.kind, policy.panel):
            counts = tally._asdict()
            del counts["has_passed"], counts["signature"]
            return grade_attempt(policy, attrs.evolve(details, **counts)).outcome
        if tally.has_passed:
            return "passed"
        if tally.failed or (tally.ungradable and policy.ungradable == "fail"):
            return "failed"
        return "ungradable" if tally.ungradable else "skipped"


@attrs.frozen(slots=False)
class Round:
    """One start of the runner."""

    attempt: int
    number: int
    results: dict[Case, Result]

    @cached_property
    def ran(self) -> set[Case]:
        return {case for case, each in self.results.items() if each.tally.seats}

    def repeats(self, first: "Round") -> bool:
        """Whether it ran the whole suite: also the cases that `first` gave no cause to rerun."""
        suite = {case for case, each in first.results.items() if each.tally.has_passed}
        return bool(self.ran) and len(suite & self.ran) >= _SHARE_OF_A_WHOLE_ROUND * len(suite)


@attrs.frozen(kw_only=True)
class Leg:
    """One shard or matrix leg of the judged run."""

    name: str
    rounds: Sequence[Round]
    """Of all its attempts, oldest first."""
    of_other_runs: Sequence[Sequence[Round]] = ()
    """The rounds of other runs of the same change."""
    conflicts: Mapping[str, list[str]] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Facts:
    legs: list[Leg]
    is_whole_run: bool
    """False if only one leg was asked about."""
    is_on_main: bool
    history: dict[RunLeg, Summary]
    """Main's runs before this one, oldest first."""
    by_hand: dict[str, HandEntry]
    main: MainHistory
    """What `history` was cut from. It is not for judging, but for writing the next baseline."""
