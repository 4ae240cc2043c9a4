"""Write small synthetic files for the tests of the evaluation formats."""

import json

import pytest

from ledger.errors import InputError
from ledger.formats.registry import recognise
from tests.formats.reading import read, source_of


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1))
    return path


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def column(trials, field):
    return [trial.get(field) for trial in trials]


def format_of(path):
    format = recognise(source_of(path))
    return format and format.name


def assert_cut_file_is_located(path, format):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(InputError, match=rf"^{path.name}: line \d+: not valid JSON"):
        read(path, format)
