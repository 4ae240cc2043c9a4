"""Checking and signing the store, and decisions that travel without it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ledger
from ledger.api.base import Base, PathLike


class VerificationMethods(Base):
    def verify(
        self,
        *,
        head: str | Iterable[str] = (),
        since: str | None = None,
        allowed_signers: PathLike | None = None,
        all_signed: bool = False,
    ) -> "ledger.Verification":
        """Check every byte and replay every decision, and hold the store to any anchors.

        Each `head` must still be in it, and so must all that it held at the git ref `since`.
        """
        from ledger.sources.files import read_file
        from ledger.verify.store import verify

        return verify(
            self._store,
            [head] if isinstance(head, str) else head,
            since=since,
            signers=None if allowed_signers is None else read_file(Path(allowed_signers)),
            all_signed=all_signed,
        )

    def export_decision(self, id: str, output: PathLike) -> dict[str, Any]:
        """Write a decision and its evidence as one file, which `verify_bundle` replays."""
        from ledger.verify.bundle import write_bundle

        return write_bundle(self._reader.session(), id, output)

    @staticmethod
    def verify_bundle(path: PathLike) -> "ledger.Verification":
        """Replay a file from `export_decision`. It takes no store."""
        from ledger.verify.bundle import verify_bundle

        return verify_bundle(Path(path))

    def sign(self, key: PathLike | None = None) -> dict[str, Any]:
        """Sign the heads with an SSH key, by default git's. Gives the `id` and the `heads`."""
        from ledger.verify.signatures import sign
        from ledger.verify.store import sound_heads

        heads = sound_heads(self._store)
        return {"id": sign(self._store, heads, None if key is None else Path(key)), "heads": heads}
