"""The verdicts of `compare`, and of its findings."""

from ledger.decisions.verdicts import YES
from ledger.rules.compare.v1 import verdicts as v1

VERDICTS = v1.VERDICTS._replace(of_decisions={**v1.VERDICTS.of_decisions, "no_worse": YES})
