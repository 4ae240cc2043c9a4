"""What a gate policy may say. The defaults are part of the rule's version."""

from typing import Annotated, Literal

import attrs

from ledger.config import Bounds, Chance, Count, Share
from ledger.decisions.policy import FieldName, Policy
from ledger.errors import InputError

Whole = Annotated[int, Bounds(0)]
Days = Annotated[int, Bounds(1, 3650)]
Runs = Annotated[int, Bounds(1, 1000)]

EXPIRE_DAYS = 56


@attrs.frozen(kw_only=True)
class Panel:
    trials: Count
    passes: Count

    def __attrs_post_init__(self) -> None:
        if self.passes > self.trials:
            raise InputError(f"passes ({self.passes}) is more than trials ({self.trials})")


@attrs.frozen(kw_only=True)
class Quarantine:
    automatic: bool = True
    exit_pass_rate: Share = 0.97
    exit_runs: Runs = 30
    expire_days: Days = EXPIRE_DAYS
    cap: Share = 0.1
    cap_at_least: Whole = 5
    min_passes: Whole = 0
    min_reason_length: Whole = 0
    needs_tracking: bool = False
    causes: list[str] = attrs.field(factory=list)


@attrs.frozen(kw_only=True)
class Drift:
    against: Literal["earlier_runs", "previous_series"] = "earlier_runs"
    windows: list[Runs] = attrs.field(factory=lambda: [10, 30])
    baseline_runs: Runs = 100
    min_trials: Count = 6
    alpha: Chance = 0.05


@attrs.frozen(kw_only=True)
class GatePolicy(Policy):
    name: str = "gate"
    branches: list[str] = attrs.field(factory=lambda: ["main", "master"])
    min_trials: Count = 10
    min_pass_rate: Share = 0.95
    method: Literal["sequential", "threshold"] = "sequential"
    alpha: Chance = 0.05
    broken_runs: Runs = 3
    require_history: bool = True
    expect_runs: Whole = 3
    retired: list[str] = attrs.field(factory=list)
    max_ungradable: Share = 0.1
    fail_on: list[Literal["flaky", "drift", "lapsed"]] = attrs.field(factory=list)
    tier_by: FieldName = "labels.tier"
    blocking_tiers: list[str] | None = None
    panel: Panel | None = None
    panel_by: FieldName = "labels.kind"
    panels: dict[str, Panel] = attrs.field(factory=dict)
    quarantine: Quarantine = Quarantine()
    drift: Drift = Drift()

    def __attrs_post_init__(self) -> None:
        problems = []
        if not self.branches:
            problems.append('branches: name at least one; "" stands for trials without a branch')
        if "branch" in self.where:
            problems.append("where.branch: name the branches that make history in `branches`")
        if not self.min_pass_rate:
            problems.append("min_pass_rate: expected more than 0, got 0")
        if self.blocking_tiers == []:
            problems.append("blocking_tiers: name at least one, or leave it out for all")
        if problems:
            raise InputError("\n".join(problems))

    @property
    def exit_pass_rate(self) -> float:
        """Never below the rate of entry, or a case could be due for both."""
        return max(self.quarantine.exit_pass_rate, self.min_pass_rate)

    def blocks(self, tier: str) -> bool:
        """A case without a tier always blocks: a lost label must not open the gate."""
        return not tier or self.blocking_tiers is None or tier in self.blocking_tiers
