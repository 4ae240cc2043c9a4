"""Checking an agent harness."""

from ledger.api.base import Base


class Conforming(Base):
    pass
