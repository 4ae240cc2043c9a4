"""The trials of each thing that is compared."""

from collections.abc import Sequence
from itertools import combinations

import attrs

from ledger.errors import InputError, shown, suggestion
from ledger.query.columns import field_sql
from ledger.query.selection import Selection
from ledger.query.session import Session

FRESH = "NOT cached AND retry = 0 AND outcome <> 'skipped'"
"""A retry is made only after a failure, so it would tilt every figure."""

_MOST_OFFERED = 8


def grouping_field(field: str) -> str:
    """The SQL, as text, for a field that puts each trial in one group."""
    column, sql_type = field_sql(field)
    if sql_type not in ("VARCHAR", "INTEGER"):
        raise InputError(
            f"{shown(field)} cannot group trials; name a field such as model or labels.NAME"
        )
    return f"{column}::VARCHAR"


@attrs.frozen
class Arms:
    """The trials of a selection that have each of `names` in the field `by`."""

    selection: Selection
    by: str
    names: Sequence[str]

    def chosen(self) -> Selection:
        """The trials of all the arms together."""
        return self._having(*self.names)

    def of(self, name: str) -> str:
        return self._having(name).sql()

    def numbered(self) -> str:
        """A subquery with one more column, `arm`: the place of the trial's arm in `names`."""
        each = (
            f"SELECT *, {arm} AS arm FROM {self.of(name)}" for arm, name in enumerate(self.names)
        )
        return f"({' UNION ALL '.join(each)})"

    def fresh(self) -> str:
        """The trials of `numbered` that are evidence."""
        return f"(FROM {self.numbered()} WHERE {FRESH})"

    def check(self, session: Session) -> None:
        """Refuse a name that no trial has, and two names for one thing."""
        held = {name: set(self.values(session, name)) for name in self.names}
        for name in self.names:
            if not held[name]:
                raise InputError(
                    f"no chosen trial has {self.by} {shown(name)}{self._hint(session, name)}"
                )
        for one, other in combinations(self.names, 2):
            if held[one] & held[other]:
                raise InputError(f"{shown(one)} and {shown(other)} are the same {self.by}")

    def values(self, session: Session, name: str) -> list[str]:
        """What the field holds in one arm. Refuses a prefix that names two things."""
        values = distinct(session, self.of(name), self.by)
        # One commit can be recorded both in full and shortened.
        if others := [value for value in values[:-1] if not values[-1].startswith(value)]:
            raise InputError(f"{self.by} {shown(name)} could be {others[0]} or {values[-1]}")
        return values

    def _hint(self, session: Session, name: str) -> str:
        known = [value for value in distinct(session, self.selection.sql(), self.by) if value]
        if not known:
            return f", or any {self.by} at all"
        offered = ", ".join(shown(value, 24) for value in known[:_MOST_OFFERED])
        more = ", …" if len(known) > _MOST_OFFERED else ""
        return suggestion(name, known) or f"; they have {offered}{more}"

    def _having(self, *names: str) -> Selection:
        return attrs.evolve(self.selection, where={**(self.selection.where or {}), self.by: names})


def distinct(session: Session, trials: str, field: str) -> list[str]:
    """The field's values in order; empty text stands for none."""
    value = f"coalesce({grouping_field(field)}, '')"
    return session.column(f"SELECT DISTINCT {value} FROM {trials} ORDER BY 1")
