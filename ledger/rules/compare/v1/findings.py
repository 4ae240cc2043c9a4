"""What a comparison says beside its verdict."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson

from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.rules.compare.v1.facts import Facts
from ledger.rules.compare.v1.policy import ComparePolicy
from ledger.stats.wording import figure

NOTE = "note"


def left_out(policy: ComparePolicy, facts: Facts) -> dict[str, int]:
    """Counts of cases, then of trials."""
    pairing, arms = facts.pairing, facts.arms
    ungradable = sum(arm.ungradable for arm in arms)
    return {
        "unpaired": len(pairing.baseline_only) + len(pairing.challenger_only),
        "changed_identity": len(pairing.changed_identity),
        "no_value": len(pairing.without_value),
        "ungradable": ungradable if policy.ungradable == "exclude" else 0,
        "retries": sum(arm.retries for arm in arms),
        "skipped": sum(arm.skipped for arm in arms),
        "other_series": pairing.unmatched_trials,
    }


def notes(policy: ComparePolicy, facts: Facts) -> Iterator[Finding]:
    before, after = facts.arms
    if before.ungradable or after.ungradable:
        way = "are left out" if policy.ungradable == "exclude" else "count as failures"
        shares = (f"{arm.ungradable:,} of {arm.trials:,} for {arm.title}" for arm in facts.arms)
        yield Finding("ungradable", NOTE, f"Ungradable trials {way}: {', and '.join(shares)}.")
    if silent := _trials_without_a_value(facts):
        reason = f"{counted(silent, 'trial')} of paired cases, left out, gave no {policy.metric}."
        yield Finding(policy.metric, NOTE, reason)
    for field, cases in sorted(_other_differences(facts).items()):
        reason = (
            f"The arms also differ in {field} on {counted(cases, 'case')}, so a difference"
            f" need not be due to {policy.by}."
        )
        yield Finding(field, NOTE, reason, {"cases": cases})
    if several := sum(len(case.pairs) > 1 for case in facts.pairing.cases):
        reason = (
            f"The rest of the subject varies within the arms on {counted(several, 'case')}."
            " Like is paired with like, and each case still counts once."
        )
        yield Finding("subject", NOTE, reason, {"cases": several})
    if policy.cluster and (loose := sum(not case.cluster for case in facts.pairing.cases)):
        reason = f"Each of {counted(loose, 'case')} with no {policy.cluster} is its own cluster."
        yield Finding(policy.cluster, NOTE, reason, {"cases": loose})


def moves(facts: Facts) -> Iterator[Finding]:
    name = facts.metrics[0].name
    for verdict, moved in (("regressed", facts.regressed), ("improved", facts.improved)):
        for case, before, after in moved:
            yield Finding(
                case.case_id,
                verdict,
                f"{name} went from {figure(before)} to {figure(after)}.",
                {"baseline": before, "challenger": after, "delta": round(after - before, 11)},
                facts.cites.get(case.case_id, ()),
            )


def dropped_cases(facts: Facts) -> Iterator[Finding]:
    pairing, (before, after) = facts.pairing, facts.arms
    for verdict, reason, cases in (
        ("changed_identity", "The arms ran different versions of it.", pairing.changed_identity),
        ("no_value", f"An arm has no {facts.metrics[0].name} for it.", pairing.without_value),
        ("unpaired", f"Only {before.name} ran it.", pairing.baseline_only),
        ("unpaired", f"Only {after.name} ran it.", pairing.challenger_only),
    ):
        yield from (Finding(case_id, verdict, reason) for case_id in cases)


def _trials_without_a_value(facts: Facts) -> int:
    cells = (cell for case in facts.pairing.cases for pair in case.pairs for cell in pair)
    return sum(cell.graded - cell.tally()[2] for cell in cells)


def _other_differences(facts: Facts) -> dict[str, int]:
    """How many cases differ between the arms in each other field of the subject."""
    pairs = (case.pairs[0] for case in facts.pairing.cases)
    unlike = ((one.setting, two.setting) for one, two in pairs if one.setting != two.setting)
    return Counter(field for settings in unlike for field in _differing(*settings))


@lru_cache(maxsize=256)
def _differing(before: str, after: str) -> list[str]:
    one, other = _fields(before), _fields(after)
    return [name for name in one.keys() | other.keys() if one.get(name) != other.get(name)]


def _fields(setting: str) -> dict[str, Any]:
    fields: dict[str, Any] = orjson.loads(setting)
    params = fields.pop("params")
    return fields | {f"params.{name}": value for name, value in params.items()}
