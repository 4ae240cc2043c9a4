"""A streamed document reads, and fails, just as one that is parsed whole."""

import json
import tracemalloc

import pytest

from ledger import InputError, Ledger, Source
from ledger.sources import large_json
from ledger.sources import source as source_module
from ledger.sources.large_json import LongList
from tests.support import shared

ITEMS = [{"id": n, "é": 'ü},{"id"\ud83d' * (n % 4), "in": [{"id": -1.5e30}] * n} for n in range(6)]
DOCUMENT = {"run": {"n": float("inf"), "items": ITEMS, "text": "ß" * 50}, "flat": [{}] * 30}


def stream(monkeypatch, window):
    monkeypatch.setattr(source_module, "MOST_BYTES_PARSED_WHOLE", 0)
    monkeypatch.setattr(large_json, "WINDOW_BYTES", window)


def read(path, member):
    try:
        return json.dumps(getattr(Source("a.json", path), member), default=list)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("indent", [None, 1])
def test_cuts_and_stray_bytes_read_as_in_a_whole_document(tmp_path, monkeypatch, indent):
    stream(monkeypatch, 32)
    path = tmp_path / "a.json"
    text = json.dumps(DOCUMENT, indent=indent, ensure_ascii=False).replace("\ud83d", r"\ud83d")
    for place in [*range(0, len(text), 11), len(text)]:
        for changed in (text[:place], f"{text[:place]}x{text[place:]}"):
            path.write_text(changed, "utf-8")
            assert read(path, "outline") == read(path, "document")


def test_a_long_list_is_a_sequence(tmp_path, monkeypatch):
    stream(monkeypatch, 32)
    (path := tmp_path / "a.json").write_text(json.dumps(DOCUMENT, indent=1))
    outline = Source("a.json", path).outline
    items = outline["run"]["items"]
    assert isinstance(items, LongList)
    assert [items[index] for index in (3, 0, -1)] == [ITEMS[3], ITEMS[0], ITEMS[-1]]
    assert (len(items), len(outline["flat"])) == (6, 30)


@pytest.mark.parametrize("around", ["[%s]", '{"results":[%s]}', '{"a":{"b":[%s]}}'])
def test_recognising_a_document_does_not_hold_it(book, tmp_path, monkeypatch, around):
    stream(monkeypatch, 4096)
    (path := tmp_path / "a.json").write_text("[{}]")
    with pytest.raises(InputError):
        book.import_files([path])  # loads the formats
    path.write_text(around % ",".join(["{}"] * 100_000))
    tracemalloc.start()
    with pytest.raises(InputError, match="not a result file"):
        book.import_files([path])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * 2**20  # parsed whole, it takes 7 MiB


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_sample_gives_the_same_trials_when_streamed(tmp_path, monkeypatch):
    def imported(book, path):
        try:
            return book.import_files([path], dry_run=True)
        except InputError as error:
            return str(error)

    paths = [path for path in shared("corpus").rglob("*.json") if path.stat().st_size < 2**20]
    with Ledger.open(tmp_path / "store", create=True) as book:
        whole = {path: imported(book, path) for path in paths}
        stream(monkeypatch, 256)
        assert {path: imported(book, path) for path in paths} == whole
    assert sum(not isinstance(each, str) for each in whole.values()) > 10
