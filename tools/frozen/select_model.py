"""Write the frozen store of the `select` rule: `python -m tools.frozen.select_model OUT`.

A frozen store is written once, by the commit that releases the version, and never again. Its
synthetic scenarios reach each verdict, finding and sentence, so that replay notices a change.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ledger import Ledger
from tools.frozen.writing import frozen_store

OUTCOMES = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}
MEMORY = "usage.peak_memory_bytes"


def trials(model: str, outcomes: str, first: int = 0, **fields: Any) -> list[dict[str, Any]]:
    """A word for each case, numbered from `first`, and a letter for each repetition."""
    return [
        {"case_id": f"c{case:02}", "model": model, "outcome": OUTCOMES[letter], "repetition": nth}
        | fields
        for case, word in enumerate(outcomes.split(), first)
        for nth, letter in enumerate(word, 1)
    ]


def using(size: float) -> dict[str, float]:
    return {"peak_memory_bytes": size}


def defaults(ledger: Ledger) -> None:
    """First, since a policy that says nothing reads the whole store."""
    ledger.select({})
    ledger.extend(
        trials("best", "PP " * 11 + "PU", duration_s=12.5, usage=using(3.2e12))
        + trials("weak", "FF " * 11 + "PF", duration_s=0.004, usage=using(4.5e6))
        + trials("rash", "PP " * 12, duration_s=20_000, usage=using(900))
        + trials("rash", "P " * 11, retry=1, violations=["leak"])
        + trials("rash", "U", retry=2, violations=["escape", "leak"])
        + trials("best", "S", run_id="skipped")
        + trials("best", "F", run_id="cached", cached=True, violations=["leak"])
    )
    ledger.select({})
    ledger.select({"candidates": ["rash", "weak"], "exclude": {"weak": "its licence forbids it."}})
    ledger.select({"candidates": ["best", "weak"], "metric": "duration_s", "case": "c00"})
    ledger.select({"candidates": ["best", "weak", "baest"]})


def ties(ledger: Ledger) -> None:
    """Equal scores go to more passes, then less time, then fewer stages, then the first name."""
    score = {"scores": {"loss": 0.5}}
    ledger.extend(
        trials("tie-z", "P P P", duration_s=9, **score)
        + trials("tie-y", "P P F", duration_s=1, **score)
        + trials("tie-x", "P P F", duration_s=2, **score)
        + trials("tie-w", "P P F", duration_s=2, **score)
        + trials("tie-v", "P P F", **score)
        + trials("tie-u", "P P U", scores={"loss": 0.75})
    )
    never = {"name": "a-pair", "stages": ["tie-x", "tie-y"], "escalate_if": "scores.loss > 1"}
    candidates = [f"tie-{letter}" for letter in "uvwxyz"]
    policy = {"metric": "scores.loss", "direction": "lower", "ungradable": "fail"}
    ledger.select({"candidates": candidates, "cascade": [never], **policy})


def gaps(ledger: Ledger) -> None:
    ledger.extend(
        trials("full", "PP PP PP", series_identity="one", usage=using(2e9))
        + trials("short", "PP P PP", series_identity="one")
        + trials("moved", "PP PP PP", series_identity="two")
        + trials("patchy", "UU UU PP", series_identity="one")
        + trials("spotty", "PP UU PP", series_identity="one")
        + trials("unweighed", "PP PP PP", series_identity="one", duration_s=1)
    )
    budget = [{"field": MEMORY, "limit": "8 GiB"}]
    ledger.select({"candidates": ["full", "short"]})
    ledger.select({"candidates": ["full", "moved"]})
    ledger.select({"candidates": ["full", "patchy", "spotty"]})
    ledger.select({"candidates": ["full", "unweighed"], "budget": budget})
    stated = [budget[0] | {"needs": {"unweighed": "7 GiB"}}]
    ledger.select({"candidates": ["full", "unweighed"], "budget": stated})
    # A candidate that is disqualified must still have met the same test.
    ledger.extend(trials("hasty", "P", violations=["leak"]))
    ledger.select({"candidates": ["full", "hasty"]})


def measured(model: str, skill: int, case: int, nth: int) -> dict[str, Any]:
    """Uneven figures for one trial. Some trials lack some, and some are ungradable."""
    mix = (case * 7 + skill * 3 + nth * 5) % 11
    size = (mix + 1) * (skill + 1)
    outcome = "ungradable" if mix == 4 else "passed" if mix + 2 * skill > 5 else "failed"
    sizes = ("peak_b", "max_kb", "mem_mb", "rss_mib", "vram_gb", "read_tb", "tokens")
    return {
        "case_id": f"m{case}",
        "model": model,
        "outcome": outcome,
        "repetition": nth,
        "duration_s": None if mix == 2 else size / 7,
        "cost_usd": None if mix == 3 else size / 900,
        "scores": {"quality": size / 40} | ({} if mix == 7 else {"confidence": mix / 10}),
        "counts": {"tp": mix % 4 + skill, "fp": mix % 3, "fn": (mix + case) % 2},
        "usage": dict.fromkeys(sizes, size * 40.5),
        "failure_class": "timeout" if mix == 1 else None,
        "violations": ["rude"] if (skill, mix) == (1, 0) else None,
    }


def scorecard_with_cascades(ledger: Ledger) -> None:
    models = ["small", "medium", "large"]
    ledger.extend(
        measured(model, skill, case, nth)
        for skill, model in enumerate(models)
        for case in range(8)
        for nth in (1, 2, 3)
    )
    ranges = {
        "scores.quality": (0.6, 0.2),
        "duration_s": (1, 4),
        "cost_usd": (0, 0.05),
        "usage.peak_b": ("100 B", "2 KiB"),
        "usage.max_kb": ("90000 bytes", "2 MiB"),
        "usage.mem_mb": ("90000 kB", "2 GiB"),
        "usage.rss_mib": ("100 MB", "2.5 GB"),
        "usage.vram_gb": ("0.1 TB", "2 TiB"),
        "usage.read_tb": (100, 3000),
    }
    scorecard = [
        {"metric": m, "weight": 2.5, "best": b, "worst": w} for m, (b, w) in ranges.items()
    ]
    scorecard += [{"metric": m, "weight": 9} for m in ("pass_rate", "pass^2", "macro_f1")]
    escalations = {
        "unsure": ["scores.confidence < 0.3", "counts.fp >= 2"],
        "slow": ["failure_class == 'timeout'", "counts.tp <= 0", "repetition = 3"],
        "odd": ["outcome = failed", "counts.fn != 0"],
    }
    cascades = [{"stages": models}] + [
        {"name": name, "stages": ["small", "large"], "escalate_if": conditions}
        for name, conditions in escalations.items()
    ]
    policy = {"candidates": models, "cascade": cascades, "disqualify": ["leak"]}
    conditions = ["Review it in May.", "Keep the sandbox"]
    ledger.select(
        policy | {"scorecard": scorecard, "memory": "usage.vram_gb", "conditions": conditions}
    )
    ledger.select(policy | {"metric": "micro_f1", "ungradable": "fail", "alpha": 0.2})
    ledger.select({"candidates": models, "metric": "usage.tokens", "direction": "higher"})


def budgets(ledger: Ledger) -> None:
    """A candidate that is exactly at a limit is within it."""
    ledger.extend(
        trials("fits", "P F", usage=using(2**30), cost_usd=0.25)
        + trials("heavy", "P P P", usage=using(2**30 + 1))
        + trials("dear", "P P", cost_usd=1234.56789)
        + trials("leaky", "P P", violations=["leak", "rude"])
    )
    needs = {"huge": "1.5 TB", "fits": "1024 MiB"}
    ledger.select(
        {
            "candidates": ["fits", "heavy", "dear", "leaky"],
            "exclude": {"heavy-2": "Not released"},
            "disqualify": ["leak", "escape"],
            "budget": [
                {"field": MEMORY, "limit": "1 GiB", "needs": needs},
                {"field": "cost_usd", "limit": 0.25},
            ],
            "cascade": [{"stages": ["fits", "huge"]}, {"stages": ["fits", "leaky"]}],
        }
    )


def cascade_with_an_unmeasured_stage(ledger: Ledger) -> None:
    ledger.extend(trials("front", "P F", cost_usd=1) + trials("back", "F P"))
    cascade, budget = {"stages": ["front", "back"]}, {"field": "cost_usd", "limit": 2}
    ledger.select({"candidates": ["front", "back"], "cascade": [cascade], "budget": [budget]})


def several_series_of_a_case(ledger: Ledger) -> None:
    """Commits are named by a prefix. The verdict rests on how an ungradable trial counts."""
    for commit, outcomes in (("0a" * 20, "PF P"), ("1b" * 20, "PP U")):
        for seed in "12":
            fields = {"commit_sha": commit, "run_id": commit[:2], "params": {"seed": seed}}
            ledger.extend(trials("seeded", outcomes, **fields))
    ledger.extend(trials("seeded", "F", commit_sha="0a" * 20, started_at="2020-01-01T00:00:00Z"))
    policy = {"by": "commit_sha", "since": "2w", "where": {"model": "seeded"}}
    ledger.select(policy | {"ungradable": "fail", "candidates": ["0a0a0a0a", "1b1b1b1b"]})
    ledger.select(policy | {"pool": ["params.seed", "cli_version"], "case": "c00"})


def identities_from_a_scheme(ledger: Ledger) -> None:
    """The stamps differ, but the scheme gives both trials one identity."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        (repo / "test_cart.py").write_text("def test_total(): ...\n")
        (repo / "by-name.toml").write_text('by = "name"\n')
        git = ["git", "-C", folder, "-c", "user.name=synthetic", "-c", "user.email=a@example.com"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a test"]):
            subprocess.run(git + command, check=True)
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        fields = {"case_id": "test_cart.py::test_total", "labels": {"file": "test_cart.py"}}
        for model, outcome in (("keyed-a", "F"), ("keyed-b", "P")):
            ledger.extend(
                trials(model, outcome, commit_sha=commit, series_identity=model, **fields)
            )
        ledger.rekey(scheme=repo / "by-name.toml", repo=repo)
    ledger.select({"candidates": ["keyed-a", "keyed-b"], "scheme": "by-name"})


SCENARIOS = (
    defaults,
    ties,
    gaps,
    scorecard_with_cascades,
    budgets,
    cascade_with_an_unmeasured_stage,
    several_series_of_a_case,
    identities_from_a_scheme,
)


def main(out: Path) -> None:
    with frozen_store(out) as ledger:
        for scenario in SCENARIOS:
            scenario(ledger)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
