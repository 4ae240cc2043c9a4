"""`review`."""

from typing import IO, Any

import attrs
import click

from ledger.cli.command import Invocation, command
from ledger.cli.execute import echoes
from ledger.cli.output import emit
from ledger.cli.pins import checking_options, open_if_any
from ledger.cli.tables import print_text
from ledger.cli.terminal import end_progress
from ledger.pins.review_runs import ValidationRun
from ledger.pull_request import rendering
from ledger.pull_request.result import Review, ReviewRemark
from ledger.records.spelling import printable, short_id

_RENDERERS = {"markdown": rendering.as_markdown, "github": rendering.as_annotations}
_OF_RUNS = ("tool", "tool_version", "exit_status", "outputs", "covers", "keep")


@command("review", more_formats=_RENDERERS, context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--base", metavar="REF", help="What the pull request would be merged into.")
@click.option(
    "--text",
    type=click.File("rb"),
    help="The pull request's description, whose pins are checked too; - is standard input.",
)
@checking_options
@click.option("--registry", metavar="FILE", help="Names the harness.  [default: the store's]")
@click.option(
    "--summary",
    type=click.File("a", encoding="utf-8"),
    help="Also add the review to this file, as Markdown.",
)
@click.option("--record", is_flag=True, help="Store this review, or another tool's run.")
@click.option("--tool", metavar="NAME", help="What was run.  [default: COMMAND's program]")
@click.option("--tool-version", help="Its version.")
@click.option("--exit-status", type=int, help="How it ended, if it has run already.")
@click.option("--output", "outputs", multiple=True, metavar="FILE", help="A file that it wrote.")
@click.option(
    "--covers", multiple=True, metavar="GLOB", help="The files that it speaks for.  [default: all]"
)
@click.option("--keep", is_flag=True, help="Store its outputs, and not only their hashes.")
def review_command(
    call: Invocation,
    words: tuple[str, ...],
    text: IO[bytes] | None,
    summary: IO[str] | None,
    record: bool,
    **options: Any,
) -> int:
    """Check all the evidence in a pull request. Exits with 1 if any of it does not hold.

    The store must only have been added to, the pins of changed documents and of the harness must
    hold, and cited decisions must replay and not be stale. Policies and allowed signers are read
    from the base.

    With --record and a COMMAND or an --exit-status, it stores another tool's run instead. A run
    speaks for a later head only while the files that it covered are unchanged.

    \b
    Example:
      ledger review --base origin/main
      ledger review --record --base origin/main --output report.xml -- pytest --junitxml report.xml
    """
    of_run = {name: options.pop(name) for name in _OF_RUNS}
    if words or any(value not in (None, ()) and value is not False for value in of_run.values()):
        if not record:
            raise click.UsageError("another tool's run is stored only with --record")
        if text or summary or options["roots"] or options["strict"] or options["registry"]:
            raise click.UsageError(
                "--text, --summary, --root, --strict and --registry are not for a run"
            )
        return _record_run(call, words, base=options["base"], repo=options["repo"], **of_run)
    if not options["base"]:
        raise click.UsageError("name what the pull request is merged into: --base origin/main")
    book = call.open(create=True) if record else open_if_any(call)
    found = book.review(text=text.read() if text else None, record=record, **options)
    end_progress()
    if summary:
        click.echo(rendering.as_markdown(found), summary)
    if call.output in _RENDERERS:
        click.echo(_RENDERERS[call.output](found))
    else:
        rows = [{"check": c.name, **attrs.asdict(each)} for c in found.checks for each in c.remarks]
        names = ["check", *attrs.fields_dict(ReviewRemark)]
        emit(call.output, found, lambda: _print_review(found), rows, names)
    return 0 if found.ok else 1


def _record_run(call: Invocation, words: tuple[str, ...], **options: Any) -> int:
    if call.output in _RENDERERS:
        raise click.UsageError(f"--format {call.output} is not for a run")
    output, errors = echoes(call)
    run = call.open(create=True).record_run(words, on_stdout=output, on_stderr=errors, **options)
    output.end_line()
    emit(call.output, run, lambda: _print_run(run))
    return 1 if words and run.exit_status else 0


def _print_review(found: Review) -> None:
    for check in found.checks:
        print_text(f"{check.status:<9}  {check.name:<11}  {check.summary}.")
        for remark in rendering.listed(check):
            said = filter(None, [remark.level, rendering.place_of(remark), remark.message])
            print_text(printable(": ".join(said)), indent=4)
    recorded = f" Recorded as {short_id(found.id)}." if found.id else ""
    sides = f"Head {found.head[:12]}, base {found.base[:12]}."
    print_text(f"\n{rendering.headline(found)}. {sides}{recorded}", bold=True)


def _print_run(run: ValidationRun) -> None:
    """In words that `pins` reads, so that they can go into the pull request as they are."""
    verb = "Tested" if run.exit_status else "Validated"
    tool = printable(" ".join(filter(None, [run.tool, run.tool_version])))
    where = "commit" if run.covers else "head"
    if run.uncommitted:
        where = "uncommitted changes to commit"
    print_text(
        f"{verb} on {where} {run.head[:12]} by {tool}: exit status {run.exit_status}, "
        f"record {short_id(run.id)}."
    )
    for name, output in run.outputs.items():
        if "sha256" in output:
            print_text(printable(f"- {name} sha256 {output['sha256']}"))
