"""One case's verdict, in words and figures."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import attrs

from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.records.times import spell_time
from ledger.rules.gate.v1 import drift
from ledger.rules.gate.v1.facts import Case, Series
from ledger.rules.gate.v1.health import Health
from ledger.rules.gate.v1.panel import Result
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.rules.gate.v1.quarantine import Entry

_MOST_RUN_CITES = 5


@attrs.frozen(kw_only=True)
class JudgedCase:
    """All that the gate has made of one case."""

    policy: GatePolicy
    case: Case
    tier: str
    result: Result | None
    """`None` for a listed case that was not due in this run."""
    run_trials: list[str]
    history: list[Series]
    series: Series | None
    """The series that this run adds to."""
    health: Health
    entry: Entry | None
    alarm: drift.Alarm | None

    @property
    def trials_needed(self) -> int:
        return max(self.policy.min_trials - (self.series.trials if self.series else 0), 0)

    @property
    def is_shielded(self) -> bool:
        if self.entry is None or self.entry.state != "holding":
            return False
        return self.result is not None and self.result.passed >= self.policy.quarantine.min_passes

    @property
    def verdict(self) -> str:
        result, state = self.result, self.entry and self.entry.state
        outcome = result and result.outcome
        if outcome == "incomplete":
            return "missing"
        if outcome == "violated" or (outcome == "failed" and not self.is_shielded):
            return "broken" if self.health.broken_runs else "failed"
        ordered = {
            "lapsed": "lapsed" in self.policy.fail_on and self._has_lapsed,
            "quarantine": state == "holding",
            "broken": self.health.broken_runs,
            "release": state == "released",
            "flaky": self.health.flaky or (result and result.retried) or self._is_overdue,
            "drift": self.alarm,
            "insufficient": outcome != "passed" or self.trials_needed,
        }
        return next((verdict for verdict, holds in ordered.items() if holds), "healthy")

    @property
    def blocks(self) -> bool:
        if self.result is None or not self.policy.blocks(self.tier):
            return False
        if self.verdict == "broken":
            return self.result.outcome in ("failed", "violated")
        return self.verdict in ("failed", "missing", *self.policy.fail_on)

    def finding(self) -> Finding:
        troubled = self.alarm or self.health.broken_runs
        commits = drift.locate(self.policy.drift, self.history) if troubled else None
        sentences = [
            f"On {self.case.subject}:" if self.case.subject else "",
            self.result.words if self.result else "Not part of this run.",
            *self._history_words(commits),
            *self._entry_words(),
        ]
        if not self.policy.blocks(self.tier) and self.verdict in ("failed", "broken", "missing"):
            sentences.append(f"The tier {self.tier} does not block.")
        reason = " ".join(filter(None, sentences))
        return Finding(self.case.id, self.verdict, reason, self._figures(commits), self._cites())

    @property
    def _is_overdue(self) -> bool:
        entry = self.entry
        return entry is not None and not entry.hand and entry.state in ("expired", "over_cap")

    @property
    def _has_lapsed(self) -> bool:
        """Whether an entry made by hand needs its owner: it does not hold, or is not needed."""
        entry = self.entry
        if entry is None or entry.hand is None or entry.state == "released":
            return False
        return entry.state != "holding" or self.health.recovered

    def _history_words(self, commits: drift.Commits | None) -> Iterator[str]:
        if streak := self.health.broken_runs:
            runs = "run" if streak == 1 else f"{streak:,} runs"
            yield f"Broken on main: it failed the last {runs}."
        elif self.health.flaky:
            newest = self.history[-1]
            yield f"Flaky on main: it passed {newest.passed:,} of {newest.trials:,} trials."
        elif self.series:
            yield f"On main it passed {self.series.passed:,} of {self.series.trials:,}."
        else:
            yield "Its inputs are new to main." if self.history else "It has no history on main."
        if self.trials_needed and self.verdict == "insufficient":
            yield f"It needs {counted(self.trials_needed, 'more trial')} to qualify."
        if self.alarm:
            fall = "It fell from {:,} of {:,} to {:,} of {:,}".format(*self.alarm.drop)
            yield f"{fall} (adjusted p = {self.alarm.p_value:.2g})."
        if commits:
            good, bad, likeliest = (commit[:12] for commit in commits)
            yield f"The change began in {good}..{bad}, most likely at {likeliest}."

    def _entry_words(self) -> Iterator[str]:
        entry = self.entry
        if entry is None:
            if self.health.flaky and self.policy.quarantine.automatic:
                yield "It is not quarantined: the list is at its cap."
            return
        hand = entry.hand
        by = f" by {hand.owner} ({hand.reason})" if hand else ""
        yield {
            "holding": f"Quarantined{by} from {_day(entry.since)} until {_day(entry.until)}.",
            "released": f"Released by hand ({hand.reason})." if hand else "It has recovered.",
            "expired": f"Its quarantine expired on {_day(entry.until)}.",
            "over_cap": "Its quarantine does not hold: the list is over its cap.",
            "broken": "Its quarantine does not hold while it is broken.",
            "invalid": f"Its quarantine does not hold: {entry.fault}.",
        }[entry.state]
        if entry.state == "holding" and self.verdict not in ("quarantine", "lapsed"):
            yield "Quarantine does not excuse this."
        elif entry.state == "holding" and hand and self.health.recovered:
            yield "Its history meets the rule for release."

    def _figures(self, commits: drift.Commits | None) -> dict[str, Any]:
        series = self.series
        figures = {
            "blocks": self.blocks,
            "passed": series.passed if series else 0,
            "trials": series.trials if series else 0,
            "trials_needed": self.trials_needed,
        }
        extras = {
            "tried_on": self.case.subject,
            "tier": self.tier,
            "ungraded": self.result and self.result.ungraded,
            "quarantine": self.entry and self._entry_figures(self.entry),
            "drift": self.alarm and self.alarm.drop._asdict() | {"p_value": self.alarm.p_value},
            "commits": commits and commits._asdict(),
        }
        return figures | {name: value for name, value in extras.items() if value}

    def _entry_figures(self, entry: Entry) -> dict[str, Any]:
        """What the next decision, and the list in force, read back."""
        figures: dict[str, Any] = {
            "state": entry.state,
            "since": spell_time(entry.since),
            "until": spell_time(entry.until),
        }
        if entry.state == "released":
            figures["trials"] = self.history[-1].trials
        elif entry.hand:
            figures["entry"] = entry.hand.id
        return figures

    def _cites(self) -> list[str]:
        cites = self.run_trials[:_MOST_RUN_CITES]
        if self.entry and self.entry.hand:
            cites.append(self.entry.hand.id)
        if self.history and self.verdict == "release":
            cites += [newest] if (newest := self.history[-1].newest) else []
        elif self.history and self.verdict not in ("healthy", "insufficient", "failed"):
            cites += self.history[-1].failures
        return cites


def _day(moment: datetime) -> str:
    return moment.date().isoformat()
