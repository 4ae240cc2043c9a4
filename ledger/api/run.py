"""Running agents on frozen fixtures."""

from ledger.api.base import Base


class Running(Base):
    pass
