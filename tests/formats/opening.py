"""Read files through discovery, as an import does."""

import orjson

from ledger.formats.base import ReadOptions
from ledger.formats.registry import identify, read_rows
from ledger.records.trial import clean_fields
from ledger.sources.discovery import open_sources


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def sources(tmp_path, *paths):
    scratch = tmp_path / "scratch"
    scratch.mkdir(exist_ok=True)
    return list(open_sources(paths, scratch))


def trials_at(tmp_path, *paths, **options):
    options = ReadOptions(**options)
    return [
        clean_fields({name: item for name, item in fields.items() if name != "failure_text"})
        for source in sources(tmp_path, *paths)
        if (format := identify(source, None, options))
        for _, fields in read_rows(format, source, options)
    ]


def trials_in(tmp_path, content, name="results", **options):
    return trials_at(tmp_path, write(tmp_path / name, content), **options)


def values(trials, *names):
    """One field of each trial, or a tuple of several. Spelt numbers come back as floats."""
    rows = [tuple(_plain(trial.get(name)) for name in names) for trial in trials]
    return rows if len(names) > 1 else [row[0] for row in rows]


def _plain(value):
    return orjson.loads(orjson.dumps(value))
