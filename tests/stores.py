"""Look into stores, and do to them what merges and forgers do."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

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


def built_once(fill):
    """For a function that fills a book: an empty book gets a copy of what it first wrote."""

    @functools.cache
    def original():
        folder = tempfile.TemporaryDirectory()
        with Ledger.open(Path(folder.name, "store"), create=True) as book:
            result = fill(book)
            book.decisions()  # so that the copies have the query cache too
        return folder, result

    @functools.wraps(fill)
    def fill_from_copy(book):
        if segments(book.path):
            return fill(book)
        folder, result = original()
        shutil.copytree(Path(folder.name, "store"), book.path, dirs_exist_ok=True)
        return result

    return fill_from_copy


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
