"""Read a file the way an import does, without a store."""

from collections import Counter

from ledger.formats.base import PromptText, ReadOptions
from ledger.formats.registry import read_rows, recognise
from ledger.records.canonical import digest
from ledger.records.trial import clean_fields, key_hash, trial_line
from ledger.sources.source import Source


def source_of(path):
    return Source(name=path.name, path=path, digest=digest(path.read_bytes()), origin=path)


def read_source(source, expected_format, **options):
    """The file's trials, each checked as the store checks it."""
    format = recognise(source)
    assert format is not None
    assert format.name == expected_format
    trials = []
    for _, fields in read_rows(format, source, ReadOptions(**options)):
        fields.pop("failure_text", None)
        prompt = fields.get("prompt")
        if isinstance(prompt, PromptText):
            fields = {**fields, "prompt": digest(prompt.text.encode())}
        trials.append(clean_fields(fields))
        trial_line(dict(trials[-1]))
    if not format.free_rows:
        assert len(set(map(key_hash, trials))) == len(trials), "two trials share a key"
    return trials


def read(path, expected_format, **options):
    return read_source(source_of(path), expected_format, **options)


def outcomes(trials):
    return Counter(trial["outcome"] for trial in trials)
