"""The objects under one prefix of a bucket at any cloud, with failures put into words."""

import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO, Any, NamedTuple

from ledger.errors import InputError, StoreError, shown


class _Cloud(NamedTuple):
    store_class: str
    endpoint_variables: tuple[str, ...]
    """The first that is set holds."""
    sent_variables: tuple[str, ...]
    """Those whose values go into a request as they are."""
    credentials: str
    config: dict[str, Any]


CLOUDS = {
    "s3": _Cloud(
        "S3Store",
        ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
        ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION"),
        "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY",
        # Google's S3 interface, among others, has no bulk delete.
        {"disable_bulk_delete": True},
    ),
    "gs": _Cloud(
        "GCSStore", ("GOOGLE_BASE_URL",), ("GOOGLE_BEARER_TOKEN",), "the GOOGLE_* credentials", {}
    ),
    "az": _Cloud(
        "AzureStore",
        ("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"),
        ("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_TOKEN"),
        "the AZURE_* credentials",
        {},
    ),
}

_is_server = re.compile(r"https?://[^\s/]\S*").fullmatch
_ADDRESS = re.compile(r"([A-Za-z0-9._-]+)(?:/(.*))?").fullmatch
# The library's own limit, 30 s for a whole request, is too short for a segment on a slow line.
_TIMEOUT, _RETRY_FOR, _RETRIES = timedelta(minutes=10), timedelta(minutes=1), 6
_CHUNK_BYTES = 2**20
THREADS = 16


class Objects:
    """obstore takes credentials and the endpoint from each cloud's usual variables."""

    def __init__(self, address: str) -> None:
        scheme, _, place = address.partition("://")
        self._cloud = cloud = CLOUDS[scheme.lower()]
        if not (parts := _ADDRESS(place)):
            raise InputError(f"expected {scheme}://BUCKET/PREFIX, got {shown(address, 200)}")
        try:
            import obstore.store
        except ImportError:
            raise InputError(
                f"{address}: a bucket needs an extra: pip install "
                f"'evidence-ledger[{scheme.lower()}]'"
            ) from None
        self.address = address.rstrip("/")
        endpoint = self._checked_endpoint()
        with self._explaining("cannot be opened", keep_not_found=False):
            self._store: obstore.store.ObjectStore = getattr(obstore.store, cloud.store_class)(
                parts[1],
                prefix=(parts[2] or "").strip("/") or None,
                config=cloud.config,
                client_options={"allow_http": endpoint.startswith("http://"), "timeout": _TIMEOUT},
                retry_config={"max_retries": _RETRIES, "retry_timeout": _RETRY_FOR},
            )

    def listing(self, folder: str = "") -> Iterator[str]:
        return (key for key, _ in self.sizes(folder))

    def sizes(self, folder: str) -> Iterator[tuple[str, int]]:
        with self._explaining("cannot be listed", keep_not_found=False):
            for page in self._store.list(folder or None, chunk_size=1000):
                yield from ((each["path"], each["size"]) for each in page)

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
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(self._delete, keys))

    def _checked_endpoint(self) -> str:
        """obstore panics at a value that no request can hold, so the variables are checked here."""
        for name in self._cloud.sent_variables:
            if not os.getenv(name, "").isprintable():
                raise StoreError(f"{self.address}: {name} holds a line break or the like")
        for name in self._cloud.endpoint_variables:
            if (endpoint := os.getenv(name)) is not None:
                if not _is_server(endpoint):
                    raise StoreError(
                        f"{self.address}: {name}: expected https://HOST or http://HOST"
                    )
                return endpoint
        return ""

    def _delete(self, key: str) -> None:
        # Google and Azure call it an error if the object has gone already; Amazon does not.
        with suppress(FileNotFoundError), self._explaining(f"cannot delete {key}"):
            self._store.delete(key)

    @contextmanager
    def _explaining(self, failure: str, *, keep_not_found: bool = True) -> Iterator[None]:
        from obstore import exceptions

        try:
            yield
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            raise StoreError(
                f"{self.address}: {failure}: {_cause(error)}; check {self._cloud.credentials} "
                "and what they are allowed"
            ) from None
        except (exceptions.BaseError, OSError, ValueError) as error:
            if keep_not_found and isinstance(error, FileNotFoundError):
                raise
            raise StoreError(f"{self.address}: {failure}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """The server's own words if it sent any, without the library's debugging dump."""
    text = str(error).partition("\n\nDebug source")[0]
    if code := re.search(r"<Code>(\w+)</Code>", text):
        message = re.search(r"<Message>([^<\n]*)", text)
        return f"{code[1]}: {message[1].rstrip('.')}" if message else code[1]
    # The query of a URL may hold a shared access signature.
    return " ".join(re.sub(r"\?\S+", "", text).split())[:400]
