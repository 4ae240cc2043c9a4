"""Hints: small files on a remote that tell a job what to fetch. `docs/sharing.md` has their format.

A hint is never changed. A writer reads those of its topic, writes their union with what it has to
add, and then deletes the ones that it read. Writers who race leave several, and readers unite them.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

import attrs
import orjson

from ledger.records.canonical import Record, canonical_bytes, digest
from ledger.records.times import now
from ledger.records.values import is_whole_id
from ledger.sharing.endpoint import Endpoint
from ledger.storage.segment import is_segment_name

MAIN, SEARCH = "main", "search-"

_VERSION = 1
_TIME = "%Y%m%d%H%M%S"
# GitHub lets a run be tried again for 30 days.
_KEPT = timedelta(days=35)
# Of a batch's id. With a million batches searched, one new one in 10**13 is mistaken for them.
_SEARCHED_DIGITS = 16


class Search(NamedTuple):
    """The last search of the whole remote for batches that have no hint."""

    at: str
    topic: str
    """Of the hint that says what it had `Searched` by its end."""
    interval: int
    """After how many runs on main the next one is due."""

    def is_older_than(self, age: timedelta) -> bool:
        return self.at < time_ago(age)


@attrs.frozen
class Searched:
    """What searches have looked at. All of it is hinted, or of no use to a gate."""

    batches: set[str] = attrs.field(factory=set)
    """The start of each one's id."""
    index_files: set[str] = attrs.field(factory=set)
    """Those of a bucket that list no other batches, and so need not be read again."""

    def new_among(self, batch_ids: Iterable[str]) -> set[str]:
        return {each for each in batch_ids if each[:_SEARCHED_DIGITS] not in self.batches}

    def add(self, batch_ids: Iterable[str]) -> None:
        self.batches.update(each[:_SEARCHED_DIGITS] for each in batch_ids)


@attrs.frozen(kw_only=True)
class Hint:
    batches: Mapping[str, str] = attrs.field(factory=dict)
    """What to fetch: each batch, with a segment that holds it. A run's hint says no more."""
    selection: Record = attrs.field(factory=dict)
    baselines: Mapping[str, str] = attrs.field(factory=dict)
    """Those of the batches that hold a baseline, each with its blob."""
    keyings: Sequence[str] = ()
    """The batches with a scheme or a keying, which recent history needs and a gate does not."""
    redacted: Sequence[str] = ()
    search: Search | None = None
    """Until there has been one, the hint only collects what is pushed."""
    runs: Sequence[str] = ()
    """The runs on main since that search."""
    names: Sequence[str] = attrs.field(default=(), eq=False)
    """Of the files that it was read from."""

    @property
    def is_usable(self) -> bool:
        return bool(self.search and self.baselines)


class Hints(NamedTuple):
    of_main: dict[str, Hint]
    """By `selection_key`."""
    of_runs: dict[str, Hint]
    """By topic."""


def selection_key(selection: Record) -> str:
    return digest(canonical_bytes(selection))


def topic_of(kind: str, name: str) -> str:
    """`kind` is `run` or `commit`."""
    return f"{kind}-{digest(name.encode())[:24]}"


def topic_in(hint_name: str) -> str:
    return hint_name.partition("/")[0]


def time_ago(age: timedelta) -> str:
    return (now() - age).strftime(_TIME)


def read_hints(remote: Endpoint, run_topics: Collection[str] = ()) -> Hints:
    """One that is damaged, or of a newer format, is as good as lost."""
    of_main, of_runs = defaultdict(list), defaultdict(list)
    for name, document in _documents(remote, [MAIN, *run_topics]):
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            hint, topic = _parse(name, document), topic_in(name)
            if topic == MAIN:
                of_main[selection_key(hint.selection)].append(hint)
            else:
                of_runs[topic].append(hint)
    return Hints(
        {key: united(hints) for key, hints in of_main.items()},
        {topic: united(hints) for topic, hints in of_runs.items()},
    )


def united(hints: Sequence[Hint]) -> Hint:
    """Where two name different segments for a batch, the later one is believed."""
    search = max((each.search for each in hints if each.search), default=None)
    return Hint(
        batches={batch: name for each in hints for batch, name in each.batches.items()},
        selection=hints[0].selection,
        baselines={batch: blob for each in hints for batch, blob in each.baselines.items()},
        keyings=sorted({batch for each in hints for batch in each.keyings}),
        redacted=sorted({blob for each in hints for blob in each.redacted}),
        search=search,
        runs=sorted({run for each in hints if each.search == search for run in each.runs}),
        names=[name for each in hints for name in each.names],
    )


def write_hint(remote: Endpoint, topic: str, hint: Hint) -> None:
    fields = attrs.asdict(hint, recurse=False, filter=attrs.filters.exclude("names"))
    _write(remote, topic, fields, {*hint.batches.values(), *hint.baselines.values()})


def write_searched(remote: Endpoint, searched: Searched, interval: int) -> Search:
    topic = SEARCH + os.urandom(12).hex()
    _write(remote, topic, attrs.asdict(searched, recurse=False), set())
    return Search(time_ago(timedelta()), topic, interval)


def read_searched(remote: Endpoint, search: Search | None) -> Searched | None:
    """`None` if there has been no search, or its hint is lost."""
    for _, document in _documents(remote, [search.topic]) if search else ():
        with suppress(TypeError, LookupError):
            return Searched(set(document["batches"]), set(document["index_files"]))
    return None


def sweep(remote: Endpoint, outdated: Search | None) -> None:
    """Delete the old hints, and that of a search which a newer one has replaced."""
    oldest, doomed = time_ago(_KEPT), []
    for name in remote.hint_names():
        topic, _, leaf = name.partition("/")
        if leaf < oldest or (outdated and topic == outdated.topic):
            doomed.append(name)
    remote.delete_hints(doomed)


def _write(remote: Endpoint, topic: str, fields: Mapping[str, object], files: set[str]) -> None:
    # The nonce makes every name new, so that nobody deletes what another has just written.
    document = {"v": _VERSION, "nonce": os.urandom(16).hex(), **fields}
    body = orjson.dumps(document, default=list)
    remote.write_hint(f"{topic}/{time_ago(timedelta())}-{digest(body)}", body, files)


def _documents(remote: Endpoint, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Oldest first."""
    for name, body in sorted(remote.hints(topics).items()):
        with suppress(ValueError, TypeError, LookupError):
            if name.endswith(digest(body)) and (document := orjson.loads(body))["v"] == _VERSION:
                yield name, document


def _parse(name: str, document: Any) -> Hint:
    """Raises unless every field is what a push would write: some of them become paths."""
    batches, baselines, search = document["batches"], document["baselines"], document["search"]
    _ids([*batches, *baselines, *baselines.values()])
    is_sound = (
        all(map(is_segment_name, batches.values()))
        and type(document["selection"]) is dict
        and all(type(run) is str for run in document["runs"])
        and (search is None or list(map(type, search)) == [str, str, int])
        and (search is None or search[1].removeprefix(SEARCH).isalnum())
    )
    if not is_sound:
        raise ValueError(name)
    return Hint(
        batches=batches,
        selection=document["selection"],
        baselines=baselines,
        keyings=_ids(document["keyings"]),
        redacted=_ids(document["redacted"]),
        search=Search._make(search) if search else None,
        runs=document["runs"],
        names=[name],
    )


def _ids(values: Iterable[str]) -> list[str]:
    if not all(map(is_whole_id, values)):
        raise ValueError(values)
    return list(values)
