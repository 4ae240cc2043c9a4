"""A decision's evidence, declared so that it can be derived again and need not be listed."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from ledger.query.selection import Selection
from ledger.query.session import Session


@attrs.frozen
class Evidence:
    trials: Sequence[Selection] = ()
    """Every trial that any of these selects, unless it is cached."""
    records: Sequence[str] = ()
    """Other records that the answer rests on, such as a registration."""
    decisions: Sequence[str] = ()
    """Earlier decisions that this one carries on from. They are not new evidence."""

    def trials_sql(self, session: Session | None = None) -> str:
        """A subquery with each trial once. It is quicker if told its session."""
        queries = [f"FROM {each.sql(session)} WHERE NOT cached" for each in self.trials]
        # Later selections are as a rule the small ones, so they are the side to hash.
        parts = [
            query + "".join(f" AND id NOT IN (SELECT id {later})" for later in queries[place:])
            for place, query in enumerate(queries, 1)
        ]
        return f"({' UNION ALL '.join(parts or ['FROM internal.evidence WHERE false'])})"

    def stored(self) -> dict[str, Any]:
        members = {
            "trials": [each.stored() for each in self.trials],
            "records": sorted(set(self.records)),
            "decisions": sorted(set(self.decisions)),
        }
        return {name: value for name, value in members.items() if value}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Evidence":
        trials = [Selection(**each) for each in stored.get("trials", ())]
        return cls(trials, stored.get("records", ()), stored.get("decisions", ()))


def as_recorded(condition: str = "true") -> str:
    """A subquery of the trials that count. Unlike a `Selection`, it applies no rename."""
    return f"(FROM internal.evidence WHERE {condition})"
