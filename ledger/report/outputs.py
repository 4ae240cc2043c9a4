"""The outputs that the page shows under each comparison."""

from collections.abc import Iterable

from ledger.decisions.decision import Decision
from ledger.errors import LedgerError, warn
from ledger.query.session import Session
from ledger.render.outputs import CaseOutputs, by_case, has_texts
from ledger.rules.compare.outputs import outputs_of

_MOST_CASES, _MOST_CHARS = 10, 4000


def moved_outputs(session: Session, decisions: Iterable[Decision]) -> dict[str, list[CaseOutputs]]:
    """By decision, for the comparisons whose outputs were kept."""
    found = {}
    for decision in decisions:
        if decision.rule != "compare" or ("blob", 1) not in session.tables.kinds:
            continue
        try:
            rows = outputs_of(session, decision, _MOST_CASES)
        except LedgerError as error:
            warn(f"the outputs behind {decision.id[:12]} cannot be shown: {error}")
        else:
            if has_texts(rows):
                found[decision.id] = list(by_case(rows, _MOST_CHARS))
    return found
