"""What holds for every kind of remote."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Ledger, StoreError
from ledger.records.batch import batch_record
from ledger.records.canonical import digest, record_line
from ledger.sharing import transfer
from tests.sharing.bare import BareRemote
from tests.sharing.remotes import append_apart, cases
from tests.stores import append_raw, kept_files, problem_kinds, segments, trial


def names(store):
    return [f"log/{path.name}" for path in segments(store)]


def with_log(book, case, text):
    blob = book.add("blob", text=text)
    book.append(trial(case, artifacts={"log": blob}))
    return blob


def test_only_what_is_missing_travels(cli, book, store, remote):
    with_log(book, "a", "a log")
    assert cli("push", remote.address, "--format", "json").json["files"] == 3
    assert cli("push", remote.address).out == "The remote lacks nothing.\n"
    book.append(trial("b"))
    assert cli("push", remote.address).out == "Sent 1 file.\n"
    assert remote.files("log") == names(store)
    assert cli("pull", remote.address, "--store", "new", "--format", "json").json["files"] == 4
    assert cli("pull", remote.address, "--store", "new").out == "There is nothing new.\n"
    with Ledger.open("new") as clone:
        assert clone.verify() == book.verify()


def test_many_push_at_once_without_pulling(book, another, remote):
    jobs = [another(f"job-{n}") for n in range(8)]
    for n, job in enumerate(jobs):
        with_log(job, f"case-{n}", "the same log")
    with ThreadPoolExecutor(8) as pool:
        assert all(pushed.files for pushed in pool.map(lambda j: j.push(remote.address), jobs))
    book.pull(remote.address)
    assert cases(book) == [f"case-{n}" for n in range(8)]
    assert book.verify().ok


@pytest.mark.parametrize("compress", [False, True])
def test_packing_here_moves_no_history(book, store, remote, compress):
    append_apart(store, "a", "b", "c")
    book.push(remote.address)
    before = remote.files("log")
    book.append(trial("d"))
    (newest,) = set(names(store)) - set(before)
    book.pack(compress=compress)
    packed = names(store)
    assert book.push(remote.address).batches == 1
    assert remote.files("log") == sorted([*before, newest + ".zst" * compress])
    assert (book.pull(remote.address).files, book.push(remote.address).files) == (0, 0)
    assert names(store) == packed


def test_packing_there_brings_no_old_file_back(book, store, another, remote):
    append_apart(store, "a", "b", "c")
    book.push(remote.address)
    keeper = another("keeper")
    keeper.pull(remote.address)
    keeper.append(trial("d"))
    another("late").append(trial("e"))
    another("late").push(remote.address)
    assert keeper.push(remote.address, pack=True).replaced == 3
    packed = remote.files("log")
    assert len(packed) == 2
    assert book.push(remote.address).files == keeper.push(remote.address, pack=True).files == 0
    assert remote.files("log") == packed
    assert book.pull(remote.address).batches == 2
    assert len(names(store)) == 5
    another("new").pull(remote.address)
    assert cases(book) == cases(another("new")) == list("abcde")


def test_a_pull_outlasts_a_pack_of_the_remote(book, store, another, remote, monkeypatch):
    append_apart(store, "a", "b")
    book.push(remote.address)
    shares = transfer._Transfer._shares

    def pack_meanwhile(self, repack):
        monkeypatch.setattr(transfer._Transfer, "_shares", shares)
        book.push(remote.address, pack=True)
        if isinstance(remote, BareRemote):
            remote.git("gc", "--quiet", "--prune=now")  # until then, git serves what was deleted
        return shares(self, repack)

    monkeypatch.setattr(transfer._Transfer, "_shares", pack_meanwhile)
    assert another("new").pull(remote.address).files == 1
    assert cases(another("new")) == ["a", "b"]


def test_a_redacted_blob_leaves_every_copy_for_good(book, another, remote):
    blob = with_log(book, "a", "a secret")
    book.push(remote.address)
    clone, unaware = another("clone"), another("unaware")
    clone.pull(remote.address)
    with_log(unaware, "b", "a secret")
    book.redact(blob, reason="leaked")
    assert book.pull(remote.address).files == 0
    assert book.push(remote.address).erased == 1
    clone.push(remote.address)
    unaware.push(remote.address)
    assert remote.files("objects") == []
    assert clone.pull(remote.address).erased == unaware.pull(remote.address).erased == 1
    another("new").pull(remote.address)
    for each in (book, clone, unaware, another("new")):
        assert not list(each.path.rglob(blob))
        assert each.verify().ok


def test_a_redaction_overtakes_a_blob_on_its_way(book, another, remote, monkeypatch):
    blob, other = with_log(book, "a", "a secret"), another("other")
    other.redact(other.add("blob", text="a secret"), reason="leaked")
    commit = transfer._Transfer._commit

    def redact_meanwhile(*arguments):
        monkeypatch.setattr(transfer._Transfer, "_commit", commit)
        other.push(remote.address)
        return commit(*arguments)

    monkeypatch.setattr(transfer._Transfer, "_commit", redact_meanwhile)
    book.push(remote.address)
    assert remote.files("objects") == []
    other.pull(remote.address)
    assert cases(other) == ["a"]
    assert not list(other.path.rglob(blob))


@pytest.mark.parametrize("folder_name", ["log", "objects"])
def test_a_file_that_does_not_match_its_name_keeps_all_out(cli, book, another, remote, folder_name):
    with_log(book, "a", "a log")
    book.push(remote.address)
    key = remote.files(folder_name)[0]
    remote.write(key, remote.read(key).replace(b"a", b"b", 1))
    clone = another("clone")
    error = cli("pull", remote.address, "--store", clone.path, code=2).err
    assert f"{key} was changed after it was written" in error
    assert kept_files(clone.path) == {}
    remote.delete(key)
    assert book.push(remote.address).files == 1
    clone.pull(remote.address)
    assert clone.verify() == book.verify()


@pytest.mark.parametrize("lost", ["log", "objects"])
def test_a_remote_that_lost_a_file_is_refused(book, store, another, remote, lost):
    book.add("blob", text="a log")
    (first,) = names(store)
    book.append(trial())
    book.push(remote.address)
    remote.delete(first if lost == "log" else remote.files("objects")[0])
    with pytest.raises(StoreError, match=r"lacks|is missing"):
        another("new").pull(remote.address)
    assert kept_files(another("new").path) == {}


def test_a_pull_mends_a_damaged_segment(book, store, remote):
    book.append(trial())
    book.push(remote.address)
    segments(store)[0].write_bytes(b"damaged")
    assert book.pull(remote.address).files == 1
    assert book.verify().ok


def test_a_bad_line_under_a_right_name_is_not_sent(book, store, remote):
    line = b"no record\n"
    batch = batch_record(1, digest(line), [], "2026-01-01T00:00:00.000000Z", more=False)
    data = line + record_line(batch)
    (store / "log" / f"{digest(data)}.jsonl").write_bytes(data)
    with pytest.raises(StoreError, match="does not verify at line 1"):
        book.push(remote.address)
    assert remote.files("log") == []


def test_an_absent_parent_travels_only_with_its_explanation(book, store, another, remote):
    book.append(trial("dropped"))
    (first,), (absent,) = segments(store), book.verify().heads
    book.append(trial("picked"))
    first.unlink()
    with pytest.raises(StoreError, match=f"lacks 1 batch of its history.*{absent}"):
        book.push(remote.address)
    book.acknowledge(absent, reason="cherry-picked")
    book.push(remote.address)
    another("new").pull(remote.address)
    assert another("new").verify().ok


def test_an_unfinished_append_stays_behind(book, store, remote, monkeypatch):
    monkeypatch.setattr("ledger.storage.store.PIECE_BYTES", 300)
    book.extend(trial() for _ in range(3))
    (last,) = (path for path in segments(store) if b'"more"' not in path.read_bytes())
    aside = last.rename(store / ".aside")
    assert book.push(remote.address).files == 0
    aside.rename(last)
    assert book.push(remote.address).files == 3


def test_odd_names_are_passed_over(cli, book, another, remote):
    book.append(trial())
    book.push(remote.address)
    for key in ("log/notes.txt", f"objects/zz/{'0' * 64}", "objects/ab/--help", "hooks/run"):
        remote.write(key, b"odd")
    ran = cli("pull", remote.address, "--store", "new")
    assert (ran.out, "that no store would hold" in ran.err) == ("Took in 1 file.\n", True)
    assert another("new").verify().ok


def test_a_newer_format_is_refused_and_newer_kinds_are_carried(cli, book, store, remote):
    (novel,) = append_raw(store, {"kind": "novel", "v": 9})
    book.push(remote.address)
    cli("pull", remote.address, "--store", "clone")
    assert "novel" in cli("show", novel, "--store", "clone").out
    remote.write("ledger.toml", b"format = 2\n")
    for verb in ("push", "pull"):
        assert "has format 2" in cli(verb, remote.address, code=2).err


def test_a_wrong_address_makes_nothing(cli, book, remote, tmp_path):
    assert "no store at" in cli("pull", remote.address, "--store", "new", code=2).err
    assert not (tmp_path / "new").exists()
    remote.write("report.pdf", b"other")
    assert "holds other files" in cli("push", remote.address, code=2).err


def test_a_conflict_comes_in_with_a_warning(cli, book, another, remote):
    other = another("other")
    wrong = other.append(trial(outcome="failed", run_id="1", retry=0))
    other.push(remote.address)
    book.append(trial(run_id="1", retry=0))
    ran = cli("pull", remote.address, "--format", "json")
    assert (ran.json["conflicts"], "in conflict" in ran.err) == (2, True)
    assert problem_kinds(book) == ["conflict"]
    book.retract(wrong, reason="misreported")
    book.push(remote.address)
    assert other.pull(remote.address).conflicts == 0
    assert other.verify().ok
