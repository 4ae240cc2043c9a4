"""Showing the evidence to others."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from ledger.api.base import PathLike, name_of_scheme
from ledger.api.series import SeriesMethods
from ledger.errors import InputError
from ledger.query.selection import Where


class ReportMethods(SeriesMethods):
    def report(
        self,
        output: PathLike = "ledger-report.html",
        *,
        title: str | None = None,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
        min_trials: int = 10,
        ungradable: str = "exclude",
        scheme: PathLike | None = None,
        pool: Sequence[str] = (),
        limit: int | None = 20,
        backtest: bool | Mapping[str, Any] | None = None,
        by: str | None = None,
        cluster: str | None = None,
    ) -> dict[str, Any]:
        """Write one self-contained HTML page, with the newest `limit` decisions.

        Trials are chosen as for `rates`. `backtest` says whether to chart one, or holds the
        arguments of `Ledger.backtest`.
        """
        from ledger.report.write import Request, write_report

        keyed_by = name_of_scheme(scheme)
        request = Request(
            title=title,
            selection=self._selection(
                case=case, where=where, since=since, scheme=keyed_by, pool=pool
            ),
            min_trials=min_trials,
            ungradable=ungradable,
            limit=limit,
            backtest=backtest,
            by=by,
            cluster=cluster,
        )
        return write_report(
            self._reader.session(), self._store, Path(output), request, self.backtest
        )

    def triage(
        self,
        *,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
        repo: PathLike = ".",
        export: str | None = None,
        leg: str | None = None,
    ) -> dict[str, Any]:
        """What is failing on main, why, since when, and whose it is by `repo`'s CODEOWNERS.

        With `export` (`jest`, `playwright` or `go`), it gives only the `argument` with which that
        runner skips the `cases` that are in quarantine on every leg, or on `leg`.
        """
        from ledger.triage.digest import triage
        from ledger.triage.skipping import skip_argument

        if export is not None:
            if case or where or since:
                raise InputError("export: the whole quarantine list is exported; drop the filters")
            return skip_argument(self._reader.session(), export, leg)
        if leg is not None:
            raise InputError("leg: only `export` reads it; to triage one leg, filter by labels.leg")
        selection = self._selection(case=case, where=where, since=since)
        return triage(self._reader.recent_session(), self._store.layout, selection, Path(repo))

    def publish(
        self,
        decision: str | None = None,
        *,
        to: str | None = None,
        key: str | None = None,
        link: str | None = None,
        api_url: str | None = None,
        dry_run: bool = False,
        triage: bool = False,
        since: datetime | str | None = None,
        webhook: bool = False,
    ) -> dict[str, Any]:
        """Post a decision, by default the newest, on a GitHub or Forgejo issue or pull request.

        The token comes from the environment. Our earlier comment with the same `key` is updated.
        With `triage` it posts that digest instead, and `webhook` sends what is new in it to the
        URL in LEDGER_WEBHOOK_URL.
        """
        from ledger.publish import publish, publish_digest

        if triage and decision is None:
            return publish_digest(
                self._reader,
                self._selection(since=since),
                to=to,
                key=key,
                link=link,
                api_url=api_url,
                webhook=webhook,
                dry_run=dry_run,
            )
        if triage or since or webhook:
            raise InputError("`since` and `webhook` need `triage`, which takes no decision")
        session = self._reader.session()
        return publish(
            session,
            self._store.blobs,
            decision,
            to=to,
            key=key,
            link=link,
            api_url=api_url,
            dry_run=dry_run,
        )
