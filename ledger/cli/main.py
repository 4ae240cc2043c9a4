"""The entry point. A command's module is imported only when that command is used."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from ledger.errors import LedgerError, suggestion

# Job, then command: its module in `ledger.cli`, and its line in `--help`.
COMMANDS = {
    "Record": {
        "init": ("recording", "Make an empty store."),
        "append": ("recording", "Store one trial."),
        "import": ("importing", "Store the trials in result files."),
        "exec": ("execute", "Run a command, and store how it ended."),
        "run": ("run", "Run agents on frozen fixtures, and store what an oracle finds."),
        "add": ("recording", "Store a fixture, prompt, harness or blob."),
        "retract": ("recording", "Stop records from counting, or erase a blob."),
    },
    "Look": {
        "triage": ("triage", "What is failing on main, why, since when, and whose it is."),
        "rates": ("rates", "Pass and flake rates, worst first."),
        "history": ("history", "One case over time."),
        "log": ("log", "What arrived when."),
        "show": ("show", "One record, or its files."),
        "sql": ("sql", "Run one SELECT over the views."),
        "report": ("report", "Write one HTML page of it all."),
    },
    "Key series": {
        "identity": ("identity", "Each case's identity at a commit."),
        "stamp": ("identity", "Write identities into a trial-outcomes file."),
        "harness": ("harness", "Check the harness against its pins, or pin it anew."),
        "rekey": ("rekey", "Put stored history under another scheme."),
        "rename": ("rekey", "Carry a case's history over to a new name."),
        "backtest": ("backtest", "Compare identity schemes on your history."),
    },
    "Decide": {
        "ci": ("ci", "Run the tests, and block only what this change broke."),
        "gate": ("gate", "May this run merge?"),
        "quarantine": ("gate", "List quarantined cases, or change the list by hand."),
        "compare": ("compare", "Is one model, prompt or commit better than another?"),
        "select": ("select", "Pick a model or a cascade."),
        "split": ("split", "Cut a pool of cases into parts, and list what is still sealed."),
        "register": ("certify", "Fix an experiment before it runs."),
        "certify": ("certify", "Apply a registration's rules to its trials."),
        "conform": ("conform", "Check that an agent harness reports what really happened."),
    },
    "Review": {
        "verify": ("verify", "Check every byte of the store."),
        "pins": ("pins", "Check the hashes that documents quote."),
        "review": ("review", "Check all the evidence in a pull request."),
        "sign": ("sign", "Sign the history with an SSH key."),
        "publish": ("publish", "Post a decision on an issue or pull request."),
    },
    "Keep": {
        "push": ("sharing", "Send what a folder or bucket lacks."),
        "pull": ("sharing", "Take in a remote, another store or CI artifacts."),
        "pack": ("pack", "Join small segments, and compress them."),
        "export": ("export", "Write trials for other tools, or a decision with its evidence."),
    },
}
_MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}
_EXIT_CODES = """\b
Exit codes:
  0  done; a check said yes
  1  a check said no
  2  bad input, or the store cannot be used; nothing was written
  3  too little evidence to say
"""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"ledger.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing and not args[0].startswith("-"):
            ctx.fail(f"no such command {args[0]!r}{suggestion(args[0], list(_MODULES))}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for job, commands in COMMANDS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), line) for name, (_, line) in commands.items()]
                )


@click.group(
    "ledger",
    cls=_LazyGroup,
    epilog=_EXIT_CODES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="evidence-ledger")
def cli() -> None:
    """An append-only, content-addressed ledger of test and LLM-eval results.

    \b
    To begin:
      ledger import reports/
      ledger rates
    """


def main() -> None:
    # Modules and rows are no garbage, and searching them for cycles, while they load and on the
    # way out, would take a quarter of a small import.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        code = cli.main(prog_name="ledger", standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = 2
    except click.Abort:
        click.echo("interrupted", err=True)
        code = 130
    except (LedgerError, OSError) as error:
        _report(error)
        code = 2
    except Exception as error:
        if os.environ.get("LEDGER_DEBUG"):
            raise
        # Python's own exit code, 1, would read as "a check said no".
        _report(LedgerError(f"internal error: {error!r}; LEDGER_DEBUG=1 shows where"))
        code = 2
    sys.exit(code)


def _report(error: Exception) -> None:
    from ledger.cli.terminal import note

    if isinstance(error, OSError):
        # Standard output may be what failed; Python would flush it again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if not isinstance(error, BrokenPipeError):
        note(str(error), label="error")
