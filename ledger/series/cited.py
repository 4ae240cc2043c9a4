"""A trial that cites its fixture, prompt or harness takes its series identity from them."""

import copy
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from ledger.errors import InputError, NotFoundError, shown
from ledger.query.lookup import citable_records, only_match
from ledger.query.names import id_for
from ledger.query.reader import Reader
from ledger.records.canonical import Record, canonical_bytes, digest
from ledger.records.trial import CITED_KINDS
from ledger.records.values import is_id_or_prefix, is_whole_id

CITING_FIELDS = frozenset({*CITED_KINDS, "artifacts"})
INPUT_KINDS = ("fixture", "prompt", "harness")


class Citable(NamedTuple):
    kind: str
    version: str | None = None
    continues: str | None = None
    """The harness record that this one re-pins with no change of behaviour."""


class Citations:
    """Checks what trials cite, and turns id prefixes into whole ids."""

    def __init__(self, reader: Reader) -> None:
        self._blobs = reader.store.blobs
        self._reader: Reader | None = reader
        self._knows_all = False
        self.known: dict[str, Citable] = {}
        self.names: dict[tuple[str, str], str] = {}
        """The id for each kind and name met so far. It can go out of date at any append."""

    def detached(self) -> "Citations":
        """A copy that holds all there is to know, and no connection, for a worker process."""
        detached = copy.copy(self)
        detached._load()
        detached._reader = None
        return detached

    def by_id(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """Fields that are yet to be checked, with an id for each input that they name."""
        for kind in INPUT_KINDS:
            given = fields.get(kind)
            if isinstance(given, str) and given and not is_whole_id(given):
                fields = {**fields, kind: self._named(kind, given)}
        return fields

    def resolve(self, fields: Record, fileless: Container[str] = ()) -> None:
        """`fileless` are blobs that may be cited although they have no file."""
        for kind in CITED_KINDS:
            if kind in fields:
                fields[kind] = self._record_id(kind, fields[kind])
        if "artifacts" in fields:
            fields["artifacts"] = {
                name: prefix if prefix in fileless else self._blob_id(name, prefix)
                for name, prefix in fields["artifacts"].items()
            }

    def lacking(self, trial: Record) -> set[str]:
        """The records and blobs that a trial from another store cites, and this one lacks."""
        cited = {trial[kind] for kind in CITED_KINDS if kind in trial}
        if cited - self.known.keys() and not self._knows_all:
            self._load()
            self._knows_all = True
        blobs = trial.get("artifacts", {}).values()
        return (cited - self.known.keys()).union(
            blob for blob in blobs if self._blobs.starting_with(blob) != [blob]
        )

    def stamp(self, trial: Record) -> None:
        """Fill in the series fields that a resolved trial does not state."""
        inputs = {kind: trial[kind] for kind in INPUT_KINDS if kind in trial}
        if not inputs:
            return
        harness = self.known[inputs["harness"]] if "harness" in inputs else Citable("harness")
        if harness.version:
            trial.setdefault("harness_version", harness.version)
        if "series_identity" not in trial:
            original = {"harness": harness.continues} if harness.continues else {}
            trial["series_identity"] = _short_digest(inputs | original)
            # With no harness record to pin the code that ran, the commit has to.
            code = {} if "harness" in inputs else {"commit": trial.get("commit_sha")}
            trial.setdefault("series_fingerprint", _short_digest(inputs | code))

    def _named(self, kind: str, given: str) -> str:
        if (kind, given) not in self.names:
            found = given
            if self._reader and not self._reader.is_empty():
                found = id_for(self._reader.session(quiet=True), kind, given)
            if not is_id_or_prefix(found):
                raise NotFoundError(
                    f"{kind}: expected an id, or the name of a stored {kind}, got {shown(given)}"
                )
            self.names[kind, given] = found
        return self.names[kind, given]

    def _load(self) -> None:
        if self._reader and not self._reader.is_empty():
            for record_id, kind, version, continues in citable_records(
                self._reader.session(quiet=True)
            ):
                self.known[record_id] = Citable(kind, version, continues)

    def _record_id(self, kind: str, prefix: str) -> str:
        if prefix not in self.known and not self._starting_with(kind, prefix):
            self._load()
        if prefix in self.known and self.known[prefix].kind == kind:
            return prefix
        try:
            return only_match(prefix, self._starting_with(kind, prefix), f"{kind} in the store")
        except InputError as error:
            raise InputError(f"{kind}: {error}") from None

    def _starting_with(self, kind: str, prefix: str) -> list[str]:
        return [
            record_id
            for record_id, citable in self.known.items()
            if citable.kind == kind and record_id.startswith(prefix)
        ]

    def _blob_id(self, name: str, prefix: str) -> str:
        try:
            return only_match(prefix, self._blobs.starting_with(prefix), "blob in the store")
        except InputError as error:
            raise InputError(f"artifacts: {name}: {error}") from None


def _short_digest(inputs: Record) -> str:
    return digest(canonical_bytes(inputs))[:16]
