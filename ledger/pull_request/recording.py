"""Record a review or validation run, with the head and the files that it was made on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

from ledger.errors import InputError, shown, warn
from ledger.git import Repo
from ledger.git.objects import proposed_head
from ledger.ingest.additions import Additions
from ledger.pins.review_runs import KIND, Covered, ValidationRun, as_run
from ledger.query.lookup import Stored
from ledger.query.reader import Reader
from ledger.records.canonical import Record, new_record
from ledger.records.times import now, spell_time
from ledger.records.values import clean_name
from ledger.storage.blobs import blob_record
from ledger.storage.files import file_chunks


@attrs.frozen(kw_only=True)
class Setting:
    """What the caller says of a run."""

    tool: str
    tool_version: str | None = None
    base: str | None = None
    covers: Sequence[str] = ()
    outputs: Sequence[Path] = ()
    keep: bool = False


class Recording:
    """Made before the run, so that it notes the files that the run started from."""

    def __init__(self, reader: Reader, repo: Repo, setting: Setting) -> None:
        self._reader, self._repo, self._setting = reader, repo, setting
        if not (tool := clean_name(setting.tool)):
            raise InputError("tool: expected the name of what was run")
        covered, covers = (
            Covered(repo),
            sorted({each.removeprefix("./") for each in setting.covers}),
        )
        for pattern in covers:
            if not covered.paths([pattern]):
                raise InputError(f"covers: no tracked file fits {shown(pattern)}, from the root")
        self._paths = {file: self._path_of(file) for file in setting.outputs}
        written, head = list(filter(None, self._paths.values())), repo.commit("HEAD")
        tree = covered.digest(covers, written)
        self._record = new_record(
            KIND,
            tool=tool,
            tool_version=clean_name(setting.tool_version or ""),
            head=proposed_head(repo, head),
            base=setting.base and repo.commit(setting.base),
            covers=covers,
            tree=tree,
            uncommitted=tree != Covered(repo, head).digest(covers, written) or None,
        )

    def finish(self, exit_status: int, streams: Mapping[str, Path | bytes] = {}) -> ValidationRun:
        """`streams` are outputs that have no file of the user's, such as `stdout`."""
        additions = Additions()
        outputs = {name: self._output(content, additions) for name, content in streams.items()}
        for file, path in self._paths.items():
            place = {"path": path} if path else {}
            name = path or file.name
            name = file.as_posix() if name in outputs else name
            try:
                outputs[name] = self._output(file, additions) | place
            except OSError as error:
                warn(f"{file}: cannot be read, so it has no hash: {error.strerror}")
                outputs[name] = place
        record = self._record | {"exit_status": exit_status, "recorded_at": spell_time(now())}
        record |= {"outputs": outputs} if outputs else {}
        run_id = additions.record(record)
        self._reader.store.append(additions.land_blobs(self._reader))
        return as_run(Stored(run_id, record), Covered(self._repo))

    def _output(self, content: Path | bytes, additions: Additions) -> Record:
        hashed = blob_record([content] if isinstance(content, bytes) else file_chunks(content))
        if self._setting.keep:
            additions.blob(content)
        return {"sha256": hashed["sha256"], "blake3": hashed["blob"], "size": hashed["size"]}

    def _path_of(self, file: Path) -> str | None:
        with suppress(ValueError):
            return file.resolve().relative_to(self._repo.root.resolve()).as_posix()
        return None
