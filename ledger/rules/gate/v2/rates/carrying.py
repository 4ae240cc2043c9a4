"""Read the automatic quarantine list from the decisions that carry it."""

from collections.abc import Iterable

from ledger.query.for_rules import Session, Stored, unfollowed_decisions
from ledger.rules.gate.v1 import entries
from ledger.rules.gate.v1.facts import Carried, Case


def carriers(session: Session) -> list[Stored]:
    """For each name, the decisions that no other follows: jobs that run at once each leave one.

    The method `rerun` keeps no automatic list, so its decisions neither carry one nor end it.
    """
    return unfollowed_decisions(session, "gate", but_method="rerun")


def carried(session: Session, name: str) -> tuple[dict[Case, Carried], list[str]]:
    """The entries under a policy's name, and the decisions that they come from.

    A policy whose name is empty carries on from a decision under any name.
    """
    found = carriers(session)
    names = [name] if name else [each.record["figures"]["name"] for each in found[:1]]
    named = [each for each in found if each.record["figures"]["name"] in names]
    lists = {each.id: entries.carried(session, each.record) for each in named}
    return _joined(lists.values()), [each for each in lists if lists[each]]


def _joined(lists: Iterable[dict[Case, Carried]]) -> dict[Case, Carried]:
    """Where two lists differ on a case, the newer entry holds, and else the newer release."""
    offered = [item for each in lists for item in each.items()]
    return dict(sorted(offered, key=lambda item: (item[1].since, item[1].released_at_trials or 0)))
