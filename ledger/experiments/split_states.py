"""Whether each split is open, sealed or spent for each lineage."""

from collections.abc import Sequence

from ledger.errors import counted
from ledger.experiments.exposure import ExperimentHistory
from ledger.experiments.splits.content import pool_cases, without_copies
from ledger.experiments.splits.cut import untouched
from ledger.experiments.splits.split import Split
from ledger.query import lookup
from ledger.query.experiments import lineages
from ledger.query.session import Row, Session
from ledger.records.values import clean_name


def list_splits(session: Session, lineage: str | None) -> list[Row]:
    """A row for each split and lineage; for each split alone while there is no lineage."""
    history = ExperimentHistory(session)
    names: Sequence[str | None] = [clean_name(lineage)] if lineage else lineages(session)
    remaining = {
        pool.id: len(untouched(session, history.aliases, without_copies(pool_cases(pool))))
        for pool in lookup.of_kind(session, "pool", retracted=True)
    }
    return [
        {"id": split.id, "name": split.name, "lineage": each, "cases": len(split.cases)}
        | _state(history, split, each)
        | {"pool": split.pool, "fresh_in_pool": remaining.get(split.pool)}
        for split in history.splits
        if split.id not in history.retracted
        for each in names or [None]
    ]


def _state(history: ExperimentHistory, split: Split, lineage: str | None) -> Row:
    registrations = history.registrations(lineage)
    footprint = history.aliases.footprint(split.cases)
    newest = registrations[-1].protocol if registrations else None
    exposure = history.exposure(split.cases, lineage, newest)
    contacts = {
        "under a registration": exposure.registered,
        "of the challenger": exposure.challenger,
        "in tuning": exposure.tuned,
        "of no lineage since the seal": exposure.unclaimed,
    }
    reasons = [
        f"{counted(sum(each.trials for each in found), 'trial')} {how}"
        for how, found in contacts.items()
        if found
    ]
    met = {each.case_id for found in contacts.values() for each in found}
    tuning = (case for each in registrations for part in each.tuning for case in part.cases)
    if tuned := footprint.shared_with(tuning):
        reasons = reasons or ["registered as tuning cases"]
    is_sealed = split.id in history.seals
    if exposure.registered or (is_sealed and reasons):
        state = "spent"
    else:
        state = "sealed" if is_sealed else "open"
        reasons += [
            f"held by the registration {each.id[:12]}"
            for each in registrations
            if each.id not in history.retracted and footprint.shared_with(each.cases)
        ]
    fresh = len(split.cases) - len(met | tuned)
    return {"state": state, "fresh": fresh, "reason": "; ".join(reasons) or None}
