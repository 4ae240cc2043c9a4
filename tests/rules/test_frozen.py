"""A released rule version never changes, or `verify` would call users' decisions false.

`released/` is a synthetic store with decisions by version 1 of each rule here. Never make it
again: give a rule that must change its next version, and keep the old one in `Rule.earlier`.
"""

import shutil
from pathlib import Path

from ledger import Ledger
from tests.support import ROOT


def test_released_decisions_replay(store):
    shutil.copytree(Path(__file__).with_name("frozen") / "mixed-v1", store)
    with Ledger.open(store) as book:
        assert book.verify().problems == []
        assert {row["rule"] for row in book.decisions()} == {"gate", "compare", "select", "certify"}


def test_the_projects_own_store_verifies_and_replays(store):
    shutil.copytree(ROOT / "store", store, ignore=shutil.ignore_patterns(".cache"))
    with Ledger.open(store) as book:
        assert book.verify().problems == []
        assert "conform" in {row["rule"] for row in book.decisions(limit=0)}
