"""`push` and `pull`."""

from typing import Any

import click

import ledger
from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted

_ARTIFACTS = {
    "taken": "taken",
    "known": "taken before",
    "empty": "without results",
    "expired": "expired",
    "refused": "refused",
}


@command("push")
@click.argument("remote", type=click.Path(readable=False))
@click.option(
    "--pack", is_flag=True, help="Pack and compress first, and replace the remote's small segments."
)
@click.option("--mend", is_flag=True, help="Check every file there, and restore the faulty ones.")
@click.option("--reason", metavar="TEXT", help="With --mend: give up what cannot be restored.")
def push_command(call: Invocation, remote: str, **options: Any) -> None:
    """Send a remote what it lacks: all of it, or none.

    REMOTE is a folder, git:REMOTE (a git remote's name, URL or path) or s3://BUCKET/PREFIX (or
    gs://, az://), and is made if need be. There is no need to pull first, and any number may push
    at once. Credentials are the checkout's, or come from the AWS_*, GOOGLE_* or AZURE_* variables.

    \b
    Example:
      ledger push git:origin
      ledger push s3://team-evidence/shop
    """
    done = call.open().push(remote, **options)
    said = _sentence(
        (done.files, f"sent {counted(done.files, 'file')}"),
        (done.erased, f"erased {counted(done.erased, 'redacted blob')}"),
        (done.mended, f"mended {counted(done.mended, 'file')}"),
        (done.lost, f"recorded {counted(done.lost, 'loss', 'losses')}"),
        (done.replaced, f"replaced {counted(done.replaced, 'segment')}"),
    )
    emit(call.output, done, lambda: print_text(said or "The remote lacks nothing."))


@command("pull")
@click.argument(
    "remotes", metavar="REMOTE...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option(
    "--trials-only",
    is_flag=True,
    help="For a fork's store: take trials alone, marked with their origin.",
)
@click.option("--origin", metavar="NAME", help="That mark.  [default: the end of REMOTE]")
@click.option("--artifact", metavar="GLOB", help="Only the artifacts with such a name.")
@click.option(
    "--since", metavar="WHEN", help="Only what came from this date, time or age (90d) on."
)
@click.option("--api-url", metavar="URL", help="The API's root, as for GitHub Enterprise Server.")
def pull_command(call: Invocation, remotes: tuple[str, ...], **options: Any) -> None:
    """Take in what this store lacks of a remote, another store, or past CI runs.

    REMOTE is one that `push` takes, a folder or archive that holds stores, or
    github:OWNER/NAME for the artifacts of its Actions runs (the token is GITHUB_TOKEN). Every
    file is checked before it is let in. The store is made if need be.

    \b
    Example:
      ledger pull s3://team-evidence/shop
      ledger pull git:origin --since 90d
      ledger pull from-fork.zip --trials-only --origin pull/12
      ledger pull github:OWNER/NAME --artifact 'junit-*' --since 90d
    """
    done = call.open(create=True).pull(*remotes, **options)
    emit(call.output, done, lambda: _print_pulled(done))


def _print_pulled(done: "ledger.Pulled") -> None:
    if done.artifacts:
        counts = [f"{n:,} {_ARTIFACTS[outcome]}" for outcome, n in done.artifacts.items() if n]
        print_text(f"Artifacts: {', '.join(counts) or 'none found'}.")
    said = _sentence(
        (done.files, f"took in {counted(done.files, 'file')}"),
        (done.appended, f"appended {counted(done.appended, 'trial')}"),
        (done.duplicates, f"{counted(done.duplicates, 'trial')} already stored"),
        (done.erased, f"erased {counted(done.erased, 'redacted blob')}"),
    )
    print_text(said or "There is nothing new.")


def _sentence(*clauses: tuple[int, str]) -> str:
    """A sentence of the clauses whose count is not 0, or else nothing."""
    text = "; ".join(clause for count, clause in clauses if count)
    return f"{text[0].upper()}{text[1:]}." if text else ""
