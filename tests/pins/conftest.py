import pytest

from tests.git.repos import Checkout
from tests.pins.samples import FILES


@pytest.fixture(scope="session")
def first_commit(tmp_path_factory):
    made = Checkout(tmp_path_factory.mktemp("pins"))
    made.first = made.commit(FILES)
    return made


@pytest.fixture
def repo(first_commit, tmp_path, monkeypatch):
    """The working folder: a repository with one commit, `first`, and no ledger."""
    made = first_commit.copy_to(tmp_path / "my répo")
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def rows(repo, cli):
    """Write a document, and give what `ledger pins` says of it."""

    def check(text, *flags, name="docs/notes.md"):
        repo.write({name: text})
        ran = cli("pins", name, "--format", "json", *flags, code=None)
        assert ran.code == any(row["status"] in ("mismatch", "stale") for row in ran.json), ran
        return ran.json

    return check


@pytest.fixture
def found(rows):
    """Each pin's status and target."""
    return lambda *given, **named: [(r["status"], r["target"]) for r in rows(*given, **named)]
