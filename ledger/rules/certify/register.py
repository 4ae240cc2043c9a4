"""Check a protocol against the store, work out its plan, and register it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs

from ledger.config import load, read_settings
from ledger.decisions.derive import as_stored
from ledger.errors import InputError, counted, warn
from ledger.experiments.budget import total
from ledger.experiments.exposure import ExperimentHistory
from ledger.experiments.protocol import Arm, Protocol, Requirement
from ledger.experiments.registration import Registration
from ledger.experiments.splits.split import find_named
from ledger.experiments.splits.traits import Trait
from ledger.experiments.trials import is_arm
from ledger.query import lookup
from ledger.query.evidence import as_recorded
from ledger.query.metrics import exact_sum
from ledger.query.reader import Reader
from ledger.query.session import Row, Session
from ledger.records.canonical import new_record, record_id
from ledger.rules.certify.v1.independence import INVALID, independence
from ledger.rules.certify.v1.requirements import bound_in_words, figure_name
from ledger.rules.certify.v2.descent import descent

Source = str | os.PathLike[str] | Mapping[str, Any]


@attrs.frozen(kw_only=True)
class RegistrationPlan:
    id: str | None
    """The registration; None if it is not in the store."""
    protocol: dict[str, Any]
    """With ids in place of names, and every default."""
    requirements: list[str]
    runs: list[Row]
    evaluations: int
    estimated_usd: float | None
    objections: list[Row]
    """Why `certify` would answer `invalid` whatever the trials showed."""


class RefusedError(InputError):
    """The experiment could never be valid, so it was not registered."""

    def __init__(self, plan: RegistrationPlan) -> None:
        reasons = "".join(f"\n{each['subject']}: {each['reason']}" for each in plan.objections)
        super().__init__(f"not registered, since certify would answer invalid:{reasons}")
        self.plan = plan


def register(reader: Reader, source: Source, *, plan: bool, force: bool) -> RegistrationPlan:
    """Registering the same protocol again gives the same registration."""
    document = load(source)
    written = read_settings(Protocol, document, rule="certify")
    with reader.store.lock:
        session = reader.whole_session()
        history = ExperimentHistory(session)
        with _located(document.origin):
            stored, is_new = _record(session, _with_ids(session, written))
            registration = Registration.of(session, stored)
            _check_splits(history, registration)
            _check_labels(registration)
            planned = _plan(history, registration)
        if is_new:
            if plan:
                return planned
            if planned.objections and not force:
                raise RefusedError(planned)
            reader.store.append([stored.record])
    return attrs.evolve(planned, id=stored.id)


@contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}{error}") from None


def _with_ids(session: Session, protocol: Protocol) -> Protocol:
    def find(key: str, kind: str, name: str) -> str:
        with _located(f"{key}: "):
            return find_named(session, kind, name).id

    def pinned(name: str, arm: Arm) -> Arm:
        given = {"prompt": arm.prompt, "harness": arm.harness}
        ids: dict[str, Any] = {k: find(f"{name}.{k}", k, each) for k, each in given.items() if each}
        return attrs.evolve(arm, **ids)

    return attrs.evolve(
        protocol,
        splits=[find("splits", "split", each) for each in protocol.splits],
        tuning=[find("tuning", "split", each) for each in protocol.tuning],
        selection=protocol.selection and find("selection", "split", protocol.selection),
        stock=pinned("stock", protocol.stock),
        challenger=pinned("challenger", protocol.challenger),
    )


def _record(session: Session, protocol: Protocol) -> tuple[lookup.Stored, bool]:
    """The stored registration of this protocol, or else a new one; and whether it is new."""
    stated = as_stored(protocol.stored())
    for earlier in lookup.of_kind(session, "registration"):
        if earlier.record.get("protocol") == stated:
            return earlier, False
    calibrations = lookup.of_kind(session, "calibration")
    ours = sorted(each.id for each in calibrations if each.record.get("split") in protocol.splits)
    record = new_record("registration", protocol=stated, heads=session.heads, calibrations=ours)
    return lookup.Stored(record_id(record), record), True


def _check_splits(history: ExperimentHistory, registration: Registration) -> None:
    for place, split in enumerate(registration.splits):
        if split.id not in history.seals:
            raise InputError(f"splits: {split.name} is open; seal it with `ledger split seal`")
        for other in registration.splits[:place]:
            if shared := history.aliases.footprint(split.cases).shared_with(other.cases):
                both = f"{other.name} and {split.name}"
                raise InputError(f"splits: {both} share {counted(len(shared), 'case')}")
    if (most := registration.protocol.budget.evaluations) and most < registration.planned:
        raise InputError(
            f"budget.evaluations: the plan takes {registration.planned:,}, not {most:,}"
        )


def _check_labels(registration: Registration) -> None:
    """Find out now, and not once the split is spent, that a requirement cannot be worked out."""
    protocol = registration.protocol
    named = [("cluster", protocol.cluster), ("group", protocol.group)]
    for key, text in [*named, *(("rows", each) for each in protocol.rows)]:
        if text:
            with _located(f"{key}: "):
                (trait := Trait.parse(text)).require(registration.cases)
                for case in registration.cases:
                    trait.of(case)
    if not registration.counted(registration.cases):
        raise InputError("rows: no sealed case meets them")
    if protocol.selection:
        with _located("rows: "):
            registration.counted(registration.tuning[-1].cases)
    for rule in protocol.require:
        groups = registration.groups() if rule.over == "each_group" else {"": registration.cases}
        for group, cases in groups.items():
            rows = registration.counted(cases)
            units = {registration.cluster_of(case) or (case.case_id,) for case in rows}
            if rule.figure in ("low", "high") and len(units) == 1:
                raise InputError(
                    f"require: {group or 'the split'} has one unit, and so no interval"
                )


def _plan(history: ExperimentHistory, registration: Registration) -> RegistrationPlan:
    protocol = registration.protocol
    prices = _prices(history.session, protocol)
    runs: list[Row] = [
        {
            "arm": arm,
            "split": split.name,
            "cases": len(split.cases),
            "evaluations": (evaluations := len(split.cases) * protocol.repetitions),
            "estimated_usd": round(evaluations * prices[arm], 6) if prices else None,
        }
        for split in registration.splits
        for arm in protocol.arms
    ]
    estimate = total(run["estimated_usd"] for run in runs) if prices else None
    if estimate and protocol.budget.usd is not None and estimate > protocol.budget.usd:
        warn(f"the estimate of ${estimate:,.2f} is over the budget of ${protocol.budget.usd:,.2f}")
    return RegistrationPlan(
        id=None,
        protocol=protocol.stored(),
        requirements=[_in_words(protocol, each) for each in protocol.require],
        runs=runs,
        evaluations=registration.planned,
        estimated_usd=estimate,
        objections=[
            {"subject": each.subject, "reason": each.reason}
            for each in descent(history, registration) + independence(history, registration)
            if each.verdict == INVALID
        ],
    )


def _in_words(protocol: Protocol, rule: Requirement) -> str:
    where = "pooled" if rule.over == "pooled" else f"in each group by {protocol.group}"
    return f"{where}, {figure_name(protocol, rule)} is {bound_in_words(rule)}"


def _prices(session: Session, protocol: Protocol) -> dict[str, float]:
    """An evaluation's cost in each arm: as stated, else its mean so far, else the other arm's."""
    if protocol.usd_per_evaluation is not None:
        return dict.fromkeys(protocol.arms, protocol.usd_per_evaluation)
    means = {}
    for arm in protocol.arms:
        ((spent, trials),) = session.tuples(
            f"SELECT {exact_sum('cost_usd')}, count(cost_usd) FROM {as_recorded()}"
            f" WHERE NOT cached AND {is_arm(protocol, arm)}"
        )
        if trials:
            means[arm] = spent / trials
    return dict.fromkeys(protocol.arms, max(means.values())) | means if means else {}
