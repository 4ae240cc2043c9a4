"""Where a prompt comes from: its parents, and the lineages that its trials name.

A prompt is known by its content, so a copy under another name has the same past.
"""

from collections.abc import Iterable, Set
from typing import NamedTuple

from ledger.experiments.splits.content import contents
from ledger.experiments.splits.split import find_named, reading
from ledger.query import lookup
from ledger.query.experiments import prompt_uses
from ledger.query.reader import Reader
from ledger.query.session import Session


def parent_ids(reader: Reader, parents: str | Iterable[str]) -> list[str]:
    """The ids of prompts that are given by name or id."""
    names = [parents] if isinstance(parents, str) else parents
    return [find_named(reader.session(), "prompt", each).id for each in names]


class Use(NamedTuple):
    """Like trials of one prompt, in one batch. Retracted ones were still read, and so count."""

    prompt: str
    lineage: str | None
    """By their label."""
    registration: str | None
    challenged_for: str | None
    """The lineage of that registration, if the prompt is what set its challenger apart."""
    batch: str
    trials: int
    example: str


class Pedigree:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._contents = contents(session, "prompt")
        self._copies: dict[str, set[str]] = {}
        self._parents: dict[str, list[str]] = {}
        for stored in lookup.of_kind(session, "prompt", retracted=True):
            self._copies.setdefault(self._contents[stored.id], set()).add(stored.id)
            with reading(stored) as record:
                self._parents[stored.id] = [*map(str, record.get("parents", ()))]

    def copies(self, prompt: str | None) -> set[str]:
        """The ids of the prompts with its content, its own among them."""
        if prompt is None:
            return set()
        return self._copies.get(self._contents.get(prompt, ""), {prompt})

    def ancestors(self, prompts: Set[str]) -> set[str]:
        reached, frontier = set(prompts), list(prompts)
        while frontier:
            for parent in self._parents.get(frontier.pop(), ()):
                fresh = self.copies(parent) - reached
                reached |= fresh
                frontier += fresh
        return reached - prompts

    def uses(self, prompts: Iterable[str]) -> list[Use]:
        challengers = self._challengers()
        return [
            Use(prompt, lineage, cited, challengers.get((cited, prompt)), *rest)
            for prompt, lineage, cited, *rest in prompt_uses(self._session, prompts)
        ]

    def _challengers(self) -> dict[tuple[str, str], str]:
        """The lineage, by registration and challenging prompt."""
        found = {}
        for stored in lookup.of_kind(self._session, "registration", retracted=True):
            with reading(stored) as record:
                protocol = record["protocol"]
                prompt = protocol.get("challenger", {}).get("prompt")
                if prompt != protocol.get("stock", {}).get("prompt"):
                    found[stored.id, prompt] = str(protocol["lineage"])
        return found
