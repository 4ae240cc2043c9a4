"""An append-only, content-addressed ledger of test and LLM-eval results.

The names in `__all__` are the public API. Every submodule is internal.
"""

TYPE_CHECKING = False  # `typing` takes longer to import than this whole module
if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.errors import ConflictError, InputError, LedgerError, NotFoundError, StoreError
    from ledger.formats.base import Format
    from ledger.records.trial import Trial

__all__ = [
    "ConflictError",
    "Format",
    "InputError",
    "Ledger",
    "LedgerError",
    "NotFoundError",
    "StoreError",
    "Trial",
]

_MODULES = {"Format": "formats.base", "Ledger": "api", "Trial": "records.trial"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `ledger --help` and an idle pytest plugin cost nothing."""
    if name not in __all__:
        raise AttributeError(f"module 'ledger' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"ledger.{_MODULES.get(name, 'errors')}"), name)


def __dir__() -> list[str]:
    return __all__
