"""The identities that stored trials would have had at their commits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ledger import progress
from ledger.errors import counted, warn
from ledger.series.keys import SeriesKeys
from ledger.series.project import Project
from ledger.series.scheme import Scheme
from ledger.series.tree import warn_of

# A trial's `commit_sha` is free text, and a branch's name would resolve to today's commit.
_is_hash = re.compile(r"[0-9a-fA-F]{4,64}").fullmatch


class CaseAtCommit(NamedTuple):
    commit_sha: str
    case_id: str
    file: str | None


class PastIdentities(NamedTuple):
    identities: list[dict[tuple[str, str], str]]
    """For each scheme, by `commit_sha` and `case_id`."""
    revisions: list[str]
    missing: list[str]
    shallow: bool


def past_identities(
    project: Project, schemes: Sequence[Scheme], tried: Iterable[CaseAtCommit], *, bumps: bool
) -> PastIdentities:
    """`tried` is best given in order of time, so that each step changes few files."""
    by_commit: defaultdict[str, list[CaseAtCommit]] = defaultdict(list)
    for each in tried:
        by_commit[each.commit_sha].append(each)
    commits = project.repo.commits(filter(_is_hash, by_commit))
    tree = project.new_tree()
    every_keys = [SeriesKeys(tree, scheme) for scheme in schemes]
    identities: list[dict[tuple[str, str], str]] = [{} for _ in schemes]
    unknown = set()
    walk = project.walk(tree, list(commits.values()), bumps=bumps)
    for done, (spelt, _) in enumerate(zip(commits, walk, strict=True)):
        progress.report("Reading commits", done, len(commits))
        for _, case_id, file in by_commit[spelt]:
            owner = tree.owner(case_id, file)
            for keys, found in zip(every_keys, identities, strict=True):
                if tree.knows(owner) or keys.scheme.by != "files":
                    found[spelt, case_id] = keys.identity(owner)
                else:
                    unknown.add(case_id)
    missing = sorted(by_commit.keys() - commits.keys())
    if commits:
        tree.warn_of_patterns()
    warn_of("case", "left out, since no registry or test file says what they own", unknown)
    shallow = project.repo.is_shallow()
    if missing:
        remedy = "it is a shallow clone: `git fetch --unshallow`" if shallow else "`git fetch`"
        warn(f"this clone lacks {counted(len(missing), 'commit')}; {remedy} may bring more")
    return PastIdentities(identities, list(dict.fromkeys(commits.values())), missing, shallow)
