"""Ask the gate about a job's leg, with as much of main's history as can be had."""

from contextlib import closing
from pathlib import Path

from ledger.ci import trials
from ledger.ci.remote import Remote
from ledger.decisions.decision import Decision
from ledger.errors import ShallowStoreError
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.rules.gate.asking import GatePolicy, gate
from ledger.sharing.endpoint import Folder
from ledger.sharing.transfer import transfer_present
from ledger.storage.store import Store

# Each fetch can bring a record that calls for other batches. The last takes the whole history.
_MOST_FETCHES = 3


class Asker:
    def __init__(
        self,
        reader: Reader,
        policy: GatePolicy,
        fields: Record,
        remote: Remote | None,
        scratch: Path,
    ) -> None:
        self._reader, self._policy, self._fields, self._remote = reader, policy, fields, remote
        self._apart = scratch / "first-run"
        self._copied: set[str] = set()
        self._is_cut_off = False

    def ask(self, *, dry_run: bool = False) -> Decision:
        fetches = 0
        while not self._is_cut_off:
            try:
                return self._gate(self._reader, dry_run)
            except ShallowStoreError as error:
                if not self._remote or fetches == _MOST_FETCHES:
                    raise
                fetches += 1
                batches = error.batches if fetches < _MOST_FETCHES else ()
                self._is_cut_off = not self._remote.fetch_more(batches)
        return self._ask_as_on_a_first_run(dry_run)

    def _ask_as_on_a_first_run(self, dry_run: bool) -> Decision:
        """The leg's own batches follow main's, and no decision may pass over what it follows.

        So its trials are copied to a store apart, and the decision comes back with those copies.
        A trial that is stored twice counts once.
        """
        own = {trial.pop("id"): trial for trial in trials.of_leg(self._reader, self._fields)}
        store = Store(self._apart, create=True)
        store.append(trial for trial_id, trial in own.items() if trial_id not in self._copied)
        self._copied.update(own)
        with closing(Reader(store)) as apart:
            decision = self._gate(apart, dry_run)
        transfer_present(Folder(store), Folder(self._reader.store))
        return decision

    def _gate(self, reader: Reader, dry_run: bool) -> Decision:
        leg = self._fields.get("labels", {}).get("leg")
        return gate(reader, self._policy, self._fields["run_id"], leg, dry_run=dry_run)
