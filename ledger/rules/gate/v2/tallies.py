"""How a case did in one round, counted the same way for the judged run and for main's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import orjson

from ledger.query.for_rules import listed
from ledger.records.signature import signature_id
from ledger.records.trial import SUBJECT
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v1.gather import take_case

SUBJECT_JSON = f"to_json([{listed(SUBJECT, 'to_json({0})')}])::VARCHAR"


class Try(NamedTuple):
    """What a tally needs to know of a trial."""

    outcome: str
    repetition: int | None
    retry: int
    violations: list[str]
    id: str
    message: str | None

    def concern(self) -> tuple[bool, bool, bool, int, str]:
        """A key that sorts the most telling try first."""
        outcome = self.outcome
        is_clean = not self.violations
        return is_clean, outcome != "failed", outcome != "ungradable", -self.retry, self.id


class Tally(NamedTuple):
    seats: int
    """Trials that are neither retries nor skipped."""
    passed: int
    failed: int
    ungradable: int
    has_passed: bool
    """Whether some repetition passed, in every job that ran it."""
    signature: str
    """The id of its last failure's."""

    @property
    def needed_retry(self) -> bool:
        """Whether every seat passed, but not at its first try."""
        return self.failed > 0 and self.passed >= self.seats


PLAIN_PASS = Tally(seats=1, passed=1, failed=0, ungradable=0, has_passed=True, signature="")


def tally_of(tries: Sequence[Try]) -> Tally:
    """Of one case in one round."""
    if len(tries) == 1 and tries[0].outcome == "passed" and not tries[0].message:
        return PLAIN_PASS
    repetitions = defaultdict(list)
    for each in tries:
        repetitions[each.repetition].append(each)
    seats, has_passed = 0, False
    for repeated in repetitions.values():
        # A rerun counts its retries on from the rounds before, so a first try is the lowest.
        lowest = min([each.retry for each in repeated])
        firsts = [each.outcome for each in repeated if each.retry == lowest]
        seats += len(firsts) - firsts.count("skipped")
        # Two jobs that ran one repetition must both pass it.
        jobs = firsts.count("passed") + firsts.count("failed")
        has_passed |= [each.outcome for each in repeated].count("passed") >= max(jobs, 1)
    outcomes = [each.outcome for each in tries]
    return Tally(
        seats=seats,
        passed=outcomes.count("passed"),
        failed=outcomes.count("failed"),
        ungradable=outcomes.count("ungradable"),
        has_passed=has_passed,
        signature=signature_id(min(tries, key=Try.concern).message),
    )


def case_of(case_id: str, subject_json: str) -> Case:
    return Case(case_id, _subject(subject_json))


@lru_cache(1024)
def _subject(subject_json: str) -> str:
    fields = dict(zip(SUBJECT, orjson.loads(subject_json), strict=True))
    return take_case({"case_id": "", **fields}).subject
