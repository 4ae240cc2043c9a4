"""A small synthetic project, and ways to ask about it."""

import json

from ledger import Trial

REGISTRY = """\
globals = ["harness/**"]
[cases.cart]
files = ["evals/cart.txt", "prompts/**"]
[cases.login]
files = ["evals/log in é.txt"]
"""
FILES = {
    "cases.toml": REGISTRY,
    "README.md": "1",
    "evals/cart.txt": "1",
    "evals/log in é.txt": "1",
    "harness/run.py": "1",
    "prompts/system.md": "1",
}
LISTED = ("--registry", "cases.toml")
JSON = ("--format", "json")


def identities(cli, *flags, field="series_identity"):
    return {row["case_id"]: row[field] for row in cli("identity", *flags, *JSON).json}


def trials(case_id, commit, outcomes, **fields):
    """One for each letter of `outcomes`, such as `PPF`."""
    words = {"P": "passed", "F": "failed"}
    return [
        Trial(case_id=case_id, outcome=words[letter], commit_sha=commit, **fields)
        for letter in outcomes
    ]


def outcome_line(case, **fields):
    """A line of gstack's `trial-outcomes.jsonl`."""
    required = {
        "schema": "gstack-trial-outcome/v1",
        "case": case,
        "file": "evals/run.ts",
        "tier": "gate",
        "kind": "rule",
        "panel": {"n": 1, "k": 1},
        "trial": 1,
        "attempt": 1,
        "policy_version": 1,
        "outcome": "passed",
        "duration_ms": 5,
        "cost_usd": 0,
        "quarantined": False,
        "execution": "executed",
        "source": "shard",
    }
    return json.dumps(required | fields)
