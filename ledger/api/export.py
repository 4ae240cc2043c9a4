"""Taking the evidence elsewhere."""

from ledger.api.base import Base


class Exporting(Base):
    pass
