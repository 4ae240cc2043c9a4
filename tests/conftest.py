import gc
import os
from pathlib import Path
from unittest import mock

import duckdb
import pytest
from hypothesis import settings

from ledger import Ledger
from ledger.query import cache
from ledger.query.engine import Database
from tests.commands import run_in_process

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_configure():
    # Each process that imports numpy would start threads, which spin while they wait for work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    # The tests and their modules last to the end, so the collector need not visit them again.
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    """No test may find this project's own store, or take on the caller's settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEDGER_DEBUG", "1")
    for name in ("LEDGER_STORE", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _no_certificates(request, tmp_path, monkeypatch):
    """Each HTTP client would load them all. Only real programs reach further than loopback."""
    if not request.node.get_closest_marker("programs"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture(scope="session")
def _database(tmp_path_factory):
    """With one thread, since each of pytest's workers has one core."""
    database, connect = Database([Path(tmp_path_factory.getbasetemp().anchor)]), duckdb.connect
    with mock.patch("duckdb.connect", lambda config: connect(config=config | {"threads": 1})):
        database.cursor()
    return database


@pytest.fixture(autouse=True)
def _one_database(_database, monkeypatch):
    """Stores share one DuckDB, since to open one for each command takes a fifth of the time.

    Users' SQL, child processes and the tests under `query/` still open their own.
    """
    monkeypatch.setattr(cache, "Database", lambda folders: _database)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def book(store):
    with Ledger.open(store, create=True) as opened:
        yield opened


@pytest.fixture
def cli():
    """`cli("rates", "--since", "30d")` runs the command in the test's own folder."""
    return run_in_process


@pytest.fixture(scope="session")
def gitea():
    from tests.gitea import running  # late: it brings in httpx

    with running() as address:
        yield address
