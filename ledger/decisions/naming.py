"""Settle what the names in a policy mean before it is stored, so that no replay looks one up."""

import attrs

from ledger.decisions.rule import PolicyT
from ledger.query.grades import require_grader
from ledger.query.names import where_by_id
from ledger.query.reader import Reader
from ledger.records.times import now


def with_ids(reader: Reader, policy: PolicyT) -> PolicyT:
    """The policy with an id for each prompt that `where` names. Refuses an unknown grader."""
    if grader := policy.selection(now()).grader:
        require_grader(reader.session(quiet=True), grader)
    where = policy.where | where_by_id(reader, policy.where)
    return policy if where == policy.where else attrs.evolve(policy, where=where)
