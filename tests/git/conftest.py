import pytest

from tests.git.repos import Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "my répo")
