"""When a run stops early. It is asked between trials, so none is cut short."""

import time

import attrs

from ledger.agents.suite.schedule import PlannedTrial
from ledger.agents.suite.settings import SuiteBudget
from ledger.errors import counted


@attrs.define(kw_only=True)
class Spending:
    budget: SuiteBudget
    cost_usd: float
    """Of the whole run, also before it was resumed."""
    max_trials: int | None = None
    trials: int = 0
    _ungradable: int = 0
    _has_unknown_cost: bool = False
    _began: float = attrs.Factory(time.monotonic)

    def add(self, planned: PlannedTrial) -> None:
        """Count the try that was just stored."""
        trial = planned.last or {}
        self.trials += 1
        self.cost_usd += trial.get("cost_usd", 0)
        if trial["outcome"] == "ungradable":
            if planned.is_settled:
                self._ungradable += 1
            return
        self._ungradable = 0
        is_priced = any(each.usd_per_million_tokens for each in planned.subject.stages)
        is_answered = trial["labels"]["ending"] == "completed"
        self._has_unknown_cost |= is_priced and is_answered and "cost_usd" not in trial

    def exhausted(self) -> str | None:
        budget = self.budget
        if budget.cost_usd is not None and self.cost_usd >= budget.cost_usd:
            return f"the run has cost ${self.cost_usd:,.2f}, of a budget of ${budget.cost_usd:,.2f}"
        if budget.cost_usd is not None and self._has_unknown_cost:
            return "a priced model reports no tokens, so the budget cannot be kept"
        if budget.time_s and time.monotonic() - self._began >= budget.time_s:
            return f"the budget of {budget.time_s:g} s is spent"
        if self.max_trials is not None and self.trials >= self.max_trials:
            return f"the limit of {counted(self.max_trials, 'trial')} is reached"
        if self._ungradable >= budget.ungradable_in_a_row:
            return f"{counted(self._ungradable, 'trial')} in a row could not be graded"
        return None
