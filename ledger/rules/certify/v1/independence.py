"""Objections that need no trial of the registration: were its cases still unseen?"""

from collections.abc import Iterator, Sequence

from ledger.decisions.rule import Finding
from ledger.errors import counted, shown
from ledger.experiments.for_rules import Contact, ExperimentHistory, Registration

INVALID, NOTE = "invalid", "note"


def independence(history: ExperimentHistory, registration: Registration) -> list[Finding]:
    """Each finding's subject is the name of its reason."""
    protocol = registration.protocol
    findings = [
        *_tuning_splits(history, registration),
        *_rivals(history, registration),
        *_other_trials(history, registration),
    ]
    if registration.id in history.retracted:
        findings.append(Finding("withdrawn", INVALID, "The registration was retracted."))
    if history.by_content(protocol.stock.flat()) == history.by_content(protocol.challenger.flat()):
        findings.append(Finding("same_arms", INVALID, "The challenger equals the stock arm."))
    return findings


def _tuning_splits(history: ExperimentHistory, registration: Registration) -> Iterator[Finding]:
    footprint, known = history.aliases.footprint(registration.cases), history.known_to(registration)
    lineage = history.registrations(registration.protocol.lineage)
    earlier = [each for each in lineage if each.id in known]
    tuning = {split.id: split for each in (*earlier, registration) for split in each.tuning}
    for split_id, split in sorted(tuning.items()):
        if shared := sorted(footprint.shared_with(split.cases)):
            reason = (
                f"The tuning split {split.name} holds {counted(len(shared), 'sealed case')}, by"
                f" name or by content, such as {shown(shared[0], 200)}."
            )
            yield Finding("overlap", INVALID, reason, {"cases": len(shared)}, [split_id])


def _rivals(history: ExperimentHistory, registration: Registration) -> Iterator[Finding]:
    """A registration holds its cases even with no trials here: they may be on another branch."""
    footprint = history.aliases.footprint(registration.cases)
    lineage = registration.protocol.lineage
    for other in sorted(history.registrations(lineage), key=lambda each: each.id):
        is_void = other.id == registration.id or other.id in history.retracted
        if is_void or registration.id in history.known_to(other):
            continue
        if footprint.shared_with(other.cases):
            came_first = other.id in history.known_to(registration)
            how = "came first" if came_first else "was merged in from another branch"
            reason = (
                f"The split is already spent for {lineage}: the registration {other.id[:12]} of"
                f" these cases {how}."
            )
            yield Finding("spent", INVALID, reason, cites=[other.id])


def _other_trials(history: ExperimentHistory, registration: Registration) -> Iterator[Finding]:
    lineage, later = registration.protocol.lineage, history.after_readout(registration.id)
    exposure = history.exposure(registration.cases, lineage, registration.protocol)
    others = [each for each in exposure.registered if each.registration != registration.id]
    uncited = exposure.challenger + [each for each in others if each.is_challenger]
    for subject, verdict, contacts, what in (
        ("uncited_trials", INVALID, uncited, "The challenger ran without citing this registration"),
        ("overlap", INVALID, exposure.tuned, f"{lineage} was tuned on the split"),
        ("spent", INVALID, others, f"Another registration of {lineage} was run on the split"),
        ("spent", INVALID, exposure.unclaimed, "A run that names no lineage broke the seal"),
        ("before_seal", NOTE, exposure.before_seal, "Runs that name no lineage predate the seal"),
    ):
        if found := [each for each in contacts if each.batch not in later]:
            examples = [each.example for each in found]
            yield Finding(subject, verdict, f"{what}: {in_words(found)}.", cites=examples)


def in_words(contacts: Sequence[Contact]) -> str:
    trials, cases = sum(each.trials for each in contacts), {each.case_id for each in contacts}
    return f"{counted(trials, 'trial')} on {counted(len(cases), 'sealed case')}"
