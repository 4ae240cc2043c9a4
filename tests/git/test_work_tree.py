import pytest

from ledger.git import Repo
from ledger.git.work_tree import working_files
from tests.git.repos import ODD_NAMES, Checkout


def on_disk(checkout):
    return working_files(Repo(checkout.root), lambda *_: True)


def test_it_gives_what_a_commit_would_hold_and_writes_nothing(checkout):
    settings = {".gitattributes": "*.md text\n", ".gitignore": "ignored\n"}
    checkout.commit(settings | dict.fromkeys(["gone", "kept", *ODD_NAMES], "1"))
    checkout.write({"gone": None, "ignored": "", "new.md": "a\r\n"} | dict.fromkeys(ODD_NAMES, "2"))
    (checkout.root / "link").symlink_to("./nowhere")

    def git_folder():
        return {path: path.stat().st_mtime_ns for path in (checkout.root / ".git").rglob("*")}

    before = git_folder()
    found = on_disk(checkout)
    assert git_folder() == before
    assert found == Repo(checkout.root).files_at(checkout.commit({}))


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_counts(checkout, flag):
    checkout.commit({"a": "1"})
    checkout.git("update-index", flag, "a")
    checkout.write({"a": "2"})
    assert on_disk(checkout) == {"a": checkout.git("hash-object", "a")}


def test_files_outside_a_sparse_checkout_are_unchanged(checkout):
    head = checkout.commit({"in/a": "1", "out/b": "2"})
    checkout.git("sparse-checkout", "set", "in")
    assert not (checkout.root / "out").exists()
    assert on_disk(checkout) == Repo(checkout.root).files_at(head)


def test_a_submodule_is_its_commit_until_it_is_edited(checkout, tmp_path):
    library = Checkout(tmp_path / "library")
    pinned = library.commit({"a": "1"})
    checkout.add_submodule(library, "lib")
    seen = [on_disk(checkout)["lib"]]
    for text in "231":
        checkout.write({"lib/a": text})
        seen.append(on_disk(checkout)["lib"])
    assert seen[0] == seen[-1] == pinned
    assert len(set(seen)) == 3
    checkout.git("submodule", "deinit", "--force", "lib")
    assert on_disk(checkout)["lib"] == pinned
