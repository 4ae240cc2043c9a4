"""Decide about one case of one leg, from its rounds and its record on main."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, cast

import attrs

from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v1.quarantine import Entry
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun import record
from ledger.rules.gate.v2.rerun.facts import Result, Round
from ledger.rules.gate.v2.rerun.past import Past

_MOST_RERUNS, _MOST_RERUNS_OF_EVALS = 5, 4
_WHOLE_TRIES = 2

State = Literal[
    # It did not fail its first round.
    "passed",
    "skipped",
    "ungradable",
    "incomplete",
    # It blocks.
    "violated",
    "broke",
    "polluted",
    "new_and_flaky",
    "still_broken",
    # It failed, and does not block.
    "inherited",
    "too_flaky",
    "cleared",
    "shielded",
    "not_blocking",
    # There is no telling yet.
    "rerun",
    "rerun_whole",
    "repeat",
    "never_graded",
]


class Try(NamedTuple):
    outcome: str
    """As `Result.outcome`; a round that lacks the case has skipped it."""
    is_whole: bool
    result: Result | None


@attrs.frozen(kw_only=True, slots=False)
class LegRun:
    """What the cases of one leg share."""

    policy: GatePolicy
    rounds: Sequence[Round]
    past: Past
    is_on_main: bool
    entries: Mapping[Case, Entry]

    @cached_property
    def wholes(self) -> list[bool]:
        """Whether each round ran the whole suite."""
        return are_whole(self.rounds)

    @cached_property
    def has_prose(self) -> bool:
        return bool(record.has_prose(map(self.past.of, self.past.troubled)))

    @cached_property
    def has_history(self) -> bool:
        return any(self.past.like_runs())


def are_whole(rounds: Sequence[Round]) -> list[bool]:
    firsts: dict[int, Round] = {}
    return [each.repeats(firsts.setdefault(each.attempt, each)) for each in rounds]


class JudgedCase:
    def __init__(self, leg: LegRun, case: Case) -> None:
        self.leg, self.case, self._policy = leg, case, leg.policy
        self.entry = leg.entries.get(case)
        results = [each.results.get(case) for each in leg.rounds]
        tries = [
            Try(result.outcome(leg.policy) if result else "skipped", is_whole, result)
            for result, is_whole in zip(results, leg.wholes, strict=True)
        ]
        self.results = [each for each in results if each]
        start = _deciding_round(leg.rounds, tries)
        self.failed_before = any(each.outcome == "failed" for each in tries[:start])
        self.first, *self.later = tries[start:]
        self.result = self.first.result or self.results[-1]

    @cached_property
    def state(self) -> State:
        if self.violations:
            return "violated"
        if self.first.outcome == "failed":
            return self._after_a_failure()
        if self.first.outcome == "passed" and self.is_new:
            if self.failed_reruns or self.result.tally.failed:
                return "new_and_flaky"
            return "repeat" if len(self.later) + 1 < self._policy.repeat_new else "passed"
        return cast("State", self.first.outcome)

    @cached_property
    def record(self) -> record.Record:
        sightings = self.leg.past.of(self.case)
        return record.read(sightings, self.result.tally.signature, lambda: self.leg.has_prose)

    @cached_property
    def reruns_needed(self) -> int | None:
        """`None` if the case is too flaky for any affordable number to tell."""
        most = _MOST_RERUNS_OF_EVALS if self._policy.max_drop else _MOST_RERUNS
        known = self.record
        # An eval that has never passed is only hard. Any other streak keeps main red.
        if known.streak and not (self._policy.max_drop and known.failures == known.runs):
            return record.LEAST_RERUNS
        needed = known.reruns(self.leg.past.expected_failures, most)
        if needed is None and (known.runs < self._policy.min_trials or not known.failures):
            return most
        return needed

    @property
    def is_steady(self) -> bool:
        return self.record.runs >= self._policy.min_trials and not self.record.failures

    @property
    def is_new(self) -> bool:
        """Whether the policy repeats it. On a team's first run, no case is new."""
        if self._policy.repeat_new == 1 or self.entry or not self.can_block:
            return False
        return self.leg.has_history and not self.leg.past.of(self.case)

    @property
    def can_block(self) -> bool:
        return self._policy.blocks(self.result.details.tier)

    @property
    def failed_reruns(self) -> int:
        return sum(each.outcome == "failed" for each in self.later)

    @property
    def violations(self) -> list[str]:
        return sorted({name for each in self.results for name in each.details.violations})

    def _after_a_failure(self) -> State:
        if self.entry and self.entry.state == "holding":
            if self.result.tally.passed >= self._policy.quarantine.min_passes:
                return "shielded"
            return "broke"
        passes = [each for each in self.later if each.outcome == "passed"]
        if passes and self.is_new:
            return "new_and_flaky"
        if any(each.is_whole for each in passes) or self._has_loaded():
            return "cleared"
        if not self.can_block:
            return "cleared" if passes else "not_blocking"
        if self.record.streak and not self.leg.is_on_main:
            return "inherited"
        if passes:
            return self._after_passing_alone()
        if self.reruns_needed is None:
            return "too_flaky"
        if self.failed_reruns >= self.reruns_needed:
            return "still_broken" if self.record.streak else "broke"
        return self._again(whole=bool(self.later) and self.later[-1].outcome != "failed")

    def _after_passing_alone(self) -> State:
        """The change may have made another test pollute a case that was steady."""
        if self._policy.max_drop or not (self.is_steady or self.record.streak):
            return "cleared"
        if sum(each.is_whole and each.outcome == "failed" for each in self.later) < _WHOLE_TRIES:
            return self._again(whole=True)
        return "still_broken" if self.record.streak else "polluted"

    def _again(self, *, whole: bool) -> State:
        ungraded = sum(each.is_whole and each.outcome != "failed" for each in self.later)
        if ungraded >= _WHOLE_TRIES:
            return "never_graded"
        return "rerun_whole" if whole else "rerun"

    def _has_loaded(self) -> bool:
        """A file that did not load stands as a case that main never ran, and that then is gone."""
        if not self.result.is_error or not all(s.failed for s in self.leg.past.of(self.case)):
            return False
        return any(each.is_whole and each.outcome == "skipped" for each in self.later)


def _deciding_round(rounds: Sequence[Round], tries: Sequence[Try]) -> int:
    """The first round that graded the case, in the newest attempt that did."""
    for outcomes in (("passed", "failed"), ("incomplete", "ungradable")):
        if places := [place for place, each in enumerate(tries) if each.outcome in outcomes]:
            return next(at for at in places if rounds[at].attempt == rounds[places[-1]].attempt)
    return len(tries) - 1
