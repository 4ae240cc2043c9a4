"""Append the records through which stored trials are read under another scheme or name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ledger.errors import InputError, NotFoundError, shown, suggestion
from ledger.query import rekeying
from ledger.query.lookup import holds_id
from ledger.query.reader import Reader
from ledger.query.retractions import retractions_of
from ledger.query.selection import Selection, glob_matcher
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.values import clean_message, clean_name
from ledger.series.past import CaseAtCommit, past_identities
from ledger.series.project import Project
from ledger.series.scheme import Scheme

# Keeps one record well under the size limit.
_MOST_CASES = 2000


def rekey(
    reader: Reader, project: Project, scheme: Scheme, adopted: dict[str, str]
) -> dict[str, Any]:
    """Append what the keyings in force do not say, then write any `adopted` settings."""
    session, definition = reader.whole_session(), scheme.record()
    scheme_id = record_id(definition)
    if retractions := retractions_of(session, [scheme_id]):
        raise InputError(
            f"this scheme was retracted; retract {retractions[0].id[:12]} to undo that"
        )
    groups = rekeying.keyable_groups(session)
    # Today's registry knows a renamed case by today's name.
    names = {
        old: new
        for old, new in rekeying.present_names(session).items()
        if new in project.registry.cases
    }
    tried = (CaseAtCommit(commit, names.get(case, case), file) for commit, case, file, _ in groups)
    past = past_identities(project, [scheme], tried, bumps=True)
    by_id = rekeying.identities(session, scheme_id)
    by_name = rekeying.identities(session, scheme.name)
    fresh: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    keyed = 0
    for commit, case, _, trials in groups:
        if identity := past.identities[0].get((commit, names.get(case, case))):
            keyed += trials
            if not identity == by_id.get((commit, case)) == by_name.get((commit, case)):
                fresh[commit].append((case, identity))
    keyings = list(_keyings(scheme_id, fresh))
    is_stored = holds_id(session, scheme_id)
    reader.store.append(keyings if is_stored else [definition, *keyings])
    if adopted:
        reader.store.layout.configure("series", adopted)
    return {
        "scheme": scheme.name,
        "id": scheme_id,
        "appended": len(keyings),
        "keyed": keyed,
        "unkeyed": rekeying.trial_count(session) - keyed,
        "missing": past.missing,
        "shallow": past.shallow,
    }


def rename(
    reader: Reader, old: str, new: str, reason: str | None, *, dry_run: bool
) -> dict[str, Any]:
    old_id, new_id = clean_name(old), clean_name(new)
    if not old_id or not new_id or old_id == new_id:
        raise InputError("expected two different case ids")
    session = reader.recent_session()
    trials = dict(
        session.tuples(f"SELECT case_id, count(*) FROM {Selection().sql(session)} GROUP BY ALL")
    )
    if old_id in trials:
        moves = {old_id: new_id}
    elif called := rekeying.present_names(session).get(old_id):
        raise InputError(f"{shown(old_id, 200)} is already renamed to {shown(called, 200)}")
    elif "*" in old_id:
        moves = _moves(old_id, new_id, sorted(trials))
    else:
        hint = suggestion(old_id, list(trials))
        raise NotFoundError(f"no trial has the case {shown(old_id, 200)}{hint}")
    why = clean_message(reason or "")
    records = [
        new_record("rename", old=name, new=called, reason=why, nonce=_nonce())
        for name, called in moves.items()
    ]
    ids = [None] * len(records) if dry_run else reader.store.append(records)
    return {
        "id": ids[0],
        "old": old_id,
        "new": new_id,
        "trials": sum(trials[name] for name in moves),
        "cases": [
            {"id": stored, "old": name, "new": moves[name], "trials": trials[name]}
            for stored, name in zip(ids, moves, strict=True)
        ],
    }


def _moves(old: str, new: str, names: list[str]) -> dict[str, str]:
    """The new name of each case that fits `old`. Each `*` in `new` repeats its match in `old`."""
    if old.count("*") != new.count("*"):
        raise InputError(f"{shown(new, 200)} must have as many * as {shown(old, 200)}")
    fit = re.compile("(.*?)".join(map(re.escape, old.split("*"))), re.DOTALL).fullmatch
    template = "{}".join(each.replace("{", "{{").replace("}", "}}") for each in new.split("*"))
    found = {name: template.format(*match.groups()) for name in names if (match := fit(name))}
    # After a move into a subfolder, the cases that are there already fit `old` too.
    is_moved = glob_matcher([new]) if fit(new) else set(found.values()).__contains__
    moves = {name: clean_name(called) or name for name, called in found.items()}
    if not (moves := {name: called for name, called in moves.items() if not is_moved(name)}):
        raise NotFoundError(f"no trial has a case that fits {shown(old, 200)}")
    return moves


def _keyings(scheme_id: str, fresh: dict[str, list[tuple[str, str]]]) -> Iterator[Record]:
    for commit, identities in fresh.items():
        for start in range(0, len(identities), _MOST_CASES):
            some = dict(identities[start : start + _MOST_CASES])
            yield new_record(
                "keying", scheme=scheme_id, commit=commit, identities=some, nonce=_nonce()
            )


def _nonce() -> str:
    """Lets the same thing be said again after it was retracted or overruled."""
    return os.urandom(16).hex()
