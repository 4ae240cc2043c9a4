"""A track is one case on one subject, through all its identities: one row of the page."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs

from ledger.query.rates import rates
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.query.timelines import FailedTrial, RunLeg, newest_failures, timelines
from ledger.records.spelling import subject
from ledger.records.trial import SUBJECT
from ledger.report.departures import departed
from ledger.rules.gate import quarantine
from ledger.triage.digest import Digest

_MOST_TRIALS, _MOST_TRIALS_ELSEWHERE = 100, 30
_MOST_FAILURES = 5
_SHARES = ("pass_low", "pass_high", "intermittent_rate")
_URGENCY = ("blocking", "broken", "flaky", "insufficient", "passing", "gone")

_Key = tuple[str, str]


@attrs.define(kw_only=True)
class Track:
    case: str
    subject: str
    letters: str
    runs: list[int]
    """For each letter, a place in `Tracks.runs`."""
    stretches: list[tuple[int, Row]]
    """The letter at which each series takes over, and its row of `rates`."""
    failures: list[FailedTrial]
    trials: int
    """How many it has, of which `letters` are the newest."""
    onset: Row | None = None
    """Its row in triage, if that finds it broken."""
    elsewhere: "Track | None" = None
    """Its trials on other branches, where this track has those on main."""
    is_off_main: bool = False
    is_gone: bool = False
    quarantine: Row | None = None

    @property
    def now(self) -> Row:
        return self.stretches[-1][1]

    @property
    def status(self) -> str:
        if self.is_gone:
            return "gone"
        newest = zip(self.letters, self.runs, strict=True)
        is_blocking = "V" in self.letters and ("V", self.runs[-1]) in newest
        return "blocking" if is_blocking else str(self.now["status"])

    @property
    def trouble(self) -> str | None:
        """One failure is too little for a status, but still worth a look."""
        if self.is_gone:
            return None
        if (status := self.status) in ("blocking", "broken", "flaky"):
            return status
        return {"F": "failed", "U": "ungradable"}.get(self.letters.rstrip("SC")[-1:])


class Tracks(NamedTuple):
    rows: list[Track]
    """Worst first, and those that only other branches have last."""
    runs: list[RunLeg]
    trials: int


def gather(
    session: Session, selection: Selection, digest: Digest, *, min_trials: int, ungradable: str
) -> Tracks:
    """Main is what `digest` was made of."""
    reader = _TrackReader(session, min_trials, ungradable)
    onsets = {key_of(row): row for row in digest["broken"]}
    main = reader.read(attrs.evolve(selection, branches=digest["branches"]), _MOST_TRIALS, onsets)
    others = attrs.evolve(selection, but_branches=digest["branches"])
    elsewhere = reader.read(others, _MOST_TRIALS_ELSEWHERE, {})
    trials = sum(track.trials for track in [*main.values(), *elsewhere.values()])
    if main.keys() & elsewhere.keys():
        # A failure that passes on a pull request's rerun makes main's series flaky too.
        statuses = {row["series_id"]: row["status"] for row in reader.rates(selection)}
        for _, row in (stretch for track in main.values() for stretch in track.stretches):
            row["status"] = statuses[row["series_id"]]
    for key, track in elsewhere.items():
        if key in main:
            main[key].elsewhere = track
        else:
            track.is_off_main = all(reader.runs[place].branch for place in track.runs)
    rows = [*main.values(), *(track for key, track in elsewhere.items() if key not in main)]
    entries = quarantine.entries_of(session, [track.now for track in rows])
    for track, entry in zip(rows, entries, strict=True):
        track.quarantine = entry
    rows.sort(key=lambda track: (track.is_off_main, _URGENCY.index(track.status)))
    return Tracks(rows, reader.runs, trials)


@attrs.define
class _TrackReader:
    _session: Session
    _min_trials: int
    _ungradable: str
    runs: list[RunLeg] = attrs.field(factory=list)
    """Of all the tracks that it has read."""

    def rates(self, selection: Selection) -> list[Row]:
        return rates(
            self._session,
            selection,
            min_trials=self._min_trials,
            all_series=True,
            ungradable=self._ungradable,
        )

    def read(
        self, selection: Selection, most: int, onsets: Mapping[_Key, Row]
    ) -> dict[_Key, Track]:
        """Worst first."""
        lines, runs = timelines(self._session, selection, most=most)
        if not lines and selection.but_branches:
            return {}
        series = {row["series_id"]: row for row in self.rates(selection)}
        keys = {series_id: key_of(row) for series_id, row in series.items()}
        began = {each: onsets[key]["first_at"] for each, key in keys.items() if key in onsets}
        failures, trials = defaultdict(list), defaultdict[_Key, int](int)
        for each, trial in newest_failures(self._session, selection, began, most=_MOST_FAILURES):
            failures[keys[each]].append(trial)
        for each, row in series.items():
            trials[keys[each]] += self._count(row)

        tracks = {}
        for line in lines:
            _, newest = line.series[-1]
            tracks[newest] = Track(
                case=series[newest]["case_id"],
                subject=subject(series[newest]),
                letters=line.letters,
                runs=[len(self.runs) + place for place in line.runs] if self.runs else line.runs,
                stretches=[(start, series[each]) for start, each in line.series],
                failures=failures[keys[newest]],
                trials=trials[keys[newest]],
                onset=onsets.get(keys[newest]),
            )
        self.runs += runs
        found = list(tracks.values())
        for track in departed([each for each in found if each.trouble], found, self.runs):
            track.is_gone = True
        return {keys[each]: tracks[each] for each in series if each in tracks}

    def _count(self, row: Row) -> int:
        # An ungradable trial that counts as a failure is in `failed` too.
        ungraded = 0 if self._ungradable == "fail" else row["ungradable"]
        return int(row["graded"] + ungraded + row["skipped"] + row["cached"])


def for_scripts(track: Track) -> list[Any]:
    """A list of what all tracks have, since keys would double the page. `data.js` names it."""
    stretches = [
        [
            start,
            (row["series_identity"] or "")[:12],
            row["status"],
            row["passed"],
            row["graded"],
            row["ungradable"],
            *(row[name] and round(row[name], 4) for name in _SHARES),
        ]
        for start, row in track.stretches
    ]
    earlier = track.trials - len(track.letters)
    rarer = {
        "status": track.status != track.now["status"] and track.status,
        "trouble": track.trouble,
        "earlier": earlier,
        "began": earlier and track.stretches[0][1]["first_at"][:10],
        "onset": None if track.is_gone else onset_words(track),
        "isOffMain": track.is_off_main,
        "quarantine": track.quarantine,
        "elsewhere": track.elsewhere and for_scripts(track.elsewhere),
    }
    failures = list(map(list, track.failures))
    present = {name: value for name, value in rarer.items() if value}
    return [track.case, track.subject, track.letters, track.runs, stretches, failures, present]


def onset_words(track: Track) -> str | None:
    if not (onset := track.onset):
        return None
    runs = f"{onset['failed_runs']:,} runs" if onset["failed_runs"] > 1 else "run"
    commit = f" at commit {onset['first_commit'][:10]}" if onset["first_commit"] else ""
    return f"Failed its last {runs}, first on {onset['first_at'][:10]}{commit}"


def key_of(row: Row) -> _Key:
    return row["case_id"], repr([row[name] for name in SUBJECT])
