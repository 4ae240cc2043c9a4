"""Which of the files that a case consumes make its identity."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal

import attrs

from ledger.config import read_settings
from ledger.errors import InputError, shown, suggestion
from ledger.records.canonical import Record, new_record
from ledger.records.values import clean_name
from ledger.series.settings import SERIES, Text, Texts, read_document

DEFAULT = "owned"
GENERAL = ("name", "owned", "inputs", "commit")
GSTACK = ("gstack-v1", "gstack-v2", "gstack-v2+harness")

_SHIPPED = Path(__file__).with_name("schemes")


@attrs.frozen(kw_only=True)
class Scheme:
    """`docs/series.md` explains each setting."""

    name: Text = ""
    by: Literal["files", "commit", "name"] = "files"
    include: Texts = ("**",)
    exclude: Texts = ()
    marked: dict[Text, Texts] = attrs.field(factory=dict, hash=False)
    """A file's name, and what is also included in each top-level folder that holds one."""
    globals: Literal["never", "listed", "always"] = "never"
    harness: Literal["version", "files", "none"] = "version"

    def record(self) -> Record:
        settings = attrs.asdict(self)
        return new_record("scheme", **{name: value for name, value in settings.items() if value})


def read_scheme(given: str, folder: Path = Path()) -> Scheme:
    """The shipped scheme of that name, else the file at that path from `folder`."""
    names = [*GENERAL, *GSTACK]
    if given in names:
        # These need no checking, which spares most test runs the import of cattrs.
        shipped = tomllib.loads((_SHIPPED / f"{given}.toml").read_text("utf-8"))
        return Scheme(**_with_tuples(shipped))
    path = folder / given
    if not path.is_file():
        raise InputError(
            f"scheme: {shown(given, 200)} is neither a file nor one of {', '.join(names)}"
            + suggestion(given, names)
        )
    scheme = read_settings(Scheme, read_document(path), dialect=SERIES)
    scheme = attrs.evolve(scheme, name=clean_name(scheme.name) or clean_name(path.stem) or "scheme")
    if scheme.name in names and scheme != read_scheme(scheme.name):
        raise InputError(f"{path}: name: {scheme.name!r} is a shipped scheme; choose another name")
    return scheme


def scheme_name(given: str | os.PathLike[str]) -> str:
    """The name in a scheme's file. Anything else is a name already."""
    text = os.fspath(given)
    return read_scheme(text).name if text.endswith((".toml", ".json")) else text


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value
