from pathlib import Path
from random import Random
from unittest import mock

import pytest

from ledger.git.program import Git
from ledger.series.keys import SeriesKeys
from ledger.series.project import Project
from ledger.series.scheme import GSTACK
from tests.git.repos import Checkout, monday_after
from tests.series.samples import FILES, JSON, LISTED, REGISTRY, identities, outcome_line

SCHEMES = ("name", "owned", "inputs", "commit")
PYTEST_FILES = dict.fromkeys(
    ["app.py", "conftest.py", "tests/a/conftest.py", "tests/a/test_a.py", "tests/b/b_test.py"], "1"
)


@pytest.mark.parametrize(
    ("edited", "resetting", "consumed"),
    [
        ("prompts/system.md", ["owned", "inputs", "commit"], True),
        ("prompts/deep/new.md", ["owned", "inputs", "commit"], True),
        ("harness/run.py", ["inputs", "commit"], True),
        ("evals/log in é.txt", ["commit"], False),
    ],
)
def test_what_resets_each_scheme(book, checkout, edited, resetting, consumed):
    commits = checkout.weekly([FILES, {edited: "2"}])
    for scheme in SCHEMES:
        before, after = (
            book.identity(registry="cases.toml", scheme=scheme, ref=ref)[0] for ref in commits
        )
        assert (before["series_identity"] != after["series_identity"]) is (scheme in resetting)
        assert (before["series_fingerprint"] != after["series_fingerprint"]) is consumed


@pytest.mark.parametrize(
    ("edited", "reset"),
    [
        ("app.py", []),
        ("tests/b/b_test.py", ["tests/b/b_test.py"]),
        ("tests/a/conftest.py", ["tests/a/test_a.py"]),
        ("tests/conftest.py", ["tests/a/test_a.py", "tests/b/b_test.py"]),
    ],
)
def test_a_pytest_file_owns_itself_and_the_conftests_above(cli, checkout, edited, reset):
    commits = checkout.weekly([PYTEST_FILES, {edited: "2"}])
    before, after = (cli("identity", "--ref", ref, *JSON).json for ref in commits)
    pairs = list(zip(before, after, strict=True))
    assert [a["case_id"] for a, b in pairs if a["series_identity"] != b["series_identity"]] == reset
    assert all(a["series_fingerprint"] != b["series_fingerprint"] for a, b in pairs)


def test_the_index_the_work_tree_and_a_commit_are_told_apart(cli, checkout):
    checkout.commit(FILES)
    checkout.write({"evals/cart.txt": "staged"})
    checkout.git("add", "--all")
    checkout.write({"evals/cart.txt": "on disk"})
    flags = [("--ref", "HEAD"), ("--index",), ("--work-tree",), ()]
    head, index, disk, default = (identities(cli, *LISTED, *each)["cart"] for each in flags)
    assert len({head, index, disk}) == 3
    assert default == index
    assert "unstaged changes" in cli("identity", *LISTED).err
    assert identities(cli, *LISTED, "--ref", checkout.commit({}))["cart"] == disk


def test_every_kind_of_checkout_gives_the_same_identities(cli, checkout, tmp_path):
    checkout.weekly([FILES, {"README.md": "2"}])
    checkout.git("worktree", "add", "--detach", tmp_path / "linked tree")
    bare = checkout.clone(tmp_path / "bare.git", "--bare")
    shallow = checkout.clone(tmp_path / "shallow", "--depth=1")
    expected = cli("identity", *LISTED, *JSON).json
    for repo in (tmp_path / "linked tree", bare, shallow, "evals"):
        assert cli("identity", *LISTED, "--repo", repo, *JSON).json == expected
    assert "bare" in cli("identity", *LISTED, "--repo", bare, "--work-tree", code=2).err


def test_a_linked_worktree_has_its_own_edits(cli, checkout, tmp_path):
    checkout.commit(FILES)
    checkout.git("worktree", "add", "--detach", tmp_path / "linked")
    (tmp_path / "linked/evals/cart.txt").write_text("2")
    here, there = (
        identities(cli, *LISTED, "--work-tree", "--repo", repo)
        for repo in (".", tmp_path / "linked")
    )
    assert [case for case in here if here[case] != there[case]] == ["cart"]


@pytest.mark.parametrize("pattern", ["data", "data/**", "data/rows.csv"])
def test_a_submodule_stands_for_the_files_within_it(cli, checkout, tmp_path, pattern):
    library = Checkout(tmp_path / "library")
    library.commit({"rows.csv": "1"})
    checkout.write({"cases.toml": f'cases.a.files = ["{pattern}"]\ncases.b.files = ["*.toml"]'})
    before = checkout.add_submodule(library, "data")
    clean = identities(cli, *LISTED, "--work-tree")
    checkout.write({"data/rows.csv": "2"})
    edited = identities(cli, *LISTED, "--work-tree")
    assert [case for case in clean if clean[case] != edited[case]] == ["a"]
    checkout.git("-C", "data", "commit", "--all", "--message=change")
    ran = cli("identity", *LISTED, "--explain", "a", before, checkout.commit({}), *JSON)
    assert ran.json["files"] == [{"file": "data", "change": "changed"}]
    assert cli("identity", *LISTED).err == ""


def test_explain_names_the_files_that_reset_a_case(cli, checkout):
    edits = {"evals/cart.txt": "2", "prompts/system.md": None, "prompts/né w.md": "1"}
    commits = checkout.weekly([FILES, edits | {"harness/run.py": "2"}])
    assert cli("identity", *LISTED, "--explain", "cart", *commits, *JSON).json["files"] == [
        {"file": "evals/cart.txt", "change": "changed"},
        {"file": "prompts/né w.md", "change": "added"},
        {"file": "prompts/system.md", "change": "removed"},
    ]
    kept = cli("identity", *LISTED, "--explain", "login", *commits).out
    assert "login kept" in kept
    assert "fingerprint did" in kept
    assert "'cart'" in cli("identity", *LISTED, "--explain", "carts", *commits, code=2).err


@pytest.mark.parametrize("case", ["tests/a/test_a.py::test_x", "tests.a.test_a.TestB::test_x[1.5]"])
def test_explain_finds_a_pytest_case_by_either_name(cli, checkout, case):
    checkout.commit(PYTEST_FILES)
    checkout.write({"conftest.py": "2", "app.py": "2"})
    found = cli("identity", "--explain", case, "HEAD", ":work-tree", *JSON).json
    assert found["files"] == [{"file": "conftest.py", "change": "changed"}]


def test_dead_patterns_and_empty_cases_get_warnings(cli, checkout):
    checkout.commit(FILES | {"cases.toml": REGISTRY + '[cases.typo]\nfiles = ["evls/*"]'})
    warnings = cli("identity", *LISTED).err
    assert "1 pattern matching no file: 'evls/*'" in warnings
    assert "1 case owning no file under owned" in warnings


def test_a_scheme_file_chooses_among_the_listed_files(cli, checkout):
    commits = checkout.weekly([FILES, {"prompts/system.md": "2"}, {"evals/cart.txt": "2"}])
    Path("mine.toml").write_text('exclude = ["prompts/**"]')
    first, second, third = (
        identities(cli, *LISTED, "--scheme", "mine.toml", "--ref", ref)["cart"] for ref in commits
    )
    assert first == second != third


def test_walking_a_history_gives_what_reading_each_commit_does(checkout):
    random = Random(0)
    paths = ["harness/run.py", "evals/cart.txt", "conftest.py", "test_a.py", "prompts/a.test.ts"]
    paths += ["prompts/SKILL.md.tmpl", "prompts/system.md"]
    edits = [
        {path: random.choice(["1", "2", None]) for path in random.sample(paths, 2)}
        for _ in range(30)
    ]
    commits = checkout.weekly([FILES, *edits])
    project = Project.at(".", None, "cases.toml")
    schemes, walked = project.schemes(SCHEMES + GSTACK), project.new_tree()
    following = [SeriesKeys(walked, scheme) for scheme in schemes]
    for commit in project.walk(walked, commits):
        fresh = project.tree(commit)
        for owner in map(walked.owner, ("cart", "test_a.py::x")):
            expected = [SeriesKeys(fresh, scheme).identity(owner) for scheme in schemes]
            assert [keys.identity(owner) for keys in following] == expected


def test_git_processes_do_not_grow_with_cases_or_revisions(cli, tmp_path):
    def processes(size):
        checkout = Checkout(tmp_path / str(size))
        names = [f"case{number}" for number in range(size)]
        checkout.weekly([dict.fromkeys(names, str(week)) for week in range(size)])
        Path("cases.toml").write_text("".join(f'cases.{n}.files = ["{n}"]\n' for n in names))
        Path("out.jsonl").write_text("\n".join(map(outcome_line, names)))
        checkout.write(dict.fromkeys(names, "edited"))
        with mock.patch.object(Git, "execute", autospec=True, side_effect=Git.execute) as started:
            for words in (
                ("identity",),
                ("stamp", "out.jsonl"),
                ("backtest", "--now", monday_after(size)),
            ):
                cli(*words, *LISTED, "--repo", checkout.root)
        return [call.args[1][1] for call in started.call_args_list]

    few = processes(2)
    assert processes(25) == few
    assert {"ls-tree", "diff-tree"} <= set(few)
