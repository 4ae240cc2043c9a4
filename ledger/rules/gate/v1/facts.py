"""What the gate knows when it judges."""

from datetime import datetime
from typing import NamedTuple

import attrs


class Case(NamedTuple):
    """A case as tried on one subject."""

    id: str
    subject: str
    """`model=small params.os=linux`, or nothing."""


@attrs.frozen(kw_only=True)
class Attempt:
    """One case's trials in one attempt of the judged run."""

    series: str
    seats: int
    """Trials that are neither retries nor skipped."""
    passed: int
    failed: int
    ungradable: int
    skipped: int
    retries: int
    violations: list[str]
    message: str | None
    ids: list[str]
    """Its trials; those that went wrong come first."""
    tier: str
    kind: str
    panel_trials: int | None
    panel_passes: int | None


@attrs.frozen(kw_only=True)
class Series:
    """One series on the main branch. Retries and re-run attempts are not counted."""

    id: str
    passed: int
    trials: int
    runs: str = ""
    """As `stats.sequential` reads them. Fetched only for a case that may be in trouble."""
    commits: list[str | None] = attrs.field(factory=list)
    """The commits of the newest runs."""
    failures: list[str] = attrs.field(factory=list)
    """The newest failing trials, newest first."""
    newest: str | None = None
    """The trial that stands for the newest run."""
    forgiven: tuple[int, int, int] = (0, 0, 0)
    """The runs, passes and trials from before a release by hand."""


History = dict[Case, list[Series]]
"""Oldest series first."""


class Expected(NamedTuple):
    tier: str
    last_trial: str
    outside_tests: bool = False
    """Its trials in that run were errors outside any test."""


@attrs.frozen(kw_only=True)
class HandEntry:
    """A `quarantine` record."""

    id: str
    case_id: str
    at: datetime
    reason: str
    owner: str = ""
    expires_at: datetime | None = None
    """`None` in a release."""
    tracking: str = ""
    cause: str = ""


@attrs.frozen(kw_only=True)
class Carried:
    """An automatic entry of the decision before."""

    since: datetime
    released_at_trials: int | None = None


@attrs.frozen(kw_only=True)
class Facts:
    run: dict[Case, list[Attempt]]
    """Oldest attempt first."""
    history: History
    missing: dict[Case, Expected] = attrs.field(factory=dict)
    newly_skipped: set[Case] = attrs.field(factory=set)
    by_hand: dict[str, HandEntry] = attrs.field(factory=dict)
    """The newest entry for each case id."""
    carried: dict[Case, Carried] = attrs.field(factory=dict)
