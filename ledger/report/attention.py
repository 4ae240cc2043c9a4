"""What a reader should look at first."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from ledger.errors import counted
from ledger.query.gaps import conflict_count, unexplained_absences, unread_count
from ledger.query.session import Row, Session
from ledger.records.times import now, parse_time
from ledger.render.description import Description
from ledger.report.tracks import Track

_MOST_OF_A_KIND = 3
_SOON = timedelta(days=7)
_KINDS = {"broken": "bad", "failed": "bad", "flaky": "warn", "ungradable": "warn"}


class Item(NamedTuple):
    tone: str
    label: str
    title: str
    detail: str
    link: tuple[str, str] | None = None
    """What it opens: a `case`, a `decision`, or the cases of one `status`."""
    subject: str = ""


def attention(
    session: Session,
    tracks: Sequence[Track],
    decisions: Sequence[Description],
    quarantined: Sequence[Row],
) -> list[Item]:
    """Most urgent first. `decisions` are newest first."""
    items = [*_gaps(session), *_decisions(decisions), *_cases(tracks), *_ending(quarantined)]
    return sorted(items, key=lambda item: item.tone != "bad")


def trouble(track: Track) -> str | None:
    """One failure is too little for a status, but still worth a look."""
    if track.now["status"] in ("broken", "flaky"):
        return str(track.now["status"])
    return {"F": "failed", "U": "ungradable"}.get(track.letters.rstrip("SC")[-1:])


def _gaps(session: Session) -> Iterator[Item]:
    advice = "Rates here may be incomplete; ledger verify says more."
    if mark := session.snapshot.shallow:
        yield Item("warn", "store", f"The store {mark.extent}", "ledger pull fetches the rest.")
    elif absent := unexplained_absences(session):
        lacking = counted(len(absent), "batch", "batches")
        yield Item("bad", "store", f"The store lacks {lacking} of its history", advice)
    if conflicts := conflict_count(session):
        yield Item("bad", "store", f"{counted(conflicts, 'trial')} are in conflict", advice)
    if newer := unread_count(session):
        yield Item("bad", "store", f"{counted(newer, 'record')} need a newer release", advice)


def _decisions(decisions: Sequence[Description]) -> Iterator[Item]:
    """The decisions that are stale or against, of the newest answer to each question."""
    newest: dict[object, Description] = {}
    for each in decisions:
        asked = None if each.display.is_recurring else repr(each.decision.question)
        newest.setdefault((each.decision.rule, each.decision.policy, asked), each)
    for each in newest.values():
        decision = each.decision
        title, link = f"The {decision.rule} decision {decision.id[:12]}", ("decision", decision.id)
        if decision.stale:
            yield Item("warn", "stale", title, f"Make it again: {decision.stale[0]}", link)
        elif each.tone != "good":
            yield Item(each.tone, each.verdict, title, decision.summary, link)


def _cases(tracks: Sequence[Track]) -> Iterator[Item]:
    for kind, its_tone in _KINDS.items():
        found = [track for track in tracks if trouble(track) == kind]
        shown = found if len(found) <= _MOST_OF_A_KIND + 1 else found[:_MOST_OF_A_KIND]
        for track in shown:
            link = ("case", track.case)
            yield Item(its_tone, kind, track.case, _why(kind, track), link, track.subject)
        if more := len(found) - len(shown):
            yield Item(its_tone, kind, f"and {more:,} more", "", ("status", kind))


def _why(kind: str, track: Track) -> str:
    start, row = track.stretches[-1]
    graded = "".join(each for each in track.letters[start:] if each in "PF")
    if kind == "broken" and graded:
        streak = len(graded) - len(graded.rstrip("F"))
        said = f"Failed its last {counted(streak, 'trial')}"
    elif kind in ("broken", "flaky"):
        said = f"Failed {row['failed']:,} of {counted(row['graded'], 'trial')}"
    else:
        said = "Its newest trial " + ("failed" if kind == "failed" else "could not be graded")
    message = (track.failures[0][-1] or "").partition("\n")[0] if track.failures else ""
    return f"{said}: {message}" if message else f"{said}."


def _ending(quarantined: Sequence[Row]) -> Iterator[Item]:
    for row in quarantined:
        if parse_time(row["until"]) < now() + _SOON:
            detail = f"Its quarantine ends on {row['until'][:10]}: {row['reason']}"
            yield Item("warn", "quarantine", row["case_id"], detail, ("case", row["case_id"]))
