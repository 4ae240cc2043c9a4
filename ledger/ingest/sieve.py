"""The duplicate and conflict rules, applied to one staged trial after another."""

from collections.abc import Callable, Iterable

import attrs

from ledger.errors import ConflictError, shown
from ledger.ingest.screen import Held, Screen, key_of, result_of
from ledger.records.canonical import Record
from ledger.records.trial import RESULT


@attrs.define(kw_only=True)
class Sieve:
    screen: Screen
    where: Callable[[int], str]
    """Names the file and place of a staged trial."""
    replacing: set[bytes] | None = None
    """If given, staged trials win conflicts, and stored trials under these keys must go
    unless they are staged again."""
    duplicates: int = 0
    stay_retracted: int = 0
    revived: int = 0
    to_revive: set[str] = attrs.field(factory=set)
    _displaced: set[str] = attrs.field(factory=set, init=False)
    _first: dict[bytes, tuple[int, bytes, str]] = attrs.field(factory=dict, init=False)

    def standing_id(self, index: int, trial_id: str, trial: Record, may_repeat: bool) -> str | None:
        """The id under which this very trial is stored or staged already, if it is."""
        key, result = key_of(trial), result_of(trial)
        if self.replacing:
            self.replacing.discard(key)
        if key in self._first:
            first_index, first_result, first_id = self._first[key]
            if result != first_result:
                raise self._staged_twice(index, trial, first_index)
            self.duplicates += 1
            return first_id
        stored_id = self._stored_id(index, trial, self.screen.held(key), result)
        if may_repeat:
            self._first[key] = (index, result, stored_id or trial_id)
        return stored_id

    def to_retract(self) -> set[str]:
        """Once every staged trial has been seen: the stored trials that are replaced."""
        return self._displaced.union(
            *(_counting(self.screen.held(k)) for k in self.replacing or ())
        )

    def _stored_id(
        self, index: int, trial: Record, held: tuple[Held, ...], result: bytes
    ) -> str | None:
        twins = [each for each in held if each.result == result]
        rivals = _counting(each for each in held if each.result != result)
        if self.replacing is not None:
            self._displaced.update(rivals)
        elif rivals and not twins:
            raise self._conflict(index, trial, rivals[0])
        if not twins:
            return None
        if self.replacing is not None and twins[0].retracted:
            self.to_revive.update(each.id for each in twins)
            self.revived += 1
        else:
            self.duplicates += 1
            self.stay_retracted += twins[0].retracted
        return min(each.id for each in twins)

    def _staged_twice(self, index: int, trial: Record, first_index: int) -> ConflictError:
        return ConflictError(
            f"{self.where(index)}: the trial of {shown(trial['case_id'], 200)} has the same key as "
            f"{self.where(first_index)}, and another result. If both ran, tell them apart by "
            "run_id, part, repetition or retry"
        )

    def _conflict(self, index: int, trial: Record, rival_id: str) -> ConflictError:
        rival = self.screen.record(rival_id)
        differences = ", ".join(
            f"{name} is {shown(rival.get(name))} there and {shown(trial.get(name))} here"
            for name in RESULT
            if rival.get(name) != trial.get(name)
        )
        return ConflictError(
            f"{self.where(index)}: the trial of {shown(trial['case_id'], 200)} conflicts with the "
            f"stored trial {rival_id[:12]}: {differences}. If this is another execution, give it "
            "its own --run-id or --attempt; to correct the store, use --replace or `retract`"
        )


def _counting(held: Iterable[Held]) -> list[str]:
    return [each.id for each in held if not each.retracted]
