"""What a selection policy may say."""

from typing import Annotated, Literal

import attrs

from ledger.config import Bounds, Reads
from ledger.decisions.policy import Policy
from ledger.errors import InputError, shown
from ledger.query.for_rules import Metric
from ledger.records.amounts import clean_amount, in_units_of
from ledger.rules.compare.v1.comparison import ALPHA
from ledger.rules.compare.v1.policy import Alpha, GroupingField, MetricName
from ledger.rules.select.v1.cascade import escalation_sql


def _resource(name: str) -> None:
    if not Metric.parse(name).is_resource:
        raise InputError(f"expected duration_s, cost_usd or usage.NAME, got {shown(name)}")


def _said(text: str) -> None:
    if not text.strip():
        raise InputError("cannot be empty")


Amount = Annotated[str, Reads(clean_amount)]
Resource = Annotated[str, _resource]
Text = Annotated[str, _said]


@attrs.frozen(kw_only=True)
class Criterion:
    """A case earns all of `weight` at `best` or beyond, none at `worst`, and linearly between."""

    metric: MetricName
    weight: Annotated[float, Bounds(0, exclusive=True)]
    best: Amount | None = None
    worst: Amount | None = None

    def __attrs_post_init__(self) -> None:
        metric = Metric.parse(self.metric)
        if metric.is_pooled:
            raise InputError(f"{self.metric} is no mean over cases; a scorecard takes macro_f1")
        if metric.is_field and (self.best is None or self.worst is None):
            raise InputError(f"{self.metric} has no range of its own: give best and worst")
        best, worst = self.ends()
        if best == worst:
            raise InputError("best and worst cannot be equal")
        if metric.is_resource and best > worst:
            raise InputError(f"less {self.metric} is better, so best must be below worst")

    def ends(self) -> tuple[float, float]:
        best, worst = self.best or "1", self.worst or "0"
        return in_units_of(self.metric, best), in_units_of(self.metric, worst)


@attrs.frozen(kw_only=True)
class Budget:
    """No single trial may use more than `limit`."""

    field: Resource
    limit: Amount
    needs: dict[str, Amount] = attrs.field(factory=dict)
    """What candidates are known to need, such as one that was too large to run."""

    def __attrs_post_init__(self) -> None:
        for amount in (self.limit, *self.needs.values()):
            in_units_of(self.field, amount)


@attrs.frozen(kw_only=True)
class Cascade:
    stages: list[Text]
    escalate_if: list[Annotated[str, escalation_sql]] = attrs.Factory(lambda: ["outcome != passed"])
    name: Text | None = None

    def __attrs_post_init__(self) -> None:
        if len(self.stages) < 2 or len(set(self.stages)) < len(self.stages):
            raise InputError("stages: expected two or more different candidates")
        if not self.escalate_if:
            raise InputError("escalate_if: with no condition, no later stage would ever run")

    @property
    def title(self) -> str:
        return self.name or " -> ".join(self.stages)


@attrs.frozen(kw_only=True)
class SelectPolicy(Policy):
    by: GroupingField = "model"
    candidates: list[Text] = attrs.field(factory=list)
    metric: MetricName | None = None
    direction: Literal["higher", "lower"] | None = None
    scorecard: list[Criterion] = attrs.field(factory=list)
    disqualify: list[Text] | None = None
    exclude: dict[str, Text] = attrs.field(factory=dict)
    budget: list[Budget] = attrs.field(factory=list)
    cascade: list[Cascade] = attrs.field(factory=list)
    conditions: list[Text] = attrs.field(factory=list)
    memory: Resource = "usage.peak_memory_bytes"
    alpha: Alpha = ALPHA

    def __attrs_post_init__(self) -> None:
        if self.scorecard and (self.metric or self.direction):
            raise InputError("give either metric and direction, or a scorecard")
        if self.candidates and self.by in self.where:
            raise InputError(f"give either candidates, or where.{self.by}")
        titles = [cascade.title for cascade in self.cascade]
        if len(set(titles)) < len(titles):
            raise InputError("cascade: two have the same name; give each its own")
        if len({each.metric for each in self.scorecard}) < len(self.scorecard):
            raise InputError("scorecard: a metric stands in it twice")

    def metrics(self) -> list[Metric]:
        if self.scorecard:
            return [Metric.parse(criterion.metric) for criterion in self.scorecard]
        return [Metric.parse(self.metric or "pass_rate", self.direction)]

    def peak_fields(self) -> list[str]:
        return list(dict.fromkeys([self.memory, *(budget.field for budget in self.budget)]))
