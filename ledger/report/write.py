"""Gather what the page shows, from one moment of the store, and write it."""

from collections import Counter
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs

from ledger.decisions.retracted_text import shown_records
from ledger.errors import InputError, LedgerError
from ledger.git import Repo
from ledger.query.failure_texts import TextReader
from ledger.query.retractions import retracted_ids
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.times import now, spell_time
from ledger.render.description import Description, cite
from ledger.report import decisions, tracks
from ledger.report.assembly import assemble
from ledger.report.attention import attention
from ledger.report.failure_texts import failure_texts
from ledger.report.leaderboard import ranking
from ledger.report.outputs import moved_outputs
from ledger.report.triage_tables import triage_tables
from ledger.storage.output import replacing
from ledger.storage.store import Store
from ledger.triage.digest import triage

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
    session: Session, store: Store, output: Path, request: Request, backtest: Backtest
) -> dict[str, Any]:
    root = store.layout.root
    if output.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{output}: a report does not belong inside the store")
    digest = triage(session, store.layout, request.selection)
    found = tracks.gather(
        session,
        request.selection,
        digest,
        min_trials=request.min_trials,
        ungradable=request.ungradable,
    )
    listed, older = decisions.choose(session, request.limit)
    cites = {each for one in listed for finding in one.decision.findings for each in finding.cites}
    records = shown_records(session, cites.union(each.decision.policy for each in listed))
    records = dict(sorted(records.items()))
    described = [(each, Description(each.decision, records)) for each in listed]
    has_identities = any(track.now["series_identity"] for track in found.rows)
    cases = {track.case for track in found.rows}
    counts = {"cases": len(cases), "trials": found.trials, "decisions": len(listed)}
    page = assemble(
        title=request.title or "Evidence report",
        scope=_scope(request),
        counts=counts,
        statuses=Counter(track.status for track in found.rows),
        min_trials=request.min_trials,
        attention=attention(session, found.rows, described, digest["quarantine"]),
        ranking=ranking(
            session, request.selection, request.by, request.cluster, request.ungradable
        ),
        triage=triage_tables(digest, found.rows),
        outputs=moved_outputs(session, (each.decision for each in listed)),
        decisions=described,
        older_decisions=older,
        records=records,
        backtest=_backtest(backtest, request.backtest, root, has_identities=has_identities),
        heads=session.heads,
        made_at=spell_time(now()),
        version=version("evidence-ledger"),
        data={
            "tracks": list(map(tracks.for_scripts, found.rows)),
            "runs": list(map(list, found.runs)),
            "texts": failure_texts(TextReader(session, store.blobs), found.rows, records.values()),
            "citations": {each: attrs.astuple(cite(records.get(each))) for each in sorted(cites)},
            "retracted": sorted(cites & retracted_ids(session)),
        },
    )
    with replacing(output) as pending:
        pending.write_bytes(page)
    return {"output": str(output), "bytes": len(page), **counts}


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
