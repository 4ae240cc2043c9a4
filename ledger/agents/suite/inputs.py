"""The records that a run's trials cite: its fixtures, prompt and harness."""

from collections.abc import Iterator
from pathlib import Path

import attrs
import orjson

from ledger.agents.harness.adapter import Adapter
from ledger.agents.harness.command import Command
from ledger.agents.harness.opencode import OpenCode
from ledger.agents.suite import oracle
from ledger.agents.suite.fixture import Fixture, read_fixture
from ledger.agents.suite.settings import Suite
from ledger.errors import InputError, shown
from ledger.ingest.additions import Additions
from ledger.ingest.inputs import named_input, restore
from ledger.query import lookup
from ledger.query.reader import Reader
from ledger.query.retractions import retractions_of
from ledger.records.canonical import Record, record_id
from ledger.records.scrub import scrub_prose
from ledger.sources.files import text_source

_NAME_A_HARNESS = "; install OpenCode, or set harness.opencode or harness.command"
_PROJECT_FILES = (
    *("pyproject.toml", "uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "requirements.lock"),
    *("package.json", "package-lock.json"),
)


class Inputs:
    """Made without writing anything, so that a plan leaves the store as it was."""

    def __init__(self, reader: Reader, suite: Suite) -> None:
        self._reader, self._suite, self._additions = reader, suite, Additions()
        folders = suite.fixture_folders()
        self.fixtures = {name: read_fixture(name, folder) for name, folder in folders.items()}
        self.prompt_text = _read_prompt(suite.located(suite.settings.prompt))
        try:
            self.adapter = _adapter(suite)
        except InputError as error:
            is_named = suite.settings.harness.command or suite.settings.harness.opencode
            advice = "" if is_named else _NAME_A_HARNESS
            raise InputError(f"{suite.path}: harness: {error}{advice}") from None
        self.cli_version = self.adapter.version()
        try:
            self.fixture_ids = {name: self._add("fixture", folders[name], name) for name in folders}
            self.prompt_id = self._add("prompt", self.prompt_text.encode(), suite.settings.name)
            self.harness_id = self._additions.record(self._harness())
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
        self._refuse_retracted()

    def store(self) -> None:
        self._reader.store.append(self._additions.land_blobs(self._reader))

    def frozen(self, name: str, scratch: Path) -> Fixture:
        """A copy from the store, so that a trial runs on exactly what it cites."""
        folder = scratch / name
        if not folder.exists():
            record = self._additions.records[self.fixture_ids[name]]
            restore(self._reader.store.blobs, record, folder)
        return attrs.evolve(self.fixtures[name], folder=folder)

    def _add(self, kind: str, content: Path | bytes, name: str) -> str:
        return self._additions.record(named_input(kind, content, name, self._additions))

    def _harness(self) -> Record:
        """The stored harness record of the same content, or else the next version."""
        settings = self._suite.settings
        about = {
            "harness": self.adapter.name,
            "version": self.cli_version,
            "settings": settings.harness.settings,
            "limits": attrs.asdict(settings.limits),
            "oracle": oracle.VERSION,
        }
        text = orjson.dumps(about, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2).decode()
        name = f"{settings.name}/{self.adapter.name}"
        record = named_input("harness", scrub_prose(text).encode(), name, self._additions)
        files = {"harness.json": {"blob": record.pop("text")}}
        for written, path in self._pinned_files():
            if not path.is_file():
                raise InputError(f"{self._suite.path}: harness.files: {shown(written)} is no file")
            key = path.name
            while key in files:
                key = f"_{key}"
            files[key] = {"blob": self._additions.blob(path)}
        known = [] if self._reader.is_empty() else lookup.of_kind(self._reader.session(), "harness")
        earlier = [each.record for each in known if each.record["name"] == record["name"]]
        version = 1 + max((each["version"] for each in earlier), default=0)
        same = (each for each in earlier if each.get("files") == files)
        return next(same, record | {"files": files, "version": version})

    def _pinned_files(self) -> Iterator[tuple[str, Path]]:
        """The files that the suite lists, or else the project files nearest to a command's own."""
        if (listed := self._suite.settings.harness.files) is not None:
            yield from ((each, self._suite.located(each)) for each in listed)
        elif isinstance(self.adapter, Command):
            program, *arguments = self.adapter.files
            script = arguments[0] if arguments else program
            for folder in script.parents:
                found = [folder / name for name in _PROJECT_FILES if (folder / name).is_file()]
                yield from ((path.name, path) for path in found)
                if found or (folder / ".git").exists():
                    return

    def _refuse_retracted(self) -> None:
        if self._reader.is_empty():
            return
        cited = (each for each in self._additions.records.values() if each["kind"] != "blob")
        if retractions := retractions_of(self._reader.session(), map(record_id, cited)):
            raise InputError(
                f"{self._suite.path}: one of its fixtures, its prompt or its harness was retracted;"
                f" change it, or retract {retractions[0].id[:12]} to undo that"
            )


def _read_prompt(path: Path) -> str:
    with text_source(path) as source:
        text = source.path.read_text("utf-8", "replace")
    if source.caveat:
        source.warn(None, f"{source.caveat}; if that is wrong, save the file as UTF-8")
    if not text.strip():
        raise InputError(f"{path}: the prompt is empty")
    return text


def _adapter(suite: Suite) -> Adapter:
    harness = suite.settings.harness
    if harness.command:
        return Command.find(harness.command, folder=suite.path.parent)
    program = harness.opencode
    return OpenCode.find(
        suite.located(program) if program and "/" in program else program, settings=harness.settings
    )
