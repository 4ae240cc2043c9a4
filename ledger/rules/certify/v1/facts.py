"""Read what a certification needs from the store."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import attrs

from ledger.decisions.policy import Policy
from ledger.decisions.rule import Finding, Question
from ledger.experiments.for_rules import (
    ARMS,
    ArmRuns,
    Budget,
    ExperimentHistory,
    RegisteredTrial,
    Registration,
    budget_of,
    cost,
    find_registration,
    lay_out,
    registered_trials,
    total,
)
from ledger.query.for_rules import Evidence, Selection, Session
from ledger.rules.certify.v1.deviations import deviations
from ledger.rules.certify.v1.independence import independence
from ledger.rules.certify.v1.readout import MetricReader, Reading


@attrs.frozen(kw_only=True)
class Facts:
    registration: Registration
    findings: list[Finding]
    """On its independence, and on deviations from its protocol."""
    budget: Budget
    arms: list[dict[str, Any]]
    readout: list[Reading]
    """Empty until every run is whole, since a part of one would mislead."""
    otherwise: list[Reading]
    """With ungradable trials counted the other way, if there are any."""
    selection: list[Reading]
    calibrations: list[dict[str, Any]]


def gather(
    session: Session, policy: Policy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    """The policy is not read: only the registration has a say."""
    registration = find_registration(session, question["registration"])
    trials = registered_trials(session, registration)
    history, metrics = ExperimentHistory(session), MetricReader(session, registration)
    facts = read_facts(history, registration, trials, budget_of(registration, trials), metrics)
    return evidence_of(registration), facts


def read_facts(
    history: ExperimentHistory,
    registration: Registration,
    trials: list[RegisteredTrial],
    budget: Budget,
    metrics: MetricReader,
) -> Facts:
    protocol, runs = registration.protocol, lay_out(registration, trials)
    readout, otherwise = [], []
    if not any(run.missing(protocol.repetitions) for run in runs.runs):
        ids = [trial.id for run in runs.runs for trial in run.trials]
        readout = metrics.sealed(ids, protocol.ungradable)
        if any(run.ungradable for run in runs.runs):
            other_way = "fail" if protocol.ungradable == "exclude" else "exclude"
            otherwise = metrics.sealed(ids, other_way)
    return Facts(
        registration=registration,
        findings=independence(history, registration)
        + deviations(registration, trials, runs, budget, history.aliases.fixtures),
        budget=budget,
        arms=list(arm_totals(registration, runs)),
        readout=readout,
        otherwise=otherwise,
        selection=metrics.selection(),
        calibrations=metrics.calibrations(),
    )


def evidence_of(registration: Registration) -> Evidence:
    protocol = registration.protocol
    trials = [Selection(where={"registration": [registration.id]})]
    if protocol.selection:
        cases = [case.case_id for case in registration.tuning[-1].cases]
        for arm in protocol.arms.values():
            fields = {name: [arm.flat().get(name, "")] for name in protocol.fixed_fields}
            trials.append(Selection(where=fields | {"case_id": cases}))
    splits = [split.id for split in registration.splits + registration.tuning]
    return Evidence(trials, [registration.id, *splits, *registration.calibrations])


def arm_totals(registration: Registration, runs: ArmRuns) -> Iterator[dict[str, Any]]:
    """Trials and cost over all rows of the attempts that count: pooled, then for each group."""
    groups: dict[Any, Any] = {None: registration.cases, **registration.groups()}
    for group, cases in groups.items():
        names = {case.case_id for case in cases}
        for arm in ARMS:
            made = (trial for run in runs.runs if run.arm == arm for trial in run.trials)
            trials = [each for each in made if each.case_id in names]
            costs = [amount for each in trials if (amount := cost(each)) is not None]
            yield {
                "group": group,
                "arm": arm,
                "trials": len(trials),
                "ungradable": sum(each.outcome == "ungradable" for each in trials),
                "cost_usd": total(costs) if costs else None,
            }
