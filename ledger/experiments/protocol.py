"""What a registration file may say."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, Literal

import attrs

from ledger.config import Bounds, Count, Reads, Share
from ledger.errors import InputError
from ledger.experiments.splits.traits import Trait
from ledger.query.metrics import Metric
from ledger.records.values import clean_settings

ARMS = ("stock", "challenger")
BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


def _not_empty(value: object) -> None:
    if not value:
        raise InputError("this cannot be empty")


Name = Annotated[str, _not_empty]
MetricName = Annotated[str, Metric.parse]
Dollars = Annotated[float, Bounds(0)]
Label = Annotated[str, Trait.parse]


@attrs.frozen(kw_only=True)
class Arm:
    """The trial fields that an arm fixes."""

    prompt: Name | None = None
    harness: Name | None = None
    model: Name | None = None
    cli_version: Name | None = None
    policy_version: Name | None = None
    params: Annotated[dict[str, str], Reads(lambda given: clean_settings(given) or {})] = (
        attrs.field(factory=dict)
    )

    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in attrs.asdict(self).items() if value}

    def flat(self) -> dict[str, str]:
        """By the names that users give fields: `model`, `params.effort`."""
        plain = {name: value for name, value in self.fields().items() if name != "params"}
        return plain | {f"params.{name}": value for name, value in self.params.items()}


@attrs.frozen(kw_only=True)
class Requirement:
    """One thing that must hold for a promotion."""

    metric: MetricName | None = None
    over: Literal["pooled", "each_group"] = "pooled"
    figure: Literal["delta", "low", "high", "challenger"] = "delta"
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None

    def __attrs_post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in BOUNDS) != 1:
            raise InputError(f"give exactly one of {', '.join(BOUNDS)}")

    @property
    def bound(self) -> tuple[str, float]:
        return next((name, each) for name in BOUNDS if (each := getattr(self, name)) is not None)


@attrs.frozen(kw_only=True)
class Limits:
    evaluations: Count | None = None
    usd: Dollars | None = None
    roles: dict[str, Dollars] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Protocol:
    lineage: Name
    splits: Annotated[list[Name], _not_empty]
    tuning: list[Name] = attrs.field(factory=list)
    selection: Name | None = None
    stock: Arm
    challenger: Arm
    repetitions: Annotated[int, Bounds(1, 1000)] = 1
    metric: MetricName
    rows: list[Annotated[str, Trait.parse_test]] = attrs.field(factory=list)
    cluster: Label | None = None
    group: Label | None = None
    ungradable: Literal["exclude", "fail"]
    max_ungradable: Share = 0.1
    reruns: Annotated[int, Bounds(0, 100)] = 0
    alpha: Annotated[float, Bounds(0.001, 0.5)] = 0.05
    require: Annotated[list[Requirement], _not_empty]
    budget: Limits = Limits()
    usd_per_evaluation: Dollars | None = None

    def __attrs_post_init__(self) -> None:
        if not self.stock.fields() and not self.challenger.fields():
            raise InputError("stock, challenger: name a prompt, harness, model or params")
        if not self.group and any(each.over == "each_group" for each in self.require):
            raise InputError("require: 'each_group' needs a label to group by, such as group = ...")

    @property
    def arms(self) -> dict[str, Arm]:
        return dict(zip(ARMS, (self.stock, self.challenger), strict=True))

    @property
    def fixed_fields(self) -> list[str]:
        """What either arm names is fixed for both: the other's trials must then lack it."""
        return sorted(self.stock.flat() | self.challenger.flat())

    @property
    def deciding_metrics(self) -> list[Metric]:
        names = [self.metric, *(each.metric for each in self.require if each.metric)]
        return [*map(Metric.parse, dict.fromkeys(names))]

    def stored(self) -> dict[str, Any]:
        """Defaults are written out, so that the record says it all."""
        return attrs.asdict(self, filter=lambda _, value: value not in (None, [], {}))
