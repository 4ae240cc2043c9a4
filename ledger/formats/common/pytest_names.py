"""One case id for a pytest test, whether it comes from JUnit XML, a report log or the plugin."""

import re

from ledger.formats.base import case_name

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def junit_case_id(nodeid: str) -> str:
    """The `classname::name` that `pytest --junitxml` writes for a node id.

    `tests/test_a.py::TestB::test_c[1]` becomes `tests.test_a.TestB::test_c[1]`.
    """
    path, separator, rest = nodeid.partition("::")
    names = [path.replace("/", ".").removesuffix(".py")]
    if separator:
        # Parameters may hold anything, `::` included.
        inner, bracket, parameters = rest.partition("[")
        names += inner.split("::")
        names[-1] += bracket + parameters
    name = _NOT_IN_XML.sub(lambda match: f"#x{ord(match[0]):02X}", names.pop())
    return case_name(".".join(names), name)


def case_id_of(typed: str) -> str:
    """What a person typed for a case, which may be pytest's node id."""
    return junit_case_id(typed) if ".py::" in typed else typed
