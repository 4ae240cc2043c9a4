"""The hashes that documents quote."""

from ledger.api.base import Base


class Pinning(Base):
    pass
