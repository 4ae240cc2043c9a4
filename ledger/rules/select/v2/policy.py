"""What a selection policy may say."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

import attrs

from ledger.errors import InputError
from ledger.query.for_rules import Selection
from ledger.rules.select.v1 import policy as v1


@attrs.frozen(kw_only=True)
class SelectPolicy(v1.SelectPolicy):
    missing: Literal["fail", "exclude"] | None = None
    grader: str | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.by == "case_id":
            raise InputError("by: the candidates would share no case")
        resources = [metric.name for metric in self.metrics() if metric.is_resource]
        if resources and self.missing == "fail":
            raise InputError(f"missing: a case that was not run has no {resources[0]}; use exclude")

    def selection(self, at: datetime, narrowed: Mapping[str, list[str]] = {}) -> Selection:
        return attrs.evolve(super().selection(at, narrowed), grader=self.grader)
