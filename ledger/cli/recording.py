"""`init`, `append`, `add` and `retract`."""

import sys
from typing import Any

import click

from ledger.api import Ledger
from ledger.cli.command import Invocation, command
from ledger.cli.options import result_fields, run_fields, take_fields
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted
from ledger.ingest.grades import VERDICT
from ledger.ingest.inputs import KINDS
from ledger.records.spelling import short_id
from ledger.records.trial import OUTCOMES


@command("init")
def init_command(call: Invocation) -> None:
    """Make an empty store, ready to be committed to git. One that exists is left as it is.

    \b
    Example:
      ledger init --store evidence
    """
    with Ledger.open(call.store, create=True) as book:
        message = f"The store is at {book.path}. Next: ledger import PATH"
        emit(call.output, {"store": str(book.path)}, lambda: print_text(message))


@command("append")
@click.option("--case", "case_id", help="What was tried.  [required, but for --grader]")
@click.option("--outcome", required=True, type=click.Choice(OUTCOMES), help="How it ended.")
@run_fields
@result_fields
@click.option("--grader", metavar="NAME", help="Store this second grader's verdict on --trial.")
@click.option("--trial", metavar="ID", help="The stored trial that --grader judged.")
def append_command(call: Invocation, grader: str | None, trial: str | None, **options: Any) -> None:
    """Store one trial, or a second grader's verdict on one, and print its id.

    \b
    Example:
      ledger append --case login --outcome failed --model small --score quality=0.4
      ledger append --trial 9f3c2a --grader human --outcome passed
    """
    fields = take_fields(options)
    if grader is None and trial is None:
        if fields["case_id"] is None:
            raise click.UsageError("Missing option '--case'.")
        _print_id(call, call.open().append(fields))
        return
    verdict = {name: fields.pop(name) for name in VERDICT}
    if grader is None or trial is None or any(fields.values()):
        raise click.UsageError(
            "a verdict takes --trial, --grader and --outcome, and else only --score, --count and"
            " --message"
        )
    _print_id(call, call.open().grade(trial, grader=grader, **verdict))


@command("add")
@click.argument("kind", type=click.Choice(KINDS))
@click.argument("path", required=False, type=click.Path(allow_dash=True, readable=False))
@click.option("--text", help="Store this text instead of a path.")
@click.option("--name", help="What to call it.  [default: the file's or folder's name]")
@click.option("--version", type=int, help="A harness's version.  [default: the next, if changed]")
@click.option("--reason", help="Why the harness has a new version.")
@click.option(
    "--parent", "parents", multiple=True, metavar="PROMPT", help="A prompt that it was made from."
)
def add_command(
    call: Invocation, kind: str, path: str | None, text: str | None, **named: Any
) -> None:
    """Store a folder, file or text, and print the id by which trials cite it.

    PATH may be - for standard input. `ledger show ID --restore` gives the bytes back.

    \b
    Example:
      ledger add prompt --name triage --text "Name the failing step."
    """
    book = call.open()
    if path == "-" and text is None:
        _print_id(call, book.add(kind, text=sys.stdin.buffer.read(), **named))
    else:
        _print_id(call, book.add(kind, path, text=text, **named))


@command("retract")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--reason", required=True, help="Why. It is kept with the retraction.")
@click.option("--run", metavar="RUN_ID", help="Retract every trial of this run.")
@click.option("--blob", metavar="ID", help="Erase this blob for good.")
@click.option("--absent", metavar="ID", help="Explain why this batch or record is not here.")
def retract_command(
    call: Invocation,
    ids: tuple[str, ...],
    reason: str,
    run: str | None,
    blob: str | None,
    absent: str | None,
) -> None:
    """Stop records from counting. They stay in the store, with the reason.

    A batch's ID stands for its trials. To undo a retraction, retract it.

    \b
    Example:
      ledger retract --run 4711 --reason "the package mirror was down"
    """
    if sum(map(bool, [ids or run, blob, absent])) != 1:
        raise click.UsageError("give IDs or --run, or else --blob, or else --absent")
    book = call.open()
    if blob:
        done, said = book.redact(blob, reason=reason), "Erased the blob; git's history keeps it"
    elif absent:
        done, said = book.acknowledge(absent, reason=reason), "Acknowledged the absence"
    else:
        done = book.retract(*ids, reason=reason, run=run)
        said = f"Retracted {counted(done.retracted, 'record')}"
    written = " ".join(map(short_id, done.ids))
    emit(call.output, done, lambda: print_text(f"{said}. Retraction: {written}"))


def _print_id(call: Invocation, new_id: str) -> None:
    emit(call.output, {"id": new_id}, lambda: click.echo(new_id))
