import copy
import shutil

import pytest

from ledger import Ledger
from tests.rules.certify.experiments import Experiment


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    with Ledger.open(tmp_path_factory.mktemp("lab") / "store", create=True) as book:
        return Experiment(book)


@pytest.fixture
def lab(prepared, book, store):
    """Copying the prepared store is quicker than making it again."""
    for folder in ("log", "objects"):
        shutil.copytree(prepared.book.path / folder, store / folder, dirs_exist_ok=True)
    own = copy.copy(prepared)
    own.book = book
    return own
