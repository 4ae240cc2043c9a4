"""The steps of a job: fetch, run, judge, run again what the gate asks for, push and tell."""

import math
import os
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs

from ledger.ci import reports, trials
from ledger.ci.asking import Asker
from ledger.ci.policy import job_policy
from ledger.ci.remote import Remote
from ledger.ci.rounds import Rounds, Runner
from ledger.ci.runners import check_template
from ledger.ci.summary import Remarks, annotations, write_outputs, write_summary
from ledger.config import Source
from ledger.decisions.decision import Decision
from ledger.errors import InputError, shown
from ledger.formats.registry import format_named
from ledger.formats.table.columns import mapped_field
from ledger.ingest.ci_systems import current_job
from ledger.ingest.conventions import conventions_of
from ledger.ingest.files import ImportSettings
from ledger.ingest.provenance import merge_fields, provenance_fields
from ledger.query.reader import Reader
from ledger.query.selection import glob_matcher
from ledger.records.canonical import Record
from ledger.records.trial import clean_fields
from ledger.series.cited import CITING_FIELDS, Citations
from ledger.sources.encoding import check_encoding
from ledger.storage.shallow import read_mark

# Enough for the most reruns that a case can need, even if each takes the whole suite.
_LEAST_RERUN_S, _FIRST_ROUNDS_OF_RERUNS = 600, 6
_NO_BRANCH = "detached"
_READ_ANNOTATIONS = ("github", "gitea", "forgejo")


@attrs.frozen(kw_only=True)
class JobSettings:
    runner: Runner
    importing: ImportSettings
    remote: str | None
    policy: Source
    policy_keys: Mapping[str, Any]
    rerun_timeout: float | None


def run_job(reader: Reader, settings: JobSettings) -> Decision:
    _check(settings)
    conventions_of(reader.store.layout, settings.importing.conventions)
    remarks = Remarks()
    given = dict(settings.importing.fields)
    citing = {name: given.pop(name) for name in CITING_FIELDS if name in given}
    fields = _run_fields(given, remarks, is_shared=bool(settings.remote))
    job = current_job(fields.get("commit_sha"))
    policy = job_policy(settings.policy, settings.policy_keys, job, fields["branch"], remarks)
    on_main = bool(glob_matcher(policy.branches)(fields["branch"])) and not (job and job.change)
    reader.store.ensure()
    remote = Remote(reader, settings.remote, policy, remarks) if settings.remote else None
    if remote:
        remote.fetch(commit=fields.get("commit_sha"), run_id=fields["run_id"], on_main=on_main)
    fields |= _cited(reader, citing, remote)
    fields |= _attempt(reader, fields, remarks)

    with TemporaryDirectory(prefix="ledger-") as scratch:
        importing = attrs.evolve(settings.importing, fields=fields)
        rounds = Rounds(reader, settings.runner, importing, Path(scratch))
        asker = Asker(reader, policy, fields, remote, Path(scratch))
        decision = _decide(rounds, asker, settings.rerun_timeout, remarks)

    if remote:
        remote.push(on_main=on_main)
    write_summary(reader, decision, remarks)
    write_outputs(decision)
    if job and job.system in _READ_ANNOTATIONS and (sink := settings.runner.on_stdout):
        # The command may have stopped in mid-line, and an annotation must start one.
        sink("\n".join(["", *annotations(decision, remarks), ""]).encode(errors="replace"))
    return decision


def _check(settings: JobSettings) -> None:
    """Bad input must not cost a run of the suite."""
    runner, seconds = settings.runner, settings.rerun_timeout
    if not runner.command:
        raise InputError("command: expected a program and its arguments")
    if not runner.results or not {"", "-"}.isdisjoint(runner.results):
        raise InputError("results: expected the file, folder or glob that the command writes")
    if seconds is not None and not 0 <= seconds < math.inf:
        raise InputError(f"rerun_timeout: expected 0 or more seconds, got {shown(seconds)}")
    check_template(runner.template)
    check_encoding(settings.importing.encoding)
    for name in settings.importing.mapping:
        mapped_field(name)
    if settings.importing.format:
        format_named(settings.importing.format)


def _run_fields(given: Mapping[str, Any], remarks: Remarks, *, is_shared: bool) -> Record:
    made_up = {"run_id": os.urandom(16).hex()}
    fields = clean_fields(merge_fields(made_up | provenance_fields(), clean_fields(given)))
    if "branch" not in fields:
        # The older methods let trials with no branch stand in for main's.
        fields["branch"] = _NO_BRANCH
        if is_shared or "commit_sha" in fields:
            cause = "neither git nor a known CI system names the branch"
            remarks.add(
                "warning", f"{cause}, so this run is no part of main's history; give --branch"
            )
    return fields


def _cited(reader: Reader, citing: Record, remote: Remote | None) -> Record:
    """Whole ids. No hint names a prompt or the like, so finding one can take the whole history."""

    def resolved() -> Record:
        citations = Citations(reader)
        fields = clean_fields(citations.by_id(citing))
        citations.resolve(fields)
        return fields

    try:
        return resolved()
    except InputError:
        if not (remote and read_mark(reader.store.layout) and remote.fetch_more(())):
            raise
    return resolved()


def _attempt(reader: Reader, fields: Record, remarks: Remarks) -> Record:
    """Where nothing counts a job's attempts, one that finds its leg stored is the next."""
    stored = {trial.get("attempt", 1) for trial in trials.of_leg(reader, fields)}
    if "attempt" not in fields:
        return {"attempt": max(stored) + 1} if stored else {}
    if fields["attempt"] in stored:
        cause = "this leg of the run has results already, and is judged with them"
        remarks.add("warning", f"{cause}; give each job and each `ledger ci` its own --leg")
    return {}


def _decide(rounds: Rounds, asker: Asker, seconds: float | None, remarks: Remarks) -> Decision:
    first = rounds.run_first()
    if seconds is None:
        seconds = max(_LEAST_RERUN_S, _FIRST_ROUNDS_OF_RERUNS * first.duration_s)
    deadline, first_reports = time.monotonic() + seconds, rounds.reports
    # While the runner itself is suspect, a pass is not the last word, and so is not stored.
    decision = asker.ask(dry_run=bool(rounds.suspected_fault))
    while (wanted := decision.figures.get("rerun")) and wanted["round"] > rounds.number:
        if (left := deadline - time.monotonic()) <= 0:
            remarks.add(
                "warning", f"reruns have had their {seconds:g} s; --rerun-timeout gives more"
            )
            break
        # Only the whole suite can show whether the failed cases were all that was wrong.
        whole = wanted["whole"] or bool(rounds.suspected_fault)
        with reports.set_aside(first_reports):
            rounds.run_again(wanted["round"], wanted["cases"], whole, left)
        decision = asker.ask(dry_run=bool(rounds.suspected_fault))
    if rounds.suspected_fault:
        if decision.verdict == "pass":
            rounds.record_failure(rounds.suspected_fault)
        decision = asker.ask()
    return decision
