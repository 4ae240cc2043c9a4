"""Look into stores, and do to them what merges and forgers do."""

import json
import shutil

from ledger import Ledger, Trial
from ledger.storage.store import Store


def trial(case="login", outcome="passed", **fields):
    return Trial(case_id=case, outcome=outcome, **fields)


def column(book, query):
    return [row[0] for row in book.sql(query).fetchall()]


def count(book, where="true"):
    return column(book, f"SELECT count(*) FROM trials WHERE {where}")[0]


def segments(store):
    return sorted((store / "log").iterdir())


def segment_holding(store, record_id):
    marker = f'{{"id":"{record_id}"'.encode()
    (found,) = (path for path in segments(store) if marker in path.read_bytes())
    return found


def kept_files(store):
    """Everything but what git ignores."""
    files = (path for folder in ("log", "objects") for path in (store / folder).rglob("*"))
    return {path: path.read_bytes() for path in files if path.is_file()}


def merge_in(store, *trials):
    """Append to another store, and take the union of the files, as a git merge does."""
    other = store.with_name(f"other-{len(list(store.parent.iterdir()))}")
    with Ledger.open(other, create=True) as book:
        ids = book.extend(trials)
    shutil.copytree(other / "log", store / "log", dirs_exist_ok=True)
    return ids


def append_raw(store, *records):
    """Append records with right hashes and no other check."""
    return Store(store).append(records)


def write_lines(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def problem_kinds(book, **options):
    return [problem.kind for problem in book.verify(**options).problems]
