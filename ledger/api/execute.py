"""Running things, and recording how they ended."""

from ledger.api.base import Base


class Executing(Base):
    pass
