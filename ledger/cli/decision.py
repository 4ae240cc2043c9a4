"""Print any decision, and turn its verdict into an exit code."""

from collections.abc import Iterable
from operator import itemgetter
from typing import TYPE_CHECKING

import attrs
import click

from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.cli.terminal import end_progress
from ledger.records.spelling import printable
from ledger.rules.registry import verdicts_of

if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.decisions.decision import Decision
    from ledger.decisions.display import Table
    from ledger.render.terminal import Line

dry_run_option = click.option("--dry-run", is_flag=True, help="Answer, but store nothing.")


def emit_decision(output: str, decision: "Decision", *, list_all: bool = False) -> int:
    """Print a decision, and give its exit code."""
    from ledger.render.description import Description
    from ledger.render.terminal import in_short

    # A decision without findings still has a row.
    whole = {
        "subject": "",
        "verdict": decision.verdict,
        "reason": decision.summary,
        "figures": decision.figures,
        "cites": [],
    }
    rows = [attrs.asdict(each) for each in decision.findings] or [whole]
    about = {"decision": decision.id, "decision_verdict": decision.verdict}
    emit(
        output,
        decision,
        lambda: _print(in_short(Description(decision), list_all=list_all)),
        rows=(row | about for row in rows),
    )
    return verdicts_of(decision.rule, decision.rule_version).exit_code(decision.verdict)


def explain_decision(book: "Ledger", decision: "Decision") -> None:
    """Print a stored decision in full."""
    from ledger.render.description import Description
    from ledger.render.terminal import in_full

    cites = {each for finding in decision.findings for each in finding.cites}
    records = book.get_many(cites, retracted_text=False)
    end_progress()
    _print(in_full(Description(decision, records)))


def _print(parts: "Iterable[Line | Table]") -> None:
    from ledger.render.terminal import Line

    for part in parts:
        if isinstance(part, Line):
            print_text(printable(part.text), indent=part.indent, bold=part.bold)
        else:
            columns = [
                Column(cell=itemgetter(str(place)), **attrs.asdict(column))
                for place, column in enumerate(part.columns)
            ]
            rows = [{str(place): cell for place, cell in enumerate(row)} for row in part.rows]
            print_table(rows, columns)
