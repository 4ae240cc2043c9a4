"""Objections to where the challenger's prompt comes from. A new name does not make it fresh."""

from collections.abc import Iterator, Set

import attrs

from ledger.decisions.rule import Finding
from ledger.errors import counted, shown
from ledger.experiments.for_rules import ExperimentHistory, Pedigree, Registration, Use
from ledger.rules.certify.v1.independence import INVALID, in_words, independence


def descent(history: ExperimentHistory, registration: Registration) -> list[Finding]:
    protocol = registration.protocol
    pedigree, later = Pedigree(history.session), history.after_readout(registration.id)
    own, stock = (pedigree.copies(arm.prompt) for arm in (protocol.challenger, protocol.stock))
    if not own or own == stock:
        return []
    ancestors = pedigree.ancestors(own)
    uses = [each for each in pedigree.uses(own | ancestors) if each.batch not in later]
    # Any lineage may run the stock prompt, so only its own certification ties it to one.
    lineages = {each.challenged_for for each in uses}
    lineages |= {each.lineage for each in uses if each.prompt not in stock}
    others = sorted(name for name in lineages if name and name != protocol.lineage)
    return [
        *_mismatch(registration, [each for each in uses if each.prompt in own and each.lineage]),
        *_exposed(history, registration, ancestors - stock, later),
        *(each for name in others for each in _inherited(history, registration, name)),
    ]


def _mismatch(registration: Registration, labelled: list[Use]) -> Iterator[Finding]:
    lineage = registration.protocol.lineage
    others = [each for each in labelled if each.lineage != lineage]
    earlier = {each.lineage for each in labelled if each.registration != registration.id}
    if others and lineage not in earlier:
        names = " and ".join(sorted({shown(each.lineage) for each in others}))
        trials = counted(sum(each.trials for each in others), "trial")
        reason = f"The challenger's prompt is of {names} in {trials}, not of {shown(lineage)}."
        yield Finding("wrong_lineage", INVALID, reason, cites=[each.example for each in others])


def _exposed(
    history: ExperimentHistory, registration: Registration, ancestors: Set[str], later: Set[str]
) -> Iterator[Finding]:
    contacts = history.contacts_of(ancestors, registration.cases)
    if found := [each for each in contacts if each.batch not in later]:
        reason = f"An ancestor of the challenger's prompt ran on the split: {in_words(found)}."
        yield Finding("exposed_ancestor", INVALID, reason, cites=[each.example for each in found])


def _inherited(
    history: ExperimentHistory, registration: Registration, lineage: str
) -> Iterator[Finding]:
    """What would be objected if it were registered under that lineage, and is not already."""
    renamed = attrs.evolve(registration.protocol, lineage=lineage)
    said = independence(history, registration)
    for finding in independence(history, attrs.evolve(registration, protocol=renamed)):
        if finding.subject in ("overlap", "spent") and finding not in said:
            reason = f"The challenger comes from the lineage {lineage}. {finding.reason}"
            yield attrs.evolve(finding, reason=reason)
