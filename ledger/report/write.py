"""Gather what the page shows, from one moment of the store, and write it."""

from collections import Counter
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs

from ledger.decisions.decision import Decision, Staleness, from_record
from ledger.decisions.retracted_text import RetractedText, shown_records
from ledger.errors import InputError, LedgerError, warn
from ledger.git import Repo
from ledger.query import lookup
from ledger.query.selection import Selection, check_limit
from ledger.query.session import Session
from ledger.records.times import now, spell_time
from ledger.render.description import Description, cite
from ledger.report import tracks
from ledger.report.assembly import assemble
from ledger.report.attention import attention, trouble
from ledger.report.leaderboard import ranking
from ledger.rules.gate import quarantine
from ledger.storage.output import replacing

Backtest = Callable[..., dict[str, Any]]
Wanted = bool | Mapping[str, Any] | None


@attrs.frozen(kw_only=True)
class Request:
    title: str | None
    selection: Selection
    min_trials: int
    ungradable: str
    limit: int | None
    backtest: Wanted
    by: str | None
    cluster: str | None


def write_report(
    session: Session, store: Path, output: Path, request: Request, backtest: Backtest
) -> dict[str, Any]:
    if output.resolve().is_relative_to(store.resolve()):
        raise InputError(f"{output}: a report does not belong inside the store")
    found = tracks.gather(
        session, request.selection, min_trials=request.min_trials, ungradable=request.ungradable
    )
    decisions, older = _decisions(session, request.limit)
    cites = {each for made in decisions for finding in made.findings for each in finding.cites}
    records = shown_records(session, cites.union(each.policy for each in decisions))
    described = [Description(each, records) for each in decisions]
    cases = {track.case for track in found.rows}
    quarantined = [row for row in quarantine.in_force(session) if row["case_id"] in cases]
    has_identities = any(track.now["series_identity"] for track in found.rows)
    counts = {"cases": len(cases), "trials": found.trials, "decisions": len(decisions)}
    page = assemble(
        title=request.title or "Evidence report",
        scope=_scope(request),
        counts=counts,
        statuses=Counter(track.now["status"] for track in found.rows),
        min_trials=request.min_trials,
        attention=attention(session, found.rows, described, quarantined),
        ranking=ranking(
            session, request.selection, request.by, request.cluster, request.ungradable
        ),
        decisions=described,
        older_decisions=older,
        records=dict(sorted(records.items())),
        backtest=_backtest(backtest, request.backtest, store, has_identities=has_identities),
        heads=session.heads,
        made_at=spell_time(now()),
        version=version("evidence-ledger"),
        data={
            "tracks": [[*tracks.for_scripts(track), trouble(track)] for track in found.rows],
            "runs": found.runs,
            "quarantined": quarantined,
            "citations": {each: attrs.astuple(cite(records.get(each))) for each in sorted(cites)},
            "mostTrials": tracks.MOST_TRIALS,
        },
    )
    with replacing(output) as pending:
        pending.write_bytes(page)
    return {"output": str(output), "bytes": len(page), **counts}


def _decisions(session: Session, limit: int | None) -> tuple[list[Decision], int]:
    """The newest decisions that are not retracted, and how many more there are."""
    check_limit(limit)
    stored, staleness = lookup.of_kind(session, "decision")[::-1], Staleness(session)
    newest, decisions = stored[: limit or None], []
    retracted = RetractedText(session)
    for decision_id, record in newest:
        try:
            decision = from_record(decision_id, retracted.withheld_from(record))
        except InputError as error:
            warn(str(error))
        else:
            decisions.append(attrs.evolve(decision, stale=staleness.of(record)))
    return decisions, len(stored) - len(newest)


def _scope(request: Request) -> dict[str, object]:
    """How the trials were chosen and counted, where that is not as usual."""
    chosen = request.selection
    where = {
        field: values if isinstance(values, str) else " or ".join(map(str, values))
        for field, values in (chosen.where or {}).items()
    }
    scope = {
        "cases": chosen.case,
        **where,
        "since": chosen.since,
        "scheme": chosen.scheme,
        "pooled over": ", ".join(chosen.pool),
        "ungradable trials": "count as failures" if request.ungradable == "fail" else None,
    }
    return {name: value for name, value in scope.items() if value}


def _backtest(
    run: Backtest, wanted: Wanted, store: Path, *, has_identities: bool
) -> dict[str, Any] | str:
    """The result, or why there is none. Only one that was asked for can fail the report."""
    if isinstance(wanted, Mapping):
        return _charted(run(**wanted))
    if wanted:
        return _charted(run())
    if wanted is False or not has_identities:
        return "None was asked for."
    try:
        repo = Repo.find(store)
        if repo is None or repo.is_shallow():
            return "It needs the store to be in a git repository with its whole history."
        return _charted(run(repo=repo.root))
    except LedgerError as error:
        return f"It could not be made: {error}."


def _charted(result: dict[str, Any]) -> dict[str, Any] | str:
    return result if result["revisions"] else "This clone has no revision that is old enough."
