import duckdb
import pytest

from ledger import Ledger
from tests.rules.gate.histories import on_main, proposed
from tests.stores import append_raw, column, merge_in, trial

RELATIONS = ("lines", "amendments", "retracted", "disputed", "standing", "evidence")


@pytest.mark.slow
def test_a_store_too_large_to_load_gives_the_same_answers(book, store, monkeypatch):
    ids = on_main(book, a="P" * 10, b="P" * 10)
    book.retract(ids[0], reason="an outage")
    merge_in(store, trial("a", run_id="main-1", commit_sha="0001" * 10, branch="main", message="x"))
    proposed(book, a="P", b="F")
    decision, rates = book.gate(), book.rates()
    proposed(book, a="F")
    latest = book.rates()
    assert book._reader.session().tables.are_small
    assert book._reader.session().tables.disputed
    monkeypatch.setattr("ledger.query.tables._MOST_BYTES_TO_LOAD", 0)
    with Ledger.open(store) as large:
        assert large.rates() == latest != rates
        assert (decision.verdict, large.verify().decisions, large.verify().ok) == ("fail", 1, True)


def test_the_schema_is_the_same_with_nothing_to_settle(book):
    def schema():
        session = book._reader.session()
        described = (session.tuples(f"DESCRIBE internal.{name}") for name in RELATIONS)
        return [[row[:2] for row in rows] for rows in described]

    first = book.append(trial())
    settled = schema()
    book.retract(first, reason="wrong")
    assert schema() == settled


def test_the_kinds_of_record_are_known_after_parts_are_merged(book, store):
    for version in range(1, 10):
        append_raw(store, {"kind": "note", "v": version})
        tables = book._reader.session().tables
    assert len(tables.parts) < 9
    assert tables.kinds == {("batch", 1), *(("note", version) for version in range(1, 10))}


def test_sessions_that_are_gone_leave_no_catalog(book):
    catalogs = []
    for _ in range(5):
        book.append(trial())
        catalogs += book._reader.session().column("SELECT count(*) FROM duckdb_databases()")
    assert catalogs[-1] <= catalogs[1]


def test_a_users_query_sees_no_other_session(book):
    book.append(trial())
    book.rates()
    assert column(book, "SELECT DISTINCT table_catalog FROM information_schema.tables") == [
        "memory"
    ]


def test_the_librarys_queries_reach_only_the_cache(book, store):
    book.append(trial())
    with pytest.raises(duckdb.PermissionException):
        book._reader.session().tuples(f"FROM read_text('{store}/ledger.toml')")
