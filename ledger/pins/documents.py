"""Find the documents that a user names, and hand each to the reader for its kind."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import attrs

from ledger.errors import InputError, shown, warn
from ledger.git import Repo
from ledger.pins.digests import may_hold_digest
from ledger.pins.pin import TEXT_NAME, Pin
from ledger.pins.places import Folder, Place, Scope
from ledger.pins.prose import is_checksum_list, line_pins
from ledger.pins.structured import READERS, MalformedError, json_pins
from ledger.sources.encoding import SNIFF_BYTES, decode, is_binary

MOST_BYTES = 32 * 2**20

_MARKDOWN = (".md", ".markdown", ".mdx", "")
_CHECKSUMS = r"(?:sha\d+|b3|blake3)(?:sums?)?|checksums?|sums"
_SIDECAR = re.compile(rf"(.+)\.(?:{_CHECKSUMS})", re.IGNORECASE).fullmatch
_IGNORED = re.compile(r"pins: ?ignore").search

is_document = re.compile(
    rf"(?:\.(?:md|markdown|mdx|json|ya?ml)|(?:^|[/._-])(?:{_CHECKSUMS})(?:\.txt)?)$", re.IGNORECASE
).search


@attrs.frozen
class Document:
    name: str
    """What the results call it."""
    content: bytes
    path: str | None = None
    """From the root, if it lies below it."""
    is_named: bool = True
    """Whether the user named this very file, and not a folder or a branch that holds it."""


def read_pins(document: Document) -> list[Pin]:
    if is_binary(document.content[:SNIFF_BYTES]):
        if document.is_named:
            raise InputError(f"{document.name}: not text; `ledger pins --write` pins a file")
        return []
    if len(document.content) > MOST_BYTES:
        raise InputError(f"{document.name}: over 32 MiB, which is too large for a document")
    text = decode(document.content).rstrip("\x1a\0")
    if not may_hold_digest(text):
        return []
    ignored = {number for number, line in enumerate(text.split("\n"), 1) if _IGNORED(line)}
    return [pin for pin in _pins(document.name, text) if pin.line not in ignored]


def _pins(name: str, text: str) -> Iterable[Pin]:
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    if read := READERS.get(suffix.removeprefix(".")):
        try:
            return read(text)
        except MalformedError as error:
            pins = [attrs.evolve(pin, bound=False) for pin in line_pins(text, 1)]
            if any(pin.about != "nothing" for pin in pins):
                warn(f"{shown(name, 200)}: {error}; it is read as plain text")
            return pins
    if (sidecar := _SIDECAR(path.name)) and len(text.split()) == 1:
        return [attrs.evolve(pin, names=(sidecar[1],), bound=True) for pin in line_pins(text, 1)]
    if suffix in ("", ".txt") or sidecar:
        if is_checksum_list(text):
            return line_pins(text, 1, exact=True)
        with suppress(MalformedError):
            return json_pins(text)
    if suffix not in _MARKDOWN:
        return line_pins(text, 1)
    from ledger.pins.markdown import markdown_pins  # its parser is slow to import

    return markdown_pins(text)


def starting_folder(paths: Sequence[Path], repo: str | os.PathLike[str] | None) -> Path:
    """`repo`, else the first path's repository, else the working folder if it will serve."""
    if repo is not None:
        return Path(repo)
    if not paths:
        return Path.cwd()
    first = paths[0].absolute()
    own, here = first if first.is_dir() else first.parent, Path.cwd()
    if not own.is_dir() or not first.exists():
        return here
    if Repo.find(own):
        return own
    return here if first.is_relative_to(here) or not first.is_file() or Repo.find(here) else own


def given_documents(
    scope: Scope, paths: Sequence[Path], text: str | bytes | None
) -> Iterator[Document]:
    for path in dict.fromkeys(paths):
        is_from_root = not os.path.lexists(path) and os.path.lexists(scope.root / path)
        yield from _documents_at(scope, scope.root / path if is_from_root else path, path)
    if text is not None:
        yield Document(TEXT_NAME, text.encode(errors="replace") if isinstance(text, str) else text)


def tree_document(place: Place, path: str, name: str, *, is_inside: bool = True) -> Document | None:
    """One that nobody named, so that it is passed over if it cannot be read."""
    content = place.content(path)
    if content is None:
        return None
    size, chunks = content
    if size > MOST_BYTES:
        for _ in chunks:  # git sends the next blob only after this one
            pass
        warn(f"{shown(name, 200)}: over 32 MiB, so its pins are not checked")
        return None
    return Document(name, b"".join(chunks), path if is_inside else None, is_named=False)


def files_below(scope: Scope, folder: Path) -> Iterator[tuple[Place, str, Path]]:
    """Each file's place, its path there, and its path as the user would write it."""
    inner = scope.path_of(folder)
    place = Folder(folder) if inner is None else scope.tree
    start = "" if inner in (None, ".") else f"{inner}/"
    paths = sorted(path for path in place.paths() if path.startswith(start))
    if not paths and place is scope.tree and scope.is_on_disk:
        # git ignores the whole folder, and it was asked for by name.
        paths = [start + path for path in Folder(folder).paths()]
    return ((place, path, folder / path.removeprefix(start)) for path in paths)


def _documents_at(scope: Scope, path: Path, given: Path) -> Iterator[Document]:
    inner = scope.path_of(path)
    if path.is_dir():
        yield from _documents_in(scope, path, given)
        return
    if not os.path.lexists(path) and not scope.is_on_disk:
        for each in filter(None, (inner, given.as_posix())):
            if scope.tree.is_folder(each):
                yield from _documents_in(scope, scope.root / each, given)
                return
            if found := tree_document(scope.tree, each, given.as_posix()):
                yield found
                return
    try:
        with path.open("rb") as opened:
            yield Document(given.as_posix(), opened.read(MOST_BYTES + 1), inner)
    except OSError as error:
        raise InputError(f"{given}: cannot be read: {error.strerror}") from None


def _documents_in(scope: Scope, folder: Path, given: Path) -> Iterator[Document]:
    is_inside = scope.path_of(folder) is not None
    for place, path, file in files_below(scope, folder):
        name = (given / file.relative_to(folder)).as_posix()
        if is_document(path) and (found := tree_document(place, path, name, is_inside=is_inside)):
            yield found
