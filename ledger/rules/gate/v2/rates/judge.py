"""The verdict of `sequential` and `threshold`, as a pure function of policy, facts and time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import attrs

from ledger.decisions.rule import Finding, Judgement
from ledger.errors import counted
from ledger.rules.gate.v1 import findings as v1_findings
from ledger.rules.gate.v1 import judge as v1
from ledger.rules.gate.v1.facts import Case, Series
from ledger.rules.gate.v1.health import Health, assess
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.rules.gate.v1.quarantine import Entry
from ledger.rules.gate.v2.by_hand import unmatched
from ledger.rules.gate.v2.conflicts import conflict_finding
from ledger.rules.gate.v2.likeness import has_prose, is_like
from ledger.rules.gate.v2.rates.facts import Facts, Sighting
from ledger.rules.gate.v2.verdicts import VERDICTS
from ledger.stats.failures import breakages

_URGENCY = list(VERDICTS.of_findings)


@attrs.frozen(kw_only=True)
class AutomaticallyListed(v1_findings.JudgedCase):
    """A case whose entry shields only the failures that main has shown."""

    known: Sequence[str]
    signatures: Sequence[str]
    """Of its failures in this run."""

    @property
    def is_shielded(self) -> bool:
        return super().is_shielded and self._is_familiar

    @property
    def _is_familiar(self) -> bool:
        return all(is_like(each, self.known) for each in self.signatures)

    def _entry_words(self) -> Iterator[str]:
        yield from super()._entry_words()
        if self.verdict == "failed" and not self._is_familiar:
            yield "It failed in another way than it does on main."

    def _entry_figures(self, entry: Entry) -> dict[str, Any]:
        return super()._entry_figures(entry) | {"signatures": self.known}


def judge(policy: GatePolicy, facts: Facts, at: datetime) -> Judgement:
    known = _known_failures(facts)
    judged = [
        _with_known_failures(each, facts, known)
        for each in v1.judge_cases(policy, facts, at, partial(_health, facts))
    ]
    of_cases = v1.judgement(policy, facts, judged)
    findings = [*of_cases.findings, *_of_the_store(facts, at)]
    findings.sort(key=lambda each: (not each.figures["blocks"], _URGENCY.index(each.verdict)))
    figures = {
        **of_cases.figures,
        "blocking": sum(each.figures["blocks"] for each in findings),
        "verdicts": dict(Counter(each.verdict for each in findings)),
    }
    if facts.run_conflicts and of_cases.verdict != "fail":
        cases = counted(len(facts.run_conflicts), "case")
        summary = f"The run cannot be judged while it has results in conflict, for {cases}."
        return Judgement("insufficient", summary, figures, findings)
    return attrs.evolve(of_cases, figures=figures, findings=findings)


def _health(facts: Facts, policy: GatePolicy, series: Series) -> Health:
    """Main can break many cases at once, but a run in which it did shows no case to be flaky."""
    health = assess(policy, series)
    if health.broken_runs:
        return health
    calm = facts.calm.get(series.id, Series(id=series.id, passed=0, trials=0))
    of_calm = assess(policy, calm)
    # What an outage leaves of a breakage can look like flakes.
    return Health(flaky=health.flaky and of_calm.flaky, recovered=of_calm.recovered)


def _known_failures(facts: Facts) -> dict[Case, list[str]]:
    """The signatures of each case's flakes on main. `""` stands for any failure."""
    flakes = {case: _flakes(sightings) for case, sightings in facts.sightings.items()}
    suite_has_prose, known = has_prose(flakes.values()), {}
    for case, signatures in flakes.items():
        own = has_prose([signatures])
        is_prose = suite_has_prose if own is None else own
        known[case] = [""] if is_prose else sorted(set(signatures))
    return known


def _flakes(sightings: list[Sighting]) -> list[str]:
    """The signatures of the failures outside breakages, unless there are no others."""
    streaks = breakages([each.never_passed for each in sightings])
    broken = {place for streak in streaks for place in streak}
    failures = [(place, one) for place, each in enumerate(sightings) for one in each.signatures]
    usual = [signature for place, signature in failures if place not in broken]
    return usual or [signature for _, signature in failures]


def _with_known_failures(
    judged: v1_findings.JudgedCase, facts: Facts, known: dict[Case, list[str]]
) -> v1_findings.JudgedCase:
    entry, signatures = judged.entry, known.get(judged.case, [])
    if entry is None or entry.hand or entry.state != "holding" or "" in signatures:
        return judged
    return AutomaticallyListed(
        **attrs.asdict(judged, recurse=False),
        known=signatures,
        signatures=facts.signatures.get(judged.case, []),
    )


def _of_the_store(facts: Facts, at: datetime) -> Iterator[Finding]:
    """Conflicts, and entries by hand that shield nothing."""
    for case_id, trial_ids in sorted((facts.main_conflicts | facts.run_conflicts).items()):
        yield conflict_finding(case_id, trial_ids, is_in_run=case_id in facts.run_conflicts)
    in_force = [each for each in facts.entries if each.expires_at and at < each.expires_at]
    yield from unmatched(in_force, [*facts.case_ids, *facts.main_conflicts, *facts.run_conflicts])
