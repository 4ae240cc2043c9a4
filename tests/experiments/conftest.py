from tests.rules.certify.conftest import lab, prepared

__all__ = ["lab", "prepared"]
