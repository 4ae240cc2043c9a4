"""Each case's identity at one revision, and why it differs at another."""

from typing import Any

from ledger.errors import NotFoundError, shown, suggestion, warn
from ledger.git import Files
from ledger.records.values import clean_name
from ledger.series.keys import BUMP, COMMIT, SeriesKeys, differing
from ledger.series.project import INDEX, WORK_TREE, Project
from ledger.series.scheme import Scheme
from ledger.series.tree import warn_of


def identities(project: Project, scheme: Scheme, ref: str | None) -> list[dict[str, Any]]:
    """By default at the index, or at HEAD where there is none."""
    tree = project.tree(ref or ("HEAD" if project.repo.bare else INDEX))
    keys = SeriesKeys(tree, scheme)
    owners = {case_id: tree.owner(case_id, case_id) for case_id in tree.case_ids()}
    if not owners:
        warn("found no pytest file; name your cases and their files in a --registry")
    tree.warn_of_patterns()
    keys.warn_of_cases(owners.values())
    if ref is None and not project.repo.bare:
        working = SeriesKeys(project.tree(WORK_TREE), scheme)
        moved = (case for case, it in owners.items() if working.identity(it) != keys.identity(it))
        warn_of("case", "with unstaged changes, which --work-tree would include", moved)
    return [{"case_id": case_id, **keys.fields(owner)} for case_id, owner in owners.items()]


def explain(project: Project, scheme: Scheme, case: str, *refs: str) -> dict[str, Any]:
    """What sets a case's identity at the second ref apart from that at the first."""
    case_id = clean_name(case) or ""
    trees = [project.tree(ref) for ref in refs]
    owners = [tree.owner(case_id, case_id.partition("::")[0]) for tree in trees]
    if not any(tree.knows(owner) for tree, owner in zip(trees, owners, strict=True)):
        raise NotFoundError(
            f"the case {shown(case, 200)} is in no registry, and no test file fits its name"
            + suggestion(case_id, trees[-1].case_ids())
        )
    sides: list[dict[str, str]] = []
    files: list[Files] = []
    for tree, owner in zip(trees, owners, strict=True):
        keys = SeriesKeys(tree, scheme)
        basis = keys.basis(owner)
        files.append(basis.own | basis.common | basis.harness)
        sides.append({"revision": tree.revision, **keys.fields(owner)})
    before, after = sides
    bumped = files[0].get(BUMP) != files[1].get(BUMP)
    if bumped:
        files = [each | tree.harness for each, tree in zip(files, trees, strict=True)]
    return {
        "case_id": case_id,
        "scheme": scheme.name,
        "reset": before["series_identity"] != after["series_identity"],
        "bumped": bumped,
        "files": [row for row in file_changes(*files) if row["file"] not in (COMMIT, BUMP)],
        "before": before,
        "after": after,
    }


def file_changes(before: Files, after: Files) -> list[dict[str, str]]:
    kinds = dict.fromkeys(after.keys() - before.keys(), "added")
    kinds |= dict.fromkeys(before.keys() - after.keys(), "removed")
    paths = sorted(differing(before, after))
    return [{"file": path, "change": kinds.get(path, "changed")} for path in paths]
