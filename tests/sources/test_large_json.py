"""A streamed document reads, and fails, just as one that is parsed whole."""

import json
import tracemalloc

import pytest

from ledger import InputError, Ledger, Source
from ledger.sources import large_json
from ledger.sources.large_json import LongList, LongObject, in_memory
from tests.support import shared

ITEMS = [{"id": n, "é": 'ü},{"id"\ud83d' * (n % 4), "in": [{"id": -1.5e30}] * n} for n in range(6)]
DOCUMENT = {"run": {"n": float("inf"), "items": ITEMS, "text": "ß" * 50}, "flat": [{}] * 30}


def stream(monkeypatch, window, whole=0):
    monkeypatch.setattr(large_json, "MOST_BYTES_PARSED_WHOLE", whole)
    monkeypatch.setattr(large_json, "LONG_BYTES", 2 * window)
    monkeypatch.setattr(large_json, "WINDOW_BYTES", window)


def read(path, member):
    try:
        return json.dumps(getattr(Source("a.json", path), member), default=in_memory)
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
    for index in (3, 0, -1, slice(1, 3)):
        assert json.dumps(items[index], default=in_memory) == json.dumps(ITEMS[index])
    assert (len(items), len(outline["flat"])) == (6, 30)


def test_an_object_stays_in_the_file_only_for_its_own_size(tmp_path, monkeypatch):
    stream(monkeypatch, 32, whole=200)
    members = ", ".join(f'"k{n % 50}": {n}' for n in range(60))
    (path := tmp_path / "a.json").write_text(f'{{"wide": {{{members}}}, "n": 1}}')
    outline = Source("a.json", path).outline
    assert (type(outline), type(wide := outline["wide"])) == (dict, LongObject)
    assert (wide["k3"], wide["k20"], wide.get("n")) == (53, 20, None)


def peak_while(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("around", "item"),
    [
        ("[%s]", "{}"),
        ('{"a":{"b":[%s]}}', "{}"),
        ('{"runs":[{"results":[%s]}]}', "{}"),
        ("{%s}", '"#":[[],[],[],[],[],[],[],[],[],[]]'),
    ],
)
def test_recognising_a_document_does_not_hold_it(book, tmp_path, monkeypatch, around, item):
    def refuse():
        with pytest.raises(InputError, match="not a result file"):
            book.import_files([path])

    stream(monkeypatch, 2048, whole=8192)
    (path := tmp_path / "a.json").write_text("[{}]")
    refuse()  # loads the formats
    items = (item.replace("#", str(n)) for n in range(120_000 // len(item)))
    path.write_text(around % ",".join(items))
    assert peak_while(refuse) < 2 * 2**20 < peak_while(lambda: json.loads(path.read_text()))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_sample_gives_the_same_trials_when_streamed(tmp_path, monkeypatch):
    def imported(book, path):
        try:
            return book.import_files([path], dry_run=True, outputs=True)
        except InputError as error:
            return str(error)

    paths = [path for path in shared("corpus").rglob("*.json") if path.stat().st_size < 2**20]
    with Ledger.open(tmp_path / "store", create=True) as book:
        whole = {path: imported(book, path) for path in paths}
        stream(monkeypatch, 256, whole=1024)
        assert {path: imported(book, path) for path in paths} == whole
    assert sum(not isinstance(each, str) for each in whole.values()) > 10
