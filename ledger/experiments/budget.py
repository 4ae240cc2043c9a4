"""What a registration's trials have used of its budgets."""

from collections.abc import Iterable, Sequence
from math import fsum

import attrs

from ledger.experiments.protocol import ARMS
from ledger.experiments.registration import Registration
from ledger.experiments.trials import RegisteredTrial

_ROLE_SUFFIX = "_usd"


@attrs.frozen
class Allowance:
    name: str
    """`evaluations`, `usd`, or `usd.ROLE`."""
    used: float
    limit: float | None
    """None where the registration sets none, and then `left` is None too."""
    left: float | None

    @property
    def is_passed(self) -> bool:
        return self.left is not None and self.left < 0


@attrs.frozen
class Budget:
    remains: bool
    """Whether one more evaluation fits. It is taken to cost what the dearest so far did."""
    reason: str | None
    """Why not, in words."""
    allowances: list[Allowance]
    unpriced: int
    """Evaluations that recorded no cost, which no limit in dollars can see."""

    def __bool__(self) -> bool:
        return self.remains


def budget_of(
    registration: Registration, trials: Sequence[RegisteredTrial], arm: str | None = None
) -> Budget:
    """With `arm`, the next evaluation is that arm's, so the other's limit is not in its way."""
    limits = registration.protocol.budget
    amounts: dict[str, tuple[float | None, list[float]]] = {
        "evaluations": (limits.evaluations, [1] * len(trials)),
        "usd": (limits.usd, [cost(each) or 0 for each in trials]),
    }
    for role, limit in sorted(limits.roles.items()):
        amounts[f"usd.{role}"] = limit, [_cost_in(role, each) for each in trials]
    others = {f"usd.{each}" for each in ARMS if arm not in (None, each)}
    allowances, reasons = [], []
    for name, (most, each) in amounts.items():
        used = len(each) if name == "evaluations" else total(each)
        left = None if most is None else round(most - used, 9)
        allowances.append(Allowance(name, used, most, left))
        if left is not None and name not in others and (left <= 0 or left < max(each, default=0)):
            reasons.append(f"{used:g} of the budget of {most:g} {name} is used")
    unpriced = sum(cost(each) is None for each in trials)
    return Budget(not reasons, "; ".join(reasons) or None, allowances, unpriced)


def cost(trial: RegisteredTrial) -> float | None:
    """Its `cost_usd`, of which each `usage.ROLE_usd` is a part."""
    parts = [value for name, value in trial.usage.items() if name.endswith(_ROLE_SUFFIX)]
    return max(trial.cost_usd or 0, fsum(parts)) if parts else trial.cost_usd


def total(amounts: Iterable[float | None]) -> float:
    return round(fsum(each or 0 for each in amounts), 9)


def _cost_in(role: str, trial: RegisteredTrial) -> float:
    if role in ARMS:
        return (cost(trial) or 0) if trial.arm == role else 0
    return trial.usage.get(role + _ROLE_SUFFIX, 0)
