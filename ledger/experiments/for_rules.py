"""All that a rule version may use of `experiments`.

Stored decisions replay through these, so what they answer never changes. Keep the list short.
"""

from ledger.experiments.budget import Budget, budget_of, cost, total
from ledger.experiments.exposure import Contact, ExperimentHistory
from ledger.experiments.pedigree import Pedigree, Use
from ledger.experiments.protocol import ARMS, BOUNDS, Protocol, Requirement
from ledger.experiments.registration import Registration, find_registration
from ledger.experiments.runs import ArmRun, ArmRuns, lay_out
from ledger.experiments.splits.split import Case, reading
from ledger.experiments.trials import (
    RegisteredTrial,
    arm_sql,
    compared_fields,
    registered_trials,
    repeated_trials,
)

__all__ = [
    "ARMS",
    "BOUNDS",
    "ArmRun",
    "ArmRuns",
    "Budget",
    "Case",
    "Contact",
    "ExperimentHistory",
    "Pedigree",
    "Protocol",
    "RegisteredTrial",
    "Registration",
    "Requirement",
    "Use",
    "arm_sql",
    "budget_of",
    "compared_fields",
    "cost",
    "find_registration",
    "lay_out",
    "reading",
    "registered_trials",
    "repeated_trials",
    "total",
]
