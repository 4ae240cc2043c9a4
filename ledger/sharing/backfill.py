"""Fill in history from the artifacts of past GitHub Actions runs."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import attrs

from ledger import progress
from ledger.errors import InputError, shown, warn
from ledger.forge.artifacts import Artifact, Artifacts, WorkflowRun
from ledger.forge.client import Client
from ledger.ingest.files import Imported, ImportSettings, import_files
from ledger.query import lookup
from ledger.query.reader import Reader
from ledger.records.canonical import new_record
from ledger.records.times import spell_time
from ledger.records.values import clean_name
from ledger.sharing.endpoint import Endpoint, Folder, UnsoundTransferError
from ledger.sharing.remotes import stores_in_archive
from ledger.sources.source import Source
from ledger.storage.store import Store


@attrs.frozen
class Backfill:
    reader: Reader
    pull_store: Callable[[Endpoint, str | None], Counter[str]]
    client: Client
    trials_only: bool
    pulled: Counter[str]
    """What comes in is added here, under the names of `Pulled`'s fields."""

    def run(self, names: str, since: datetime | None) -> Counter[str]:
        """Each artifact is an append of its own, so a back-fill that stops goes on from there.

        Gives how many artifacts were `taken`, `known`, `empty`, `expired` and `refused`.
        """
        found = [] if self.reader.is_empty() else lookup.of_kind(self.reader.session(), "artifact")
        here = self.client.repository.name.lower()
        taken_before = {each.get("number") for _, each in found if each.get("repository") == here}
        artifacts = Artifacts(self.client)
        wanted = [each for each in artifacts.listed(since) if fnmatchcase(each.name, names)]
        tally: Counter[str] = Counter()
        for done, artifact in enumerate(wanted):
            progress.report("Taking artifacts", done, len(wanted))
            outcome = "known" if artifact.id in taken_before else self._try(artifacts, artifact)
            tally[outcome] += 1
        return tally

    def _try(self, artifacts: Artifacts, artifact: Artifact) -> str:
        safe_name = re.sub("[^A-Za-z0-9-]", "_", artifact.name[:60])
        with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
            path = Path(scratch, f"{safe_name}.zip")
            try:
                if artifact.expired:
                    return "expired"
                if artifact.run_id is None:
                    raise InputError("the server does not say which run made it")
                run = artifacts.run(artifact.run_id)
                if run is None or not artifacts.download(artifact, path):
                    return "expired"
                outcome = self._take(artifact, run, path)
            except (InputError, UnsoundTransferError) as error:
                cause = str(error).replace(f"{scratch}/", "")
                warn(f"passed over artifact {artifact.id}, {shown(artifact.name)}: {cause}")
                return "refused"
        record = new_record(
            "artifact",
            repository=self.client.repository.name.lower(),
            number=artifact.id,
            name=clean_name(artifact.name[:200]),
            run_id=str(artifact.run_id),
        )
        self.reader.store.append([record])
        return outcome

    def _take(self, artifact: Artifact, run: WorkflowRun, path: Path) -> str:
        origin = run.origin or (self.client.repository.name if self.trials_only else None)
        if stores := stores_in_archive(Source(path.name, path), path.parent):
            for store in stores:
                self.pulled.update(self.pull_store(store, origin))
        elif origin is None:
            if not (imported := _import(self.reader, artifact, run, path)):
                return "empty"
            self.pulled.update(
                files=len(imported.files),
                appended=imported.appended,
                duplicates=imported.duplicates,
            )
        else:
            # Result files can cite and carry records too, so they go by way of a store apart.
            apart = Store(path.parent / "store", create=True)
            with closing(Reader(apart)) as reader:
                if not _import(reader, artifact, run, path):
                    return "empty"
            self.pulled.update(self.pull_store(Folder(apart, path.name), origin))
        return "taken"


def _import(reader: Reader, artifact: Artifact, run: WorkflowRun, path: Path) -> Imported | None:
    """`None` if it holds no result file."""
    fields: dict[str, Any] = {
        "run_id": artifact.run_id,
        # The server dates only a run's last attempt; what is older is put down to the first.
        "attempt": run.attempt if artifact.created_at >= run.attempt_began else 1,
        "commit_sha": run.commit,
        "branch": run.branch,
        "labels": {"ci": "github", "artifact": artifact.name, "source_branch": run.source_branch},
    }
    try:
        sample = import_files(reader, [path], ImportSettings(fields=fields, dry_run=True)).sample
    except InputError as error:
        if str(error).startswith("found no result file"):
            return None
        raise
    # Trials without a time are ordered by arrival, which would make old runs the newest.
    if not any("started_at" in trial for trial in sample):
        fields["started_at"] = spell_time(artifact.created_at)
    return import_files(reader, [path], ImportSettings(fields=fields))
