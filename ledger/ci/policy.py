"""A job's policy. A change gets its base's, so that it cannot loosen the gate that judges it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ledger.ci.summary import Remarks
from ledger.config import Document, Source, load
from ledger.errors import InputError
from ledger.git import Repo
from ledger.git.repo import GitError
from ledger.ingest.ci_systems import Change, Job
from ledger.rules.gate.asking import GatePolicy, gate_policy
from ledger.sources.files import parse_toml

_ORIGIN = "origin"


def job_policy(
    source: Source, keys: Mapping[str, Any], job: Job | None, branch: str, remarks: Remarks
) -> GatePolicy:
    """`keys` win over the file. Where neither names the main branch, the CI system may."""
    keys = {**keys, "method": "rerun"}
    mains = gate_policy(None, **keys).branches
    default_branch = job.default_branch if job else None
    is_unusual = default_branch and default_branch not in mains and not keys.get("branches")
    if default_branch and is_unusual:
        mains = [default_branch]
    change = job.change if job else None
    if not change and branch.startswith("pull/"):
        change = Change(base_branch=None, base_commit=None, queued=False)
    if change and isinstance(source, str | os.PathLike):
        document = _on_base(source, change, mains, remarks)
    else:
        document = load(source)
    if is_unusual and "branches" not in document.values:
        keys |= {"branches": mains}
    return gate_policy(document, **keys)


def _on_base(
    file: str | os.PathLike[str], change: Change, mains: Sequence[str], remarks: Remarks
) -> Document:
    """`mains` are tried as the base, where the CI system does not name it."""
    name = os.fspath(file)
    repo = Repo.find(Path.cwd())
    if repo is None or repo.bare:
        cause = "there is no git checkout from which to read the base's policy"
        remarks.add("warning", f"{cause}, so {name} is used as this job has it")
        return load(file)
    path = _tracked_path(repo, name)
    if path is None:
        return load(file)
    base = _base_commit(repo, change, mains, name)
    content = _content(repo, base, path)
    if content is None:
        if not Path(name).exists():
            raise InputError(f"{name}: no such file, here or on the base ({base[:12]})")
        cause = f"the base ({base[:12]}) has no {path}"
        remarks.add("warning", f"{cause}, so the defaults judge until it is merged")
        return load(None)
    origin = f"{name} on the base ({base[:12]})"
    return Document(parse_toml(content, origin), f"{origin}: ")


def _tracked_path(repo: Repo, name: str) -> str | None:
    """From the checkout's root; `None` for a file outside it, which no change can edit."""
    # The change's own links must not lead us out of the checkout, so the outermost root counts.
    path = Path(os.path.abspath(name))  # noqa: PTH100
    for folder in reversed(path.parents):
        if folder.resolve() == repo.root.resolve():
            return path.relative_to(folder).as_posix()
    return None


def _base_commit(repo: Repo, change: Change, mains: Sequence[str], name: str) -> str:
    if change.base_commit and (found := repo.commits([change.base_commit])):
        return found[change.base_commit]
    branches = [change.base_branch] if change.base_branch else mains
    refs = [f"refs/heads/{each}" for each in branches]
    # With a depth, git would make a whole clone shallow.
    depth = ["--depth=1"] if repo.is_shallow() else []
    complaint = ""
    for ref in filter(None, [change.base_commit, *refs]):
        try:
            repo.run("fetch", "--quiet", "--no-tags", *depth, "--", _ORIGIN, ref)
            return repo.commit("FETCH_HEAD")
        except GitError as error:
            complaint = complaint or error.complaint
    # A checkout that kept no credentials may still have fetched the base.
    tracking = [f"refs/remotes/{_ORIGIN}/{each}" for each in branches]
    for commit in repo.commits(tracking).values():
        return commit
    raise InputError(
        f"{name}: a change is judged by its base's policy, and {' or '.join(branches)} cannot be "
        f"fetched from {_ORIGIN} ({complaint}); fetch it before this step"
    )


def _content(repo: Repo, commit: str, path: str) -> bytes | None:
    """`None` if the commit has no such file."""
    answer = repo.run("cat-file", "--batch", "--follow-symlinks", lines=[f"{commit}:{path}"])
    header, _, content = answer.partition("\n")
    if not header.endswith(" missing") and header.split()[1] == "blob":
        return content.removesuffix("\n").encode(errors="surrogateescape")
    if header.endswith(" missing") and not repo.run("ls-tree", commit, "--", path):
        return None
    raise InputError(
        f"{path}: on the base ({commit[:12]}) it is no file that this clone holds; "
        "if the clone is partial, fetch that file before this step"
    )
