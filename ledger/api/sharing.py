"""Exchanging files with other stores, and packing them."""

import os
from datetime import datetime

import ledger
from ledger.api.base import Base, PathLike


class SharingMethods(Base):
    def push(
        self, remote: PathLike, *, pack: bool = False, mend: bool = False, reason: str | None = None
    ) -> "ledger.Pushed":
        """Send a folder, `git:REMOTE` or a bucket (`s3://`, `gs://`, `az://`) what it lacks.

        All of it arrives, or none.
        `pack` packs and compresses this store first, and replaces the remote's small segments.
        `mend` checks every file there, and restores the damaged and the missing from this store.
        With a `reason`, it gives up those that it cannot restore, and records their absence.
        """
        from ledger.sharing.exchange import push

        return push(self._reader, os.fspath(remote), pack=pack, mend=mend, reason=reason)

    def pull(
        self,
        *remotes: PathLike,
        trials_only: bool = False,
        origin: str | None = None,
        artifact: str | None = None,
        since: datetime | str | None = None,
        api_url: str | None = None,
    ) -> "ledger.Pulled":
        """Take in what this store lacks of remotes, archives or `github:OWNER/NAME`.

        `trials_only` is for a store that is not trusted: its trials are marked with `origin`.
        `since` gives a new store recent history alone. With `artifact`, a glob of names, it also
        chooses among a repository's artifacts.
        """
        from ledger.sharing.exchange import PullSettings, pull

        settings = PullSettings(
            trials_only=trials_only, origin=origin, artifact=artifact, since=since, api_url=api_url
        )
        return pull(self._reader, [os.fspath(each) for each in remotes], settings)

    def pack(self, *, compress: bool = False) -> "ledger.Packed":
        """Join small segments. No id changes, and others may read and write meanwhile."""
        return self._store.pack(compress=compress)
