"""Which trials an analysis looks at."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import attrs

from ledger.errors import InputError, shown
from ledger.query import grades, rekeying
from ledger.query.columns import field_sql
from ledger.query.engine import literal, one_of
from ledger.query.session import Session
from ledger.records.times import now, parse_time, spell_time
from ledger.records.trial import CITED_KINDS, clean_fields
from ledger.records.values import clean_name

Where = Mapping[str, str | Iterable[str]]
"""Field to value, or to several: any value within a field, and every field."""

_MATCHED_BY_PREFIX = (*CITED_KINDS, "commit_sha")
_AGO = re.compile(r"([0-9]{1,4})([hdw])").fullmatch
_HOURS = {"h": 1, "d": 24, "w": 24 * 7}


def _several(fields: str | Iterable[str]) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else tuple(fields)


@attrs.frozen(kw_only=True)
class Selection:
    case: str | None = None
    """A glob in which only `*` and `?` are special, since test ids hold brackets."""
    where: Where | None = None
    since: datetime | str | None = None
    scheme: str | None = None
    """Take identities from this scheme's keyings, where there are any."""
    pool: Sequence[str] = attrs.field(default=(), converter=_several)
    """Parts of the subject that split no series. `where` still sees them."""
    branches: Sequence[str] = ()
    """Globs, of which the branch must fit one. `""` stands for no branch."""
    but_branches: Sequence[str] = ()
    """Globs, of which it must fit none."""
    batches: Sequence[str] = ()
    """If any are given, only their trials."""
    grader: str | None = None
    """Only the trials that this second grader judged, with its verdicts in place of their own."""

    def narrowed(self, where: Where) -> "Selection":
        return attrs.evolve(self, where={**(self.where or {}), **where})

    def stored(self) -> dict[str, Any]:
        """As a record holds it, and reads it back."""
        fields = {name: value for name, value in attrs.asdict(self, recurse=False).items() if value}
        if isinstance(self.since, datetime):
            fields["since"] = spell_time(self.since)
        return fields | {"pool": list(self.pool)} if self.pool else fields

    def sql(self, session: Session | None = None, *, joins_series: bool = True) -> str:
        """A subquery with the columns of `internal.evidence`, under cases' present names.

        Without a `session` it holds in any. With one, it checks the scheme and is quicker, but
        holds only where the renames are the same. A query that reads no identity can spare the
        work of `joins_series`.
        """
        trials = stored = "internal.evidence"
        if self.grader is not None:
            trials = grades.regraded(trials, self.grader)
        if self.scheme is not None:
            if session:
                rekeying.require_scheme(session, self.scheme)
            trials = rekeying.keyed(trials, self.scheme)
        if session is None or rekeying.has_renames(session):
            joins_series = joins_series or "series_identity" in (self.where or {})
            trials = rekeying.renamed(trials, session, joins_series=joins_series)
        chosen = f"(FROM {trials} WHERE {self._condition(session)})"
        if self.pool:
            return rekeying.with_series_ids(rekeying.pooled(chosen, self.pool))
        return chosen if trials == stored else rekeying.with_series_ids(chosen)

    def _condition(self, session: Session | None) -> str:
        conditions = [_matches(field, values) for field, values in (self.where or {}).items()]
        if self.case is not None:
            conditions.append(glob_sql("case_id", self.case))
        if self.since is not None:
            conditions.append(f"happened_at >= {time_literal(parse_since(self.since))}")
        if self.branches:
            conditions.append(_on_branches(self.branches))
        if self.but_branches:
            conditions.append(f"NOT {_on_branches(self.but_branches)}")
        if self.batches:
            batches = set(self.batches)
            conditions.append(session.among(batches) if session else one_of("batch", batches))
        return " AND ".join(conditions) or "true"


def failing_letters(ungradable: str) -> str:
    """The outcomes, by their initials, that count as failures."""
    if ungradable not in ("exclude", "fail"):
        raise InputError(f"ungradable: expected 'exclude' or 'fail', got {shown(ungradable)}")
    return "FU" if ungradable == "fail" else "F"


def check_limit(limit: int | None) -> None:
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise InputError(f"limit: expected a whole number, got {shown(limit)}")


def limit_sql(limit: int | None) -> str:
    """Neither `None` nor 0 sets a limit."""
    check_limit(limit)
    return f"LIMIT {min(limit, 2**62)}" if limit else ""


def glob_sql(column: str, glob: str) -> str:
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", clean_name(glob) or "")
    return rf"{column} LIKE {literal(escaped.replace('*', '%').replace('?', '_'))} ESCAPE '\'"


def glob_matcher(globs: Iterable[str]) -> Callable[[str], object]:
    """A test for whether a text fits any of the globs, as `glob_sql` reads them."""
    patterns = (re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".") for glob in globs)
    return re.compile("|".join(f"(?:{each})" for each in patterns) or "(?!)", re.DOTALL).fullmatch


def time_literal(moment: datetime) -> str:
    return f"TIMESTAMP '{moment.replace(tzinfo=None).isoformat()}'"


def parse_since(since: datetime | str) -> datetime:
    if isinstance(since, str) and (ago := _AGO(since)):
        return now() - timedelta(hours=int(ago[1]) * _HOURS[ago[2]])
    try:
        return parse_time(since)
    except InputError:
        raise InputError(
            f"since: expected a date, a time, or an age such as 12h, 30d or 8w, got {shown(since)}"
        ) from None


def _on_branches(globs: Iterable[str]) -> str:
    fits = (glob_sql("coalesce(branch, '')", glob) for glob in globs)
    return f"({' OR '.join(fits)})"


def _matches(field: str, values: str | Iterable[str]) -> str:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    choices = [_equals(field, str(value)) for value in (values if several else [values])]
    return f"({' OR '.join(choices) or 'false'})"


def _equals(field: str, value: str) -> str:
    column, sql_type = field_sql(field)
    text = clean_name(value)
    if sql_type == "VARCHAR[]":
        return f"list_contains({column}, {literal(text)})" if text else f"len({column}) = 0"
    if text is None:
        return f"{column} IS NULL"
    if field in _MATCHED_BY_PREFIX:
        return f"starts_with({column}, {literal(text)})"
    if field == "outcome":
        clean_fields({field: text})
    if sql_type == "VARCHAR":
        return f"{column} = {literal(text)}"
    try:
        return f"{column} = {_typed_literal(text, sql_type)}"
    except (ValueError, KeyError, InputError):
        raise InputError(f"{field} cannot be {shown(value)}") from None


def _typed_literal(text: str, sql_type: str) -> str:
    if sql_type == "TIMESTAMP":
        return time_literal(parse_time(text))
    if sql_type == "BOOLEAN":
        return {"true": "true", "false": "false"}[text.lower()]
    return f"{literal(float(text))}::DOUBLE"
