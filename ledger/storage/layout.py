"""Where a store is, and what its folder holds."""

import codecs
import glob
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ledger.errors import StoreError
from ledger.storage.files import make_folder, write_durably, writing

FORMAT_VERSION = 1
DEFAULT_NAME = "store"
TRANSFER_PREFIX = ".transfer-"

NEW_SETTINGS = f"# An evidence-ledger store.\nformat = {FORMAT_VERSION}\n"
_GIT_FILES = {
    ".gitattributes": (
        "# Files are named by their hash: git must not convert or merge them.\n"
        "/log/** binary\n/objects/** binary\n"
    ),
    ".gitignore": (
        "/.cache\n/.tmp\n/.pack-token\n/.hints\n"
        "# Whatever the repository ignores elsewhere, it keeps the evidence.\n"
        "!/log/\n!/log/*.jsonl\n!/log/*.jsonl.zst\n!/objects/\n"
    ),
}


def find_store(path: str | os.PathLike[str] | None = None) -> Path:
    """The given path, else `LEDGER_STORE`, else the nearest `store/`, else `./store`."""
    if chosen := path or os.environ.get("LEDGER_STORE"):
        return Path(chosen).expanduser().absolute()
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / DEFAULT_NAME / "ledger.toml").is_file():
            return folder / DEFAULT_NAME
    return here / DEFAULT_NAME


def parse_settings(data: bytes, file: str) -> dict[str, Any]:
    if are_settings_cut(data):
        raise StoreError(
            f"{file}: expected a line such as `format = 1`, but it is empty or cut short; "
            "a pull into this store, or a push to it, writes it again"
        )
    try:
        settings = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise StoreError(f"{file}: cannot be read: {error}") from None
    version = settings.get("format")
    if type(version) is not int or version < 1:
        raise StoreError(f"{file}: expected a line such as `format = 1`")
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{file}: this store has format {version}, and this release reads "
            f"up to format {FORMAT_VERSION}; upgrade evidence-ledger"
        )
    return settings


def are_settings_cut(data: bytes) -> bool:
    """Whether a copy of the settings stopped before it had said anything."""
    kept = data.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"").strip(b"\0 \n")
    return NEW_SETTINGS.rstrip()[:-1].encode().startswith(kept)


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.settings_file = root / "ledger.toml"
        self.log = root / "log"
        self.objects = root / "objects"
        self.cache = root / ".cache"
        self.temporary = root / ".tmp"
        self.pack_token = root / ".pack-token"
        self.hints = root / ".hints"
        self.shallow_mark = root / "shallow.json"

    def exists(self) -> bool:
        return self.settings_file.exists()

    def has_cut_settings(self) -> bool:
        try:
            return are_settings_cut(self.settings_file.read_bytes())
        except OSError:
            return False

    def settings(self) -> dict[str, Any]:
        """The contents of `ledger.toml`, if this release can read the store."""
        try:
            return parse_settings(self.settings_file.read_bytes(), str(self.settings_file))
        except (FileNotFoundError, NotADirectoryError):
            raise StoreError(
                f"no store at {self.root}; `ledger import FILE` or `ledger init` makes one"
            ) from None
        except OSError as error:
            raise StoreError(f"{self.settings_file}: cannot be read: {error}") from None

    def configure(self, table: str, values: Mapping[str, str]) -> None:
        """Set values in one table. Comments and every other line stay as they are."""
        import tomlkit

        self.settings()
        text = self.settings_file.read_bytes().decode("utf-8-sig")
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        document.setdefault(table, tomlkit.table()).update(values)
        edited = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
        with writing(self.root):
            write_durably(self.settings_file, edited.encode(), self.temporary)

    def check_vacant(self) -> None:
        """Refuse to make a store among other files: `store/` is a common name for source code."""
        if self.root.is_file():
            raise StoreError(f"cannot make a store at {self.root}: it is a file")
        ours = {self.log.name, self.objects.name, self.settings_file.name, "lost+found"}
        with suppress(OSError):
            for path in self.root.iterdir():
                if not path.name.startswith(".") and path.name not in ours:
                    raise StoreError(
                        f"cannot make a store at {self.root}: it holds other files, such as "
                        f"{path.name}; choose another folder with --store"
                    )

    def create(self) -> None:
        """Safe to repeat and to race: every maker writes the same bytes."""
        with writing(self.root):
            make_folder(self.log)
            for name, text in _GIT_FILES.items():
                self._add_lines(self.root / name, text.encode())
            write_durably(self.settings_file, NEW_SETTINGS.encode(), self.temporary)

    def gathered(self, name: str = "*") -> list[Path]:
        """Files of that name which transfers, live or killed, hold and have not let in."""
        # Unlike `Path.glob`, this passes over a folder that goes meanwhile.
        found = glob.glob(f"{TRANSFER_PREFIX}*/{name}", root_dir=self.temporary)  # noqa: PTH207
        return [self.temporary / each for each in found]

    def disturb_listings(self) -> None:
        """Make whoever is listing `log/` just now list it again."""
        write_durably(self.pack_token, os.urandom(16).hex().encode(), self.temporary)

    def _add_lines(self, path: Path, lines: bytes) -> None:
        present = path.read_bytes() if path.exists() else b""
        if lines not in present:
            write_durably(path, present + b"\n" + lines if present else lines, self.temporary)
