"""Which cases an entry made by hand covers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ledger.decisions.rule import Finding
from ledger.rules.gate.v1.facts import HandEntry

_PARAMETERS = re.compile(r" ?[\[(]")


def names_covering(case_id: str) -> list[str]:
    """A case's own name, and then its name without the parameters: `test_add[1-2]`, `test_add`."""
    starts = [match.start() for match in _PARAMETERS.finditer(case_id)]
    return [case_id, *(case_id[:start] for start in reversed(starts))]


def covering(entries: Mapping[str, HandEntry], case_ids: Iterable[str]) -> dict[str, HandEntry]:
    """The entry of each case that has one: the newest of those that name it."""
    found = {}
    for case_id in _starting_with(entries, case_ids):
        if named := [entries[name] for name in names_covering(case_id) if name in entries]:
            found[case_id] = max(named, key=lambda entry: entry.at)
    return found


def unmatched(entries: Sequence[HandEntry], case_ids: Iterable[str]) -> list[Finding]:
    """A finding for each of the entries that covers none of these cases."""
    candidates = _starting_with((entry.case_id for entry in entries), case_ids)
    names = {name for case_id in candidates for name in names_covering(case_id)}
    return [
        Finding(
            entry.case_id,
            "unmatched",
            f"Quarantined by {entry.owner}, but no case has this name, so the entry shields "
            "nothing. Release it, and quarantine the case as `ledger rates` spells it.",
            {"blocks": False},
            [entry.id],
        )
        for entry in entries
        if entry.case_id not in names
    ]


def _starting_with(names: Iterable[str], case_ids: Iterable[str]) -> Iterator[str]:
    """Only such a case can be covered by one of the names, and this test is the quicker."""
    starts = tuple(names)
    return (case_id for case_id in case_ids if case_id.startswith(starts))
