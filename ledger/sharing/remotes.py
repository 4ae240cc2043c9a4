"""From an address that a user gives to the stores that it names."""

import re
from pathlib import Path

from ledger.errors import InputError, StoreError, shown
from ledger.sharing.bucket import Bucket
from ledger.sharing.cloud import CLOUDS
from ledger.sharing.endpoint import AbsentRemoteError, Endpoint, Folder, UnsoundTransferError
from ledger.sharing.git_remote import GIT, GitRemote
from ledger.sources.archives import Unpacker
from ledger.sources.source import Source
from ledger.storage.layout import Layout, parse_settings
from ledger.storage.store import Store

ARTIFACTS = "github:"

_EXPECTED = "a folder, git:REMOTE or a bucket (s3://, gs:// or az://)"
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE).match
# Deep enough for `artifacts/shard-1/store/`.
_SETTINGS_BELOW = ("*/ledger.toml", "*/*/ledger.toml")


def target_at(address: str) -> Endpoint:
    """The remote to push to, which is made if need be."""
    if address.startswith(ARTIFACTS):
        raise InputError(f"{address}: artifacts can only be pulled")
    if address.startswith(GIT):
        return GitRemote(address, create=True)
    if _is_bucket(address):
        return Bucket(address, create=True)
    try:
        return Folder(Store(_path(address), create=True))
    except StoreError as error:
        raise StoreError(str(error).removesuffix(" with --store")) from None


def sources_at(address: str, scratch: Path, *, trusted: bool) -> list[Endpoint]:
    """A git remote, a bucket, a store's folder, or the stores in a folder or an archive."""
    if address.startswith(GIT):
        return [GitRemote(address)]
    if _is_bucket(address):
        return [Bucket(address)]
    path = _path(address)
    if path.is_file():
        found = stores_in_archive(Source(address, path), scratch)
    else:
        below = (file.parent for pattern in _SETTINGS_BELOW for file in path.glob(pattern))
        roots = [path] if Layout(path).exists() else sorted(below)
        found = [Folder(Store(root, cached=trusted)) for root in roots]
    if not found:
        hint = "`ledger import` takes result files" if path.exists() else "`ledger push` makes one"
        raise AbsentRemoteError(f"no store at {path}; {hint}")
    return found


def stores_in_archive(archive: Source, scratch: Path) -> list[Endpoint]:
    """Unpacks into `scratch`, within the limits and under the safe names of any import."""
    try:
        members = list(Unpacker(archive.path.stat().st_size, scratch).unpack(archive))
    except OSError as error:
        raise InputError(f"{archive.name}: cannot be unpacked: {error.strerror}") from None
    found: list[Endpoint] = []
    for each in members:
        if each.path.name == "ledger.toml" and not each.explicit:
            try:
                parse_settings(each.path.read_bytes(), each.name)
            except StoreError as error:
                raise UnsoundTransferError(str(error)) from None
            store = Store(each.path.parent, cached=False)
            found.append(Folder(store, each.name.rpartition("/")[0]))
    return found


def _is_bucket(address: str) -> bool:
    scheme = _SCHEME(address)
    if scheme and scheme[1].lower() not in (*CLOUDS, "file"):
        raise InputError(
            f"expected {_EXPECTED}, got an address that starts {scheme[0]}; "
            "a repository is git:URL, and an S3 server's address goes in AWS_ENDPOINT_URL"
        )
    return bool(scheme and scheme[1].lower() in CLOUDS)


def _path(address: str) -> Path:
    if _SCHEME(address):
        from urllib.request import url2pathname  # late: it brings in http and ssl

        address = url2pathname(address[len("file://") :])
    if not address or "\0" in address:
        raise InputError(f"expected {_EXPECTED}, got {shown(address)}")
    return Path(address).expanduser().absolute()
