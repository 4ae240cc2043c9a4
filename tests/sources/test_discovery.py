import gzip
import io
import os
import tarfile
import zipfile

import pytest

from ledger.errors import InputError
from ledger.formats.base import ReadOptions
from ledger.formats.registry import format_named, identify
from ledger.records.canonical import digest
from ledger.sources import archives
from tests.formats.opening import sources, trials_at, trials_in, values, write

REPORT = '<testsuite name="s"><testcase classname="c" name="n"/></testsuite>\n'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def names(tmp_path, *paths):
    found = sources(tmp_path, *paths)
    return [os.path.relpath(source.name, tmp_path).replace(os.sep, "/") for source in found]


def test_folders_are_walked_in_natural_order_without_foreign_ones(tmp_path):
    for name in ("run-10/a", "run-2/a", ".git/a", "node_modules/a", "env/pyvenv.cfg", "run-2/._a"):
        write(tmp_path / "in" / name, REPORT)
    write(tmp_path / "in/store/ledger.toml", "")
    (tmp_path / "in/run-2/loop").symlink_to(tmp_path / "in")
    expected = ["in/run-2/a", "in/run-10/a"]
    assert names(tmp_path, tmp_path / "in") == expected
    assert names(tmp_path, tmp_path / "in/**/a") == expected
    assert not any(source.explicit for source in sources(tmp_path, tmp_path / "in"))


def test_a_path_given_twice_is_read_once_and_a_copy_twice(tmp_path):
    first, copy = write(tmp_path / "in/a[1].xml", REPORT), write(tmp_path / "in/b.xml", REPORT)
    assert names(tmp_path, first, first, copy.parent) == ["in/a[1].xml", "in/b.xml"]


@pytest.mark.parametrize(("name", "cause"), [("a.xml", "no such file"), ("*.xml", "no file match")])
def test_a_missing_path_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"xml: {cause}"):
        sources(tmp_path, tmp_path / name)


def test_standard_input_may_be_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(REPORT.encode()))))
    assert values(trials_at(tmp_path, "-"), "case_id") == ["c::n"]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no /dev/fd")  # noqa: PTH112
def test_a_pipe_is_read(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, REPORT.encode())
    os.close(writer)
    assert values(trials_at(tmp_path, f"/dev/fd/{reader}"), "case_id") == ["c::n"]
    os.close(reader)


def test_zip_members_keep_their_neighbours_and_stay_in_scratch(tmp_path):
    members = {"d/b.xml": REPORT, "d/a.json": "{}", "../../up.xml": REPORT, "__MACOSX/d/x": "x"}
    members["inner.zip"] = zipped({"c.xml.gz": gzip.compress(REPORT.encode())})
    path = write(tmp_path / "artifact", zipped(members))
    found = sources(tmp_path, path)
    assert [source.filename for source in found] == ["a.json", "b.xml", "c.xml", "up.xml"]
    assert found[2].name == f"{path}/inner.zip/c.xml.gz"
    assert found[1].origin.with_name("a.json").exists()
    assert all(source.path.resolve().is_relative_to(tmp_path / "scratch") for source in found)
    assert found[2].digest == digest(REPORT.encode())


def test_a_tar_gives_its_regular_files(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(write(tmp_path / "r.xml", REPORT), "d/r.xml")
        (tmp_path / "link.xml").symlink_to(tmp_path / "r.xml")
        archive.add(tmp_path / "link.xml", "d/link.xml")
    assert names(tmp_path, tmp_path / "a.tar.gz") == ["a.tar.gz/d/r.xml"]


def test_an_inspect_log_stays_whole(tmp_path):
    content = zipped({"header.json": "{}", "samples/1.json": "{}"})
    (source,) = sources(tmp_path, write(tmp_path / "log.eval", content))
    assert (source.path, source.digest) == (tmp_path / "log.eval", digest(content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"xl/workbook.xml": "<a/>"}), "save the sheet as CSV"),
        (zipped({"a.xml": REPORT})[:-30], "damaged or cut short"),
        (gzip.compress(REPORT.encode())[:-9], "damaged or cut short"),
        (zipped({"a": zipped({"a": zipped({"a": zipped({"a": zipped({})})})})}), "nested over"),
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (b"<project/>", "root <project>.*--from"),
        (b"test,status\na,ok\n", "'test', 'status'.*--map case_id=COLUMN"),
        (b'// note\n{"case_id": "a"}', "other text before it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_named_file_that_cannot_be_used_says_why(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"results.*{cause}"):
        trials_in(tmp_path, content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.xml": data})])
def test_bombs_are_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 2**20)
    with pytest.raises(InputError, match="over the limit"):
        trials_in(tmp_path, pack(b" " * 2**23))
    assert sum(path.stat().st_size for path in (tmp_path / "scratch").rglob("*")) < 2**22


def test_stray_files_in_a_folder_are_passed_over_without_a_word_on_encoding(tmp_path, caplog):
    strays = {
        "shot.png": b"\x89PNG" + bytes(range(256)) * 40,
        "pom.xml": "<project/>",
        "package.json": '{"name": "x"}',
        "tsconfig.json": '{"a": 1, // comment\n}',
        "notes.md": "| case_id | outcome |\n",
        "build.log": b"caf\xe9 \x81\x8d",
        "empty.txt": "",
        "lib.jar": zipped({"TEST-a.xml": REPORT}),
    }
    for name, content in {**strays, "r.xml": REPORT}.items():
        write(tmp_path / "in" / name, content)
    assert len(trials_at(tmp_path, tmp_path / "in")) == 1
    assert "UTF-8" not in caplog.text
    forced = [
        identify(s, format_named("junit"), ReadOptions())
        for s in sources(tmp_path, tmp_path / "in")
    ]
    assert sum(format is not None for format in forced) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("junit.xml", ""),
        ("run.trx", "\0" * 4096),
        ("TEST-a.xml", '<?xml version="1.0"?>\n<testsu'),
        ("a.xml", REPORT[:-8]),
        ("a.json", '[{"case_id": "a", "outcome": "passed"}, {"case'),
        ("report.json", '{"numFailedTe'),
    ],
    ids=lambda value: value[:12].strip("\0"),
)
def test_a_damaged_result_file_in_a_folder_fails(tmp_path, name, content):
    write(tmp_path / "in" / name, content)
    with pytest.raises(InputError, match=name):
        trials_at(tmp_path, tmp_path / "in")
