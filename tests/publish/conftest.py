import pytest

from tests.forge.hub import leave_the_job, serving


@pytest.fixture(autouse=True)
def _no_real_forge(monkeypatch):
    leave_the_job(monkeypatch)


@pytest.fixture
def hub():
    with serving() as served:
        yield served
