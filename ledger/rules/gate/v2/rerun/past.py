"""Main's runs, as the cases of one leg of the judged run met them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summary, all_cases
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.facts import Result
from ledger.rules.gate.v2.tallies import PLAIN_PASS, Tally
from ledger.stats.failures import outage_limit, outages

_RUNS_OF_A_RECORD = 200


class Sighting(NamedTuple):
    """A case in the first round of one of main's runs."""

    run: str
    commit: str
    tally: Tally
    failed: bool
    in_outage: bool
    cleared: bool
    """Whether main's own rerun passed it."""


class _MainLeg(NamedTuple):
    summary: Summary
    plain_pass: Sighting
    """What any of its cases that gave no trouble looks like."""
    is_own: bool


class Past:
    def __init__(
        self,
        policy: GatePolicy,
        history: Mapping[RunLeg, Summary],
        leg: str,
        cases: Mapping[Case, Result],
    ) -> None:
        self._policy, self._history, self._leg, self._cases = policy, history, leg, cases
        self._ids = {case.id for case in cases}
        self._sightings: dict[Case, list[Sighting]] = {}

    def of(self, case: Case) -> list[Sighting]:
        """One for each run that graded the case, in any leg; oldest first."""
        if case not in self._sightings:
            self._sightings[case] = self._look_up(case)
        return self._sightings[case]

    def like_runs(self) -> Iterator[Summary]:
        """This leg's runs that share a case with it, newest first. Others are other suites'."""
        for key, summary in reversed(list(self._history.items())):
            if key.leg == self._leg and any(case.id in self._ids for case in summary.cases):
                yield summary

    @cached_property
    def troubled(self) -> list[Case]:
        """The leg's cases that gave main trouble outside outages."""
        ids = {
            case.id
            for key, summary in self._history.items()
            if key not in self._outages
            for case in summary.troubles
        }
        return sorted(case for case in self._cases if case.id in ids)

    @cached_property
    def expected_failures(self) -> float:
        """How many of the leg's cases fail a round for no fault of the change."""
        return math.fsum(_rate(self.of(case)) for case in self.troubled)

    def is_outage(self, failures: int) -> bool:
        """Whether so many of the leg's cases failing is failing en masse."""
        usual = [_failures(summary) for summary in self.like_runs()]
        return failures > outage_limit(usual, len(self._cases))

    def _look_up(self, case: Case) -> list[Sighting]:
        found = self._sighted(case, [case])
        if len(found) < self._policy.min_trials and (forerunners := self._forerunners(case)):
            found = self._sighted(case, [case, *forerunners])
        # A file that did not load is a case that never passes, and is gone once it is mended.
        if found and all(each.failed for each in found):
            newest = next(self.like_runs(), None)
            if newest and not any(each.id == case.id for each in newest.cases):
                return []
        return found[-_RUNS_OF_A_RECORD:]

    def _sighted(self, case: Case, names: list[Case]) -> list[Sighting]:
        """In each run, the first of `names` that it graded stands for the case."""
        found = []
        for legs in self._runs:
            for name in names:
                if sighting := self._sighting(case, name, legs):
                    found.append(sighting)
                    break
        return found

    def _sighting(self, case: Case, name: Case, legs: list[_MainLeg]) -> Sighting | None:
        """Where several legs of a run had the case, this leg speaks, or else one that failed it."""
        passed = None
        for summary, plain_pass, is_own in legs:
            if tally := summary.troubles.get(name):
                outcome = self._cases[case].outcome(self._policy, tally)
                if outcome == "failed":
                    cleared = name in summary.cleared
                    return plain_pass._replace(tally=tally, failed=True, cleared=cleared)
                if outcome == "passed":
                    passed = plain_pass._replace(tally=tally)
            elif name in summary.cases:
                passed = passed or plain_pass
            if passed and is_own:
                break
        return passed

    @cached_property
    def _runs(self) -> list[list[_MainLeg]]:
        """The legs of each run, with this one first."""
        runs: dict[str, list[_MainLeg]] = defaultdict(list)
        for key, summary in self._history.items():
            plain_pass = Sighting(
                key.run, summary.commit, PLAIN_PASS, False, key in self._outages, False
            )
            runs[key.run].append(_MainLeg(summary, plain_pass, key.leg == self._leg))
        return [sorted(legs, key=lambda each: not each.is_own) for legs in runs.values()]

    def _forerunners(self, case: Case) -> list[Case]:
        """The case as this leg tried it on other models, prompts or versions; likest first."""
        words = set(case.subject.split())
        params = {word for word in words if word.startswith("params.")}
        return sorted(
            (
                each
                for each in self._replaced.get(case.id, ())
                if params == {word for word in each.subject.split() if word.startswith("params.")}
            ),
            key=lambda each: (-len(words.intersection(each.subject.split())), each),
        )

    @cached_property
    def _replaced(self) -> dict[str, set[Case]]:
        own = (summary for key, summary in self._history.items() if key.leg == self._leg)
        replaced = defaultdict(set)
        for case in all_cases(own) - self._cases.keys():
            replaced[case.id].add(case)
        return replaced

    @cached_property
    def _outages(self) -> set[RunLeg]:
        """Each run is held against those of its leg."""
        legs: dict[str, dict[RunLeg, tuple[int, int]]] = defaultdict(dict)
        for key, summary in self._history.items():
            legs[key.leg][key] = _failures(summary), len(summary.cases)
        return {key for runs in legs.values() for key in outages(runs)}


def _failures(summary: Summary) -> int:
    return sum(not each.has_passed for each in summary.troubles.values())


def _rate(sightings: list[Sighting]) -> float:
    """A case that always fails is inherited, and so takes no share of the false blocks."""
    failed = [each.failed for each in sightings if not each.in_outage]
    return 0 if all(failed) else sum(failed) / len(failed)
