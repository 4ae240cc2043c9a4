"""Sealed splits, registrations and their verdicts."""

from typing import TYPE_CHECKING

from ledger.api.base import Base

if TYPE_CHECKING:
    from ledger.decisions.certify.budget import Budget


class Certifying(Base):
    def budget(self, registration: str, arm: str | None = None) -> "Budget":
        """What is used and left of its budgets. True while another evaluation (of `arm`) fits."""
        from ledger.decisions.certify.plan import budget

        return budget(self._reader.session(), registration, arm)
