"""A pin while it is being checked, and what is said of one that nothing bears out."""

import attrs

from ledger.git.objects import Version
from ledger.pins.documents import Document
from ledger.pins.naming import NamedFile, NameResolver
from ledger.pins.pin import LEAST_COMMIT_DIGITS, LEAST_DIGITS, CheckedPin, Digest, Outcome, Pin
from ledger.pins.prose import looks_like_file

_BEYOND_CHANCE = 12
_TOO_SHORT = f"too short to prove anything: a file's pin needs {LEAST_DIGITS} digits"


@attrs.define
class PendingPin:
    document: Document
    pin: Pin
    outcome: Outcome | None = None
    beside: NamedFile | None = None
    """The file of its name, which does not have the digest."""
    is_accused: bool = False
    """Whether the document surely means that file."""

    @property
    def digest(self) -> Digest:
        return self.pin.digest

    @property
    def is_long_enough(self) -> bool:
        return self.digest.digits >= LEAST_DIGITS

    def may_be_content(self) -> bool:
        return self.is_long_enough and self.pin.about not in ("commit", "head")

    @property
    def is_sought(self) -> bool:
        """Whether it is still open, and worth hashing every file for."""
        return self.outcome is None and self.may_be_content() and self.pin.about != "nothing"

    @property
    def is_refuted(self) -> bool:
        return self.is_accused and self.pin.about == "content"

    @property
    def is_reported(self) -> bool:
        """What may be a mere number must match something, and fails only if that is no chance."""
        status = self.outcome and self.outcome.status
        is_telling = status == "stale" and self.digest.digits >= _BEYOND_CHANCE
        return self.pin.about != "nothing" or status == "ok" or is_telling

    def checked(self) -> CheckedPin:
        assert self.outcome
        found = attrs.asdict(self.outcome)
        return CheckedPin(file=self.document.name, line=self.pin.line, pin=self.pin.text, **found)


def at_sight(pin: Pin) -> Outcome | None:
    if pin.about == "elsewhere":
        return Outcome("unchecked", _name(pin), pin.remark)
    if pin.about in ("commit", "head") and pin.digest.digits < LEAST_COMMIT_DIGITS:
        note = f"too short to prove anything: a commit needs {LEAST_COMMIT_DIGITS} digits"
        return Outcome("unchecked", None, note)
    return None


def mismatch(item: PendingPin, last: Version | None = None) -> Outcome:
    assert item.beside
    if last:
        note = f"last true at {last.commit[:12]}"
        return Outcome("mismatch", item.beside.shown, note, last.commit)
    return Outcome("mismatch", item.beside.shown, "the file differs, and no commit here had it so")


def unsettled(item: PendingPin, naming: NameResolver, searched: str) -> Outcome:
    pin, name = item.pin, _name(item.pin)
    if pin.about in ("commit", "head"):
        return Outcome("unchecked", None, "no such commit in this clone")
    if not item.is_long_enough:
        return Outcome("unchecked", name, _TOO_SHORT)
    if item.is_refuted:
        return mismatch(item)
    if item.beside:
        note = f"not the hash of {item.beside.shown}, but it may be of something else"
        return Outcome("unchecked", None, note)
    if not name:
        return Outcome("unchecked", None, pin.remark or f"nothing in {searched} has this hash")
    if naming.is_folder(item.document, pin):
        return Outcome("unchecked", name, "a folder has no one hash")
    if not naming.paths(item.document, name):
        return Outcome("missing", name, "the path leads out of the roots, and is not followed")
    return Outcome("missing", name, f"neither the file nor its content is in {searched}")


def _name(pin: Pin) -> str | None:
    name = pin.names[-1] if pin.names and pin.bound else None
    return name if name and (pin.is_path or looks_like_file(name)) else None
