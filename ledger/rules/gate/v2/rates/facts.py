"""What the methods `sequential` and `threshold` know when they judge."""

from typing import NamedTuple

import attrs

from ledger.rules.gate.v1 import facts as v1
from ledger.rules.gate.v1.facts import Case, HandEntry, Series


class Sighting(NamedTuple):
    """A case in one of main's runs."""

    never_passed: bool
    signatures: list[str]


@attrs.frozen(kw_only=True)
class Facts(v1.Facts):
    calm: dict[str, Series]
    """Each series by its id, without its failures in runs in which cases failed en masse."""
    sightings: dict[Case, list[Sighting]]
    """Likewise, and without the judged run, the runs of each case that may be listed."""
    signatures: dict[Case, list[str]]
    """Of the failures in the judged run."""
    run_conflicts: dict[str, list[str]]
    main_conflicts: dict[str, list[str]]
    """The trials in conflict, by case id."""
    entries: list[HandEntry]
    """The newest entry by hand for each name. `by_hand` has the one that covers each case."""
    case_ids: list[str]
    """Every case in the store, if there is such an entry."""
