"""Store a second grader's verdicts, each as a record that cites its trial."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ledger.errors import InputError, shown
from ledger.query import grades, lookup
from ledger.query.reader import Reader
from ledger.query.session import Session
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.environment import reread_environment
from ledger.records.times import now, spell_time
from ledger.records.trial import clean_fields
from ledger.records.values import clean_name, is_whole_id

VERDICT = ("outcome", "scores", "counts", "message")


class Graded(NamedTuple):
    ids: list[str]
    appended: int


def append_grades(
    reader: Reader, grader: str, verdicts: Iterable[Mapping[str, Any]], *, dry_run: bool = False
) -> Graded:
    """All or nothing. A verdict that the grader already holds is not stored again."""
    name = clean_name(grader)
    if name is None:
        raise InputError("grader: expected a name")
    reread_environment()
    given = list(verdicts)
    with reader.store.lock:
        session = reader.session(quiet=True)
        checked = _checked(session, given)
        held = grades.in_force(session, name, (each["trial"] for each in checked))
        ids, new, graded_at = [], [], spell_time(now())
        for verdict in checked:
            # The time lets a verdict be given again after it was changed or retracted.
            record = new_record("grade", grader=name, graded_at=graded_at, **verdict)
            earlier = held.get(verdict["trial"])
            new_id = record_id(record)
            if not earlier or record_id(earlier.record | {"graded_at": graded_at}) != new_id:
                held[verdict["trial"]] = lookup.Stored(new_id, record)
                new.append(record)
            ids.append(held[verdict["trial"]].id)
        if new and not dry_run:
            reader.store.append(new)
    return Graded(ids, len(new))


def _checked(session: Session, verdicts: Sequence[Mapping[str, Any]]) -> list[Record]:
    cited = (each.get("trial") for each in verdicts if isinstance(each, Mapping))
    known = lookup.records_by_id(session, (str(each) for each in cited if is_whole_id(each)))
    checked = []
    for number, verdict in enumerate(verdicts, 1):
        try:
            checked.append(_check(session, verdict, known))
        except InputError as error:
            if len(verdicts) == 1:
                raise
            raise type(error)(f"verdict {number}: {error}") from None
    return checked


def _check(session: Session, verdict: object, known: Mapping[str, Record]) -> Record:
    if not isinstance(verdict, Mapping):
        raise InputError(f"expected a mapping with trial and outcome, got {shown(verdict)}")
    if others := verdict.keys() - {"trial", *VERDICT}:
        unknown = shown(min(map(str, others)))
        raise InputError(f"a verdict has trial, {', '.join(VERDICT)}, and no {unknown}")
    fields = clean_fields({name: verdict.get(name) for name in VERDICT})
    if "outcome" not in fields:
        raise InputError("outcome is missing")
    cited = lookup.id_prefix(verdict.get("trial", ""))
    trial_id, record = (cited, known[cited]) if cited in known else lookup.find(session, cited)
    if record["kind"] != "trial":
        raise InputError(f"{trial_id[:12]} is a {record['kind']}, and only a trial is graded")
    return {"trial": trial_id, **fields}
