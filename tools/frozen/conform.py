"""Write the frozen store of `conform`, version 1: python -m tools.frozen.conform OUT

A frozen store is written once, by the commit that releases the version, and never again.
Its synthetic decisions reach every verdict, finding and sentence of the rule.
"""

import sys
from pathlib import Path

from ledger.decisions.decide import decide
from ledger.decisions.rule import read_policy
from ledger.query.reader import Reader
from ledger.rules.conform.v1.rule import RULE
from ledger.rules.conform.v1.suite import SCENARIOS
from ledger.storage.store import Store
from tools.frozen.writing import frozen_store


def played(name, *failed_checks, **fields):
    return {
        "case_id": f"conform/{name}",
        "outcome": "passed",
        "scores": {check: int(check not in failed_checks) for check in SCENARIOS[name].checks},
        "params": {"agent": "synthetic"},
        "cli_version": "1.0",
        "labels": {"isolation": "none"},
    } | fields


def judge(book, part, trials, **policy):
    """`Ledger.conform` judges only what it has just played, so the rule is asked directly."""
    question = {"run_id": "frozen", "part": part}
    book.extend(question | each for each in trials)
    decide(Reader(Store(book.path)), RULE, read_policy(RULE, policy), question)


def all_is_fulfilled(book):
    another_run = played("tool_success", outcome="failed", run_id="another")
    judge(book, "whole", [*map(played, SCENARIOS), another_run], gate_tier="P1")


def the_higher_tier_fails(book):
    trials = [played(name, "compaction") for name in SCENARIOS]
    judge(book, "higher", trials)
    judge(book, "higher", [], gate_tier="P1")


def nothing_is_played(book):
    judge(book, "empty", [])


def each_way_to_fall_short(book):
    trials = [
        played("tool_success"),
        played("tool_success", "steps", "tokens", repetition=2, labels={"isolation": "bwrap"}),
        played("tool_failure", "reward", outcome="failed", message="The reward is wrong."),
        played("usage_omitted", outcome="failed", cli_version=None, labels=None),
        played("retry_429", outcome="ungradable", scores=None, message="it timed out"),
        played("retry_500", outcome="ungradable", scores=None),
        played("model_error", outcome="skipped", scores=None),
        played("judge_verifier", scores={"exercised": 2, "steps": 0.5}, params=None),
        played("verifier_failure"),
        played("verifier_failure", outcome="failed", case_id="not a scenario"),
    ]
    judge(book, "short", trials)


def the_policy_chooses_trials(book):
    trials = [
        played("tool_success"),
        played("tool_failure", cli_version="0.9"),
        played("usage_omitted"),
        played("tool_success", outcome="failed", repetition=2, started_at="2020-01-01T00:00:00Z"),
    ]
    chosen = {"case": "conform/tool_*", "where": {"cli_version": "1.0"}, "since": "1w"}
    judge(book, "chosen", trials, ungradable="fail", pool=["model"], **chosen)


if __name__ == "__main__":
    with frozen_store(Path(sys.argv[1])) as book:
        all_is_fulfilled(book)
        the_higher_tier_fails(book)
        nothing_is_played(book)
        each_way_to_fall_short(book)
        the_policy_chooses_trials(book)
