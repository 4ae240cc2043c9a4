"""An append-only, content-addressed ledger of test and LLM-eval results.

The names in `__all__` are the public API. Every submodule is internal. A name is imported on first
use, so that `ledger --help` and an idle pytest plugin cost nothing.
"""

TYPE_CHECKING = False  # `typing` takes longer to import than this whole module
if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from ledger.agents.harness.sandbox import SandboxError
    from ledger.agents.suite.run import SuiteRun
    from ledger.api import Ledger
    from ledger.decisions.decision import Decision
    from ledger.decisions.rule import Finding
    from ledger.errors import ConflictError, InputError, LedgerError, NotFoundError, StoreError
    from ledger.experiments.budget import Allowance, Budget
    from ledger.experiments.evaluations import Evaluation
    from ledger.forge.client import ForgeError, RateLimitError, TemporaryForgeError
    from ledger.formats.base import Format, ReadOptions
    from ledger.git.repo import GitError
    from ledger.ingest.files import Imported
    from ledger.ingest.retract import Retracted
    from ledger.pins.pin import CheckedPin
    from ledger.pins.review_runs import ValidationRun
    from ledger.process.command import CommandNotStartedError, SupervisorLostError
    from ledger.pull_request.result import Review, ReviewCheck, ReviewRemark
    from ledger.records.trial import Trial
    from ledger.rules.certify.register import RefusedError, RegistrationPlan
    from ledger.sharing.endpoint import UnsoundTransferError
    from ledger.sharing.exchange import Pulled, Pushed
    from ledger.sources.source import Source
    from ledger.storage.segment import DamagedSegmentError
    from ledger.storage.store import Packed
    from ledger.verify.problems import IntegrityProblem, Signature, Verification
else:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'ledger' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "Allowance",
    "Budget",
    "CheckedPin",
    "CommandNotStartedError",
    "ConflictError",
    "DamagedSegmentError",
    "Decision",
    "DuckDBPyRelation",
    "Evaluation",
    "Finding",
    "ForgeError",
    "Format",
    "GitError",
    "Imported",
    "InputError",
    "IntegrityProblem",
    "Ledger",
    "LedgerError",
    "NotFoundError",
    "Packed",
    "Pulled",
    "Pushed",
    "RateLimitError",
    "ReadOptions",
    "RefusedError",
    "RegistrationPlan",
    "Retracted",
    "Review",
    "ReviewCheck",
    "ReviewRemark",
    "SandboxError",
    "Signature",
    "Source",
    "StoreError",
    "SuiteRun",
    "SupervisorLostError",
    "TemporaryForgeError",
    "Trial",
    "UnsoundTransferError",
    "ValidationRun",
    "Verification",
]

_MODULES = {
    "Allowance": "ledger.experiments.budget",
    "Budget": "ledger.experiments.budget",
    "CheckedPin": "ledger.pins.pin",
    "CommandNotStartedError": "ledger.process.command",
    "ConflictError": "ledger.errors",
    "DamagedSegmentError": "ledger.storage.segment",
    "Decision": "ledger.decisions.decision",
    "DuckDBPyRelation": "duckdb",
    "Evaluation": "ledger.experiments.evaluations",
    "Finding": "ledger.decisions.rule",
    "ForgeError": "ledger.forge.client",
    "Format": "ledger.formats.base",
    "GitError": "ledger.git.repo",
    "Imported": "ledger.ingest.files",
    "InputError": "ledger.errors",
    "IntegrityProblem": "ledger.verify.problems",
    "Ledger": "ledger.api",
    "LedgerError": "ledger.errors",
    "NotFoundError": "ledger.errors",
    "Packed": "ledger.storage.store",
    "Pulled": "ledger.sharing.exchange",
    "Pushed": "ledger.sharing.exchange",
    "RateLimitError": "ledger.forge.client",
    "ReadOptions": "ledger.formats.base",
    "RefusedError": "ledger.rules.certify.register",
    "RegistrationPlan": "ledger.rules.certify.register",
    "Retracted": "ledger.ingest.retract",
    "Review": "ledger.pull_request.result",
    "ReviewCheck": "ledger.pull_request.result",
    "ReviewRemark": "ledger.pull_request.result",
    "SandboxError": "ledger.agents.harness.sandbox",
    "Signature": "ledger.verify.problems",
    "Source": "ledger.sources.source",
    "StoreError": "ledger.errors",
    "SuiteRun": "ledger.agents.suite.run",
    "SupervisorLostError": "ledger.process.command",
    "TemporaryForgeError": "ledger.forge.client",
    "Trial": "ledger.records.trial",
    "UnsoundTransferError": "ledger.sharing.endpoint",
    "ValidationRun": "ledger.pins.review_runs",
    "Verification": "ledger.verify.problems",
}
