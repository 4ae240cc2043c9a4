"""An append-only, content-addressed ledger of test and LLM-eval results.

The names in `__all__` are the public API. Every submodule is internal. A name is imported on first
use, so that `ledger --help` and an idle pytest plugin cost nothing.
"""

_MODULES = {
    "AbsentRemoteError": "ledger.sharing.endpoint",
    "Allowance": "ledger.experiments.budget",
    "Budget": "ledger.experiments.budget",
    "CheckedPin": "ledger.pins.pin",
    "CommandNotStartedError": "ledger.process.command",
    "ConflictError": "ledger.errors",
    "DamagedIndexError": "ledger.sharing.endpoint",
    "DamagedSegmentError": "ledger.storage.segment",
    "Decision": "ledger.decisions.decision",
    "Doubts": "ledger.formats.base",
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
    "Pushed": "ledger.sharing.transfer",
    "RateLimitError": "ledger.forge.client",
    "ReadOptions": "ledger.formats.base",
    "RefusedError": "ledger.rules.certify.register",
    "RegistrationPlan": "ledger.rules.certify.register",
    "Retracted": "ledger.ingest.retract",
    "Review": "ledger.pull_request.result",
    "ReviewCheck": "ledger.pull_request.result",
    "ReviewRemark": "ledger.pull_request.result",
    "SandboxError": "ledger.agents.harness.sandbox",
    "ShallowStoreError": "ledger.errors",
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

TYPE_CHECKING = False  # `typing` takes longer to import than this whole module
if TYPE_CHECKING:  # To a type checker, `X as X` is an export.
    from duckdb import DuckDBPyRelation as DuckDBPyRelation

    from ledger.agents.harness.sandbox import SandboxError as SandboxError
    from ledger.agents.suite.run import SuiteRun as SuiteRun
    from ledger.api import Ledger as Ledger
    from ledger.decisions.decision import Decision as Decision
    from ledger.decisions.rule import Finding as Finding
    from ledger.errors import ConflictError as ConflictError
    from ledger.errors import InputError as InputError
    from ledger.errors import LedgerError as LedgerError
    from ledger.errors import NotFoundError as NotFoundError
    from ledger.errors import ShallowStoreError as ShallowStoreError
    from ledger.errors import StoreError as StoreError
    from ledger.experiments.budget import Allowance as Allowance
    from ledger.experiments.budget import Budget as Budget
    from ledger.experiments.evaluations import Evaluation as Evaluation
    from ledger.forge.client import ForgeError as ForgeError
    from ledger.forge.client import RateLimitError as RateLimitError
    from ledger.forge.client import TemporaryForgeError as TemporaryForgeError
    from ledger.formats.base import Doubts as Doubts
    from ledger.formats.base import Format as Format
    from ledger.formats.base import ReadOptions as ReadOptions
    from ledger.git.repo import GitError as GitError
    from ledger.ingest.files import Imported as Imported
    from ledger.ingest.retract import Retracted as Retracted
    from ledger.pins.pin import CheckedPin as CheckedPin
    from ledger.pins.review_runs import ValidationRun as ValidationRun
    from ledger.process.command import CommandNotStartedError as CommandNotStartedError
    from ledger.process.command import SupervisorLostError as SupervisorLostError
    from ledger.pull_request.result import Review as Review
    from ledger.pull_request.result import ReviewCheck as ReviewCheck
    from ledger.pull_request.result import ReviewRemark as ReviewRemark
    from ledger.records.trial import Trial as Trial
    from ledger.rules.certify.register import RefusedError as RefusedError
    from ledger.rules.certify.register import RegistrationPlan as RegistrationPlan
    from ledger.sharing.endpoint import AbsentRemoteError as AbsentRemoteError
    from ledger.sharing.endpoint import DamagedIndexError as DamagedIndexError
    from ledger.sharing.endpoint import UnsoundTransferError as UnsoundTransferError
    from ledger.sharing.exchange import Pulled as Pulled
    from ledger.sharing.transfer import Pushed as Pushed
    from ledger.sources.source import Source as Source
    from ledger.storage.segment import DamagedSegmentError as DamagedSegmentError
    from ledger.storage.store import Packed as Packed
    from ledger.verify.problems import IntegrityProblem as IntegrityProblem
    from ledger.verify.problems import Signature as Signature
    from ledger.verify.problems import Verification as Verification
else:  # A type checker that saw this would accept any misspelt name.
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'ledger' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
