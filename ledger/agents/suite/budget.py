"""When a run stops early. It is asked between trials, so none is cut short."""

import time

import attrs

from ledger.agents.suite.plan import Seat
from ledger.agents.suite.settings import Budget
from ledger.errors import counted


@attrs.define(kw_only=True)
class Spending:
    budget: Budget
    cost_usd: float
    """Of the whole run, also before it was resumed."""
    most: int | None = None
    """Trials."""
    trials: int = 0
    _ungradable: int = 0
    _is_blind: bool = False
    _began: float = attrs.Factory(time.monotonic)

    def add(self, seat: Seat) -> None:
        """Count the try that was just stored."""
        trial = seat.last or {}
        self.trials += 1
        self.cost_usd += trial.get("cost_usd", 0)
        if trial["outcome"] == "ungradable":
            self._ungradable += seat.is_settled
            return
        self._ungradable = 0
        is_priced = any(each.usd_per_million_tokens for each in seat.entrant.stages)
        is_answered = trial["labels"]["ending"] == "completed"
        self._is_blind |= is_priced and is_answered and "cost_usd" not in trial

    def exhausted(self) -> str | None:
        budget = self.budget
        if budget.cost_usd is not None and self.cost_usd >= budget.cost_usd:
            return f"the run has cost ${self.cost_usd:,.2f}, of a budget of ${budget.cost_usd:,.2f}"
        if budget.cost_usd is not None and self._is_blind:
            return "a priced model reports no tokens, so the budget cannot be kept"
        if budget.time_s and time.monotonic() - self._began >= budget.time_s:
            return f"the budget of {budget.time_s:g} s is spent"
        if self.most is not None and self.trials >= self.most:
            return f"the limit of {counted(self.most, 'trial')} is reached"
        if self._ungradable >= budget.ungradable_in_a_row:
            return f"{counted(self._ungradable, 'trial')} in a row could not be graded"
        return None
