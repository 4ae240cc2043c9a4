"""Write a file once: temporary name, fsync, rename, fsync of the folder."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import orjson
from blake3 import blake3

from ledger.errors import StoreError
from ledger.records.canonical import digest

_CHUNK_BYTES = 2**19


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def file_hash(path: Path) -> str:
    hasher = blake3()
    for chunk in file_chunks(path):
        hasher.update(chunk)
    return hasher.hexdigest()


class PendingFile(AbstractContextManager["PendingFile"]):
    """A file under a temporary name. Unless it lands, the end of its block removes it.

    It handles paths as text: `pathlib` would take a sixth of an append's processor time.
    """

    def __init__(self, folder: Path) -> None:
        self._name = f"{folder}/{os.urandom(12).hex()}"
        self._landed = False
        try:
            self.file: BinaryIO = open(self._name, "xb")  # noqa: PTH123, SIM115
        except FileNotFoundError:
            folder.mkdir(parents=True, exist_ok=True)
            self.file = self.path.open("xb")

    @property
    def path(self) -> Path:
        return Path(self._name)

    def flush(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def sync(self) -> None:
        """Make the bytes durable. Closes the file, as Windows cannot rename an open one."""
        if not self.file.closed:
            self.flush()
            self.file.close()

    def land(self, target: Path | str) -> None:
        self.sync()
        try:
            os.replace(self._name, target)  # noqa: PTH105
        except FileNotFoundError:
            # git does not keep empty folders.
            make_folder(Path(target).parent)
            self.path.replace(target)
        self._landed = True
        sync_folder(os.path.dirname(target) or os.curdir)  # noqa: PTH120

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._landed:
            with suppress(OSError):
                self.file.close()
            remove(self.path)


def write_durably(target: Path, data: bytes, temporary_folder: Path) -> None:
    with PendingFile(temporary_folder) as pending:
        pending.file.write(data)
        pending.land(target)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path | str) -> None:
    if os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    """Delete a file if that can be done now; Windows refuses while a reader has it open."""
    with suppress(OSError):
        path.unlink()


@contextmanager
def writing(root: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a `StoreError`."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot write to the store {root}: {error.strerror or error}") from error


def save_checked(target: Path, value: object) -> None:
    """Save disposable JSON behind its own hash, so that damage reads as absence."""
    body = orjson.dumps(value, default=list)
    with PendingFile(target.parent) as pending:
        pending.file.write(digest(body).encode() + body)
        pending.file.close()
        pending.path.replace(target)


def load_checked(path: Path) -> Any:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    return orjson.loads(data[64:]) if digest(data[64:]).encode() == data[:64] else None
