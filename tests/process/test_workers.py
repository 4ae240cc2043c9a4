import os
import signal
import subprocess
import sys

import pytest

from ledger import LedgerError
from ledger.process import workers

LARGE = 2**30
# It has no `if __name__ == "__main__"`, and is killed while its workers wait for more.
UNGUARDED_SCRIPT = f"""
import operator, os, signal
from ledger.process import workers

print("started", flush=True)
workers._usable_cores = lambda: 2
results = workers.map_in_order(operator.call, [os.getpid] * 10, {LARGE})
print("in a worker:", next(results) != os.getpid(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_usable_cores", lambda: 2)


def test_workers_neither_run_the_script_again_nor_outlive_it(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    # The workers share its standard error, so this times out unless they exit.
    ended = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=60
    )
    assert (ended.returncode, ended.stderr) == (-signal.SIGKILL, "")
    assert ended.stdout.splitlines() == ["started", "in a worker: True"]


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(LedgerError, match="a worker process was killed"):
        list(workers.map_in_order(os._exit, [1], LARGE))
