"""Which of several subjects is the better."""

from ledger.api.base import Base


class Choosing(Base):
    pass
