"""Deciding which trials are trials of the same thing."""

from ledger.api.base import Base


class Keying(Base):
    pass
