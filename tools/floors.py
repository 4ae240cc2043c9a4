"""The least that a Python program must do for each job: one core, no checks.

Each floor runs as a process of its own, and imports only what it uses.
"""

import os
import sys
import time


def _write_records(records, target: str) -> None:
    import orjson
    from blake3 import blake3

    dumps, sort = orjson.dumps, orjson.OPT_SORT_KEYS
    with open(target, "wb") as out:
        for record in records:
            body = dumps(record, option=sort)
            out.write(b'{"id":"%b","record":%b}\n' % (blake3(body).hexdigest().encode(), body))
        out.flush()
        os.fsync(out.fileno())


def import_lines(source: str, target: str) -> None:
    import orjson

    with open(source, "rb") as lines:
        _write_records(map(orjson.loads, lines), target)


def import_junit(source: str, target: str) -> None:
    from xml.etree.ElementTree import iterparse

    def cases():
        for _, element in iterparse(source):
            if element.tag == "testcase":
                yield {
                    "case_id": f"{element.get('classname')}::{element.get('name')}",
                    "outcome": "passed" if element.find("failure") is None else "failed",
                    "duration_s": float(element.get("time")),
                }
            if element.tag in ("testcase", "testsuite"):
                element.clear()

    _write_records(cases(), target)


def verify(stored: str) -> None:
    import orjson
    from blake3 import blake3

    with open(stored, "rb") as lines:
        if any(orjson.loads(line)["id"] != blake3(line[82:-2]).hexdigest() for line in lines):
            sys.exit("a line does not match its id")


def to_parquet(source: str, target: str) -> None:
    import duckdb

    duckdb.read_json(source).write_parquet(target, compression="zstd")


def rates(parquet: str) -> None:
    import json

    import duckdb

    query = """
        WITH steps AS (
            SELECT *, outcome <> lag(outcome) OVER series AS flipped FROM read_parquet('{}')
            WINDOW series AS (PARTITION BY case_id, series_identity, model ORDER BY started_at)
        ), commits AS (
            SELECT case_id, series_identity, model, commit_sha, count_if(flipped) AS flips,
                   count_if(outcome = 'passed') AS passes, count_if(outcome = 'failed') AS failures
            FROM steps GROUP BY ALL
        )
        SELECT case_id, series_identity, model, sum(passes), sum(failures), sum(flips),
               sum(failures) FILTER (passes > 0)
        FROM commits GROUP BY ALL ORDER BY ALL"""
    print(json.dumps(duckdb.sql(query.format(parquet)).fetchall()))


def durable_files(folder: str, count: str) -> None:
    os.makedirs(folder, exist_ok=True)
    began = time.perf_counter()
    for _ in range(int(count)):
        with open(f"{folder}/new", "wb") as out:
            out.write(bytes(600))
            out.flush()
            os.fsync(out.fileno())
        os.rename(out.name, f"{folder}/{time.time_ns()}")
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
