"""Read trials through keyings, renames and pooling. No stored trial changes.

Each function wraps a relation of trials, and leaves `series_id` null where it has gone stale.
"""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from ledger.errors import InputError, NotFoundError, counted, shown, suggestion, warn
from ledger.query.columns import series_id
from ledger.query.engine import literal, statement
from ledger.query.session import Session
from ledger.records.trial import DIRTY, SUBJECT
from ledger.records.values import MIN_PREFIX_CHARS, clean_name

KEYABLE = f"commit_sha NOTNULL AND NOT coalesce(ends_with(series_fingerprint, '{DIRTY}'), false)"
"""The trials that are trials of a commit."""

_SCHEMES = (
    "FROM internal.lines"
    " WHERE kind = 'scheme' AND v = 1 AND id NOT IN (SELECT id FROM internal.retracted)"
)


class NameChange(NamedTuple):
    """What the trials that arrived under a name, between two times, are called now."""

    name: str
    since: str
    until: str
    called: str


def keyable_groups(session: Session) -> list[tuple[str, str, str | None, int]]:
    """The commit, case, file and number of the trials of each case at each commit, oldest first."""
    return session.tuples(
        "SELECT commit_sha, case_id, min(labels['file']), count(*) FROM internal.evidence"
        f" WHERE {KEYABLE} GROUP BY ALL ORDER BY min(happened_at), commit_sha, case_id"
    )


def trial_count(session: Session) -> int:
    """How many trials count, keyable or not."""
    return int(session.column("SELECT count(*) FROM internal.evidence")[0])


def identities(session: Session, scheme: str) -> dict[tuple[str, str], str]:
    """What the keyings under a scheme say, by commit and case."""
    return {(commit, case): identity for commit, case, identity in session.tuples(keyings(scheme))}


def keyed(trials: str, scheme: str) -> str:
    return f"({statement('keyed', trials=trials, keyings=keyings(scheme), keyable=KEYABLE)})"


def keyings(scheme: str) -> str:
    """A query for `commit_sha`, `case_id` and `identity`. `scheme` is a name or a record's id."""
    return statement("keyings", schemes=_scheme_ids(scheme))


def renamed(trials: str, session: Session | None, *, joins_series: bool) -> str:
    """To join a renamed case's series takes all of its trials, whichever are asked for."""
    names = statement("names")
    if session:
        # Planning that recursion takes longer than most queries do.
        changes = literal(orjson.dumps([each._asdict() for each in name_changes(session)]).decode())
        names = statement("known_names", changes=changes)
    query = "renamed" if joins_series else "renamed_cases"
    return f"({statement(query, trials=trials, names=names)})"


def pooled(trials: str, fields: Iterable[str]) -> str:
    """The trials without these parts of their subject."""
    blanked, keys = {}, []
    for field in fields:
        name, dot, key = field.partition(".")
        if name not in SUBJECT or (dot and (name != "params" or not key)):
            raise InputError(
                f"pool: expected {', '.join(SUBJECT)} or params.NAME, got {shown(field)}"
                + suggestion(field, list(SUBJECT))
            )
        if key:
            keys.append(literal(clean_name(key)))
        else:
            blanked[name] = "MAP {}::MAP(VARCHAR, VARCHAR)" if name == "params" else "NULL::VARCHAR"
    if keys:
        kept = f"list_filter(map_entries(params), lambda e: e.key NOT IN ({', '.join(keys)}))"
        blanked.setdefault("params", f"map_from_entries({kept})")
    replaced = "".join(f"{value} AS {name}, " for name, value in blanked.items())
    return f"(SELECT * REPLACE ({replaced}NULL::UUID AS series_id) FROM {trials})"


def with_series_ids(trials: str) -> str:
    return f"(SELECT * REPLACE (coalesce(series_id, {series_id()}) AS series_id) FROM {trials})"


def has_renames(session: Session) -> bool:
    return any(kind == "rename" for kind, _ in session.tables.kinds) and bool(
        session.remembered("SELECT 1 FROM internal.amendments WHERE kind = 'rename' LIMIT 1")
    )


def name_changes(session: Session) -> tuple[NameChange, ...]:
    """What the renames come to. It is equal for sessions that give each trial the same name."""
    if not has_renames(session):
        return ()
    rows = session.remembered(
        f"SELECT name, since::VARCHAR, until::VARCHAR, called FROM ({statement('names')})"
        " ORDER BY ALL"
    )
    return tuple(map(NameChange._make, rows))


def present_names(session: Session) -> dict[str, str]:
    """What a trial that arrived now under each former name would be called."""
    lasting = [each for each in name_changes(session) if each.until == "infinity" and each.name]
    return {each.name: each.called for each in lasting if each.called not in (each.name, None)}


def require_scheme(session: Session, scheme: str) -> None:
    if not session.tuples(_scheme_ids(scheme)):
        stored = session.column(f"SELECT DISTINCT record->>'name' {_SCHEMES}")
        raise NotFoundError(
            f"the store has no history under the scheme {shown(scheme)}"
            f"{suggestion(scheme, stored)}; `ledger rekey --scheme` puts it there"
        )


def warn_of_unkeyed(session: Session, scheme: str) -> None:
    """Trials that the scheme itself stamped need no keying, and are known by their identity."""
    (count,) = session.column(
        f"WITH keyings AS ({keyings(scheme)}) SELECT count(*) FROM internal.evidence"
        f" ANTI JOIN keyings USING (commit_sha, case_id) WHERE {KEYABLE}"
        " AND coalesce(series_identity, '') NOT IN (SELECT identity FROM keyings)"
    )
    if count:
        warn(
            f"{counted(count, 'trial')} read as stamped, for want of a keying under {scheme};"
            " `ledger rekey` adds what it can, and says what is missing"
        )


def _scheme_ids(scheme: str) -> str:
    name = clean_name(scheme) or ""
    by_id = f"starts_with(id, {literal(name)})" if len(name) >= MIN_PREFIX_CHARS else "false"
    return f"SELECT id {_SCHEMES} AND ((record->>'name') = {literal(name)} OR {by_id})"
