"""Sealed splits, registrations and their verdicts."""

from ledger.api.base import Base


class Certifying(Base):
    pass
