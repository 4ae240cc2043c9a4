import pytest

from tests.git.repos import Checkout
from tests.processes import CI_MARKERS


@pytest.fixture
def checkout(tmp_path, store, monkeypatch):
    """An empty repository as the working folder, with the test's store beside it."""
    made = Checkout(tmp_path / "my répo")
    monkeypatch.chdir(made.root)
    monkeypatch.setenv("LEDGER_STORE", str(store))
    for name in CI_MARKERS:
        monkeypatch.delenv(name, raising=False)
    return made
