"""What a pin is held against: a tree, history, the store and a reviewer's folder."""

import os

import pytest

from ledger import InputError, Ledger
from tests.commands import run_installed
from tests.git.repos import Checkout
from tests.pins.samples import FILES, LABELS, REJECTED, RESULT, b3, blob_id, sha
from tests.stores import trial

PATH = "runs/a/result.json"
NAMED, PATHLESS = f"`{PATH}` (`{sha(RESULT)}`)", f"The output has sha256 `{sha(RESULT)[:16]}…`."
UNCOMMITTED = f"| file | SHA-256 |\n|---|---|\n| `g2-oh/result.json` | `{sha(REJECTED)}` |"


def brief(rows):
    return [(row["status"], row["last_true"]) for row in rows]


def test_a_changed_file_names_the_last_commit_at_which_its_pin_was_true(repo, rows):
    last = repo.commit({"other.txt": "x"})
    repo.commit({PATH: "second"})
    repo.commit({PATH: "third"})
    assert brief(rows(f"{NAMED}\n\n{PATHLESS}")) == [("mismatch", last), ("stale", last)]
    assert brief(rows(f"{NAMED}\n\n{PATHLESS}", "--ref", last)) == [("ok", None)] * 2
    assert brief(rows(f"`{PATH}` (`{sha(REJECTED)}`)")) == [("mismatch", None)]


def test_an_uncommitted_edit_counts_unless_a_commit_is_named(repo, rows):
    repo.write({PATH: "edited"})
    assert brief(rows(f"{NAMED}\n\n{PATHLESS}")) == [
        ("mismatch", repo.first),
        ("stale", repo.first),
    ]
    assert brief(rows(NAMED, "--ref", "HEAD")) == [("ok", None)]


def test_the_last_true_commit_is_found_across_a_merge(repo, rows):
    repo.git("checkout", "-b", "side")
    repo.commit({PATH: "on the side"})
    repo.git("checkout", "main")
    last = repo.commit({"other.txt": "x"})
    repo.git("merge", "side", "--no-edit")
    assert brief(rows(NAMED)) == [("mismatch", last)]


def test_a_deleted_file_is_stale_and_a_moved_one_holds(repo, rows, found):
    repo.commit({PATH: None, "moved.json": RESULT})
    assert found(NAMED) == [("ok", "moved.json")]
    last = repo.git("rev-parse", "HEAD")
    repo.commit({"moved.json": None})
    assert brief(rows(NAMED)) == [("stale", last)]


def test_depth_limits_only_the_search_by_content(repo, rows):
    for text in "abc":
        repo.commit({PATH: text})
    both = f"{NAMED}\n\n{PATHLESS}"
    assert [row["status"] for row in rows(both, "--depth", "2")] == ["mismatch", "unchecked"]
    assert [row["status"] for row in rows(both, "--depth", "0")] == ["mismatch", "stale"]


def test_a_shared_base_name_invents_no_mismatch(repo, found):
    repo.commit({"result.json": "at the root"})
    assert found(UNCOMMITTED) == [("missing", "g2-oh/result.json")]
    assert found(f"`result.json` (`{sha(REJECTED)}`)", name="a/b/c.md") == [("unchecked", None)]


def test_only_strict_fails_on_what_cannot_be_checked(repo, cli):
    repo.write({"missing.md": UNCOMMITTED, "unchecked.md": f"Seal `{sha('')}`.", "ok.md": NAMED})
    for name, strictly in (("missing.md", 1), ("unchecked.md", 1), ("ok.md", 0)):
        assert f"1 pin: 1 {name[:-3]}." in cli("pins", name).out
        cli("pins", name, "--strict", code=strictly)
    assert not (repo.root / "store").exists()


def test_an_uncommitted_file_is_checked_in_the_reviewers_folder(found, tmp_path):
    (file := tmp_path / "arms/g2-oh/result.json").parent.mkdir(parents=True)
    file.write_text(REJECTED)
    assert found(UNCOMMITTED, "--root", "../arms") == [("ok", "../arms/g2-oh/result.json")]
    assert found(UNCOMMITTED, "--root", file.parent) == [("ok", str(file))]
    file.write_text("tuned afterwards")
    assert found(UNCOMMITTED, "--root", "../arms") == [("mismatch", "../arms/g2-oh/result.json")]


def test_an_uncommitted_file_is_checked_against_a_stored_blob(repo, found, cli, tmp_path):
    (tmp_path / "result.json").write_text(REJECTED)
    cli("init")
    cli("add", "blob", tmp_path / "result.json")
    blob = f"blob {b3(REJECTED)[:12]}"
    assert found(f"{UNCOMMITTED}\n\nBLAKE3 `{b3(REJECTED)[:16]}…`", "--ref", "HEAD") == [
        ("ok", blob),
        ("ok", blob),
    ]
    (kept,) = (repo.root / "store/objects").glob("*/*")
    kept.chmod(0o644)
    kept.write_text("swapped")
    assert found(UNCOMMITTED) == [("missing", blob)]


def test_a_record_holds_until_it_is_retracted(repo, found):
    with Ledger.open(repo.root / "store", create=True) as book:
        trial_id = book.append(trial())
        assert found(f"See trial `{trial_id[:12]}`.") == [("ok", f"trial {trial_id[:12]}")]
        book.retract(trial_id, reason="the wrong model")
        assert [pin.status for pin in book.pins("docs/notes.md")] == ["stale"]
        with pytest.raises(InputError, match="depth"):
            book.pins("docs/notes.md", depth=-1)


def test_commits(repo, rows):
    repo.git("checkout", "-b", "unmerged")
    unmerged = repo.commit({"side.txt": "x"})
    repo.git("checkout", "main")
    text = f"Commit {repo.first[:7]}, `{repo.first}`, commit `{unmerged[:7]}`, commit 13f0f9f2."
    assert [(row["status"], row["note"]) for row in rows(text)] == [
        ("ok", ""),
        ("ok", ""),
        ("ok", "not in this branch's history"),
        ("unchecked", "no such commit in this clone"),
    ]


def test_ids_of_trees_and_blobs(repo, found):
    text = f"Tree `{repo.git('rev-parse', 'HEAD:data')}`, blob `{blob_id(LABELS)}`."
    assert found(text) == [("ok", "data/"), ("ok", "data/labels.csv")]
    repo.commit({"data/labels.csv": "relabelled"})
    assert [status for status, _ in found(text)] == ["stale", "stale"]


@pytest.mark.parametrize("claim", ["Reviewed head: {}", "Reviewed head {}", "validated on head {}"])
def test_a_reviewed_head_is_stale_once_the_files_move(repo, cli, claim):
    def status(commit):
        text = claim.format(commit).encode()
        (row,) = cli("pins", "-", "--format", "json", stdin=text, code=None).json
        return row["status"]

    assert [status(repo.first), status(repo.first[:7])] == ["ok", "ok"]
    repo.git("commit", "--amend", "--message=reworded")
    assert status(repo.first) == "ok"
    repo.commit({"pushed.txt": "x"})
    assert [status(repo.first), status("13f0f9f2")] == ["stale", "stale"]


def test_committing_the_document_that_names_a_head_does_not_make_it_stale(repo, found):
    repo.commit({"docs/notes.md": (text := f"Reviewed head: {repo.first}")})
    assert found(text) == [("ok", f"commit {repo.first[:12]}")]


def test_line_ends_that_git_converted_are_no_mismatch(repo, found):
    repo.git("config", "core.autocrlf", "true")
    (repo.root / PATH).unlink()
    repo.git("checkout", "--", PATH)
    assert (repo.root / PATH).read_bytes().endswith(b"\r\n")
    assert found(f"{NAMED}\n\n{PATHLESS}") == [("ok", PATH)] * 2


def test_a_git_lfs_pointer_stands_for_its_file(repo, found):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha(REJECTED)}\nsize 13\n"
    repo.commit({"big.bin": pointer})
    text = "\n\n".join(f"`big.bin` (`{each}`)" for each in (sha(REJECTED), b3(REJECTED)))
    assert found(text) == [("ok", "big.bin"), ("unchecked", None)]


@pytest.mark.parametrize("flags", [(), ("--ref", "HEAD"), ("--root", "data")])
def test_no_path_or_link_leads_out_of_the_roots(repo, rows, tmp_path, monkeypatch, flags):
    """The digest is right, so `ok` would show that the file had been read."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "private.txt").write_text(REJECTED)
    (repo.root / ".git/private.txt").write_text(REJECTED)
    links = {
        "data/link.txt": tmp_path / "private.txt",
        "up.txt": "../private.txt",
        "up": "..",
        "inner.txt": ".git/private.txt",
        "loop.txt": "loop.txt",
    }
    for name, target in links.items():
        (repo.root / name).symlink_to(target)
    repo.commit({})
    names = [
        *("../private.txt", "../../private.txt", "~/private.txt", tmp_path / "private.txt"),
        *(".git/private.txt", "up/private.txt", "data/link.txt", "up.txt", "inner.txt", "loop.txt"),
    ]
    listed = rows("".join(f"{sha(REJECTED)}  {name}\n" for name in names), *flags, name="SUMS")
    assert [row["status"] for row in listed] == ["missing"] * len(names)


@pytest.mark.parametrize("flags", [(), ("--ref", "HEAD")])
def test_a_link_within_the_root_is_followed(repo, found, flags):
    (repo.root / "latest.json").symlink_to(PATH)
    repo.commit({})
    assert found(f"`latest.json` (`{sha(RESULT)}`)", *flags) == [("ok", "latest.json")]


def test_a_pipe_is_not_read(repo, found):
    os.mkfifo(repo.root / "pipe.txt")
    assert found(f"`pipe.txt` (`{sha(REJECTED)}`)") == [("missing", "pipe.txt")]


def test_a_folder_of_documents_follows_no_link_out(repo, cli, tmp_path):
    (tmp_path / "private.md").write_text(NAMED)
    repo.write({"docs/a.md": NAMED, "docs/in/SHA256SUMS": f"{sha(RESULT)}  {PATH}\n"})
    repo.write({"docs/code.py": NAMED})
    (repo.root / "docs/b.md").symlink_to(tmp_path / "private.md")
    listed = cli("pins", "docs", "--format", "json").json
    assert [row["file"] for row in listed] == ["docs/a.md", "docs/in/SHA256SUMS"]


def test_a_ref_also_supplies_the_documents_of_a_folder(repo, cli, tmp_path, monkeypatch):
    then = repo.commit({"docs/a.md": NAMED})
    repo.commit({"docs/a.md": None, PATH: "changed"})
    (repo.root / "docs").rmdir()
    bare = repo.clone(tmp_path / "bare.git", "--bare")
    for folder, where in ((repo.root, ()), (tmp_path, ("--repo", bare))):
        monkeypatch.chdir(folder)
        for path in ("docs", "docs/a.md"):
            (row,) = cli("pins", path, *where, "--ref", then, "--format", "json").json
            assert (row["file"], row["status"]) == ("docs/a.md", "ok")


def test_it_needs_no_commit_and_no_repository(cli, tmp_path):
    unborn = Checkout(tmp_path / "unborn")
    unborn.write(FILES | {"a.md": f"{NAMED}\n\n{PATHLESS}"})
    assert "2 ok" in cli("pins", "unborn/a.md").out
    (unborn.root / ".git").rename(tmp_path / "gone")
    assert "2 ok" in cli("pins", "a.md", "--repo", "unborn").out


def test_a_shallow_clone_knows_no_past(repo, cli, tmp_path):
    repo.commit({PATH: "changed", "a.md": f"{NAMED}\n\n{PATHLESS}"})
    clone = repo.clone(tmp_path / "shallow", "--depth=1")
    listed = cli("pins", clone / "a.md", "--format", "json", code=1).json
    assert brief(listed) == [("mismatch", None), ("unchecked", None)]


def test_names_are_utf_8_in_any_locale(repo):
    repo.commit({"café.txt": RESULT, "SUMS": f"{sha(RESULT)}  café.txt\n{sha('')}  absent\n"})
    repo.commit({"café.txt": "changed"})
    legacy = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    listed = run_installed("pins", "SUMS", "--format", "json", env=legacy, code=1).json
    assert [row["status"] for row in listed] == ["mismatch", "missing"]


def test_a_name_that_no_file_can_have_is_missing(found):
    for name in ("a\\ud800.txt", "a\\u0000.txt", "a" * 5000 + ".txt"):
        text = f'{{"path": "{name}", "sha256": "{sha(REJECTED)}"}}'
        assert [status for status, _ in found(text, name="a.json")] == ["missing"]


def test_names_stay_text_in_the_terminal_and_in_csv(repo, cli):
    repo.write({"=cmd().txt": "x", "a\x1b[31m.txt": "x"})
    repo.write({"SUMS": f"{sha(RESULT)}  =cmd().txt\n{sha(REJECTED)}  a\x1b[31m.txt\n"})
    assert "\x1b" not in cli("pins", "SUMS", code=1).out
    assert ",'=cmd().txt," in cli("pins", "SUMS", "--format", "csv", code=1).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.md"], "absent.md: cannot be read"),
        (["image.png"], "image.png: not text"),
        (["data", "--ref", "nowhere"], "no commit is called 'nowhere'"),
        (["data", "--root", "nowhere"], "nowhere: no such folder"),
        (["data", "--store", "nowhere"], "nowhere"),
        (["data", "--as", "bsd"], "go with --write"),
        (["--write", "absent"], "absent: no file to pin"),
        (["--write", "data", "--as", "sri", "--algorithm", "blake3"], "no way to write"),
    ],
)
def test_bad_input(repo, cli, words, message):
    (repo.root / "image.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    assert message in cli("pins", *words, code=2).err
