"""The objects under one prefix of an S3-compatible bucket, with failures put into words."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO

from ledger.errors import InputError, StoreError, shown

_ADDRESS = re.compile(r"s3://([A-Za-z0-9._-]+)(?:/(.*))?", re.IGNORECASE).fullmatch
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
# The library's own limit, 30 s for a whole request, is too short for a segment on a slow line.
_TIMEOUT, _RETRY_FOR, _RETRIES = timedelta(minutes=10), timedelta(minutes=1), 6
_CHUNK_BYTES = 2**20


class Objects:
    """Credentials, the region and the endpoint come from the `AWS_*` variables."""

    def __init__(self, address: str) -> None:
        try:
            from obstore.store import S3Store
        except ImportError:
            raise InputError(
                f"{address}: a bucket needs the s3 extra: pip install 'evidence-ledger[s3]'"
            ) from None
        if not (parts := _ADDRESS(address)):
            raise InputError(f"expected s3://BUCKET/PREFIX, got {shown(address, 200)}")
        self.address = address.rstrip("/")
        endpoint = next((os.environ[name] for name in _ENDPOINT_VARIABLES if os.getenv(name)), "")
        with self._explaining("cannot be opened"):
            self._store = S3Store(
                parts[1],
                prefix=(parts[2] or "").strip("/") or None,
                client_options={"allow_http": endpoint.startswith("http://"), "timeout": _TIMEOUT},
                retry_config={"max_retries": _RETRIES, "retry_timeout": _RETRY_FOR},
            )

    def listing(self, folder: str = "") -> Iterator[str]:
        with self._explaining("cannot be listed", keep_not_found=False):
            for page in self._store.list(folder or None, chunk_size=1000):
                yield from (each["path"] for each in page)

    def size(self, key: str) -> int | None:
        try:
            with self._explaining(f"cannot read {key}"):
                return self._store.head(key)["size"]
        except FileNotFoundError:
            return None

    def read(self, key: str) -> Iterator[bytes]:
        with self._explaining(f"cannot read {key}"):
            yield from map(bytes, self._store.get(key).stream(_CHUNK_BYTES))

    def get(self, key: str) -> bytes | None:
        try:
            return b"".join(self.read(key))
        except FileNotFoundError:
            return None

    def put(self, key: str, content: bytes | IO[bytes]) -> None:
        """A file goes in parts. Either way, the object appears whole or not at all."""
        with self._explaining(f"cannot write {key}", keep_not_found=False):
            self._store.put(key, content, use_multipart=not isinstance(content, bytes))

    def delete(self, keys: Iterable[str]) -> None:
        if listed := list(keys):
            with self._explaining(f"cannot delete {listed[0]}", keep_not_found=False):
                self._store.delete(listed)

    @contextmanager
    def _explaining(self, failure: str, *, keep_not_found: bool = True) -> Iterator[None]:
        from obstore import exceptions

        try:
            yield
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            raise StoreError(
                f"{self.address}: {failure}: {_cause(error)}; check AWS_ACCESS_KEY_ID, "
                "AWS_SECRET_ACCESS_KEY and what they are allowed"
            ) from None
        except (exceptions.BaseError, OSError, ValueError) as error:
            if keep_not_found and isinstance(error, FileNotFoundError):
                raise
            raise StoreError(f"{self.address}: {failure}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """The server's own words if it sent any, without the library's debugging dump."""
    text = str(error).partition("\n\nDebug source")[0]
    if code := re.search(r"<Code>(\w+)</Code>", text):
        message = re.search(r"<Message>([^<]*)</Message>", text)
        return f"{code[1]}: {message[1].rstrip('.')}" if message else code[1]
    return " ".join(text.split())[:400]
