"""Write a store as it is kept in `tests/rules/frozen/`: packed, and with nothing disposable."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger import Ledger


@contextmanager
def frozen_store(out: Path) -> Iterator[Ledger]:
    out.mkdir(parents=True)  # fails if it exists, since a frozen store is never written again
    with Ledger.open(out, create=True) as ledger:
        yield ledger
        ledger.pack(compress=True)
    for disposable in (".cache", ".tmp"):
        shutil.rmtree(out / disposable, ignore_errors=True)
    (out / ".pack-token").unlink()
