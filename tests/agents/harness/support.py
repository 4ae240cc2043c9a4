"""What the tests of sandboxes and harnesses share."""

import sys

import pytest

from ledger.agents.harness import bubblewrap
from tests.support import ROOT, unavailable

AGENT = ROOT / "fixtures" / "harness" / "agent.py"
PYTHON = [sys.executable, "-E", "-S", "-B"]
EACH_ISOLATION = ["none", pytest.param("bubblewrap", marks=pytest.mark.programs)]


def usable(isolation):
    if isolation == "bubblewrap" and (obstacle := bubblewrap.obstacle()):
        unavailable(obstacle)
    return isolation
