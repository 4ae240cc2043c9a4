"""Draw up the quarantine list from the one before, the entries made by hand, and history."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Literal

import attrs

from ledger.rules.gate.v1.facts import Case, Facts, HandEntry
from ledger.rules.gate.v1.health import Health
from ledger.rules.gate.v1.policy import GatePolicy, Quarantine

State = Literal["holding", "released", "expired", "over_cap", "broken", "invalid"]


@attrs.frozen
class Entry:
    state: State
    """Only an entry that is `holding` shields its case."""
    since: datetime
    until: datetime
    hand: HandEntry | None = None
    """The record that made the entry, or that released it."""
    fault: str = ""
    """What makes it invalid."""

    def is_forgotten(self, at: datetime) -> bool:
        """Whether it has been expired for as long as it held."""
        return at - self.until >= self.until - self.since


def draw_up(
    policy: GatePolicy,
    facts: Facts,
    health: Mapping[Case, Health],
    tiers: Mapping[Case, str],
    at: datetime,
) -> dict[Case, Entry]:
    """`tiers` has the cases that were due in this run, which share the places under the cap."""
    entries = {}
    for case in health:
        entry = _entry(policy, facts, case, health[case], at)
        if entry and (case in tiers or not entry.is_forgotten(at)):
            entries[case] = entry

    def claim(case: Case) -> tuple[object, ...]:
        entry, series = entries[case], facts.history.get(case)
        rate = Fraction(series[-1].passed, series[-1].trials) if series else 1
        return not entry.hand, entry.since, rate, case

    sizes, taken = Counter(tiers.values()), Counter[str]()
    for case in sorted(entries.keys() & tiers, key=claim):
        entry, tier = entries[case], tiers[case]
        if entry.state == "holding" and policy.blocks(tier):
            taken[tier] += 1
            if taken[tier] > places(policy.quarantine, sizes[tier]):
                entries[case] = attrs.evolve(entry, state="over_cap")
                if not entry.hand and entry.since == at:
                    del entries[case]
    return entries


def places(rules: Quarantine, cases: int) -> int:
    # As the decimal that the policy spells: 0.29 of 100 is 29, not 28.
    return max(int(Fraction(repr(rules.cap)) * cases), rules.cap_at_least)


def _entry(
    policy: GatePolicy, facts: Facts, case: Case, health: Health, at: datetime
) -> Entry | None:
    rules, hand = policy.quarantine, facts.by_hand.get(case.id)
    term = timedelta(days=rules.expire_days)
    if hand and hand.expires_at:
        until, fault = min(hand.expires_at, hand.at + term), _fault(rules, hand)
        state: State = "invalid" if fault else "holding" if at < until else "expired"
        entry = Entry(state, hand.at, until, hand, fault)
        if not entry.is_forgotten(at):
            return entry
        hand = None
    if not rules.automatic or case not in facts.history:
        return None
    carried = facts.carried.get(case)
    # A release is reported until the case has another trial, so that asking twice gives one answer.
    if carried and carried.released_at_trials in (None, facts.history[case][-1].trials):
        since, until = carried.since, carried.since + term
        if hand and hand.at > since:
            return Entry("released", since, until, hand)
        if health.recovered:
            return Entry("released", since, until)
        state = "broken" if health.broken_runs else "holding" if at < until else "expired"
        return Entry(state, since, until)
    return Entry("holding", at, at + term) if health.flaky else None


def _fault(rules: Quarantine, hand: HandEntry) -> str:
    if len(hand.reason) < rules.min_reason_length:
        return f"its reason is shorter than {rules.min_reason_length} characters"
    if rules.needs_tracking and not hand.tracking:
        return "it names no tracking issue"
    if rules.causes and hand.cause not in rules.causes:
        return f"its cause is none of {', '.join(rules.causes)}"
    return ""
