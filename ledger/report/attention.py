"""What a reader should look at first."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from ledger.errors import counted
from ledger.query.gaps import conflict_count, unexplained_absences, unread_count
from ledger.query.session import Row, Session
from ledger.records.times import now, parse_time
from ledger.render.description import Description
from ledger.report.decisions import Listed
from ledger.report.tracks import Track, onset_words

_MOST_OF_A_KIND = 3
_SOON = timedelta(days=7)
_KINDS = {
    "blocking": "bad",
    "broken": "bad",
    "failed": "bad",
    "flaky": "warn",
    "ungradable": "warn",
}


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
    decisions: Sequence[tuple[Listed, Description]],
    quarantined: Sequence[Row],
) -> list[Item]:
    """Most urgent first, and other branches after main."""
    main = _decisions(each for each in decisions if not each[0].is_off_main)
    others = _decisions(each for each in decisions if each[0].is_off_main)
    items = [*_gaps(session), *main, *_cases(tracks), *_ending(quarantined)]
    return [*sorted(items, key=lambda item: item.tone != "bad"), *islice(others, _MOST_OF_A_KIND)]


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


def _decisions(decisions: Iterable[tuple[Listed, Description]]) -> Iterator[Item]:
    """The last words that are stale or against."""
    for listed, described in decisions:
        decision = described.decision
        title, link = f"The {decision.rule} decision {decision.id[:12]}", ("decision", decision.id)
        if not listed.is_last_word:
            continue
        if decision.stale:
            detail = f"Make it again: {decision.stale[0]}"
            yield Item("warn", "stale", title, detail, link, listed.place)
        elif described.tone != "good":
            summary = decision.summary
            yield Item(described.tone, described.verdict, title, summary, link, listed.place)


def _cases(tracks: Sequence[Track]) -> Iterator[Item]:
    for kind, its_tone in _KINDS.items():
        found = [track for track in tracks if track.trouble == kind and not track.is_off_main]
        shown = found if len(found) <= _MOST_OF_A_KIND + 1 else found[:_MOST_OF_A_KIND]
        for track in shown:
            link = ("case", track.case)
            yield Item(its_tone, kind, track.case, _why(kind, track), link, track.subject)
        if more := len(found) - len(shown):
            yield Item(its_tone, kind, f"and {more:,} more", "", ("status", kind))


def _why(kind: str, track: Track) -> str:
    row, newest = track.now, track.failures[0] if track.failures else None
    if kind == "blocking":
        violations = dict.fromkeys(name for each in track.failures for name in each.violations)
        return f"Its newest run hit a violation: {', '.join(violations)}"
    if kind == "broken" and (onset := onset_words(track)):
        said = onset
    elif kind == "flaky" and not row["failed"]:
        said = "On another branch it failed, and passed on the same inputs"
    elif kind in ("broken", "flaky"):
        said = f"Failed {row['failed']:,} of {counted(row['graded'], 'trial')}"
    else:
        said = "Its newest trial " + ("failed" if kind == "failed" else "could not be graded")
    message = (newest.message or "").partition("\n")[0] if newest else ""
    return f"{said}: {message}" if message else f"{said}."


def _ending(quarantined: Sequence[Row]) -> Iterator[Item]:
    for row in quarantined:
        if parse_time(row["until"]) < now() + _SOON:
            detail = f"Its quarantine ends on {row['until'][:10]}: {row['reason']}"
            link = ("case", row["case_id"])
            yield Item("warn", "quarantine", row["case_id"], detail, link, row["leg"] or "")
