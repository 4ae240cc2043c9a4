"""Write the frozen store of the `compare` rule: `python -m tools.frozen.compare OUT`.

A frozen store is written once, by the commit that releases the version, and never again. Its
synthetic scenarios reach each verdict, finding and sentence, so that replay notices a change.
"""

import sys
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from ledger import Ledger
from tools.frozen.writing import frozen_store

OUTCOMES = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}
OLD_COMMIT, NEW_COMMIT = "0a" * 20, "1b" * 32


def trials(model: str, outcomes: str, first: int = 0, **fields: Any) -> list[dict[str, Any]]:
    """A word for each case, numbered from `first`, and a letter for each repetition."""
    return [
        {"case_id": f"c{case:02}", "model": model, "outcome": OUTCOMES[letter], "repetition": nth}
        | fields
        for case, word in enumerate(outcomes.split(), first)
        for nth, letter in enumerate(word, 1)
    ]


def days_ago(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def better_with_much_left_out(ledger: Ledger) -> None:
    ledger.extend(
        trials("old", "F F F F F F FFPFFFF PF PPF P U", cost_usd=0.0125)
        + trials("new", "P P P P P P PPPFPPP PPU PF P P")
        + trials("old", "P", retry=1, cost_usd=0.5)
        + trials("old", "S", retry=2)
        + trials("new", "S S", run_id="skipped")
        + trials("new", "F", run_id="cached", cached=True, cost_usd=9)
        + trials("old", "P", 20)
        + trials("new", "P F", 21)
        + trials("old", "P", 23, series_identity="one")
        + trials("new", "P", 23, series_identity="two")
        # Two settings that both arms ran, then settings that they do not share.
        + trials("old", "F", 24, params={"effort": "low"})
        + trials("new", "PF", 24, params={"effort": "low"})
        + trials("old", "PFF", 24, params={"effort": "high"})
        + trials("new", "P", 24, params={"effort": "high"})
        + trials("old", "P P", 25, cli_version="1", started_at=days_ago(3))
        + trials("old", "F F", 25, cli_version="0", started_at=days_ago(2))
        + trials("new", "P", 25, cli_version="3", policy_version="2", params={"seed": "1"})
        + trials("new", "P", 26, cli_version="3")
        # The newest series of the baseline has no like, so an older one is paired.
        + trials("old", "F", 27, series_identity="one", run_id="1", started_at=days_ago(3))
        + trials("old", "PP", 27, series_identity="two", run_id="2", started_at=days_ago(2))
        + trials("new", "P", 27, series_identity="one")
    )
    ledger.compare("old", "new")
    ledger.compare("new", "old", ungradable="fail", any_identity=True, alpha=0.1)


def nothing_paired(ledger: Ledger) -> None:
    ledger.extend(
        trials("cached", "P", cached=True)
        + trials("skipped", "S")
        + trials("first", "P", series_identity="one")
        + trials("second", "P", series_identity="two")
        + trials("elsewhere", "P", 1)
        + trials("mute", "U")
        + trials("silent", "U")
    )
    ledger.compare("cached", "skipped", cluster="labels.topic")
    ledger.compare("first", "second")
    ledger.compare("first", "second", metric="pass^2")
    ledger.compare("first", "elsewhere")
    ledger.compare("mute", "silent", metric="scores.quality")


def arms_that_agree(ledger: Ledger) -> None:
    """Eleven cases are the fewest that agree by default. No trial costs or finds anything."""
    for model in ("twin-a", "twin-b"):
        ledger.extend(trials(model, "P F " * 5 + "P", cost_usd=0, counts={"fn": 0}))
    ledger.compare("twin-a", "twin-b", metric="precision")
    ledger.compare("twin-a", "twin-b", metric="cost_usd", margin=0.05)


def verdict_rests_on_ungradable_trials(ledger: Ledger) -> None:
    ledger.extend(trials("steady", "P " * 6) + trials("crashy", "PU " * 5 + "PUU"))
    ledger.compare("steady", "crashy", ungradable="fail")


def exact_then_resampled(ledger: Ledger) -> None:
    """Twenty cases that differ are enumerated, and twenty-one are drawn."""
    ledger.extend(
        trials("even", "P " * 7 + "FFP " * 13 + "F", params={"size": "s", "seed": "1"})
        + trials("even", "PF " * 7 + "P " * 13, params={"size": "l", "seed": "2"})
        + trials("even", "P", 20, params={"size": "l"}, started_at=days_ago(40))
    )
    ledger.compare("s", "l", by="params.size", since="30d")
    ledger.compare("s", "l", by="params.size")


def measured(case: int, arm: int, nth: int) -> dict[str, Any]:
    """Uneven figures for one trial. Some trials lack some, and some are ungradable."""
    mix = (case * 7 + arm * 3 + nth * 5) % 11
    outcome = "ungradable" if mix == 4 else "passed" if mix + 3 * arm > 5 else "failed"
    counts = {"tp": mix % 4 + 2 * arm, "fp": mix % 3, "fn": (mix + case) % 2}
    return {
        "case_id": f"m{case:02}",
        "outcome": outcome,
        "repetition": nth,
        "labels": {"topic": f"t{case % 7}"} if case < 14 else None,
        "counts": None if mix in (4, 9) and case % 2 else {k: n for k, n in counts.items() if n},
        "duration_s": None if mix == 2 else (case + 1) ** 3 * (9 - 4 * arm) + mix / 7,
        "cost_usd": (mix + 1) / 70_000,
        "scores": {"quality": (mix + 1) / 13, "drift": mix / 3 - 1 - arm} | {f"only{arm}": 1},
        "usage": {"tokens": 100 * mix + case},
    }


def every_metric_by_every_input(ledger: Ledger) -> None:
    """Each case's identity moves with another set of inputs, which `by` may or may not explain."""
    inputs = {
        "prompt": [ledger.add("prompt", text=name, name=name) for name in ("terse", "kind")],
        "fixture": [ledger.add("fixture", text=name, name=name) for name in ("few", "many")],
        "harness": [
            ledger.add("harness", text=f"v{n}", name=f"rig{n}", version=n, reason="synthetic")
            for n in (1, 2)
        ],
        "harness_version": ["1", "2"],
    }
    release = {
        "commit_sha": [OLD_COMMIT, NEW_COMMIT],
        "branch": ["main", "topic"],
        "series_identity": ["before", "after"],
        "series_fingerprint": ["f0", "f1"],
        "run_id": ["r0", "r1"],
    }
    rows = []
    for case, changed in enumerate(product((0, 1), repeat=len(inputs))):
        for arm in (0, 1):
            fields = {name: pair[arm] for name, pair in release.items()}
            for (name, pair), moves in zip(inputs.items(), changed, strict=True):
                fields[name] = pair[arm * moves]
            rows += [measured(case, arm, nth + 1) | fields for nth in range(2 + (case + arm) % 2)]
    ledger.extend(rows + trials("short", "P", commit_sha=NEW_COMMIT[:10]))

    also = ["precision", "recall", "pass@1", "duration_s", "cost_usd", "counts.tp"]
    also += ["usage.tokens", "scores.quality", "scores.drift", "scores.only1"]
    every: dict[str, Any] = {"also": also, "ungradable": "fail"}
    ledger.compare(OLD_COMMIT, NEW_COMMIT[:8], by="commit_sha", metric="pass@2", also=also)
    ledger.compare("main", "topic", by="branch", metric="usage.tokens", direction="higher")
    ledger.compare(
        "before", "after", by="series_identity", metric="micro_f1", cluster="labels.topic", **every
    )
    ledger.compare(
        "f0", "f1", by="series_fingerprint", metric="duration_s", cluster="labels.topic", margin=5e4
    )
    ledger.compare("terse", "kind", by="prompt", metric="weighted_f1", case="m0?")
    ledger.compare("few", "many", by="fixture", metric="cost_usd", since="2020-01-01")
    ledger.compare("rig1", "rig2", by="harness", metric="scores.drift", direction="lower", **every)
    ledger.compare("1", "2", by="harness_version", metric="recall", where={"repetition": ["1"]})


def more_cases_than_are_resampled(ledger: Ledger) -> None:
    """With more moves, too, than a decision keeps."""
    ledger.extend(
        trials("a", "F " * 66 + "P " * 1935) + trials("b", "P " * 66 + "F " * 52 + "P " * 1883)
    )
    ledger.compare("a", "b")


SCENARIOS = (
    better_with_much_left_out,
    nothing_paired,
    arms_that_agree,
    verdict_rests_on_ungradable_trials,
    exact_then_resampled,
    every_metric_by_every_input,
    more_cases_than_are_resampled,
)


def main(out: Path) -> None:
    with frozen_store(out) as ledger:
        for scenario in SCENARIOS:
            scenario(ledger)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
