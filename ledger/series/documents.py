"""Read a registry, scheme or manifest, and report all that is wrong with it at once."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.errors import InputError, shown, suggestion
from ledger.storage.files import PendingFile

if TYPE_CHECKING:
    from ledger.sources.source import Source

_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE).search
_WHOLE = re.compile(r"[0-9]{1,9}(\.0)?").fullmatch
_MOST_PROBLEMS = 10


@contextmanager
def text_source(path: Path, encoding: str | None = None) -> Iterator["Source"]:
    """One text file, in UTF-8 however it was saved."""
    from tempfile import TemporaryDirectory

    from ledger.sources.encoding import as_utf8
    from ledger.sources.source import Source

    with TemporaryDirectory() as scratch:
        try:
            source = as_utf8(Source(str(path), path), Path(scratch), encoding)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        yield source


@contextmanager
def replacing(path: Path, content: bytes) -> Iterator[None]:
    """Write a user's file beside itself, and put it in place if the block ends well."""
    target = path.resolve()
    try:
        with PendingFile(target.parent) as pending:
            pending.file.write(content)
            if target.exists():
                pending.path.chmod(target.stat().st_mode)
            pending.sync()
            yield
            pending.land(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def read_document(path: Path) -> "Table":
    """A JSON file if it starts with a brace or is named so, else a TOML file."""
    with text_source(path) as source:
        text = source.path.read_text("utf-8", "replace")
        if conflict := _CONFLICT(text):
            line = text.count("\n", 0, conflict.start()) + 1
            raise source.error(line, "a merge conflict is not resolved")
        if path.suffix.lower() == ".json" or source.head.startswith("{"):
            return Table(source.document, source.name, is_json=True)
    try:
        return Table(tomllib.loads(text), source.name)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise source.error(None, f"not valid TOML: {error}") from None


class Table:
    """Typed access to one table. A wrong value is noted, and reads as the default."""

    def __init__(
        self, values: object, file: str, *, is_json: bool = False, place: str = ""
    ) -> None:
        self.file, self.is_json, self._place = file, is_json, place
        self.values: dict[str, Any] = values if isinstance(values, dict) else {}
        self._problems: list[str] = []
        if not isinstance(values, dict):
            raise InputError(f"{file}: expected names and values, got {shown(values)}")

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                hint = suggestion(key, list(keys)) or f"; expected one of {', '.join(keys)}"
                self.reject(key, f"not a known setting{hint}")

    def text(self, key: str, default: str = "") -> str:
        return str(self._get(key, default, "text", type(self.values.get(key)) is str))

    def choice(self, key: str, *choices: str) -> str:
        """The first choice is the default."""
        expected = " or ".join(map(repr, choices))
        return str(self._get(key, choices[0], expected, self.values.get(key) in choices))

    def whole(self, key: str, default: int, least: int = 0) -> int:
        value = self.values.get(key)
        fits = _WHOLE(str(value)) is not None and float(str(value)) >= least
        return int(float(self._get(key, default, f"a whole number from {least}", fits)))

    def texts(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        """A list of text, or one text."""
        value = self.values.get(key)
        if value and isinstance(value, str):
            return (value,)
        fits = type(value) is list and all(item and type(item) is str for item in value)
        return tuple(self._get(key, default, "a list of text", fits))

    def table(self, key: str) -> "Table":
        values = self._get(key, {}, "names and values", type(self.values.get(key)) is dict)
        inner = Table(values, self.file, place=f"{self._place}{key}.")
        inner._problems = self._problems
        return inner

    def reject(self, key: str, cause: str) -> None:
        self._problems.append(f"{self.file}: {self._place}{key}: {cause}")

    def check(self) -> None:
        """Raise if anything in this document was wrong."""
        if self._problems:
            more = len(self._problems) - _MOST_PROBLEMS
            rest = [f"and {more:,} more"] if more > 0 else []
            raise InputError("\n".join(self._problems[:_MOST_PROBLEMS] + rest))

    def _get(self, key: str, default: object, expected: str, fits: bool) -> Any:
        value = self.values.get(key)
        if value is not None and not fits:
            self.reject(key, f"expected {expected}, got {shown(value)}")
        return value if fits else default
