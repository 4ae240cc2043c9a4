"""Nothing acknowledged is lost, shown with real processes."""

import shutil
import signal
import sys
from collections import Counter
from itertools import count as from_one_on

import pytest

from ledger import Ledger
from tests.commands import LEDGER
from tests.processes import Python
from tests.stores import column, count, trial, write_lines
from tests.support import in_own_mounts

WRITER = """
import sys, time
from ledger import Ledger
from ledger import Trial
for _ in range(5):
    with Ledger.open("store", create=True) as book:
        for _ in range(12):
            print(book.append(Trial(case_id=sys.argv[1], outcome="passed")), flush=True)
            time.sleep(0.04)
"""

READER = """
import os
from ledger import Ledger
seen = set()
while not os.path.exists("stop"):
    with Ledger.open("store", create=True) as book:
        now = [row[0] for row in book.sql("SELECT id FROM trials").fetchall()]
        assert len(now) == len(set(now)) and seen <= set(now)
        assert book.verify().ok
        seen = set(now)
    print(len(seen))
"""

PACKER = """
import os, sys, time
from ledger import Ledger
while not os.path.exists("stop"):
    with Ledger.open("store", create=True) as book:
        done = book.pack(compress=sys.argv[1] == "compress")
    print(done.files_before - done.files_after)
    time.sleep(0.02)
"""

# Dies just before or just after its nth call that changes the disk.
MORTAL = """
import os, signal, sys
from ledger import Ledger
from ledger import Trial
import ledger.storage.store
steps_left = int(sys.argv[1])
def step():
    global steps_left
    steps_left -= 1
    if not steps_left:
        os.kill(os.getpid(), signal.SIGKILL)
def mortal(function):
    def call(*arguments, **options):
        step()
        return function(*arguments, **options)
    return call
os.fsync, os.replace, os.unlink = map(mortal, (os.fsync, os.replace, os.unlink))
ledger.storage.store.PIECE_BYTES = 500
book = Ledger.open(sys.argv[2])
"""
WORKS = {
    "append": """
print(book.append(Trial(case_id="single", outcome="passed")), flush=True)
print(*book.extend(Trial(case_id="chained", outcome="passed") for _ in range(6)), flush=True)
""",
    "pack": "book.pack(); book.pack(compress=True)",
}


def output(process):
    done = process.wait()
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.slow
def test_eight_writers_while_others_query_and_pack(store, tmp_path):
    others = [Python(READER), Python(READER), Python(PACKER, "plain"), Python(PACKER, "compress")]
    try:
        writers = [Python(WRITER, f"writer-{n}") for n in range(8)]
        acknowledged = [each for writer in writers for each in output(writer)]
    finally:
        (tmp_path / "stop").touch()
    first_reader, _, first_packer, _ = map(output, others)
    assert first_reader
    assert any(int(removed) > 0 for removed in first_packer)
    with Ledger.open(store) as book:
        assert len(acknowledged) == 8 * 60
        assert Counter(column(book, "SELECT id FROM trials")) == Counter(acknowledged)
        assert book.verify().ok


@pytest.mark.parametrize("work", WORKS)
@pytest.mark.slow
def test_a_kill_at_any_step_loses_nothing(store, tmp_path, work):
    earlier = []
    for _ in range(3):
        with Ledger.open(store, create=True) as book:
            earlier.append(book.append(trial()))
    for steps in from_one_on(1):
        copy = shutil.copytree(store, tmp_path / f"killed-{steps}")
        process = Python(MORTAL + WORKS[work], steps, copy).wait()
        acknowledged = process.stdout.split()
        with Ledger.open(copy) as book:
            assert book.verify().ok
            cases = dict(book.sql("SELECT id, case_id FROM trials").fetchall())
            assert cases.keys() >= {*earlier, *acknowledged}
            assert Counter(cases.values())["chained"] in (0, 6)
        if process.returncode != -signal.SIGKILL:
            break
    assert process.returncode == 0
    assert steps > 10


@pytest.mark.slow
def test_a_full_disk_loses_nothing(tmp_path):
    rows = ({"case_id": f"case-{n}", "outcome": "passed"} for n in range(2000))
    write_lines(tmp_path / "large.jsonl", *rows)
    (tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=64k tmpfs disk
        export LEDGER_STORE=disk/store
        {LEDGER} init
        {LEDGER} append --case first --outcome passed
        {LEDGER} import large.jsonl 2> import.err || echo $? > import.code
        {sys.executable} -c '
from ledger import Ledger
from ledger import StoreError
from ledger import Trial
book = Ledger.open()
try:
    while True:
        print(book.append(Trial(case_id="more", outcome="passed")))
except StoreError:
    book.close()' > acknowledged
        {LEDGER} pack 2> pack.err || true
        {LEDGER} sql 'SELECT count(*) FROM trials' --format csv > answer
        cp -r disk/store store
    """
    in_own_mounts(script)
    assert (tmp_path / "import.code").read_text() == "2\n"
    for name in ("import.err", "pack.err"):
        assert "No space left on device" in (tmp_path / name).read_text()
    acknowledged = (tmp_path / "acknowledged").read_text().split()
    with Ledger.open(tmp_path / "store") as book:
        assert book.verify().ok
        assert set(column(book, "SELECT id FROM trials WHERE case_id = 'more'")) == {*acknowledged}
        assert count(book) == 1 + len(acknowledged) > 1
    assert (tmp_path / "answer").read_text().split()[1] == str(1 + len(acknowledged))
    assert not list((tmp_path / "store" / ".tmp").iterdir())
