"""Which of the files that a case consumes make its identity."""

import os
import tomllib
from pathlib import Path

import attrs

from ledger.errors import InputError, shown, suggestion
from ledger.records.canonical import Record, new_record
from ledger.records.values import clean_name
from ledger.series.documents import Table, read_document

DEFAULT = "owned"
GENERAL = ("name", "owned", "inputs", "commit")
GSTACK = ("gstack-v1", "gstack-v2", "gstack-v2+harness")

_SHIPPED = Path(__file__).with_name("schemes")


@attrs.frozen(kw_only=True)
class Scheme:
    """`docs/series.md` explains each setting."""

    name: str
    by: str
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    marked: tuple[tuple[str, tuple[str, ...]], ...]
    """A file's name, and what is also included in each top-level folder that holds one."""
    globals: str
    harness: str

    def record(self) -> Record:
        settings = attrs.asdict(self) | {"marked": dict(self.marked)}
        return new_record("scheme", **{name: value for name, value in settings.items() if value})


def read_scheme(given: str, folder: Path = Path()) -> Scheme:
    """The shipped scheme of that name, else the file at that path from `folder`."""
    names = [*GENERAL, *GSTACK]
    if given in names:
        text = (_SHIPPED / f"{given}.toml").read_text("utf-8")
        return _scheme(Table(tomllib.loads(text), given), given)
    path = folder / given
    if not path.is_file():
        raise InputError(
            f"scheme: {shown(given, 200)} is neither a file nor one of {', '.join(names)}"
            + suggestion(given, names)
        )
    scheme = _scheme(read_document(path), path.stem)
    if scheme.name in names and scheme != read_scheme(scheme.name):
        raise InputError(f"{path}: name: {scheme.name!r} is a shipped scheme; choose another name")
    return scheme


def scheme_name(given: str | os.PathLike[str]) -> str:
    """The name in a scheme's file. Anything else is a name already."""
    text = os.fspath(given)
    return read_scheme(text).name if text.endswith((".toml", ".json")) else text


def _scheme(document: Table, default_name: str) -> Scheme:
    document.allow(*attrs.fields_dict(Scheme))
    marked = document.table("marked")
    scheme = Scheme(
        name=clean_name(document.text("name")) or clean_name(default_name) or "scheme",
        by=document.choice("by", "files", "commit", "name"),
        include=document.texts("include", ("**",)),
        exclude=document.texts("exclude"),
        marked=tuple((marker, marked.texts(marker)) for marker in sorted(marked.values)),
        globals=document.choice("globals", "never", "listed", "always"),
        harness=document.choice("harness", "version", "files", "none"),
    )
    document.check()
    return scheme
