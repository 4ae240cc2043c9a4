"""Show decisions without the text of records that have been retracted since.

A finding may quote a record that it does not cite, so quotations are found by their text.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from ledger.query.lookup import records_by_id
from ledger.query.retractions import retracted_ids, retracted_texts
from ledger.query.session import Session
from ledger.records.batch import ancestry
from ledger.records.canonical import Record
from ledger.records.decision import malformation

WITHHELD = "[retracted]"
_STILL_SHOWN = ("kind", "v", "outcome", "case_id", "run_id", "retry")
# Rules quote as a whole sentence, in brackets, or after a colon; an owner follows `by`.
_QUOTE_START = re.compile(r"^|(?<=\()|(?<=: )|(?<= by )")
_QUOTE_END = re.compile(r"\.?$|[)…]|(?= \()")


def shown_records(session: Session, ids: Iterable[str]) -> dict[str, Record]:
    """The records by id; of a retracted one, only what says which it is."""
    records = records_by_id(session, ids)
    for each in records.keys() & retracted_ids(session):
        kept = {name: records[each][name] for name in _STILL_SHOWN if name in records[each]}
        records[each] = kept | {"message": WITHHELD}
    return records


class RetractedText:
    def __init__(self, session: Session) -> None:
        self._batches = session.snapshot.history.batches
        self._texts = retracted_texts(session)

    def withheld_from(self, decision: Record) -> Record:
        """A copy of a decision's record for showing, which no longer has its id."""
        if malformation(decision) or not (texts := self.unknown_to(decision)):
            return decision
        shown = decision | {"summary": withhold(decision["summary"], texts)}
        for member in decision.keys() & {"findings", "retractions"}:
            shown[member] = [
                each | {"reason": withhold(each["reason"], texts)} for each in decision[member]
            ]
        return shown

    def unknown_to(self, decision: Record) -> list[str]:
        """The texts that were retracted after a decision, and their first lines, sorted.

        If it says what was retracted before, it has that from a record that still counted.
        """
        seen = ancestry(self._batches, decision.get("heads", ())) if self._texts else set()
        later = {text for text, batch in self._texts if batch not in seen}
        return sorted(later | {text.partition("\n")[0] for text in later})


def withhold(sentence: str, texts: Sequence[str]) -> str:
    """The sentence without its quotations of these texts, which are sorted."""
    pieces, done = [], 0
    for start in (found.start() for found in _QUOTE_START.finditer(sentence)):
        if start >= done and (length := _quoted_length(sentence[start:], texts)):
            pieces += [sentence[done:start], WITHHELD]
            done = start + length
    return "".join([*pieces, sentence[done:]])


def _quoted_length(rest: str, texts: Sequence[str]) -> int:
    """How much of the start of `rest` is one of the texts, whole or cut short."""
    length = 0
    for end in _QUOTE_END.finditer(rest):
        quoted = rest[: end.start()]
        place = bisect_left(texts, quoted)
        nearest = texts[place] if place < len(texts) else ""
        if nearest == quoted or (end[0] == "…" and nearest.startswith(quoted)):
            length = len(quoted)
    return length
