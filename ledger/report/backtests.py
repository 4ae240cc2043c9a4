"""Whether the page gets a backtest."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ledger.errors import LedgerError
from ledger.git import Repo

Backtest = Callable[..., dict[str, Any]]
Wanted = bool | Mapping[str, Any] | None


def backtest_for(
    run: Backtest, wanted: Wanted, store: Path, *, has_identities: bool
) -> dict[str, Any] | str:
    """The result, or why there is none. Only one that was asked for can fail the report."""
    if isinstance(wanted, Mapping):
        return _charted(run(**wanted))
    if wanted:
        return _charted(run())
    if wanted is False or not has_identities:
        return "None was asked for."
    try:
        repo = Repo.find(store)
        if repo is None or repo.is_shallow():
            return "It needs the store to be in a git repository with its whole history."
        return _charted(run(repo=repo.root))
    except LedgerError as error:
        return f"It could not be made: {error}."


def _charted(result: dict[str, Any]) -> dict[str, Any] | str:
    return result if result["revisions"] else "This clone has no revision that is old enough."
