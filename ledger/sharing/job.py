"""What a CI job fetches before its gate, and pushes after it."""

from collections.abc import Collection

from ledger.query.reader import Reader
from ledger.rules.gate.asking import GatePolicy
from ledger.sharing import exchange
from ledger.sharing.endpoint import AbsentRemoteError
from ledger.sharing.exchange import Pulled, PullSettings
from ledger.sharing.transfer import Pushed
from ledger.verify.segments import check_segment


def fetch_for_gate(
    reader: Reader,
    remote: str,
    policy: GatePolicy,
    *,
    commit: str | None,
    run_id: str | None,
    on_main: bool,
) -> Pulled:
    """Fetch what judging this run takes. A remote that is not there yet has nothing."""
    try:
        return fetch_batches(reader, remote, ())
    except AbsentRemoteError:
        return Pulled()


def fetch_batches(reader: Reader, remote: str, batches: Collection[str]) -> Pulled:
    """Fetch what a `ShallowStoreError` asks for: these batches, or all if it names none."""
    return exchange.pull(reader, [remote], check_segment, PullSettings())


def push_after_gate(reader: Reader, remote: str, policy: GatePolicy) -> Pushed:
    return exchange.push(reader.store, remote, check_segment, pack=False)
