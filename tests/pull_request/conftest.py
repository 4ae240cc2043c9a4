import pytest

from ledger import Ledger
from tests.commands import run_in_process
from tests.git.repos import Checkout
from tests.stores import trial


class Proposal(Checkout):
    """A repository whose main branch has a store, with the branch `change` checked out."""

    def __init__(self, root):
        super().__init__(root)
        with self.book(create=True) as book:
            self.first_trial = book.append(trial("login"))
            book.append(trial("search", "failed"))
        self.commit({"src/app.py": "1\n", "README.md": "# Shop\n"})
        self.git("checkout", "-b", "change")

    @property
    def store(self):
        return self.root / "store"

    def book(self, **options):
        return Ledger.open(self.store, **options)

    def merge(self, files=None):
        """Make all that is here a part of the base."""
        self.git("branch", "--force", "main", self.commit(files or {}))

    def on_main(self, files):
        self.git("checkout", "main")
        self.commit(files)
        self.git("checkout", "change")

    def run(self, *flags, **options):
        return run_in_process("review", "--base", "main", *flags, **options)

    def review(self, *flags, **options):
        ran = self.run("--format", "json", *flags, code=None, **options)
        assert ran.code == (not ran.json["ok"]), ran
        return ran.json

    def remarks(self, name, *flags, **options):
        """One check's remarks, each as `level: file: message`."""
        found = self.review(*flags, **options)
        (check,) = (each for each in found["checks"] if each["name"] == name)
        assert not found["ok"] or all(each["level"] != "error" for each in check["remarks"])
        return [f"{r['level']}: {r['file'] or ''}: {r['message']}" for r in check["remarks"]]


@pytest.fixture(scope="session")
def fresh_proposal(tmp_path_factory):
    return Proposal(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def pr(fresh_proposal, tmp_path, monkeypatch):
    made = fresh_proposal.copy_to(tmp_path / "shop")
    monkeypatch.chdir(made.root)
    return made
