"""A job's dealings with its remote. One that is out of reach costs no verdict."""

from collections.abc import Collection

from ledger.ci.summary import Remarks
from ledger.errors import StoreError
from ledger.git.repo import GitError
from ledger.query.reader import Reader
from ledger.rules.gate.asking import GatePolicy
from ledger.sharing.job import fetch_batches, fetch_for_gate, push_after_gate
from ledger.storage.shallow import write_mark

_OUT_OF_REACH = (StoreError, GitError, OSError)


class Remote:
    def __init__(self, reader: Reader, address: str, policy: GatePolicy, remarks: Remarks) -> None:
        self._reader, self._address = reader, address
        self._policy, self._remarks = policy, remarks

    def fetch(self, *, commit: str | None, run_id: str, on_main: bool) -> None:
        try:
            fetch_for_gate(
                self._reader,
                self._address,
                self._policy,
                commit=commit,
                run_id=run_id,
                on_main=on_main,
            )
        except _OUT_OF_REACH as error:
            way = "by the local store alone"
            if self._reader.is_empty():
                way = "as on a first run"
                # No part of the history came, and the gate would wait for the rest of it.
                write_mark(self._reader.store.layout, None)
            self._remarks.add(
                "warning", f"no history was fetched, so this is judged {way}: {error}"
            )

    def fetch_more(self, batches: Collection[str]) -> bool:
        """These batches, or the whole history if none is named. False if they cannot be had."""
        try:
            fetch_batches(self._reader, self._address, batches)
        except _OUT_OF_REACH as error:
            cause = "the rest of the history was not fetched"
            self._remarks.add("warning", f"{cause}, so this is judged as on a first run: {error}")
            return False
        return True

    def push(self, *, on_main: bool) -> None:
        try:
            push_after_gate(self._reader, self._address, self._policy)
        except _OUT_OF_REACH as error:
            if on_main:
                loss = "the push failed, so main's history lacks this run and the gate goes stale"
                self._remarks.add("error", f"{loss}: {error}")
            else:
                cause = "this run was not pushed, as is usual for a job that may only read"
                self._remarks.add("notice", f"{cause}: {error}")
