import pytest

from tests.ci.jobs import Team


@pytest.fixture
def team(tmp_path, monkeypatch):
    return Team(tmp_path, monkeypatch)
