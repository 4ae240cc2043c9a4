"""`push` and `pull`."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

import attrs

from ledger.errors import InputError
from ledger.git.scratch import without_credentials
from ledger.ingest.rival_readings import settle_readings
from ledger.query.gaps import conflict_count
from ledger.query.reader import Reader
from ledger.query.selection import parse_since
from ledger.sharing.endpoint import Endpoint
from ledger.sharing.forks import take_trials
from ledger.sharing.mend import mend_remote
from ledger.sharing.remotes import ARTIFACTS, sources_at, target_at
from ledger.sharing.restore import restore_store
from ledger.sharing.sending import send, update_hints
from ledger.sharing.taking import take_all, take_recent
from ledger.sharing.transfer import Pushed

_ARTIFACT_OUTCOMES = ("taken", "known", "empty", "expired", "refused")


@attrs.frozen(kw_only=True)
class Pulled:
    files: int = 0
    """Segments, blobs and result files that came in."""
    batches: int = 0
    """How many were copied as they stood."""
    erased: int = 0
    """Redacted blobs that were deleted here."""
    appended: int = 0
    """Trials that were written anew: a fork's, or those of result files."""
    duplicates: int = 0
    """Such trials that were stored already."""
    conflicts: int = 0
    """If anything came in, how many trials are now in conflict."""
    artifacts: dict[str, int] = attrs.field(factory=dict)
    """How many were `taken`, `known`, `empty`, `expired` and `refused`."""


@attrs.frozen(kw_only=True)
class PullSettings:
    trials_only: bool = False
    origin: str | None = None
    artifact: str | None = None
    since: datetime | str | None = None
    api_url: str | None = None


def push(reader: Reader, remote: str, *, pack: bool, mend: bool, reason: str | None) -> Pushed:
    if reason is not None and not (mend and reason.strip()):
        raise InputError("--reason goes with --mend, and says why what is lost is given up")
    if mend and pack:
        raise InputError("--mend and --pack do not go together: mend first")
    target = target_at(remote)
    if mend:
        mended = mend_remote(reader.store, target, reason)
        update_hints(reader, target)
        return mended
    if pack:
        reader.store.pack(compress=True)
    return send(reader, target, repack=pack)


def pull(reader: Reader, remotes: Sequence[str], settings: PullSettings) -> Pulled:
    repositories = [each for each in remotes if each.startswith(ARTIFACTS)]
    if not remotes:
        raise InputError("name a remote to pull")
    if settings.origin is not None and (not settings.trials_only or repositories):
        raise InputError("--origin goes with --trials-only, and not with artifacts")
    if not repositories and (settings.artifact or settings.api_url):
        raise InputError(f"--artifact and --api-url go with {ARTIFACTS}OWNER/NAME")
    if not repositories and settings.since and settings.trials_only:
        raise InputError("--since does not go with --trials-only, unless for artifacts")
    since = None if settings.since is None else parse_since(settings.since)
    # Beside artifacts, `since` chooses among those alone.
    stores_since = None if repositories else since
    pulled, artifacts = Counter[str](), Counter[str]()
    held_before = _batches(reader)
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        # Every address is opened first, so that a wrong one is found before anything is taken.
        sources = [
            (source, (settings.origin or _name_of(remote)) if settings.trials_only else None)
            for remote in remotes
            if remote not in repositories
            for source in sources_at(remote, Path(scratch), trusted=not settings.trials_only)
        ]
        for source, origin in sources:
            pulled += _pull_store(reader, source, origin, stores_since)
    for repository in repositories:
        artifacts += _backfill(reader, repository, settings, since, pulled)
    reader.store.ensure()
    may_conflict = pulled["files"] and not reader.store.survey().damage
    if may_conflict:
        settle_readings(reader, held_before)
    return Pulled(
        **pulled,
        # Opening a session also warns of them.
        conflicts=conflict_count(reader.session(quiet=True)) if may_conflict else 0,
        artifacts={each: artifacts[each] for each in _ARTIFACT_OUTCOMES} if repositories else {},
    )


def _batches(reader: Reader) -> set[str]:
    return set() if reader.is_empty() else set(reader.store.survey().history.batches)


def _name_of(remote: str) -> str:
    """Its last two parts: the rest of a path is nobody's business."""
    parts = Path(without_credentials(remote)).parts[-2:]
    return "/".join(part for part in parts if part.strip("./\\")) or "unknown"


def _pull_store(
    reader: Reader, source: Endpoint, origin: str | None, since: datetime | None = None
) -> Counter[str]:
    """Counts under the names of `Pulled`'s fields. With an `origin`, the source is not trusted."""
    if origin is not None:
        return take_trials(reader, source, origin)
    restored = restore_store(source, reader.store)
    moved = take_recent(reader.store, source, since) if since else take_all(reader.store, source)
    return Counter(files=moved.files + restored, batches=moved.batches, erased=moved.erased)


def _backfill(
    reader: Reader,
    remote: str,
    settings: PullSettings,
    since: datetime | None,
    pulled: Counter[str],
) -> Counter[str]:
    """Adds what came in to `pulled`, and gives what became of the artifacts."""
    # Late, as these bring in httpx.
    from ledger.forge.addresses import find_repository
    from ledger.forge.client import Client
    from ledger.sharing.backfill import Backfill

    pull_store = partial(_pull_store, reader)
    with Client(find_repository(remote.removeprefix(ARTIFACTS), settings.api_url)) as client:
        job = Backfill(reader, pull_store, client, settings.trials_only, pulled)
        return job.run(settings.artifact or "*", since)
