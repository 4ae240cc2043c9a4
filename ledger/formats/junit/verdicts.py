"""What JUnit's dialects mean by a status, a skip or a failure."""

import re
from functools import lru_cache

from ledger.formats.base import Fields
from ledger.formats.common.reports import OUTSIDE_TESTS, failure_text
from ledger.formats.common.xml_stream import Attributes
from ledger.formats.junit.scan import OUTPUTS, TEXT

_SPELLINGS = {
    "failed": (
        *("failed", "fail", "failure", "error", "errored", "broken", "fatal", "undefined"),
        *("crash", "crashed", "panicked", "killed", "timeout", "timedout", "xpass"),
    ),
    "ungradable": ("aborted", "interrupted", "cancelled", "canceled", "incomplete"),
    "skipped": (
        *("disabled", "notrun", "skipped", "skip", "ignored", "suppressed", "notexecuted"),
        *("pending", "todo", "untested", "inconclusive", "xfail", "xfailed", "expectedfailure"),
        *("bfail", "bxfail"),  # Qt's blacklisted tests
    ),
    # `run` and `completed` say only that it ran: a failure is then in a child.
    "passed": (
        *("", "passed", "pass", "ok", "success", "successful", "succeeded", "run", "completed"),
        *("executed", "flaky", "xpassed", "bpass"),
    ),
}
_OUTCOMES = {word: outcome for outcome, words in _SPELLINGS.items() for word in words}
_WORST_FIRST = list(_SPELLINGS)
_NOT_LETTERS = re.compile(r"[\s_-]")
_TOLERATED = re.compile(
    r"\b(?:to.?do|may.?fail|should.?fail|xfail|(?:expected|known|allowed)(?: to)?.?fail)", re.I
).search
# CTest calls these `notrun`, as it does a skip, and fails the run.
_NOT_STARTED = (
    *("Unable to find executable", "Required Files Missing", "Fixture dependency failed"),
    *("Failed to ", "Missing Configuration", "Insufficient resources", "Invalid resource spec"),
)
_EXCEPTION = re.compile(r'(?:failed on \w+ with ")?([\w.]{0,200}(?:Error|Exception))\b').match
_PYTEST_COLOUR_CODE = re.compile(r"#x1B\[[0-9;]*m")


@lru_cache
def stated_outcome(status: str, result: str) -> Fields:
    """The worse of a case's two attributes. A word that is not known fails, so that it blocks."""
    words = {word: _OUTCOMES.get(_NOT_LETTERS.sub("", word.lower())) for word in (status, result)}
    outcome = min((each or "failed" for each in words.values()), key=_WORST_FIRST.index)
    if outcome != "ungradable" and all(words.values()):
        return {"outcome": outcome}
    said = " and ".join(repr(word) for word in words if word)
    return {"outcome": outcome, "message": f"The report gives its status as {said}."}


def is_tolerated(case: Attributes, skip: Attributes | None) -> bool:
    """Whether the runner says that this case's failure does not fail the run."""
    said = [case.get("status", ""), case.get("result", "")]
    if skip is not None:
        said += [skip.get("type", ""), skip.get("message", "")]
    return any(map(_TOLERATED, said))


def is_flaky_pass(attributes: Attributes) -> bool:
    """nextest can be told to fail a run for a flake. It then marks the attempt that passed."""
    return attributes.get("type") == "flaky failure"


def skip(case: Attributes, attributes: Attributes) -> Fields:
    message = attributes.get("message", "")
    if case.get("status") == "notrun" and message.startswith(_NOT_STARTED):
        return {"outcome": "failed", "message": message, "failure_class": OUTSIDE_TESTS}
    return {"outcome": "skipped", "message": message}


def failure(tag: str, attributes: Attributes) -> Fields:
    message = _PYTEST_COLOUR_CODE.sub("", attributes.get("message", ""))
    failure_class = attributes.get("type", "")[:200]
    if not failure_class and (exception := _EXCEPTION(message)):
        failure_class = exception[1]
    trace = _PYTEST_COLOUR_CODE.sub("", attributes.get(TEXT, ""))
    # pytest repeats a message line by line, each behind an `E`.
    unsaid = None if message.partition("\n")[0] in trace else message
    outputs = [(name, _PYTEST_COLOUR_CODE.sub("", attributes.get(name, ""))) for name in OUTPUTS]
    return {
        "outcome": "failed",
        "message": message,
        "failure_text": failure_text(unsaid, trace, outputs=outputs),
        "failure_class": failure_class or ("error" if tag.lower().endswith("error") else "failure"),
    }
