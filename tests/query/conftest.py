import pytest


@pytest.fixture(autouse=True)
def _one_database():
    """Here each store opens its own DuckDB, which reaches only its cache."""
