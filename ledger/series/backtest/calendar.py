"""The revision that a periodic run would have tested each time."""

from contextlib import closing
from datetime import datetime, timedelta
from typing import NamedTuple

from ledger.errors import InputError
from ledger.git import Repo

_HOUR = 6


class Revision(NamedTuple):
    at: datetime
    commit: str


def cutoffs(now: datetime, weeks: int, every: int) -> list[datetime]:
    """Newest first, `every` days apart, counted from 06:00 on the Monday of `now`'s week."""
    today = now.replace(hour=_HOUR, minute=0, second=0, microsecond=0)
    try:
        last = today - timedelta(days=now.weekday() % every)
        return [last - timedelta(days=every * run) for run in range(max(1, weeks * 7 // every))]
    except OverflowError:
        raise InputError(f"weeks: {weeks:,} reaches back before the year 1") from None


def revisions(repo: Repo, ref: str, newest_first: list[datetime]) -> list[Revision]:
    """Oldest first: for each cut-off, the first commit along first parents that is not later."""
    found: list[Revision] = []
    with closing(repo.first_parents(repo.commit(ref))) as commits:
        for seconds, commit in commits:
            while seconds <= (at := newest_first[len(found)]).timestamp():
                found.append(Revision(at, commit))
                if len(found) == len(newest_first):
                    return found[::-1]
    return found[::-1]
