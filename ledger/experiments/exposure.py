"""What a lineage has already seen of some cases. Order comes from batches, never from clocks."""

from collections.abc import Sequence, Set
from functools import cached_property
from typing import NamedTuple

import attrs

from ledger.experiments.protocol import Protocol
from ledger.experiments.registration import Registration
from ledger.experiments.splits.content import Aliases, Footprint, contents
from ledger.experiments.splits.sealing import calibration_trials, seals
from ledger.experiments.splits.split import Case, Split
from ledger.experiments.trials import having, is_arm
from ledger.query import lookup
from ledger.query.engine import literal, literal_rows, statement
from ledger.query.experiments import readout_batches, registration_batches
from ledger.query.retractions import retracted_of_kind
from ledger.query.session import Session
from ledger.records.batch import ancestry


class Contact(NamedTuple):
    """Like trials of one case, in one batch."""

    case_id: str
    fixture: str | None
    batch: str
    registration: str | None
    lineage: str | None
    is_challenger: bool
    is_stock: bool
    is_calibration: bool
    trials: int
    example: str


@attrs.define
class Exposure:
    """The trials on some cases, by what they mean for one lineage."""

    registered: list[Contact] = attrs.Factory(list)
    """They cite a registration of the lineage."""
    challenger: list[Contact] = attrs.Factory(list)
    tuned: list[Contact] = attrs.Factory(list)
    """They carry the lineage's name."""
    unclaimed: list[Contact] = attrs.Factory(list)
    """They came after the seal and name no lineage, so they could be anyone's."""
    before_seal: list[Contact] = attrs.Factory(list)
    """They name no lineage either, but do no harm."""


class ExperimentHistory:
    """The store's splits and registrations, read once."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.aliases = Aliases(session)
        self.seals = seals(session)
        self._lineages: dict[str | None, list[Registration]] = {None: []}

    @cached_property
    def retracted(self) -> set[str]:
        return retracted_of_kind(self.session, ["registration", "split"])

    @cached_property
    def splits(self) -> list[Split]:
        return [*map(Split.of, lookup.of_kind(self.session, "split", retracted=True))]

    def registrations(self, lineage: str | None) -> list[Registration]:
        """The lineage's registrations, oldest first, and also the retracted ones."""
        if lineage not in self._lineages:
            named = f"json_extract_string(record, '$.protocol.lineage') = {literal(lineage)}"
            found = lookup.of_kind(self.session, "registration", where=named, retracted=True)
            self._lineages[lineage] = [Registration.of(self.session, each) for each in found]
        return self._lineages[lineage]

    def known_to(self, registration: Registration) -> set[str]:
        """The registrations that were in the store when this one was made."""
        seen = registration.seen(self.session)
        return {each for each, batch in self._landings if batch in seen}

    def exposure(
        self, cases: Sequence[Case], lineage: str | None, protocol: Protocol | None
    ) -> Exposure:
        """`protocol` says which trials are the stock's and the challenger's."""
        footprint, exposure = self.aliases.footprint(cases), Exposure()
        ours = {each.id for each in self.registrations(lineage)}
        unsealed = self._before_seal(footprint)
        is_stock = is_arm(protocol, "stock") if protocol else "false"
        is_challenger = self._is_challenger(protocol) if protocol else "false"
        for contact in self._contacts(footprint, is_stock, is_challenger):
            if contact.registration in ours:
                exposure.registered.append(contact)
            elif contact.is_challenger:
                exposure.challenger.append(contact)
            elif contact.is_calibration:
                continue
            elif lineage and contact.lineage == lineage:
                exposure.tuned.append(contact)
            elif not (contact.registration or contact.lineage or contact.is_stock):
                is_early = contact.batch in unsealed
                (exposure.before_seal if is_early else exposure.unclaimed).append(contact)
        return exposure

    def contacts_of(self, prompts: Set[str], cases: Sequence[Case]) -> list[Contact]:
        """The trials of some prompts on some cases."""
        is_theirs = f"coalesce(prompt IN {literal_rows(prompts)}, false)"
        contacts = self._contacts(self.aliases.footprint(cases), "false", is_theirs)
        return [each for each in contacts if each.is_challenger]

    def after_readout(self, registration: str) -> set[str]:
        """The batches that follow a verdict on it. Its cases are then free for diagnosis."""
        held, children = self.session.snapshot.history.batches, dict[str, list[str]]()
        for batch in self.session.batches:
            for parent in held[batch].parents:
                children.setdefault(parent, []).append(batch)
        reached, frontier = set[str](), readout_batches(self.session, registration)
        while frontier:
            fresh = set(children.get(frontier.pop(), ())) - reached
            reached |= fresh
            frontier += fresh
        return reached

    def _before_seal(self, footprint: Footprint) -> Set[str]:
        """Every seal on any of the cases counts, so cutting them anew hides nothing."""
        held, early = self.session.snapshot.history.batches, self.session.batches
        for split in self.splits:
            if split.id in self.seals and footprint.shared_with(split.cases):
                for _, seal in self.seals[split.id]:
                    early = early & ancestry(held, seal.get("heads", ()))
        return early

    def _contacts(self, footprint: Footprint, is_stock: str, is_challenger: str) -> list[Contact]:
        query = statement(
            "split_contacts",
            names=literal_rows(footprint.names),
            fixtures=literal_rows(footprint.fixtures),
            calibrating=literal_rows(self._calibrating),
            is_stock=is_stock,
            is_challenger=is_challenger,
        )
        return [
            Contact(footprint.of_trial(case_id, fixture) or case_id, fixture, *rest)
            for case_id, fixture, *rest in self.session.tuples(query)
        ]

    def _is_challenger(self, protocol: Protocol) -> str:
        """What sets it apart is enough: its prompt is exposed on any model, and by any name."""
        stock, challenger = (self.by_content(arm.flat()) for arm in protocol.arms.values())
        if stock == challenger:
            return "false"
        apart = {name: value for name, value in challenger.items() if stock.get(name) != value}
        for kind in ("prompt", "harness"):
            if kind in apart:
                alike = (each for each, held in self._inputs.items() if held == apart[kind])
                return f"coalesce({kind} IN {literal_rows(alike)}, false)"
        return having(apart) if apart else is_arm(protocol, "challenger")

    def by_content(self, fields: dict[str, str]) -> dict[str, str]:
        """An arm's fields, with a digest of its prompt and harness in place of their ids."""
        return {name: self._inputs.get(value, value) for name, value in fields.items()}

    @cached_property
    def _inputs(self) -> dict[str, str]:
        return contents(self.session, "prompt") | contents(self.session, "harness")

    @cached_property
    def _landings(self) -> list[tuple[str, str]]:
        return registration_batches(self.session)

    @cached_property
    def _calibrating(self) -> set[str]:
        return calibration_trials(self.session)
