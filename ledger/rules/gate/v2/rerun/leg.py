"""Judge one leg: its cases one by one, and then what only the whole of it shows."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import attrs

from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.rules.gate.v1 import drift
from ledger.rules.gate.v1.facts import Case, Series
from ledger.rules.gate.v1.facts import Facts as QuarantineFacts
from ledger.rules.gate.v1.health import Health
from ledger.rules.gate.v1.quarantine import Entry, draw_up
from ledger.rules.gate.v2.by_hand import covering
from ledger.rules.gate.v2.conflicts import conflict_finding
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun import absences, suite_mean, words
from ledger.rules.gate.v2.rerun.case import JudgedCase, LegRun, are_whole
from ledger.rules.gate.v2.rerun.facts import Facts, Leg, Result
from ledger.rules.gate.v2.rerun.past import Past

WHOLE_SUITE = "(the whole suite)"
# In a small suite, a tenth is no more than a broken case or two.
_MOST_EXCUSED, _ALWAYS_EXCUSABLE = 0.1, 5
_ROUNDS_FOR_UNGRADED, _ROUNDS_TO_FINISH = 3, 2


class Wanted(NamedTuple):
    """The cases to run again, and whether to run the whole suite with them."""

    cases: list[str]
    whole: bool

    @property
    def is_anything(self) -> bool:
        return bool(self.cases) or self.whole


class JudgedLeg:
    def __init__(self, policy: GatePolicy, facts: Facts, leg: Leg, at: datetime) -> None:
        self._policy, self._facts, self._leg = policy, facts, leg
        self.name = leg.name
        results = {case: result for each in leg.rounds for case, result in each.results.items()}
        self._past = Past(policy, facts.history, leg.name, results)
        self._run = LegRun(
            policy=policy,
            rounds=leg.rounds,
            past=self._past,
            is_on_main=facts.is_on_main,
            entries=_entries(policy, facts, results, at),
        )
        self.cases = [JudgedCase(self._run, case) for case in sorted(results)]
        self._deciding = [each for each in self.cases if each.can_block]
        self.rounds_used = leg.rounds[-1].number if leg.rounds else 0

    @cached_property
    def findings(self) -> list[Finding]:
        return [
            *filter(None, map(words.finding, self.cases)),
            *self._conflicts(),
            *self._absences(),
            *self._too_little(),
            *self._suite_mean(),
            *self._drift(),
        ]

    @cached_property
    def wanted(self) -> Wanted:
        states = ["rerun", "rerun_whole", "repeat"]
        if self._too_many_ungraded and self.rounds_used < _ROUNDS_FOR_UNGRADED:
            states.append("ungradable")
        again = [each for each in self._deciding if each.state in states]
        whole = any(each.state == "rerun_whole" for each in again) or self._stopped_early
        is_unsure = self._comparison is not None and self._comparison.state == "unsure"
        return Wanted(sorted({each.case.id for each in again}), whole or is_unsure)

    @property
    def has_rounds_left(self) -> bool:
        return self.rounds_used < max(self._policy.max_rounds, self._policy.repeat_new)

    def _conflicts(self) -> Iterator[Finding]:
        for case_id, ids in self._leg.conflicts.items():
            yield conflict_finding(case_id, ids, is_in_run=True)

    @cached_property
    def _loss(self) -> absences.Loss:
        ran = set[Case]().union(*(each.ran for each in self._leg.rounds))
        # Some runners can only skip what is in quarantine.
        shielded = {case.id for case, each in self._run.entries.items() if each.state == "holding"}
        excused = shielded | self._leg.conflicts.keys()
        return absences.lost_cases(self._policy, self._past, ran, excused)

    @property
    def _stopped_early(self) -> bool:
        """A runner that stops at a failure leaves the rest to run, once that failure is cleared."""
        has_cleared = any(each.state == "cleared" for each in self._deciding)
        return has_cleared and self._loss.blocks and self.rounds_used <= _ROUNDS_TO_FINISH

    def _absences(self) -> Iterator[Finding]:
        loss = self._loss
        if loss.blocks:
            yield _of_suite(
                "missing",
                f"It ran {counted(loss.net, 'case')} fewer than the {loss.expected:,} that main's "
                "last runs all had. If a shard died, run it again. If they were removed on "
                "purpose, name them in `retired`; if the run is a selection, set `partial`.",
            )
        if loss.net > 0:
            reason = "Main's last runs had it, but this run skipped or lacks it."
            for case_id in dict.fromkeys(case.id for case in loss.gone):
                yield Finding(case_id, "missing", reason, {"blocks": False})

    def _too_little(self) -> Iterator[Finding]:
        excused = sum(each.state == "inherited" for each in self._deciding)
        most = max(_MOST_EXCUSED * len(self._deciding), _ALWAYS_EXCUSABLE)
        if not self._policy.max_drop and (excused > most or 0 < excused == len(self._deciding)):
            yield _of_suite(
                "insufficient",
                f"Not yours, but main fails {excused:,} of these {len(self._deciding):,} cases, "
                "so too much of the change went untested. Mend main, and run it again.",
            )
        if self._too_many_ungraded:
            yield _of_suite(
                "insufficient",
                f"{self._ungraded:,} of {counted(len(self._deciding), 'case')} could not be "
                "graded. The harness or the machine is at fault: mend it, and run them again.",
            )

    @cached_property
    def _ungraded(self) -> int:
        return sum(each.state == "ungradable" for each in self._deciding)

    @property
    def _too_many_ungraded(self) -> bool:
        ran = sum(each.state != "skipped" for each in self._deciding)
        return self._ungraded > self._policy.max_ungradable * ran

    @cached_property
    def _comparison(self) -> suite_mean.Comparison | None:
        if not self._policy.max_drop:
            return None
        wholes = [
            each
            for rounds in (*self._leg.of_other_runs, self._leg.rounds)
            for each, is_whole in zip(rounds, are_whole(rounds), strict=True)
            if is_whole
        ]
        cases = (each.case for each in self._deciding if not each.entry)
        return suite_mean.compare(self._policy, self._policy.max_drop, self._past, cases, wholes)

    def _suite_mean(self) -> Iterator[Finding]:
        if not (found := self._comparison):
            return
        said = (
            f"The mean pass rate is {found.mean:.1%} over {counted(found.rounds, 'round')}, "
            f"against {found.main_mean:.1%} over {counted(found.main_runs, 'run')} on main."
        )
        verdict, reason = {
            "fell": ("failed", f"Yours. {said} That is beyond noise: see which cases fell."),
            "unsure": ("undecided", f"Too soon to tell. {said} Run the whole suite again."),
            "held": ("healthy", f"{said} It has not fallen by `max_drop`."),
        }[found.state]
        figures = found._asdict() | {"blocks": found.state != "held"}
        del figures["state"]
        yield Finding(WHOLE_SUITE, verdict, reason, figures)

    def _drift(self) -> Iterator[Finding]:
        """Only on request, since it reads every case's whole record."""
        if "drift" not in self._policy.fail_on:
            return
        history = {each.case: [self._series(each.case)] for each in self._deciding}
        for case, alarm in drift.alarms(self._policy.drift, history).items():
            fall = "On main it fell from {:,} of {:,} to {:,} of {:,}.".format(*alarm.drop)
            reason = f"Not yours, but the policy's `fail_on` blocks drift. {fall} Mend it there."
            yield Finding(case.id, "drift", reason, {"blocks": True, "p_value": alarm.p_value})

    def _series(self, case: Case) -> Series:
        runs = "".join("F" if s.failed else "P" for s in self._past.of(case) if not s.in_outage)
        return Series(id="", passed=runs.count("P"), trials=len(runs), runs=runs)


def _of_suite(verdict: str, reason: str) -> Finding:
    return Finding(WHOLE_SUITE, verdict, reason, {"blocks": True})


def _entries(
    policy: GatePolicy, facts: Facts, results: dict[Case, Result], at: datetime
) -> dict[Case, Entry]:
    """Entries made by hand only. Reruns take the place of automatic ones."""
    by_hand = covering(facts.by_hand, (case.id for case in results))
    return draw_up(
        attrs.evolve(policy, quarantine=attrs.evolve(policy.quarantine, automatic=False)),
        QuarantineFacts(run={}, history={}, by_hand=by_hand),
        {case: Health() for case in results if case.id in by_hand},
        {case: result.details.tier for case, result in results.items()},
        at,
    )
