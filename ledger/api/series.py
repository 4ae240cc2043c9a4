"""Deciding which trials are trials of the same thing."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.api.base import Base, PathLike
from ledger.api.rows import Rows
from ledger.query.selection import Where
from ledger.storage.layout import Layout

if TYPE_CHECKING:
    from ledger.series.project import Project


class StorelessSeriesMethods:
    """What needs a repository and no store.

    `repo` is any folder in the repository, by default the working one. `registry` and `scheme`
    are by default those of the store's settings. A `ref` may also be `:index` or `:work-tree`.
    """

    def identity(
        self,
        *,
        registry: PathLike | None = None,
        scheme: PathLike | None = None,
        repo: PathLike | None = None,
        ref: str | None = None,
    ) -> list[dict[str, Any]]:
        """Each case's identity and fingerprint, by default at the index."""
        from ledger.series.identities import identities

        project = self._project(repo, registry)
        return Rows(identities(project, project.scheme(scheme), ref))

    def explain_identity(
        self,
        case: str,
        before: str,
        after: str,
        *,
        registry: PathLike | None = None,
        scheme: PathLike | None = None,
        repo: PathLike | None = None,
    ) -> dict[str, Any]:
        """Whether a case's identity was `reset` between two refs, and by which `files`."""
        from ledger.series.identities import explain

        project = self._project(repo, registry)
        return explain(project, project.scheme(scheme), case, before, after)

    def stamp(
        self,
        file: PathLike,
        *,
        registry: PathLike | None = None,
        scheme: PathLike | None = None,
        repo: PathLike | None = None,
        ref: str | None = None,
    ) -> int:
        """Stamp a trial-outcomes file in place, by default from the work tree; count its trials."""
        from ledger.series.gstack_outcomes import stamp

        project = self._project(repo, registry)
        return stamp(project, project.scheme(scheme), Path(file), ref)

    def harness_check(
        self, *, registry: PathLike | None = None, repo: PathLike | None = None
    ) -> dict[str, Any]:
        """Whether the harness is as pinned (`ok`), and the `files` that are not."""
        from ledger.series.harness import check

        return check(self._project(repo, registry))

    def backtest(
        self,
        *,
        registry: PathLike | None = None,
        schemes: Sequence[PathLike] = (),
        repo: PathLike | None = None,
        ref: str = "HEAD",
        weeks: int = 30,
        now: datetime | str | None = None,
        every: int = 7,
        window: int = 10,
        min_trials: int = 10,
    ) -> dict[str, Any]:
        """How many cases each scheme would let qualify, had they run `every` so many days."""
        from ledger.series.backtest.periodic import backtest

        project = self._project(repo, registry)
        counts = {"weeks": weeks, "every": every, "window": window, "min_trials": min_trials}
        return backtest(project, project.schemes(schemes), ref=ref, now=now, **counts)

    def _project(self, repo: PathLike | None, registry: PathLike | None) -> "Project":
        from ledger.series.project import Project

        return Project.at(repo, self._settings(), registry)

    def _settings(self) -> Layout | None:
        return None


class SeriesMethods(StorelessSeriesMethods, Base):
    def backtest_recorded(
        self,
        *,
        registry: PathLike | None = None,
        schemes: Sequence[PathLike] = (),
        repo: PathLike | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
        pool: Sequence[str] = (),
        min_trials: int = 10,
        ungradable: str = "exclude",
    ) -> dict[str, Any]:
        """What each scheme gains and costs on the stored trials. Nothing is written."""
        from ledger.series.backtest.recorded import backtest

        project = self._project(repo, registry)
        return backtest(
            self._reader.whole_session(),
            project,
            project.schemes(schemes),
            self._selection(where=where, since=since, pool=pool),
            ungradable=ungradable,
            min_trials=min_trials,
        )

    def harness_bump(
        self,
        *,
        reason: str,
        non_behavioral: bool = False,
        patterns: Sequence[str] = (),
        registry: PathLike | None = None,
        repo: PathLike | None = None,
    ) -> dict[str, Any]:
        """Pin the harness as it is now, under a new version unless `non_behavioral`."""
        from ledger.ingest.inputs import bump_harness
        from ledger.series.harness import pin

        project = self._project(repo, registry)
        pinning = pin(project, reason, non_behavioral=non_behavioral, patterns=patterns)
        return bump_harness(self._reader, pinning)

    def rekey(
        self,
        *,
        scheme: PathLike | None = None,
        registry: PathLike | None = None,
        repo: PathLike | None = None,
        adopt: bool = False,
    ) -> dict[str, Any]:
        """Key stored trials under a scheme. With `adopt`, new trials are stamped by it too."""
        from ledger.series.rekey import rekey

        project = self._project(repo, registry)
        chosen = project.scheme(scheme)
        adopted = project.settings_for(scheme, registry) if adopt else {}
        return rekey(self._reader, project, chosen, adopted)

    def rename(
        self, old: str, new: str, *, reason: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Read the trials of the case `old` as those of `new`. Both may be patterns with `*`.

        To undo it, retract the `id` of each of the `cases`.
        """
        from ledger.series.rekey import rename

        return rename(self._reader, old, new, reason, dry_run=dry_run)

    def _settings(self) -> Layout:
        return self._store.layout
