"""What a comparison may be asked."""

from typing import Annotated, Literal

import attrs

from ledger.config import Bounds
from ledger.decisions.policy import Policy
from ledger.errors import InputError
from ledger.query.for_rules import Metric, grouping_field
from ledger.rules.compare.v1.comparison import ALPHA

MetricName = Annotated[str, Metric.parse]
GroupingField = Annotated[str, grouping_field]
Alpha = Annotated[float, Bounds(0.001, 0.5)]
"""Drawn p-values are too coarse for less."""


@attrs.frozen(kw_only=True)
class ComparePolicy(Policy):
    by: GroupingField = "model"
    metric: MetricName = "pass_rate"
    direction: Literal["higher", "lower"] | None = None
    also: list[MetricName] = attrs.field(factory=list)
    cluster: GroupingField | None = None
    alpha: Alpha = ALPHA
    margin: Annotated[float, Bounds(0, exclusive=True)] | None = None
    any_identity: bool = False

    def __attrs_post_init__(self) -> None:
        if self.by in self.where:
            raise InputError(f"where: {self.by} is what is compared, so it cannot also filter")
        if self.by in ("case_id", self.cluster):
            raise InputError(f"by: the arms would share no {self.by}, so nothing could be paired")
        if self.margin and self.margin >= 1 and not Metric.parse(self.metric).is_field:
            raise InputError(f"margin: {self.metric} lies between 0 and 1, got {self.margin:g}")
