"""`publish`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.records.spelling import short_id

_DONE = {
    "created": "Posted the decision {decision}: {url}",
    "updated": "Updated the comment with the decision {decision}: {url}",
    "unchanged": "The comment already shows the decision {decision}: {url}",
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
@click.option("--dry-run", is_flag=True, help="Print the comment, and contact nobody.")
def publish_command(call: Invocation, decision: str | None, **options: Any) -> None:
    """Post a decision and its evidence on a GitHub or Forgejo issue or pull request.

    DECISION is an id; by default the newest. Publishing again updates the same comment. The
    token is read from LEDGER_FORGE_TOKEN, else from GITHUB_TOKEN or FORGEJO_TOKEN.

    \b
    Example:
      ledger gate
      ledger publish --to https://github.com/OWNER/NAME/pull/12
    """
    done = call.open().publish(decision, **options)

    def table() -> None:
        if options["dry_run"]:
            click.echo(done["body"], nl=False)
        else:
            said = _DONE[done["action"]]
            print_text(said.format(decision=short_id(done["decision"]), url=done["url"]))

    emit(call.output, done, table)
