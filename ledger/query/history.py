"""One case over time."""

from typing import Any

import attrs

from ledger.errors import InputError, NotFoundError, shown, suggestion
from ledger.formats.common.pytest_names import case_id_of
from ledger.query.columns import listed
from ledger.query.engine import literal, statement
from ledger.query.failure_texts import TextReader
from ledger.query.main_branch import main_branches
from ledger.query.order import NEWEST_FIRST, with_believed_arrivals
from ledger.query.rates import rates
from ledger.query.rekeying import present_names
from ledger.query.selection import Selection, glob_matcher, glob_sql, limit_sql
from ledger.query.session import Row, Session
from ledger.records.times import spell_times
from ledger.records.trial import SERIES, SUBJECT
from ledger.records.values import clean_name
from ledger.storage.blobs import Blobs

_TRIAL_COLUMNS = (
    "id, happened_at AS at, outcome, cached, run_id, attempt, repetition, retry, commit_sha,"
    " branch, duration_s, message, series_id::VARCHAR AS series_id"
)


def history(
    session: Session, blobs: Blobs, case: str, selection: Selection, *, limit: int | None
) -> dict[str, Any]:
    case_id = find_case(session, case)
    selection = attrs.evolve(selection, where={**(selection.where or {}), "case_id": case_id})
    trials = with_believed_arrivals(session, selection.sql(session))
    newest_first = session.rows(
        f"SELECT {_TRIAL_COLUMNS}, {listed(SERIES[1:])}, labels['job_url'] AS job_url,"
        f" artifacts['failure_text'] AS text_blob FROM {trials}"
        f" ORDER BY {NEWEST_FIRST}, id {limit_sql(limit)}"
    )
    series = rates(session, selection, all_series=True)
    series.sort(key=lambda row: (row["first_at"].rstrip("Z"), row["series_id"]))
    for index, row in enumerate(series):
        row["changed"] = _what_changed(row, series[:index])
    is_main = glob_matcher(main_branches(session))
    for row in newest_first:
        row["on_main"] = bool(is_main(row["branch"] or ""))
    failures = session.rows(statement("distinct_failures", trials=trials))
    texts = TextReader(session, blobs)
    for row in failures:
        row["text"] = texts.read(row["text_blob"])
    return {
        "case_id": case_id,
        "series": series,
        "trials": spell_times(newest_first[::-1]),
        "failures": spell_times(failures),
    }


def find_case(session: Session, case: str) -> str:
    """The case of exactly that name, else the only one whose name ends with or holds it.

    A former name finds the case that was renamed, and pytest's node id finds its test.
    """
    name = clean_name(case) or ""
    renamed, trials = present_names(session), Selection().sql(session)
    as_test = case_id_of(name)
    name, as_test = renamed.get(name, name), renamed.get(as_test, as_test)
    tests = (
        *(f"case_id = {literal(each)}" for each in dict.fromkeys((name, as_test))),
        glob_sql("case_id", f"*{name}"),
        glob_sql("case_id", f"*{name}*"),
    )
    for test in tests:
        found = session.column(
            f"SELECT DISTINCT case_id FROM {trials} WHERE {test} ORDER BY 1 LIMIT 6"
        )
        if len(found) == 1:
            return str(found[0])
        if found:
            more = ", …" if len(found) > 5 else ""
            raise InputError(f"{shown(case)} matches several cases: {', '.join(found[:5])}{more}")
    nearest = session.column(
        f"SELECT case_id FROM (SELECT DISTINCT case_id FROM {trials})"
        f" ORDER BY jaro_similarity(case_id, {literal(name)}) DESC, case_id LIMIT 20"
    )
    raise NotFoundError(f"no trial has the case {shown(case, 200)}{suggestion(name, nearest)}")


def _what_changed(row: Row, earlier: list[Row]) -> list[str]:
    """The fields that set a series apart from the last of its subject, or else of its case."""
    same_subject = [each for each in earlier if all(each[name] == row[name] for name in SUBJECT)]
    before = (same_subject or earlier or [row])[-1]
    return [name for name in SERIES if before[name] != row[name]]
