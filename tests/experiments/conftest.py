from tests.rules.certify.conftest import lab

__all__ = ["lab"]
