"""Put the runs that a store holds in order, though some runner's clock was wrong."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import orjson

from ledger.query.for_rules import Session, literal, statement
from ledger.records.batch import Batch, latest_times
from ledger.records.times import parse_time
from ledger.rules.gate.v2.order import in_order, timing

_SOUND_CLOCKS_DIFFER_BY = timedelta(minutes=10)
_TICK = timedelta(microseconds=1)
_LONG_AGO = "1970-01-01T00:00:00.000000Z"
_READER = ""


class Piece(NamedTuple):
    """What one batch holds of one run."""

    stated: str
    received_at: str
    line: int
    trial: str
    """The trial that gives it these times."""
    batch: str
    run_id: str
    system: str
    """The CI system, unless this is a later attempt, of which the run's number says nothing."""


class Placed(NamedTuple):
    piece: Piece
    believed: str
    is_adrift: bool
    """Its clock was ahead, and neither a run's number nor an earlier batch says when it ran."""


def pieces(session: Session, trials: str, *, by_end: bool) -> list[Piece]:
    """Each is dated by its first trial, or with `by_end` by its last."""
    query = _sql("pieces", trials=trials, edge="max" if by_end else "min")
    return [Piece(*row) for row in session.tuples(query)]


def placed(session: Session, found: list[Piece], at: datetime) -> list[Placed]:
    """The pieces, oldest first. Those that are adrift go before all others."""
    latest, adrift = _batch_times(session, at)
    timings = {
        each: timing(each.run_id, each.system, each.stated, 0, latest[each.batch]) for each in found
    }
    numbers = {(each.counter, each.number) for each in timings.values() if each.counter}
    numbered = Counter(counter for counter, _ in numbers)
    lost = {each for each in found if each.batch in adrift and numbered[timings[each].counter] < 2}
    timings |= {each: timings[each].no_later_than(_LONG_AGO) for each in lost}
    return [Placed(each, timings[each].believed, each in lost) for each in in_order(timings)]


def corrections(order: list[Placed]) -> list[dict[str, str]]:
    """An earlier time for each piece whose own would put it out of order."""
    moves, following = [], None
    for piece, believed, _ in reversed(order):
        moved = piece._replace(stated=believed)
        if following and moved > following:
            moved = piece._replace(stated=_spelt(parse_time(following.stated) - _TICK))
        if moved != piece:
            moves.append({"of_batch": piece.batch, "of_run": piece.run_id, "latest": moved.stated})
        following = moved
    return moves


def corrected(trials: str, moves: list[dict[str, str]]) -> str:
    """The same trials, with a `happened_at` that sorts them as `corrections` has it."""
    if not moves:
        return trials
    return f"({_sql('corrected', trials=trials, moves=literal(orjson.dumps(moves).decode()))})"


def _batch_times(session: Session, at: datetime) -> tuple[dict[str, str], set[str]]:
    """The latest that each batch can have been written, and the batches that are adrift."""
    held = {each: session.snapshot.history.batches[each] for each in session.batches}
    # Whoever reads the store comes after all that it holds.
    reader = Batch(_READER, session.heads, _spelt(at + _SOUND_CLOCKS_DIFFER_BY), False, 0, 0)
    latest = latest_times(held | {_READER: reader}, {*held, _READER})
    adrift = {
        each.id
        for each in held.values()
        if parse_time(each.received_at) - parse_time(latest[each.id]) > _SOUND_CLOCKS_DIFFER_BY
    }
    while anchored := {each for each in adrift if not adrift.issuperset(held[each].parents)}:
        adrift -= anchored
    return latest, adrift


def _spelt(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def _sql(name: str, **parts: str) -> str:
    return statement(name, Path(__file__).parent, **parts)
