import subprocess
import sys
from contextlib import closing

import pytest

from ledger.errors import InputError
from ledger.git import Repo
from ledger.git.objects import BlobReader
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


def test_a_folder_is_taken_as_it_is_spelt(tmp_path):
    odd = Checkout(tmp_path / "$HOME")
    head = odd.commit({"a": "1"})
    assert Repo.find(odd.root).head() == head


def test_an_absent_folder_is_not_taken_for_the_current_one(checkout, monkeypatch):
    monkeypatch.chdir(checkout.root)
    with pytest.raises(InputError, match="absent: git status failed: cannot change to"):
        Repo(checkout.root / "absent").run("status")


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_one_process_reads_many_blobs(tmp_path, monkeypatch, algorithm):
    monkeypatch.setenv("GIT_DEFAULT_HASH", algorithm)
    checkout, texts = Checkout(tmp_path / "repo"), {"a": "1\n", "b": "", "c": "x" * 3_000_000}
    repo, head = Repo(checkout.root), checkout.commit(texts)
    assert repo.hash_algorithm() == algorithm
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "a hook's"))
    with closing(BlobReader(repo)) as blobs:
        for path, blob in repo.files_at(head).items():
            size, chunks = blobs.read(blob)
            assert (size, b"".join(chunks).decode()) == (len(texts[path]), texts[path])
            assert blobs.read("f" * len(blob)) is None


def test_a_stream_that_fails_says_why(checkout):
    with pytest.raises(InputError, match="git rev-list failed: bad"):
        list(Repo(checkout.root).first_parents("f" * 40))


def test_without_the_git_program_nothing_is_found_and_commands_say_so(checkout):
    code = "from ledger.git import Repo; print(Repo.find('.')); Repo('.').run('status')"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=checkout.root,
        env={"PATH": str(checkout.root)},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "None\n"
    assert "GitError: .: git cannot be run: it needs a working git on PATH" in done.stderr
    assert "ImportError" not in done.stderr
