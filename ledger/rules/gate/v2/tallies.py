"""How a case did in one round, counted the same way for the judged run and for main's."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from ledger.query.for_rules import listed, statement
from ledger.records.trial import SUBJECT
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v1.gather import take_case
from ledger.rules.gate.v2.trials import LEG, ROUND, RUN

SUBJECT_JSON = f"to_json([{listed(SUBJECT, 'to_json({0})')}])::VARCHAR"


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


def tallies_sql(trials: str, details: str = "") -> str:
    pieces = {"run": RUN, "leg": LEG, "round": ROUND, "subject": SUBJECT_JSON}
    return statement("tallies", Path(__file__).parent, trials=trials, details=details, **pieces)


def case_of(case_id: str, subject_json: str) -> Case:
    return Case(case_id, _subject(subject_json))


@lru_cache(1024)
def _subject(subject_json: str) -> str:
    fields = dict(zip(SUBJECT, orjson.loads(subject_json), strict=True))
    return take_case({"case_id": "", **fields}).subject
