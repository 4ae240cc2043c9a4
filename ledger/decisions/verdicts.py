"""What a rule version declares about its verdicts. It is cheap to import, unlike a rule."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Tone = Literal["good", "bad", "warn", "plain"]


class Answer(NamedTuple):
    """What a decision's verdict comes to."""

    exit_code: int
    tone: Tone


YES = Answer(0, "good")
NO = Answer(1, "bad")
CANNOT_TELL = Answer(3, "warn")
_UNDECLARED = Answer(CANNOT_TELL.exit_code, "plain")


class Verdicts(NamedTuple):
    """A verdict that is not declared here is plain, and never a yes."""

    of_decisions: Mapping[str, Answer]
    of_findings: Mapping[str, Tone]

    def exit_code(self, verdict: str) -> int:
        return self.of_decisions.get(verdict, _UNDECLARED).exit_code

    def is_yes(self, verdict: str) -> bool:
        return self.exit_code(verdict) == YES.exit_code

    def tone(self, verdict: str) -> Tone:
        return self.of_decisions.get(verdict, _UNDECLARED).tone

    def finding_tone(self, verdict: str) -> Tone:
        return self.of_findings.get(verdict, "plain")
