"""Getting answers out. Rows are plain dictionaries, the same as in JSON output."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import ledger
from ledger.api.base import Base, PathLike, name_of_scheme
from ledger.api.rows import Rows
from ledger.errors import InputError
from ledger.query import log, names
from ledger.query.selection import Where


class QueryMethods(Base):
    def get(self, id: str) -> dict[str, Any]:
        """The record with this id, or any unique prefix, or the prompt of this name.

        Raises `NotFoundError`.
        """
        return names.find(self._reader.session(), id).record

    def retractions(self, id: str) -> list[dict[str, Any]]:
        """The `id` and `reason` of each retraction that stands against a record or blob."""
        from ledger.query.retractions import why_retracted

        return Rows(why_retracted(self._reader.session(), id))

    def text(self, id: str) -> str:
        """The text of a prompt, by its id or name, or of a blob."""
        from ledger.query import texts

        return texts.text(self._reader.session(), id)

    def diff(self, old: str, new: str) -> str:
        """A unified diff between the texts of two prompts. It is empty if they are equal."""
        from ledger.query import texts

        return texts.diff(self._reader.session(), old, new)

    def outputs(
        self, of: "ledger.Decision | str", *, limit: int | None = None
    ) -> list[dict[str, Any]]:
        """What was asked and said: in a trial, or by both arms where a comparison's cases moved.

        `limit` is how many of the regressed cases, and as many of the improved.
        """
        from ledger.rules.compare.outputs import outputs_of

        return Rows(outputs_of(self._reader.session(), of, limit))

    def restore(self, id: str, target: PathLike) -> None:
        """Write out a fixture, prompt, harness or blob, byte for byte. Overwrites nothing."""
        from ledger.ingest.inputs import restore

        restore(self._store.blobs, self.get(id), Path(target))

    def sql(
        self, query: str, params: Sequence[object] | Mapping[str, object] | None = None
    ) -> "ledger.DuckDBPyRelation":
        """Run one SELECT over the views, on the store as it is now.

        `params` are the values of its `?`s in order, or of its `$name`s by name.
        """
        from ledger.query.user_sql import select

        return select(self._reader.session(), query, params)

    def rates(
        self,
        *,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
        min_trials: int = 10,
        all_series: bool = False,
        ungradable: str = "exclude",
        metric: str | None = None,
        scheme: PathLike | None = None,
        pool: Sequence[str] = (),
        engine: str = "duckdb",
        by: str | None = None,
        cluster: str | None = None,
        grader: str | None = None,
    ) -> list[dict[str, Any]]:
        """Pass and flake rates of each case's newest series for each subject, worst first.

        With `by`, a leaderboard instead: one row for each value of that field, best first.
        """
        from ledger.query import leaderboard, rates

        session = self._reader.recent_session()
        selection = self._selection(
            case=case,
            where=where,
            since=since,
            scheme=name_of_scheme(scheme),
            pool=pool,
            grader=grader,
        )
        if by is not None:
            if engine != "duckdb":
                raise InputError("by: only the engine duckdb ranks by a field")
            return Rows(
                leaderboard.leaderboard(
                    session,
                    selection,
                    by,
                    cluster=cluster,
                    ungradable=ungradable,
                    metric=metric,
                    all_series=all_series,
                )
            )
        if cluster is not None:
            raise InputError("cluster: it needs `by`, since a series has only one case")
        return Rows(
            rates.rates(
                session,
                selection,
                min_trials=min_trials,
                all_series=all_series,
                ungradable=ungradable,
                metric=metric,
                engine=engine,
            )
        )

    def agreement(
        self,
        grader: str,
        *,
        against: str | None = None,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
    ) -> dict[str, Any]:
        """Cohen's κ between a grader and another, by default the trials' own verdicts."""
        from ledger.query.agreement import agreement

        selection = self._selection(case=case, where=where, since=since, grader=grader)
        return agreement(self._reader.recent_session(), selection, against)

    @staticmethod
    def rates_of_export(
        parquet: PathLike,
        *,
        min_trials: int = 10,
        all_series: bool = False,
        ungradable: str = "exclude",
    ) -> list[dict[str, Any]]:
        """`rates` on Spark, over exported Parquet at any place that it reads. It takes no store."""
        from ledger.query import rates

        return Rows(rates.rates_of_export(str(parquet), min_trials, all_series, ungradable))

    def history(
        self,
        case: str,
        *,
        where: Where | None = None,
        since: datetime | str | None = None,
        limit: int | None = 30,
        scheme: PathLike | None = None,
        pool: Sequence[str] = (),
    ) -> dict[str, Any]:
        """One case's `series`, its newest `trials`, and its `failures` grouped by message."""
        from ledger.query import history

        selection = self._selection(
            where=where, since=since, scheme=name_of_scheme(scheme), pool=pool
        )
        session = self._reader.recent_session()
        return history.history(session, self._store.blobs, case, selection, limit=limit)

    def log(self, *, kind: str | None = None, limit: int | None = 20) -> list[dict[str, Any]]:
        """What arrived when, newest first: batches, or the records of one kind."""
        session = self._reader.session()
        return Rows(log.records(session, kind, limit) if kind else log.batches(session, limit))

    def export(
        self,
        output: PathLike,
        *,
        form: str | None = None,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
    ) -> dict[str, Any]:
        """Write the trials that count as `parquet`, `jsonl` or `csv`: by default, as named."""
        from ledger.query.export import export

        selection = self._selection(case=case, where=where, since=since)
        return export(self._reader.recent_session(), selection, Path(output), form)
