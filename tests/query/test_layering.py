"""Only `query/` knows the `internal` schema, so that the cache can change behind it."""

import re

from tests.support import ROOT

NAMES_THE_SCHEMA = re.compile(r"""\binternal"?\.["{$\w]""").search


def test_no_code_outside_query_names_the_internal_schema():
    package = ROOT / "ledger"
    sources = [*package.rglob("*.py"), *package.rglob("*.sql")]
    naming = {each for each in sources if NAMES_THE_SCHEMA(each.read_text("utf-8"))}
    inside = {each for each in naming if each.is_relative_to(package / "query")}
    assert {each.suffix for each in inside} == {".py", ".sql"}
    assert naming - inside == set()
