"""Write pins in the forms that are read."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ledger.errors import InputError, shown
from ledger.pins.documents import files_below, starting_folder
from ledger.pins.places import Folder, Place, Scope, open_scope
from ledger.render.markdown import code, table

Row = dict[str, str]
"""A `path`, and its digest under the algorithm's name."""

_TITLES = {"sha256": "SHA-256", "sha384": "SHA-384", "sha512": "SHA-512", "blake3": "BLAKE3"}
_KEYS = {name: name for name in _TITLES} | {"git": "blob"}


def make_pins(
    paths: Sequence[Path], algorithm: str, repo: str | os.PathLike[str] | None, ref: str | None
) -> list[Row]:
    with open_scope(starting_folder(paths, repo), ref) as scope:
        return _pins_in(scope, paths, algorithm)


def _pins_in(scope: Scope, paths: Sequence[Path], algorithm: str) -> list[Row]:
    """Paths are from the root, so that the pins hold in any document of the repository."""
    if algorithm not in _KEYS:
        raise InputError(f"algorithm: expected one of {', '.join(_KEYS)}, got {shown(algorithm)}")
    rows = {}
    for given in paths:
        found = {
            name: {"path": name, _KEYS[algorithm]: hashes[algorithm]}
            for place, path, name in _files(scope, given)
            if (hashes := scope.hashes(place, path, [algorithm]))
        }
        if not found:
            raise InputError(f"{given}: no file to pin; a link is followed only within the root")
        rows.update(found)
    return list(rows.values())


def spell_pins(rows: Sequence[Row], form: str) -> str:
    if form not in _FORMS:
        raise InputError(f"form: expected one of {', '.join(_FORMS)}, got {shown(form)}")
    if not rows:
        return ""
    key = next(name for name in rows[0] if name != "path")
    if (form == "sri" and not key.startswith("sha")) or (form == "bsd" and key == "blob"):
        raise InputError(f"the form {form} has no way to write that algorithm")
    return _FORMS[form]([(row["path"], row[key]) for row in rows], key) + "\n"


def _files(scope: Scope, given: Path) -> Iterator[tuple[Place, str, str]]:
    """Each file's place, its path there, and the name to pin it by."""
    file = given if given.exists() or not (scope.root / given).exists() else scope.root / given
    inner = scope.path_of(file)
    if file.is_dir():
        for place, path, outer in files_below(scope, file):
            yield place, path, outer.as_posix() if inner is None else path
    elif inner is None:
        yield Folder(file.parent), file.name, file.name if file.is_absolute() else file.as_posix()
    else:
        yield scope.tree, inner, inner


def _lines(spell: Callable[[str, str, str], str]) -> Callable[[list[tuple[str, str]], str], str]:
    return lambda pins, key: "\n".join(spell(path, digest, key) for path, digest in pins)


def _escaped(line: str) -> str:
    """As coreutils does: a backslash before the line says that its name is escaped."""
    escaped = re.sub(r"[\\\n\r]", lambda found: json.dumps(found[0])[1:-1], line)
    return line if escaped == line else f"\\{escaped}"


def _sri(path: str, digest: str, key: str) -> str:
    return f"- {code(path)}: `{key}-{base64.b64encode(bytes.fromhex(digest)).decode()}`"


def _yaml(pins: list[tuple[str, str]], key: str) -> str:
    import yaml

    rows = [{"path": path, key: digest} for path, digest in pins]
    return yaml.safe_dump(rows, sort_keys=False, allow_unicode=True, width=10_000).rstrip("\n")


_FORMS: dict[str, Callable[[list[tuple[str, str]], str], str]] = {
    "checksums": _lines(lambda path, digest, _: _escaped(f"{digest}  {path}")),
    "bsd": _lines(lambda path, digest, key: _escaped(f"{key.upper()} ({path}) = {digest}")),
    "markdown": lambda pins, key: table(
        ["file", _TITLES.get(key, "git blob")],
        [[code(path), code(digest)] for path, digest in pins],
    ),
    "sri": _lines(_sri),
    "yaml": _yaml,
}
