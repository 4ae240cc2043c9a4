"""Checking the evidence."""

from collections.abc import Iterable

from ledger.api.base import Base
from ledger.review.problems import Verification


class Reviewing(Base):
    def verify(self, *, head: str | Iterable[str] = ()) -> Verification:
        """Check every byte and replay every decision. Each `head` must still be in the store."""
        from ledger.review.verify import verify

        return verify(self._store, [head] if isinstance(head, str) else head)
