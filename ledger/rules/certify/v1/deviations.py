"""Objections to a registration's own trials: were they run as it says?"""

from collections.abc import Iterator, Mapping, Sequence

from ledger.decisions.rule import Finding
from ledger.errors import counted, shown
from ledger.experiments.for_rules import (
    ArmRun,
    ArmRuns,
    Budget,
    Protocol,
    RegisteredTrial,
    Registration,
    compared_fields,
)
from ledger.rules.certify.v1.independence import INVALID, NOTE

MISSING = "missing"


def deviations(
    registration: Registration,
    trials: Sequence[RegisteredTrial],
    runs: ArmRuns,
    budget: Budget,
    fixtures: Mapping[str, str],
) -> list[Finding]:
    """`fixtures` gives each fixture's content, by its id."""
    protocol = registration.protocol
    made = [trial for run in runs.runs for trial in run.trials]
    return [
        *_wrong_arms(protocol, trials),
        *_unequal_arms(protocol, made),
        *_wrong_fixtures(registration, made, fixtures),
        *_void_runs(protocol, runs),
        *_overspending(budget, protocol),
        *_surplus(registration, runs.surplus),
        *_retractions(protocol, trials),
        *_missing(protocol, runs),
    ]


def _wrong_arms(protocol: Protocol, trials: Sequence[RegisteredTrial]) -> Iterator[Finding]:
    """Retracted ones too: a third arm that was tried and withdrawn was still read."""
    if not (strays := [each for each in trials if not each.arm]):
        return
    has = dict(zip(compared_fields(protocol), strays[0].fields, strict=True))
    differences = (
        [name for name in protocol.fixed_fields if has[name] != arm.flat().get(name)]
        for arm in protocol.arms.values()
    )
    name = min(differences, key=len)[0]
    value = f"the {name} {shown(has[name], 16)}" if has[name] else f"no {name}"
    reason = f"Neither registered arm matches {counted(len(strays), 'trial')}; one has {value}."
    yield _invalid("wrong_arm", reason, strays)


def _unequal_arms(protocol: Protocol, trials: Sequence[RegisteredTrial]) -> Iterator[Finding]:
    for place, name in enumerate(compared_fields(protocol)):
        if name in protocol.fixed_fields:
            continue
        first: dict[str, str | None] = {}
        if odd := [
            trial
            for trial in trials
            if first.setdefault(trial.case_id, trial.fields[place]) != trial.fields[place]
        ]:
            reason = (
                f"No {name} is registered, so it must be the same in every trial of a case; it"
                f" varies on {shown(odd[0].case_id, 200)}."
            )
            yield _invalid("wrong_arm", reason, odd)


def _wrong_fixtures(
    registration: Registration, trials: Sequence[RegisteredTrial], fixtures: Mapping[str, str]
) -> Iterator[Finding]:
    sealed = {case.case_id: fixtures.get(case.fixture or "") for case in registration.cases}
    if wrong := [
        trial
        for trial in trials
        if trial.fixture and sealed[trial.case_id] not in (None, fixtures.get(trial.fixture))
    ]:
        reason = f"The fixture is not the sealed one in {counted(len(wrong), 'trial')}."
        yield _invalid("wrong_fixture", reason, wrong)


def _void_runs(protocol: Protocol, runs: ArmRuns) -> Iterator[Finding]:
    def too_many(run: ArmRun) -> str:
        return (
            f"{len(run.ungradable):,} of the {len(run.split.cases) * protocol.repetitions:,} trials"
            f" of the {run.arm} arm on {run.split.name} were ungradable at attempt {run.attempt},"
            f" more than the {100 * protocol.max_ungradable:g}% tolerated."
        )

    for run in runs.runs:
        if run.is_void:
            may_rerun = run.attempt <= protocol.reruns
            then = f"Run it again as attempt {run.attempt + 1}" if may_rerun else "No rerun is left"
            yield _invalid("ungradable", f"{too_many(run)} {then}.", run.ungradable)
    for run in runs.voided:
        yield Finding("rerun", NOTE, f"{too_many(run)} It was run again.")


def _overspending(budget: Budget, protocol: Protocol) -> Iterator[Finding]:
    for each in budget.allowances:
        if each.is_passed:
            reason = (
                f"The budget of {each.limit:g} {each.name} was passed: {each.used:g} were used."
            )
            yield Finding("over_budget", INVALID, reason, {"used": each.used, "limit": each.limit})
    if budget.unpriced and (protocol.budget.usd is not None or protocol.budget.roles):
        reason = f"The budget cannot see {counted(budget.unpriced, 'trial')} with no cost_usd."
        yield Finding("unpriced", NOTE, reason)


def _surplus(registration: Registration, surplus: Sequence[RegisteredTrial]) -> Iterator[Finding]:
    if not surplus:
        return
    first = surplus[0]
    if first.case_id not in {case.case_id for case in registration.cases}:
        what = "a case outside the splits"
    elif first.retry:
        what = "a retry"
    else:
        what = f"attempt {first.attempt}, repetition {first.repetition}"
    reason = (
        f"There {'are' if len(surplus) > 1 else 'is'} {counted(len(surplus), 'trial')} more than"
        f" registered, such as the {first.arm} arm's on {shown(first.case_id, 200)} ({what})."
    )
    yield _invalid("extra_trials", reason, surplus)


def _retractions(protocol: Protocol, trials: Sequence[RegisteredTrial]) -> Iterator[Finding]:
    gone = [each for each in trials if each.arm and each.retracted]
    if unfavourable := [each for each in gone if not _is_best_for_challenger(protocol, each)]:
        reason = (
            f"Retractions took out {counted(len(unfavourable), 'trial')} that could have counted"
            f" against the challenger, such as the {unfavourable[0].arm} arm's on"
            f" {shown(unfavourable[0].case_id, 200)}."
        )
        yield _invalid("retracted", reason, unfavourable)


def _is_best_for_challenger(protocol: Protocol, trial: RegisteredTrial) -> bool:
    """Whether no other result in its place could make the challenger look better."""
    metrics = protocol.deciding_metrics
    if any(metric.is_field for metric in metrics):
        return False
    reads_counts = any(metric.reads_counts for metric in metrics)
    if trial.arm == "stock":
        return trial.outcome == "failed" and not reads_counts
    is_flawless = not (reads_counts and (trial.counts.get("fp") or trial.counts.get("fn")))
    return trial.outcome == "passed" and is_flawless


def _missing(protocol: Protocol, runs: ArmRuns) -> Iterator[Finding]:
    for run in runs.runs:
        if not run.is_void and (missing := run.missing(protocol.repetitions)):
            case, repetition = missing[0]
            reason = (
                f"The {run.arm} arm lacks {counted(len(missing), 'trial')} on {run.split.name},"
                f" such as repetition {repetition} of {shown(case.case_id, 200)}."
            )
            yield Finding(run.arm, MISSING, reason, {"trials": len(missing)})


def _invalid(subject: str, reason: str, trials: Sequence[RegisteredTrial]) -> Finding:
    return Finding(subject, INVALID, reason, {"trials": len(trials)}, [each.id for each in trials])
