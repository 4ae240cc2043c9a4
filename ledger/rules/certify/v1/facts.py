"""Read what a certification needs from the store."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import attrs

from ledger.decisions.policy import Policy
from ledger.decisions.rule import Finding, Question
from ledger.experiments.budget import Budget, budget_of, cost, total
from ledger.experiments.exposure import History
from ledger.experiments.protocol import ARMS
from ledger.experiments.registration import Registration, find_registration
from ledger.experiments.runs import Runs, lay_out
from ledger.experiments.trials import cited_trials
from ledger.query.evidence import Evidence
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.rules.certify.v1.conduct import conduct
from ledger.rules.certify.v1.independence import independence
from ledger.rules.certify.v1.readout import Reading, Scale


@attrs.frozen(kw_only=True)
class Facts:
    registration: Registration
    findings: list[Finding]
    """On its independence and its conduct."""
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
    protocol, history = registration.protocol, History(session)
    trials = cited_trials(session, registration)
    runs, budget = lay_out(registration, trials), budget_of(registration, trials)
    scale, readout, otherwise = Scale(session, registration), [], []
    if not any(any(run.missing(protocol.repetitions)) for run in runs.runs):
        ids = [trial.id for run in runs.runs for trial in run.trials]
        readout = scale.sealed(ids, protocol.ungradable)
        if any(run.ungradable for run in runs.runs):
            otherwise = scale.sealed(ids, "fail" if protocol.ungradable == "exclude" else "exclude")
    facts = Facts(
        registration=registration,
        findings=independence(history, registration)
        + conduct(registration, trials, runs, budget, history.aliases.fixtures),
        budget=budget,
        arms=list(_arms(registration, runs)),
        readout=readout,
        otherwise=otherwise,
        selection=scale.selection(),
        calibrations=scale.calibrations(),
    )
    return _evidence(registration), facts


def _evidence(registration: Registration) -> Evidence:
    trials = [Selection(where={"registration": [registration.id]})]
    if registration.protocol.selection:
        cases = [case.case_id for case in registration.tuning[-1].cases]
        for arm in registration.protocol.arms.values():
            fields = {
                name: [arm.flat().get(name, "")] for name in registration.protocol.fixed_fields
            }
            trials.append(Selection(where=fields | {"case_id": cases}))
    splits = [split.id for split in registration.splits + registration.tuning]
    return Evidence(trials, [registration.id, *splits, *registration.calibrations])


def _arms(registration: Registration, runs: Runs) -> Iterator[dict[str, Any]]:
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
