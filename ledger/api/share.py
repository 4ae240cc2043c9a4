"""Exchanging files with other stores."""

from ledger.api.base import Base


class Sharing(Base):
    pass
