"""A whole CI job."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ledger
from ledger.api.base import Base, PathLike, Paths
from ledger.errors import InputError, shown


class JobMethods(Base):
    def ci(
        self,
        command: Sequence[PathLike],
        *,
        results: Paths,
        remote: PathLike | None = None,
        policy: PathLike | Mapping[str, Any] | None = None,
        leg: str | None = None,
        rerun: str | None = None,
        rerun_timeout: float | None = None,
        fields: Mapping[str, Any] | None = None,
        format: str | None = None,
        mapping: Mapping[str, str] | None = None,
        pass_mark: float | None = None,
        encoding: str | None = None,
        strip: Sequence[str] = (),
        name_by: Sequence[str] = (),
        retries: bool = False,
        merged: bool = False,
        on_stdout: Callable[[bytes], object] | None = None,
        on_stderr: Callable[[bytes], object] | None = None,
        **settings: Any,
    ) -> "ledger.Decision":
        """Fetch history, run a command, judge its `results`, rerun what the gate asks, and push.

        Results are read as by `import_files`, and keys of a policy are taken as by `gate`. The
        command's output and the job's annotations go to `on_stdout` and `on_stderr`.
        """
        from ledger.ci.job import JobSettings, run_job
        from ledger.ci.rounds import Runner
        from ledger.ingest.files import ImportSettings
        from ledger.ingest.provenance import merge_fields

        if isinstance(command, str):
            raise InputError(f"command: expected a list of words, got the text {shown(command)}")
        places = [results] if isinstance(results, str | os.PathLike) else results
        runner = Runner(
            command=[os.fspath(word) for word in command],
            results=[os.fspath(place) for place in places],
            template=rerun,
            on_stdout=on_stdout,
            on_stderr=on_stderr,
        )
        importing = ImportSettings(
            fields=merge_fields(fields or {}, {"labels": {"leg": leg}} if leg else {}),
            format=format,
            mapping=mapping or {},
            pass_mark=pass_mark,
            encoding=encoding,
            conventions={"strip": strip, "name_by": name_by, "retries": retries, "merged": merged},
        )
        job = JobSettings(
            runner=runner,
            importing=importing,
            remote=None if remote is None else os.fspath(remote),
            policy=policy,
            policy_keys=settings,
            rerun_timeout=rerun_timeout,
        )
        return run_job(self._reader, job)
