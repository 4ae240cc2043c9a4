"""Showing the evidence to others."""

from ledger.api.base import Base


class Reporting(Base):
    pass
