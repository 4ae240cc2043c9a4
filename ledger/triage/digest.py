"""Put the parts of a triage together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from ledger.query import triage as queries
from ledger.query.main_branch import main_branches
from ledger.query.selection import Selection, glob_matcher, parse_since
from ledger.query.session import Row, Session
from ledger.records.times import spell_time
from ledger.rules.gate import quarantine
from ledger.storage.layout import Layout
from ledger.storage.shallow import read_mark
from ledger.triage.cases import troubled_cases
from ledger.triage.causes import causes
from ledger.triage.owners import Owners
from ledger.triage.runs import read_runs
from ledger.triage.slower import slower_cases
from ledger.triage.trend import trend

Digest = dict[str, Any]


def triage(
    session: Session, layout: Layout, selection: Selection, checkout: Path = Path()
) -> Digest:
    """Of main's runs, unless `selection` names branches. `checkout` has the CODEOWNERS file."""
    since = None if selection.since is None else parse_since(selection.since)
    branches = _branches(session, selection)
    selection = attrs.evolve(selection, since=since, branches=branches)
    runs, owners = read_runs(session, selection), Owners(checkout, layout)
    places = {run.key: place for place, run in enumerate(runs)}
    failures = sorted(
        queries.failures(session, selection),
        key=lambda each: (places[each.run], each.names["case_id"], each.messages),
    )
    cases = troubled_cases(session, selection, failures, runs, owners)
    mark = read_mark(layout)
    return {
        "since": since and spell_time(since),
        "branches": branches,
        "shallow": mark is not None,
        "history_begins": mark and mark.since,
        "runs": len(runs),
        "first_at": min((run.at for run in runs), default=None),
        "last_at": max((run.at for run in runs), default=None),
        "causes": causes(failures, runs),
        "broken": [case.row for case in cases if case.kind == "broken"],
        "flaky": [case.row for case in cases if case.kind == "flaky"],
        "fixed": [case.row for case in cases if case.kind == "fixed"],
        "slower": slower_cases(session, selection, runs, owners),
        "quarantine": _quarantined(session, selection, owners),
        "trend": trend(runs, failures, cases),
    }


def _branches(session: Session, selection: Selection) -> list[str]:
    """Main; in a store without it, the trials that name no branch, or else all."""
    if named := selection.branches or _several((selection.where or {}).get("branch", ())):
        return list(named)
    stored = queries.branches(session)
    if main := sorted(filter(glob_matcher(main_branches(session)), stored)):
        return main
    return [""] if "" in stored else ["*"]


def _several(values: Any) -> Sequence[str]:
    return [values] if isinstance(values, str) else list(values)


def _quarantined(session: Session, selection: Selection, owners: Owners) -> list[Row]:
    is_chosen = glob_matcher([selection.case or "*"])
    rows = [row for row in quarantine.by_leg(session) if is_chosen(row["case_id"])]
    files = queries.case_files(session) if rows else {}
    return [row | {"owners": owners.of(row["case_id"], files.get(row["case_id"]))} for row in rows]
