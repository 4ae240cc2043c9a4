"""What the `ledger_trial` fixture gives a test."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Fields = dict[str, Any]


class TrialNotes:
    """What a test says about its own trial."""

    def __init__(self, join: Callable[[Fields, Fields], Fields] | None) -> None:
        """`join` checks new fields and adds them to earlier ones. Without it, nothing is kept."""
        self._join = join
        self._fields: Fields = {}

    def record(
        self,
        *,
        scores: Mapping[str, float] | None = None,
        counts: Mapping[str, int] | None = None,
        usage: Mapping[str, float] | None = None,
        cost_usd: float | None = None,
        violations: Sequence[str] | None = None,
        cached: bool | None = None,
        model: str | None = None,
        params: Mapping[str, str | float | bool] | None = None,
        prompt: str | None = None,
        prompt_text: str | None = None,
        labels: Mapping[str, str | float | bool] | None = None,
    ) -> None:
        """Set fields of the trial. Maps join those of earlier calls; other values replace them.

        `prompt` is an id from `ledger add`, and `prompt_text` a prompt to store and cite.
        A bad value fails the test, and nothing from that call is recorded.
        """
        __tracebackhide__ = True
        self._add(
            scores=scores,
            counts=counts,
            usage=usage,
            cost_usd=cost_usd,
            violations=violations,
            cached=cached,
            model=model,
            params=params,
            prompt=prompt,
            prompt_text=prompt_text,
            labels=labels,
        )

    def ungradable(self, reason: str) -> None:
        """Record the trial as `ungradable`, however the test goes on to end."""
        __tracebackhide__ = True
        self._add(outcome="ungradable", failure_class="harness", message=reason)

    def _add(self, **given: Any) -> None:
        __tracebackhide__ = True
        if self._join:
            self._fields = self._join(self._fields, given)
