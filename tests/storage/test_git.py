"""A store that is committed to git."""

import pytest

from ledger import Ledger
from tests.commands import git
from tests.stores import count, problem_kinds, trial


@pytest.fixture
def repository(tmp_path, store):
    git(tmp_path, "init", "-b", "main")
    git(tmp_path, "config", "core.autocrlf", "true")
    (tmp_path / ".gitignore").write_text("log/\n*.jsonl\n")
    Ledger.open(store, create=True).close()
    commit(tmp_path)
    return tmp_path


def commit(repository):
    git(repository, "add", "-A")
    git(repository, "commit", "-m", "Add evidence")
    return git(repository, "rev-parse", "HEAD")


def append_on(repository, branch, *cases, pack=False):
    exists = git(repository, "branch", "--list", branch)
    git(repository, "switch", *([branch] if exists else ["-c", branch, "main"]))
    with Ledger.open(repository / "store") as book:
        for case in cases:
            book.append(trial(case, prompt=book.add("prompt", text=f"{case}\nline two\n")))
        book.rates()
        if pack:
            book.pack()
    return commit(repository)


def test_two_branches_merge_and_clone_with_line_end_conversion(repository):
    append_on(repository, "main", "base")
    append_on(repository, "left", "left")
    append_on(repository, "right", "right", pack=True)
    git(repository, "merge", "left", "-m", "Merge")
    git(repository, "clone", "--config", "core.autocrlf=true", ".", "clone")
    assert b"\r\n" in (repository / "clone/store/ledger.toml").read_bytes()
    with Ledger.open(repository / "clone/store") as book:
        assert (count(book), problem_kinds(book), len(book.verify().heads)) == (3, [], 2)
        book.append(trial())
        assert len(book.verify().heads) == 1
    assert not [name for name in git(repository, "ls-files").split() if ".cache" in name]


def test_the_cache_follows_a_change_of_branch(repository, book):
    append_on(repository, "side", "a", "b")
    assert count(book) == 2
    git(repository, "switch", "main")
    assert count(book) == 0


def test_packs_on_two_branches_are_resolved_by_keeping_every_file(repository, book):
    append_on(repository, "main", "a", "b", "c")
    append_on(repository, "left", "left", pack=True)
    append_on(repository, "right", "right", pack=True)
    git(repository, "merge", "left", "--no-commit", check=False)
    for side in ("left", "right"):
        git(repository, "checkout", side, "--", "store/log")
    assert (count(book), problem_kinds(book)) == (5, [])
    assert book.pack().files_after == 1


def test_a_cherry_pick_warns_and_fails_until_it_is_explained(repository, cli):
    append_on(repository, "side", "left behind")
    picked = append_on(repository, "side", "picked")
    git(repository, "switch", "main")
    git(repository, "cherry-pick", picked)
    assert "lacks 1 batch" in cli("rates").err
    (problem,) = cli("verify", "--format", "json", code=1).json["problems"]
    assert problem["kind"] == "missing_batch"
    why = cli(
        "retract", "--absent", problem["record"][:10], "--reason", "a pick", "--format", "json"
    )
    assert cli("rates").err == ""
    cli("verify")
    cli("retract", why.json["id"], "--reason", "it should be fetched after all")
    cli("verify", code=1)
