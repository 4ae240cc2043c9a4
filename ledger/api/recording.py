"""Putting evidence in, and taking it back."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import ledger
from ledger.api.base import Base, PathLike
from ledger.api.rows import Rows
from ledger.records.trial import TrialLike

if TYPE_CHECKING:
    from ledger.ingest.appender import Appender


class RecordingMethods(Base):
    def append(self, trial: TrialLike) -> str:
        """Store one trial durably, and return its id.

        A duplicate is not stored again: the id is that of the stored trial. Raises
        `ConflictError` if a stored trial has the same key and another result.
        """
        return self._appender.append(trial)

    def extend(self, trials: Iterable[TrialLike]) -> list[str]:
        """Store many trials as one append, all or nothing, and return their ids in order.

        It takes a pandas DataFrame too. An artifact given as bytes is stored as a blob.
        """
        return self._appender.extend(trials)

    def import_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        format: str | None = None,
        fields: Mapping[str, Any] | None = None,
        mapping: Mapping[str, str] | None = None,
        pass_mark: float | None = None,
        encoding: str | None = None,
        strip: Sequence[str] = (),
        name_by: Sequence[str] = (),
        retries: bool = False,
        merged: bool = False,
        here: bool = False,
        replace: bool = False,
        keep: bool = False,
        outputs: bool = False,
        grader: str | None = None,
        dry_run: bool = False,
    ) -> "ledger.Imported":
        """Import result files, folders, globs and archives, all or nothing.

        `fields` are set on every trial: `{"run_id": "41", "model": "small"}`. `here` says
        that the results were made in this work tree, by this CI job. `outputs` keeps what was
        asked and said. With `grader`, the results are its verdicts on trials that are stored.
        """
        from ledger.ingest.files import ImportSettings, import_files, import_grades

        settings = ImportSettings(
            format=format,
            fields=fields or {},
            mapping=mapping or {},
            pass_mark=pass_mark,
            encoding=encoding,
            conventions={"strip": strip, "name_by": name_by, "retries": retries, "merged": merged},
            here=here,
            replace=replace,
            keep=keep,
            outputs=outputs,
            dry_run=dry_run,
        )
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        if grader is not None:
            return import_grades(self._reader, listed, settings, grader)
        return import_files(self._reader, listed, settings)

    def grade(
        self,
        trial: str,
        *,
        grader: str,
        outcome: str,
        scores: Mapping[str, float] | None = None,
        counts: Mapping[str, int] | None = None,
        message: str | None = None,
    ) -> str:
        """Store a second grader's verdict on a stored trial, and return the verdict's id."""
        verdict = {"outcome": outcome, "scores": scores, "counts": counts, "message": message}
        return self.grade_many([{"trial": trial, **verdict}], grader=grader)[0]

    def grade_many(self, verdicts: Iterable[Mapping[str, Any]], *, grader: str) -> list[str]:
        """Store many verdicts, each with the arguments of `grade`, as one append."""
        from ledger.ingest.grades import append_grades

        return append_grades(self._reader, grader, verdicts).ids

    def exec(
        self,
        command: Sequence[PathLike],
        *,
        case: str,
        repeat: int = 1,
        timeout: float | None = None,
        fields: Mapping[str, Any] | None = None,
        here: bool = False,
        on_stdout: Callable[[bytes], object] | None = None,
        on_stderr: Callable[[bytes], object] | None = None,
    ) -> list[dict[str, Any]]:
        """Run a command `repeat` times, and store each trial as it ends. Gives a row for each.

        `fields` are set on every trial: `{"model": "small"}`. The command's output goes to
        `on_stdout` and `on_stderr` as it comes, and otherwise nowhere.
        """
        from ledger.ingest.execute import execute

        rows = execute(
            self._reader,
            command,
            case=case,
            repeat=repeat,
            timeout=timeout,
            fields=fields or {},
            here=here,
            on_stdout=on_stdout,
            on_stderr=on_stderr,
        )
        return Rows(rows)

    def add(
        self,
        kind: str,
        path: PathLike | None = None,
        *,
        text: str | bytes | Mapping[str, str | bytes] | None = None,
        name: str | None = None,
        version: int | None = None,
        reason: str | None = None,
        parents: str | Iterable[str] = (),
    ) -> str:
        """Store a `fixture`, `prompt`, `harness` or `blob`, and return the id to cite.

        `parents` are the prompts that a prompt was made from, by name or id.
        """
        from ledger.experiments.pedigree import parent_ids
        from ledger.ingest import inputs

        content = inputs.path_or_text(path, text)
        return inputs.add(
            self._reader,
            kind,
            content,
            name=name,
            version=version,
            reason=reason,
            parents=parent_ids(self._reader, parents),
            loose=self._appender.loose_blobs,
        )

    def gepa_adapter(
        self,
        adapter: Any,
        *,
        lineage: str,
        case_id: Callable[[Any], object] | None = None,
        fields: Mapping[str, Any] | None = None,
        pass_mark: float = 1.0,
        keep_outputs: bool = False,
        parents: str | Iterable[str] = (),
    ) -> Any:
        """Wrap an adapter of the `gepa` package, so that each candidate and score is stored.

        `case_id` names an example that has none of its own. `fields` are set on every trial.
        `parents` are the prompts that the seed was made from, by name or id.
        """
        from ledger.experiments.pedigree import parent_ids
        from ledger.ingest.gepa_adapter import RecordingAdapter

        return RecordingAdapter(
            adapter=adapter,
            reader=self._reader,
            appender=self._appender,
            lineage=lineage,
            case_id=case_id,
            fields=fields or {},
            pass_mark=pass_mark,
            keep_outputs=keep_outputs,
            parents=parent_ids(self._reader, parents),
        )

    def retract(self, *ids: str, reason: str, run: str | None = None) -> "ledger.Retracted":
        """Stop records from counting: these, the trials of these batches, or a whole run."""
        from ledger.ingest.retract import retract

        return retract(self._reader, ids, run, reason)

    def redact(self, blob: str, *, reason: str) -> "ledger.Retracted":
        """Erase a blob for good. The store still verifies; git's history keeps the bytes."""
        from ledger.ingest.retract import redact

        return redact(self._reader, blob, reason)

    def acknowledge(self, absent: str, *, reason: str) -> "ledger.Retracted":
        """Record why a batch or record that others cite is absent, so that `verify` passes."""
        from ledger.ingest.retract import acknowledge

        return acknowledge(self._reader, absent, reason)

    @cached_property
    def _appender(self) -> "Appender":
        from ledger.ingest.appender import Appender

        return Appender(self._reader)
