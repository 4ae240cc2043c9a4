"""Follow each case's identity under one scheme from run to run."""

from collections import Counter, deque
from collections.abc import Mapping
from statistics import median_high
from typing import Any

import attrs

from ledger.git import Files
from ledger.series.keys import COMMIT, Basis, SeriesKeys, differing
from ledger.series.tree import Owner

RECENT_RUNS = 8
_MOST_CAUSES = 10


@attrs.define
class _Track:
    basis: Basis
    recent: deque[set[str]]
    """What reset the case at each of the last runs over which it needs one identity."""
    last_run: int
    runs_present: int = 1
    streak: int = 1
    changes: int = 0
    resets: int = 0


class Streaks:
    """Compares the files behind identities, which needs no digests and names the causes."""

    def __init__(self, keys: SeriesKeys, window: int) -> None:
        self._keys, self._window = keys, window
        self._tracks: dict[Owner, _Track] = {}
        self._resets_by_file: Counter[str] = Counter()
        self._shares: list[float] = []
        self._present: Mapping[Owner, int] = {}
        self._qualifying: set[Owner] = set()
        self._compared: dict[tuple[int, int], tuple[set[str], Files, Files]] = {}

    def advance(self, present: Mapping[Owner, int]) -> None:
        """Take in the tree's next revision. `present` gives the runs that each case needs."""
        run = len(self._shares)
        self._present = present
        self._compared.clear()
        for owner, needed in present.items():
            basis = self._keys.basis(owner)
            if owner in self._tracks:
                self._continue(self._tracks[owner], basis, run)
            else:
                self._tracks[owner] = _Track(basis, deque(maxlen=needed - 1), run)
        self._qualifying = {
            owner
            for owner, needed in present.items()
            if min(self._tracks[owner].streak, self._window) >= needed
        }
        self._shares.append(len(self._qualifying) / len(present) if present else 0.0)

    def row(self, cases: int) -> dict[str, Any]:
        """Of `cases`, those that were never present count as never changed."""
        tracks, recent = self._tracks.values(), self._shares[-RECENT_RUNS:]
        absent = [0] * (cases - len(tracks))
        total = 0.0
        for share in recent:  # as gstack adds them; `sum` rounds otherwise from Python 3.12 on
            total += share
        return {
            "scheme": self._keys.scheme.name,
            "qualifying": len(self._qualifying),
            "present": len(self._present),
            "mean_share": total / max(1, len(recent)),
            "median_changes": median_high(absent + [each.changes for each in tracks])
            if cases
            else 0,
            "median_resets": median_high(absent + [each.resets for each in tracks]) if cases else 0,
            "shares": self._shares,
            "causes": self._causes(),
        }

    def _continue(self, track: _Track, basis: Basis, run: int) -> None:
        causes: set[str] = set()
        if basis != track.basis:
            own, common, harness = map(self._difference, track.basis, basis)
            causes = own | common | harness
            self._resets_by_file.update(causes)
            track.changes += 1 if own or common else 0
            track.resets += 1
        track.recent.append(causes)
        unbroken = track.last_run == run - 1
        track.runs_present = track.runs_present + 1 if unbroken else 1
        track.streak = track.streak + 1 if unbroken and not causes else 1
        track.basis, track.last_run = basis, run

    def _difference(self, before: Files, after: Files) -> set[str]:
        """Cases share their common parts, which are compared once."""
        if before is after:
            return set()
        pair = id(before), id(after)
        if pair not in self._compared:
            # Holding both keeps their ids from being used again.
            self._compared[pair] = differing(before, after), before, after
        return self._compared[pair][0]

    def _causes(self) -> list[dict[str, Any]]:
        alone: Counter[str] = Counter()
        for owner, needed in self._present.items():
            track = self._tracks[owner]
            causes = set().union(*track.recent)
            if len(causes) == 1 and min(track.runs_present, self._window) >= needed:
                alone.update(causes)
        files = sorted(
            self._resets_by_file.keys() - {COMMIT},
            key=lambda file: (-self._resets_by_file[file], -alone[file], file),
        )
        return [
            {
                "file": file,
                "resets": self._resets_by_file[file],
                "qualifying_without": len(self._qualifying) + alone[file],
            }
            for file in files[:_MOST_CAUSES]
        ]
