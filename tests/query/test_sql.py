from itertools import pairwise

import attrs
import pytest

from ledger import InputError, NotFoundError, Trial
from tests.stores import append_raw, column, count, trial


def test_every_field_comes_back_from_the_view(book, cli):
    fields = {
        "case_id": 'a\0"\n\u2028\U0001f600',
        "outcome": "failed",
        "params": {"b": "2", "a": "1"},
        "attempt": 2,
        "repetition": 3,
        "retry": 1,
        "cached": True,
        "started_at": "2026-03-01T12:00:00.000001Z",
        "duration_s": 1e-9,
        "scores": {"q": 0.1},
        "counts": {"tp": 2**53},
        "violations": ["loop"],
        "message": "two\nlines",
    }
    trial_id = book.append(Trial(**fields))
    (row,) = cli("sql", "FROM trials", "--format", "json").json
    assert list(row)[:-1] == ["id", "received_at", *attrs.fields_dict(Trial)]
    assert {name: row[name] for name in fields} == fields
    assert (row["id"], row["labels"], list(row["params"])) == (trial_id, {}, ["a", "b"])
    query = "SELECT record FROM records WHERE kind = 'trial'"
    assert cli("sql", query, "--format", "json").json == [{"record": book.get(trial_id)}]


def test_the_views_of_an_empty_store_are_empty(book):
    views = column(book, "SHOW TABLES")
    assert {"trials", "series", "records"} <= set(views)
    assert [column(book, f"SELECT count(*) FROM {view}") for view in views] == [[0]] * len(views)


def test_series_pool_by_case_identity_and_subject(book):
    apart = [
        {"model": "m"},
        {"params": {"os": "mac"}},
        {"series_identity": "x"},
        {"cli_version": "m"},
    ]
    together = [{}, {"labels": {"a": "b"}}, {"branch": "dev"}]
    book.extend(trial(**fields) for fields in apart + together)
    assert column(book, "SELECT graded FROM series ORDER BY 1") == [1, 1, 1, 1, 3]


@pytest.mark.parametrize(
    "query",
    [
        "COPY trials TO 'out.csv'",
        "SELECT 1; SELECT 2",
        "DROP VIEW trials",
        "SET enable_external_access = true",
        "WITH x AS (COPY (SELECT 1) TO '{cache_file}' (USE_TMP_FILE false)) SELECT 1",
        "FROM query('WITH x AS (COPY (SELECT 1) TO ''{cache_file}'') SELECT 1')",
        "FROM read_text('store/ledger.toml')",
        "FROM enable_logging(storage = 'file', storage_path = 'logs')",
        "SELECT nonsense FROM trials",
        "SELECT case_id::INTEGER FROM trials",
        "",
    ],
)
def test_sql_takes_one_select_and_cannot_write(book, cli, tmp_path, query):
    book.append(trial())
    assert count(book) == 1
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    cli("sql", query.format(cache_file=next(tmp_path.rglob("*.parquet"))), code=2)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_an_id_may_be_any_unique_prefix(book, store):
    notes = [{"kind": "note", "v": 1, "n": n} for n in range(600)]
    ids = dict(zip(append_raw(store, *notes), notes, strict=True))
    ordered = sorted(ids)
    shared = next(a[:4] for a, b in pairwise(ordered) if a[:4] == b[:4])
    assert book.get(ordered[0][:12].upper()) == ids[ordered[0]]
    with pytest.raises(InputError, match="ambiguous"):
        book.get(shared)
    with pytest.raises(NotFoundError):
        book.get("0" * 20)
