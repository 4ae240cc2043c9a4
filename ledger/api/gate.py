"""Whether a run may merge."""

from ledger.api.base import Base


class Gating(Base):
    pass
