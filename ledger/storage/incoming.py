"""Let many files into a store at one instant.

They gather in a folder under `.tmp/`, and one rename moves that folder into `log/`. From then
on they count: whoever lists the log and finds the folder first moves its files to their places.
"""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.errors import StoreError
from ledger.records.values import is_whole_id
from ledger.storage.blobs import Blobs
from ledger.storage.files import PendingFile, make_folder, remove, sync_folder, writing
from ledger.storage.layout import TRANSFER_PREFIX, Layout
from ledger.storage.segment import is_segment_name

_ERASE = ".erase"

is_transfer_name = re.compile(re.escape(TRANSFER_PREFIX) + "[0-9a-f]{24}").fullmatch


class IncomingFiles:
    """Segments and blobs that do not count until they `land`. Threads may add them at once."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._folder = layout.temporary / (TRANSFER_PREFIX + os.urandom(12).hex())
        self._names: set[str] = set()
        self._earlier = {path.name: path for path in layout.gathered()}

    def recover(self, name: str) -> Path | None:
        """Take over a file that another transfer has gathered. The caller checks it."""
        if name not in self._earlier:
            return None
        try:
            self._folder.mkdir(exist_ok=True)
            # A link, since that transfer may still be alive.
            os.link(self._earlier[name], self._folder / name)
        except OSError:
            return None
        self._names.add(name)
        return self._folder / name

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        with self._writing():
            pending = PendingFile(self._folder)
        with pending:
            for chunk in chunks:  # outside `_writing`: an error here is the source's
                with self._writing():
                    pending.file.write(chunk)
            with self._writing():
                pending.sync()
                pending.path.replace(self._folder / name)
        self._names.add(name)

    def drop(self, name: str) -> None:
        self._names.discard(name)
        remove(self._folder / name)

    def land(self, erase: Iterable[str]) -> None:
        """Let every file in, and erase these blobs: durable on return, and all or nothing."""
        for blob_id in erase:
            self.drop(blob_id)
            self.add(blob_id + _ERASE, [])
        if not self._names:
            return
        committed = self._layout.log / self._folder.name
        with writing(self._layout.root):
            if not self._names <= {path.name for path in self._folder.iterdir()}:
                raise StoreError(f"{self._folder} lost files during the transfer; try again")
            sync_folder(self._folder)
            make_folder(self._layout.log)
            self._folder.rename(committed)
            sync_folder(self._layout.log)
            finish_transfer(self._layout, committed)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with writing(self._layout.root):
            try:
                yield
            except OSError as error:
                if error.errno == errno.ENOSPC:  # appends need the room more than a second try
                    shutil.rmtree(self._folder, ignore_errors=True)
                raise


def finish_transfer(layout: Layout, folder: Path) -> None:
    """Move a committed transfer's files to their places. Safe to repeat and to race."""
    _check_inside(layout, folder)
    try:
        names = sorted((path.name for path in folder.iterdir()), key=len)  # blobs first
    except FileNotFoundError:
        return
    layout.disturb_listings()
    blobs, changed = Blobs(layout), {layout.log}
    for name in names:
        blob_id = name.removesuffix(_ERASE)
        if is_segment_name(name):
            _move(folder / name, layout.log / name)
        elif is_whole_id(blob_id):
            _check_inside(layout, blobs.path(blob_id).parent)
            if name == blob_id:
                _move(folder / name, blobs.path(blob_id))
                changed.add(blobs.path(blob_id).parent)
            else:
                blobs.erase(blob_id)
    for each in changed:
        sync_folder(each)
    layout.disturb_listings()
    with suppress(FileNotFoundError):
        # Besides the erasures: renaming one link of a file over another leaves both.
        for path in folder.iterdir():
            path.unlink(missing_ok=True)
        folder.rmdir()


def _move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    with suppress(FileNotFoundError):  # another process has moved it
        source.replace(target)


def _check_inside(layout: Layout, folder: Path) -> None:
    """A store may come from anyone, and reading it must change nothing outside it."""
    if any(each.is_symlink() for each in (folder, folder.parent)):
        raise StoreError(f"{layout.root}: a transfer cannot be finished through the link {folder}")
