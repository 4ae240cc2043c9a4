from contextlib import closing

import pytest

from ledger.errors import InputError
from ledger.git import Repo
from tests.git.repos import FIRST_SUNDAY, ODD_NAMES, Checkout


def test_it_is_found_from_any_folder_within(checkout, tmp_path):
    checkout.write({"a/b/c": ""})
    repo = Repo.find(checkout.root / "a/b")
    assert (repo.root, repo.bare, repo.head(), repo.branch()) == (
        checkout.root,
        False,
        None,
        "main",
    )
    assert Repo.find(tmp_path) is None
    assert Repo.find(tmp_path / "absent") is None


def test_a_hooks_variables_do_not_redirect_it(checkout, tmp_path, monkeypatch):
    ours, other = checkout.commit({"a": "1"}), Checkout(tmp_path / "other")
    monkeypatch.setenv("GIT_DIR", str(other.root / ".git"))
    assert Repo.find(checkout.root).head() == ours


def test_a_detached_head_has_no_branch(checkout):
    checkout.git("checkout", "--detach", checkout.commit({"a": "1"}))
    assert Repo(checkout.root).branch() is None


def test_only_what_names_a_commit_resolves(checkout):
    head = checkout.commit({"a": "1"})
    checkout.git("tag", "--annotate", "--message=release", "v1")
    blob = checkout.git("rev-parse", "HEAD:a")
    asked = ["v1", head[:8], blob, "f" * 40, "two words", "two\nlines", "--all", ""]
    assert Repo(checkout.root).commits(asked) == {"v1": head, head[:8]: head}


def test_odd_names_are_listed_as_they_are(checkout):
    head = checkout.commit(dict.fromkeys(ODD_NAMES, "text"))
    checkout.git("config", "core.quotePath", "true")
    repo, blob = Repo(checkout.root), checkout.git("rev-parse", f"HEAD:{ODD_NAMES[0]}")
    assert repo.files_at(head) == repo.staged_files() == dict.fromkeys(ODD_NAMES, blob)


def test_changes_add_up_to_each_commit_in_any_order(checkout):
    commits = [
        checkout.commit(files)
        for files in (
            dict.fromkeys(["x", *ODD_NAMES], "1"),
            {},
            {"x": None, "x/now a folder": "1", ODD_NAMES[1]: "2"},
            {ODD_NAMES[4]: None, ":colon": "1"},
        )
    ]
    repo, files = Repo(checkout.root), {}
    route = [commits[index] for index in (0, 1, 2, 3, 3, 0, 2)]
    for commit, changes in zip(route, repo.changes_along(route), strict=True):
        files = {path: blob for path, blob in (files | changes).items() if blob}
        assert files == repo.files_at(commit)


def test_first_parents_leave_out_merged_branches(checkout):
    (first,) = checkout.weekly([{"a": "1"}])
    checkout.git("switch", "--create", "side")
    checkout.commit({"b": "1"})
    checkout.git("switch", "main")
    checkout.git("merge", "--no-ff", "--message=merge", "side")
    repo = Repo(checkout.root)
    with closing(repo.first_parents(repo.head())) as commits:
        assert list(commits)[1:] == [(FIRST_SUNDAY.timestamp(), first)]


def test_a_shallow_clone_says_why_it_lacks_a_commit(checkout, tmp_path):
    old, _ = checkout.weekly([{"a": "1"}, {"a": "2"}])
    shallow = Repo.find(checkout.clone(tmp_path / "shallow", "--depth=1"))
    assert (shallow.is_shallow(), Repo(checkout.root).is_shallow()) == (True, False)
    with pytest.raises(InputError, match="shallow clone"):
        shallow.commit(old)


def test_an_index_in_conflict_is_refused(checkout):
    checkout.commit({"a": "1"})
    checkout.git("switch", "--create", "side")
    checkout.commit({"a": "2"})
    checkout.git("switch", "main")
    checkout.commit({"a": "3"})
    checkout.git("merge", "side", check=False)
    with pytest.raises(InputError, match="a has a merge conflict"):
        Repo(checkout.root).staged_files()
