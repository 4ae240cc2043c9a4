"""`import`."""

from typing import Any

import click

import ledger
from ledger.cli.command import Invocation, command
from ledger.cli.options import map_option, run_fields, stacked, take_fields
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.cli.terminal import note
from ledger.errors import counted
from ledger.records.spelling import short_id
from ledger.records.trial import OUTCOMES

_MOST_LISTED = 20
_FILE_COLUMNS = [
    Column("file", shrinks="middle"),
    Column("format"),
    Column("trials", right=True),
    *(Column(outcome, right=True, optional=rank) for rank, outcome in enumerate(OUTCOMES, 1)),
]
_SAMPLE_COLUMNS = [
    Column("case_id", shrinks="middle"),
    Column("outcome"),
    Column("model", lambda trial: trial.get("model"), shrinks="end", hide_empty=True),
    Column("run_id", lambda trial: short_id(trial.get("run_id")), shrinks="end"),
    Column("started_at", lambda trial: trial.get("started_at"), optional=1, hide_empty=True),
    Column("duration_s", lambda trial: trial.get("duration_s"), optional=2, hide_empty=True),
]


def _format_names(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[str]:
    from ledger.formats.registry import installed_formats

    return [each.name for each in installed_formats() if each.name.startswith(typed)]


reading_options = stacked(
    click.option(
        "--from",
        "format",
        metavar="FORMAT",
        shell_complete=_format_names,
        help="The format, if not as recognised.",
    ),
    map_option("--map", "mapping", "Which column of a table holds a field.", "FIELD=COLUMN"),
    click.option(
        "--pass-mark", type=float, help="The least score that passes, if there are only scores."
    ),
    click.option("--encoding", metavar="NAME", help="The files' encoding, if not as detected."),
    click.option(
        "--strip",
        multiple=True,
        metavar="WHAT",
        help="Drop from names a duration, version, hash, hook, subtest, or a regular expression.",
    ),
    click.option(
        "--name-by",
        multiple=True,
        type=click.Choice(["suite", "project", "file", "report", "input"]),
        help="What else tells tests of one name apart.",
    ),
    click.option("--retries", is_flag=True, help="A failed test that appears again was retried."),
    click.option("--merged", is_flag=True, help="Count once what a merged report and a part hold."),
)


@command("import")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)
)
@reading_options
@click.option(
    "--here",
    is_flag=True,
    help="The results were made here: take the commit, branch, CI run and series identities.",
)
@click.option("--replace", is_flag=True, help="Correct an earlier import of these files.")
@click.option("--keep", is_flag=True, help="Also store the files themselves, as blobs.")
@click.option(
    "--outputs",
    is_flag=True,
    help="Also keep an eval's inputs, outputs and explanations, and its metadata as labels.",
)
@click.option("--grader", metavar="NAME", help="The results are its verdicts on stored trials.")
@click.option("--dry-run", is_flag=True, help="Show what would be stored, and store nothing.")
@run_fields
def import_command(call: Invocation, paths: tuple[str, ...], **options: Any) -> None:
    """Store the trials in result files: all of them, or none.

    PATH is a file, folder, glob, .zip or .gz, or - for standard input. Formats are recognised
    by content. Importing a file again changes nothing. The store is made if need be. Options
    that name a trial field set it on every trial.

    \b
    Example:
      ledger import build/test-results --here
    """
    fields = take_fields(options)
    done = call.open(create=True).import_files(paths, fields=fields, **options)
    for name in done.passed_over[:_MOST_LISTED]:
        note(f"passed over {name}: not a result file")
    if len(done.passed_over) > _MOST_LISTED:
        note(f"and {len(done.passed_over) - _MOST_LISTED:,} more, which --format json lists")
    totals = {
        name: getattr(done, name) for name in ("appended", "duplicates", "retracted", "revived")
    }
    noun = "verdict" if options["grader"] else "trial"
    emit(call.output, done, lambda: _print_summary(done, noun, options["dry_run"]), rows=[totals])


def _print_summary(done: "ledger.Imported", noun: str, dry_run: bool) -> None:
    if dry_run or len(done.files) <= _MOST_LISTED:
        print_table(done.files, _FILE_COLUMNS)
    if dry_run and done.sample:
        print_text("\nThe first trials:")
        print_table(done.sample, _SAMPLE_COLUMNS)
    others = {
        "already stored": done.duplicates,
        "retracted": done.retracted,
        "revived": done.revived,
    }
    print_text(
        f"{'Dry run: would append' if dry_run else 'Appended'} {counted(done.appended, noun)}"
        f" from {counted(len(done.files), 'file')}"
        + "".join(f"; {count:,} {what}" for what, count in others.items() if count)
        + "."
    )
