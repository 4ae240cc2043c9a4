import copy

import pytest

from tests.rules.certify.experiments import Experiment
from tests.stores import built_once


@built_once
def prepared(book):
    return Experiment(book)


@pytest.fixture
def lab(book):
    own = copy.copy(prepared(book))
    own.book = book
    return own
