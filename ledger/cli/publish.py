"""`publish`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted
from ledger.records.spelling import short_id

_DONE = {
    "created": "Posted {what}: {url}",
    "updated": "Updated the comment with {what}: {url}",
    "unchanged": "The comment already shows {what}: {url}",
}


@command("publish")
@click.argument("decision", required=False)
@click.option(
    "--to",
    metavar="WHERE",
    help="The issue or pull request: its URL, or OWNER/NAME#12.  [default: this CI job's]",
)
@click.option("--key", metavar="NAME", help="Keep one comment for each key.  [default: the rule]")
@click.option("--link", metavar="URL", help="Where the comment says that the full report is.")
@click.option("--api-url", metavar="URL", help="The API's root, as for GitHub Enterprise Server.")
@click.option("--triage", is_flag=True, help="Post the digest of `ledger triage` instead.")
@click.option("--since", metavar="WHEN", help="For --triage: only from this date, time or age on.")
@click.option(
    "--webhook", is_flag=True, help="For --triage: send what is new to LEDGER_WEBHOOK_URL."
)
@click.option("--dry-run", is_flag=True, help="Print the comment, and contact nobody.")
def publish_command(call: Invocation, decision: str | None, **options: Any) -> None:
    """Post a decision and its evidence on a GitHub or Forgejo issue or pull request.

    DECISION is an id; by default the newest. Publishing again updates the same comment. The
    token is read from LEDGER_FORGE_TOKEN, else from GITHUB_TOKEN or FORGEJO_TOKEN.

    \b
    Example:
      ledger gate
      ledger publish --to https://github.com/OWNER/NAME/pull/12
      ledger publish --triage --since 30d --to OWNER/NAME#1 --webhook
    """
    done = call.open().publish(decision, **options)
    emit(call.output, done, lambda: _print_done(done, options["dry_run"]))


def _print_done(done: dict[str, Any], dry_run: bool) -> None:
    if dry_run:
        click.echo(done["body"], nl=False)
    elif done["url"]:
        what = f"the decision {short_id(done['decision'])}" if "decision" in done else "the digest"
        print_text(_DONE[done["action"]].format(what=what, url=done["url"]))
    if "new" not in done:
        return
    if not done["new"]:
        print_text("Nothing is new for the webhook.")
    elif dry_run:
        click.echo(f"\n{done['message']}")
    else:
        print_text(f"Sent {counted(done['new'], 'new item')} to the webhook.")
