"""How one case did in the judged run."""

from typing import Literal, NamedTuple

from ledger.errors import counted
from ledger.rules.gate.v1.facts import Attempt
from ledger.rules.gate.v1.policy import GatePolicy

_MOST_MESSAGE_CHARS = 160


class Result(NamedTuple):
    outcome: Literal["passed", "failed", "violated", "incomplete", "ungradable", "skipped"]
    words: str
    passed: int = 0
    seats: int = 0
    ungraded: int = 0
    retried: bool = False
    """It passed only on a retry, or in a later attempt."""


def grade(policy: GatePolicy, attempts: list[Attempt]) -> Result:
    """The newest attempt that graded the case speaks for it, but a violation in any stands."""
    results = [grade_attempt(policy, each) for each in attempts]
    graded = [each for each in results if each.outcome in ("passed", "failed", "incomplete")]
    result = (graded or [each for each in results if each.seats] or results)[-1]
    if violations := sorted({name for each in attempts for name in each.violations}):
        return result._replace(outcome="violated", words=f"Violated {', '.join(violations)}.")
    failed_before = any(
        each.outcome == "failed" and attempt.failed
        for each, attempt in zip(results, attempts, strict=True)
    )
    if result.outcome == "passed" and failed_before:
        return result._replace(words="Passed only when the run was repeated.", retried=True)
    return result


def grade_attempt(policy: GatePolicy, attempt: Attempt) -> Result:
    failures = attempt.failed + (attempt.ungradable if policy.ungradable == "fail" else 0)
    seats = attempt.seats or min(attempt.passed + attempt.failed + attempt.ungradable, 1)
    if not seats:
        return Result("skipped", "Skipped.")
    # A retry follows a failure, so each seat has at most one pass.
    passed = min(attempt.passed, seats)
    failed = min(failures, seats - passed)
    ungraded = seats - passed - failed
    planned, needed = _panel(policy, attempt, seats, passed + failed)
    tally = f"{passed} of {counted(seats, 'trial')}"
    cause = quoted_cause(attempt.message)
    counts = passed, seats, ungraded
    if failed > max(planned, seats) - needed:
        words = f"Passed {tally}, and needs {needed}" if max(planned, seats) > 1 else "Failed"
        return Result("failed", words + cause, *counts)
    if seats < planned:
        return Result("incomplete", f"Only {seats} of its {planned} trials ran.", *counts)
    if passed < needed:
        words = f"{ungraded} of {counted(seats, 'trial')} could not be graded"
        return Result("ungradable", words + cause, *counts)
    if attempt.retries and attempt.failed > failed:
        return Result("passed", "Passed only on a retry.", *counts, retried=True)
    return Result("passed", f"Passed {tally}." if seats > 1 else "Passed.", *counts)


def _panel(policy: GatePolicy, attempt: Attempt, seats: int, graded: int) -> tuple[int, int]:
    """The trials that were planned, and the passes that it takes."""
    planned, needed = attempt.panel_trials or 0, attempt.panel_passes or 0
    if panel := policy.panels.get(attempt.kind, policy.panel):
        planned, needed = panel.trials, panel.passes
    if not 0 < needed <= planned:
        # With no panel, every graded trial must pass.
        return seats, seats if attempt.passed < graded else max(graded, 1)
    # More trials than planned must pass in the same proportion.
    return planned, max(needed, -(-needed * seats // planned))


def quoted_cause(message: str | None) -> str:
    line = (message or "").partition("\n")[0]
    if len(line) > _MOST_MESSAGE_CHARS:
        line = line[: _MOST_MESSAGE_CHARS - 1] + "…"
    return f" ({line})." if line else "."
