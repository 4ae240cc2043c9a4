"""When a run stops early. It is asked between trials, so none is cut short."""

import time

import attrs

from ledger.errors import counted
from ledger.records.canonical import Record
from ledger.runner.suite.settings import Budget


@attrs.define(kw_only=True)
class Spending:
    budget: Budget
    cost_usd: float
    """Of the whole run, also before it was resumed."""
    most_trials: int | None = None
    trials: int = 0
    _ungradable: int = 0
    _is_blind: bool = False
    _began: float = attrs.Factory(time.monotonic)

    def add(self, trial: Record, *, is_priced: bool, is_final: bool) -> None:
        self.trials += 1
        self.cost_usd += trial.get("cost_usd", 0)
        is_graded = trial["outcome"] != "ungradable"
        is_answered = trial["labels"].get("ending") == "completed" and is_graded
        self._is_blind |= is_priced and is_answered and "cost_usd" not in trial
        self._ungradable = 0 if is_graded else self._ungradable + is_final

    def exhausted(self) -> str | None:
        budget = self.budget
        if budget.cost_usd is not None and self.cost_usd >= budget.cost_usd:
            return f"the run has cost ${self.cost_usd:,.2f}, of a budget of ${budget.cost_usd:,.2f}"
        if budget.cost_usd is not None and self._is_blind:
            return "a priced model reports no tokens, so the budget cannot be kept"
        if budget.time_s and time.monotonic() - self._began >= budget.time_s:
            return f"the budget of {budget.time_s:g} s is spent"
        if self.most_trials is not None and self.trials >= self.most_trials:
            return f"the limit of {counted(self.most_trials, 'trial')} is reached"
        if self._ungradable >= budget.ungradable_in_a_row:
            return f"{counted(self._ungradable, 'trial')} in a row could not be graded"
        return None
