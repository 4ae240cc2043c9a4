"""Walk the graph of batches many times over, at the cost of the part that is new each time."""

import threading
from bisect import insort
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cached_property

from ledger.records.batch import Batch, ancestry

_MOST_HEADS_KEPT = 32


class BatchGraph:
    """Decisions are replayed in order, so a walk soon meets a head whose ancestry is known."""

    def __init__(self, held: Mapping[str, Batch]) -> None:
        self._held, self._lock = held, threading.Lock()
        self._known: OrderedDict[str, set[str]] = OrderedDict()

    def ancestry(self, heads: Iterable[str], without: Iterable[str] = ()) -> set[str]:
        """As `records.batch.ancestry`."""
        heads, without = self._held.keys() & heads, self._held.keys() & without
        if without or not heads:
            return ancestry(self._held, heads, without)
        with self._lock:
            below_newest = self._ancestry_of(max(heads, key=self._received_at))
        return below_newest | ancestry(self._held, heads, without=below_newest)

    def parents_among(self, candidates: Iterable[str], children: Set[str]) -> set[str]:
        """The candidates that are a parent of one of these batches."""
        return {
            each for each in candidates if not children.isdisjoint(self._children.get(each, ()))
        }

    def _ancestry_of(self, head: str) -> set[str]:
        reached, frontier = set[str](), [head]
        while frontier:
            # Newest first, lest an old parent lead the walk past every known head.
            batch = frontier.pop()
            if batch in reached:
                continue
            if batch in self._known:
                reached |= self._known[batch]
                continue
            reached.add(batch)
            for parent in self._held.keys() & self._held[batch].parents:
                insort(frontier, parent, key=self._received_at)
        self._known[head] = reached
        self._known.move_to_end(head)
        if len(self._known) > _MOST_HEADS_KEPT:
            self._known.popitem(last=False)
        return reached

    def _received_at(self, batch: str) -> str:
        return self._held[batch].received_at

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for batch in self._held.values():
            for parent in batch.parents:
                children[parent].append(batch.id)
        return children
