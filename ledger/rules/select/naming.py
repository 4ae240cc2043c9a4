"""Take a prompt's name wherever a selection policy names a candidate."""

from functools import partial
from typing import TypeVar

import attrs

from ledger.query.names import NAMED_KINDS, id_for
from ledger.query.reader import Reader
from ledger.rules.select.v1.policy import SelectPolicy

Selecting = TypeVar("Selecting", bound=SelectPolicy)


def with_candidate_ids(reader: Reader, policy: Selecting) -> Selecting:
    """Ids are stored in place of names, since a name can come to mean two records."""
    if policy.by not in NAMED_KINDS:
        return policy
    by_id = partial(id_for, reader.session(quiet=True), policy.by)
    return attrs.evolve(
        policy,
        candidates=list(map(by_id, policy.candidates)),
        exclude={by_id(name): why for name, why in policy.exclude.items()},
        budget=[
            attrs.evolve(each, needs={by_id(name): need for name, need in each.needs.items()})
            for each in policy.budget
        ],
        cascade=[
            attrs.evolve(each, stages=list(map(by_id, each.stages)), name=each.title)
            for each in policy.cascade
        ],
    )
