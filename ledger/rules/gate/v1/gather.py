"""Read the judged run and the main branch's history, summed up in SQL."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from ledger.decisions.rule import Question
from ledger.query.for_rules import (
    Evidence,
    Selection,
    Session,
    field_sql,
    glob_sql,
    listed,
    literal,
    literal_rows,
    statement,
)
from ledger.records.times import spell_time
from ledger.records.trial import SUBJECT
from ledger.rules.gate.v1 import absences, entries
from ledger.rules.gate.v1.facts import Attempt, Case, Expected, Facts, HandEntry, History, Series
from ledger.rules.gate.v1.policy import GatePolicy

# An imported file that names no run is a run of its own, named by the file's digest.
IS_FILE_RUN = "regexp_matches(run_id, '^[0-9a-f]{64}')"


def gather(
    session: Session, policy: GatePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    main, run = main_selection(session, policy, at), run_selection(policy, question, at)
    by_hand = entries.hand_entries(session)
    previous = entries.previous_decision(session, policy.name)
    carried = entries.carried(session, previous.record) if previous else {}
    queries = Queries(
        session, policy, Evidence([main]).trials_sql(session), Evidence([run]).trials_sql(session)
    )
    attempts = queries.attempts(has_id="runs" in question)
    history = queries.history({case.id for case in carried} | by_hand.keys(), by_hand.values())
    recent = []
    if "runs" in question and policy.expect_runs and absences.are_possible(attempts, history):
        recent = queries.recent_runs(attempts, history)
    facts = Facts(
        run=attempts,
        history=absences.without_mended(attempts, history, recent),
        missing=absences.missing(attempts, history, recent),
        newly_skipped=absences.newly_skipped(attempts, recent),
        by_hand=by_hand,
        carried=carried,
    )
    records = [each.id for each in by_hand.values()]
    return Evidence([main, run], records, [previous.id] if previous and carried else []), facts


def run_selection(policy: GatePolicy, question: Question, at: datetime) -> Selection:
    narrowed = {"run_id": question.get("runs", [""])}
    for key, field in (("commit", "commit_sha"), ("branch", "branch")):
        if key in question:
            narrowed[field] = [question[key]]
    return policy.selection(at, narrowed)


def main_selection(session: Session, policy: GatePolicy, at: datetime) -> Selection:
    """Until some trial names the main branch, those that name no branch stand in for it."""
    named = policy.selection(at, {"branch": sorted(policy.branches)})
    if session.tuples(f"SELECT 1 FROM {Evidence([named]).trials_sql(session)} LIMIT 1"):
        return named
    return policy.selection(at, {"branch": sorted({*policy.branches, ""})})


class Queries:
    """The SQL files of this folder, over subqueries for the main branch and the judged run."""

    def __init__(self, session: Session, policy: GatePolicy, main: str, run: str) -> None:
        self._session, self._policy = session, policy
        self._pieces = {
            "main": main,
            "run": run,
            "subject": listed(SUBJECT),
            "any_subject": listed(SUBJECT, "any_value({0}) AS {0}"),
            "failing": "('failed', 'ungradable')" if policy.ungradable == "fail" else "('failed')",
            "tier": as_text(policy.tier_by),
        }

    def judged_trials(self, *, has_id: bool) -> str:
        return self._pieces["run"] if has_id else f"({self._sql('loose_trials')})"

    def attempts(self, *, has_id: bool) -> dict[Case, list[Attempt]]:
        trials = self.judged_trials(has_id=has_id)
        found = defaultdict(list)
        for row in self._rows("attempts", trials=trials, kind=as_text(self._policy.panel_by)):
            found[take_case(row)].append(Attempt(**row))
        return dict(found)

    def history(self, watched: set[str], by_hand: Iterable[HandEntry]) -> History:
        totals = self._rows("series_totals")
        watched = watched | {row["case_id"] for row in totals if row["passed"] < row["trials"]}
        releases = [
            {"case_id": each.case_id, "released_at": spell_time(each.at)}
            for each in by_hand
            if not each.expires_at
        ]
        drift = self._policy.drift
        details = {
            row["id"]: row
            for row in self._rows(
                "series_runs",
                cases=literal_rows(watched),
                releases=literal(orjson.dumps(releases).decode()),
                most_commits=max(drift.windows, default=0) + drift.baseline_runs,
            )
        }
        found = defaultdict(list)
        for row in totals:
            found[take_case(row)].append(Series(**row | details.get(row["id"], {})))
        return dict(found)

    def recent_runs(self, run: Iterable[Case], history: History) -> list[dict[Case, Expected]]:
        """The cases of the last few like runs on the main branch, oldest run first."""
        policy = self._policy
        runs: dict[str, dict[Case, Expected]] = defaultdict(dict)
        for row in self._rows(
            "recent_runs",
            is_file_run=IS_FILE_RUN,
            alike=literal_rows(each.id for case in run for each in history.get(case, ())),
            most_runs=policy.expect_runs,
            retired=" OR ".join(glob_sql("case_id", glob) for glob in policy.retired) or "false",
        ):
            cases, case = runs[row.pop("run")], take_case(row)
            cases[case] = Expected(**row)
        return list(runs.values())

    def _sql(self, name: str, **pieces: object) -> str:
        return statement(name, Path(__file__).parent, **self._pieces, **pieces)

    def _rows(self, name: str, **pieces: object) -> list[dict[str, Any]]:
        return self._session.rows(self._sql(name, **pieces))


def as_text(field: str) -> str:
    return f"coalesce(({field_sql(field)[0]})::VARCHAR, '')"


def take_case(row: dict[str, Any]) -> Case:
    fields = {name: row.pop(name) for name in SUBJECT}
    fields |= {f"params.{key}": value for key, value in fields.pop("params").items()}
    # Quoting keeps two subjects from ever reading alike.
    words = (f"{_word(name)}={_word(value)}" for name, value in fields.items() if value)
    return Case(row.pop("case_id"), " ".join(words))


def _word(text: str) -> str:
    return text if set(text).isdisjoint(' ="') else orjson.dumps(text).decode()
