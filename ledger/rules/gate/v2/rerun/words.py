"""Tell a change's author of one case: whether it is theirs, why we think so, and what to do."""

from typing import Any

from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.records.times import spell_time
from ledger.rules.gate.v1.panel import quoted_cause
from ledger.rules.gate.v1.quarantine import Entry
from ledger.rules.gate.v2.rerun.case import JudgedCase, State
from ledger.rules.gate.v2.trials import RUNNER

VERDICT_OF: dict[State, str] = {
    "violated": "failed",
    "broke": "failed",
    "polluted": "failed",
    "new_and_flaky": "failed",
    "not_blocking": "failed",
    "still_broken": "broken",
    "rerun": "undecided",
    "rerun_whole": "undecided",
    "repeat": "undecided",
    "never_graded": "undecided",
    "incomplete": "missing",
    "inherited": "inherited",
    "too_flaky": "flaky",
    "cleared": "flaky",
    "shielded": "quarantine",
    "ungradable": "insufficient",
}
_YOURS: dict[State, bool] = {
    **dict.fromkeys(("violated", "broke", "polluted", "new_and_flaky"), True),
    **dict.fromkeys(("still_broken", "inherited", "shielded"), False),
}
_MEND = "Mend it, or if it is known to be unsound, put it aside with `ledger quarantine`."


def finding(judged: JudgedCase) -> Finding | None:
    """Nothing is said of a case that simply passed."""
    policy, state, entry = judged.leg.policy, judged.state, judged.entry
    has_lapsed = entry is not None and entry.state != "holding"
    verdict = VERDICT_OF.get(state)
    if state == "passed" and _wavered(judged):
        verdict = "flaky"
    if entry and verdict in (None, "flaky"):
        verdict = "lapsed" if has_lapsed else "quarantine"
    if verdict is None:
        return None
    sentences = [_words(judged)]
    if entry:
        sentences.append(_entry_words(entry))
    blocks = verdict in ("failed", "broken", "undecided", "missing", *policy.fail_on)
    if blocks and not judged.can_block:
        sentences.append(f"The tier {judged.result.details.tier} does not block.")
    elif blocks and verdict in policy.fail_on:
        sentences.append(f"The policy's `fail_on` blocks what is {verdict}.")
    if judged.case.subject:
        sentences.insert(0, f"On {judged.case.subject}:")
    figures = _figures(judged, verdict) | {"blocks": blocks and judged.can_block}
    return Finding(judged.case.id, verdict, " ".join(sentences), figures, _cites(judged))


def _words(judged: JudgedCase) -> str:
    cause = quoted_cause(judged.result.details.message)
    failed = f"Failed{cause}"
    if judged.case.id == RUNNER and judged.state == "violated":
        return (
            f"The runner failed, and no failed case explains it{cause} That is never excused, even "
            "if main does the same. Read the end of its output."
        )
    if _YOURS.get(judged.state):
        return f"Yours. {_guilt(judged, failed)}"
    if VERDICT_OF.get(judged.state) == "undecided":
        return _undecided(judged, failed)
    if judged.state == "cleared" or (judged.state == "passed" and _wavered(judged)):
        return _flaky(judged, failed)
    if judged.state == "still_broken":
        return f"Not this commit's. {failed} {_streak(judged)} Main stays red until it is mended."
    if judged.state == "inherited":
        return f"Not yours. {failed} {_streak(judged)} It needs mending on main."
    not_rerun = f"{failed} It was not run again. {_on_main(judged)}"
    return {
        "too_flaky": f"Likely not yours. {failed} {_on_main(judged)} That is too often for reruns "
        "to tell a break, so it cannot block. If the change touches it, check it by hand.",
        "not_blocking": not_rerun,
        "shielded": not_rerun,
        "incomplete": "Not all of its panel's trials ran. Run it in full.",
        "ungradable": f"It could not be graded{cause} That says nothing of the change.",
        "passed": "Passed.",
        "skipped": "Skipped.",
    }[judged.state]


def _guilt(judged: JudgedCase, failed: str) -> str:
    if judged.state == "violated":
        violations, cause = ", ".join(judged.violations), judged.result.details.message
        return f"Violated {violations}{quoted_cause(cause)} Nothing excuses that: mend it."
    if judged.state == "polluted":
        return (
            f"{failed} It passes alone, but failed each time that the whole suite ran. "
            f"{_on_main(judged)} Look for a test that now leaves state behind."
        )
    if judged.state == "new_and_flaky":
        return "This case is new, and it both passed and failed. Make it steady before it merges."
    if judged.entry and judged.entry.state == "holding":
        least = judged.leg.policy.quarantine.min_passes
        return f"{failed} In quarantine it must still pass {counted(least, 'trial')}: mend it."
    reruns = counted(judged.failed_reruns, "rerun")
    return f"{failed} It failed {reruns} too. {_on_main(judged)} {_remedy(judged)}"


def _undecided(judged: JudgedCase, failed: str) -> str:
    if judged.state == "repeat":
        left = judged.leg.policy.repeat_new - len(judged.later) - 1
        return f"This case is new, and must pass {counted(left, 'more round')}."
    if judged.state == "never_graded":
        return f"{failed} Running the whole suite again did not grade it. Check that it still runs."
    if any(each.outcome == "passed" for each in judged.later):
        wanted = "It passed alone, and must pass once among the whole suite."
    else:
        left = (judged.reruns_needed or 0) - judged.failed_reruns
        wanted = f"Run it again: a pass clears it, and {counted(left, 'more failure')} would block."
    return f"Too soon to tell. {failed} {_on_main(judged)} {wanted}"


def _flaky(judged: JudgedCase, failed: str) -> str:
    if judged.state == "cleared":
        how = f"{failed} It passed when it ran again."
    elif judged.failed_before:
        how = "It passed only when the job was repeated."
    else:
        how = f"{failed} It passed on the runner's own retry."
    if _is_newly_flaky(judged):
        advice = "The change may have made it so: look before you merge."
        return f"Newly flaky. {how} {_on_main(judged)} {advice}"
    return f"Likely not yours. {how} {_on_main(judged)} The change needs nothing."


def _on_main(judged: JudgedCase) -> str:
    known = judged.record
    runs = counted(known.runs, "run")
    if known.failures:
        return f"On main it failed {known.failures:,} of {runs}."
    if known.unlike:
        return f"On main it failed {known.unlike:,} of {runs}, but never in this way."
    if known.retried:
        return f"On main it needed a retry in {known.retried:,} of {runs}."
    return (
        f"On main it passed {known.runs:,} of {runs}." if known.runs else "Main has no run of it."
    )


def _remedy(judged: JudgedCase) -> str:
    if mended := judged.record.mended:
        until = mended.commit[:12] or f"run {mended.run[:12]}"
        return f"Main failed so too, until {until}: if the branch is that old, update it. {_MEND}"
    return _MEND


def _streak(judged: JudgedCase) -> str:
    streak = judged.record.streak
    runs = "run" if len(streak) == 1 else f"{len(streak):,} runs"
    since = f", since {streak[0].commit[:12]}" if streak[0].commit else ""
    return f"Main failed its last {runs} the same way{since}."


def _entry_words(entry: Entry) -> str:
    until = entry.until.date().isoformat()
    if entry.state == "holding" and entry.hand:
        return f"Quarantined by {entry.hand.owner} ({entry.hand.reason}) until {until}."
    causes = {"expired": f"it expired on {until}", "over_cap": "the list is over its cap"}
    return f"Its quarantine does not hold: {causes.get(entry.state, entry.fault)}."


def _wavered(judged: JudgedCase) -> bool:
    """Whether it passed only on a retry or in a later attempt. Repetitions may differ freely."""
    return judged.failed_before or judged.result.tally.needed_retry


def _is_newly_flaky(judged: JudgedCase) -> bool:
    return judged.is_steady and not judged.record.retried


def _figures(judged: JudgedCase, verdict: str) -> dict[str, Any]:
    figures: dict[str, Any] = {"main_failures": judged.record.failures}
    figures["main_runs"] = judged.record.runs
    if judged.state in _YOURS:
        figures["yours"] = _YOURS[judged.state]
    if verdict == "flaky" and judged.state != "too_flaky" and _is_newly_flaky(judged):
        figures["newly_flaky"] = True
    if judged.case.subject:
        figures["tried_on"] = judged.case.subject
    if (entry := judged.entry) and entry.hand:
        times = {"since": spell_time(entry.since), "until": spell_time(entry.until)}
        figures["quarantine"] = {"state": entry.state, "entry": entry.hand.id, **times}
    return figures


def _cites(judged: JudgedCase) -> list[str]:
    results = sorted(judged.results, key=lambda each: not each.details.violations)
    hand = [judged.entry.hand.id] if judged.entry and judged.entry.hand else []
    return [*hand, *(result.details.ids[0] for result in results)]
