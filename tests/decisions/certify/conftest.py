import pytest

from tests.decisions.certify.experiments import Experiment


@pytest.fixture
def lab(book):
    return Experiment(book)
