"""What a comparison may be asked."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

import attrs

from ledger.config import Bounds
from ledger.errors import InputError
from ledger.query.for_rules import Metric, Selection
from ledger.rules.compare.v1 import policy as v1


@attrs.frozen(kw_only=True)
class ComparePolicy(v1.ComparePolicy):
    no_worse_than: Annotated[float, Bounds(0)] | None = None
    grader: str | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.no_worse_than is None:
            return
        if self.margin:
            raise InputError("give either margin or no_worse_than")
        if self.no_worse_than >= 1 and not Metric.parse(self.metric).is_field:
            raise InputError(
                f"no_worse_than: {self.metric} lies between 0 and 1, got {self.no_worse_than:g}"
            )

    def selection(self, at: datetime, narrowed: Mapping[str, list[str]] = {}) -> Selection:
        return attrs.evolve(super().selection(at, narrowed), grader=self.grader)
