"""Checking the evidence."""

from collections.abc import Iterable

from ledger.api.base import Base
from ledger.review.problems import Verification


class Reviewing(Base):
    def verify(self, *, head: str | Iterable[str] = ()) -> Verification:
        """Check every byte of the store. Each `head` must be a batch that it still holds."""
        from ledger.review.verify import verify

        return verify(self._store, [head] if isinstance(head, str) else head)
