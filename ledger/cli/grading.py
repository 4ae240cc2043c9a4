"""Choosing a grader, and showing how far two agree."""

from typing import TYPE_CHECKING, Any

import click

from ledger.cli.output import emit
from ledger.cli.tables import Column, print_remainder, print_table, print_text
from ledger.cli.terminal import note
from ledger.errors import counted
from ledger.records.spelling import short_id

if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.decisions.decision import Decision

_MOST_LISTED, _MOST_NAMED = 40, 3
_CHOOSING = ("case", "where", "since", "grader")

grader_option = click.option(
    "--grader", metavar="NAME", help="Use this second grader's verdicts, and only its trials."
)


def emit_agreement(output: str, found: dict[str, Any]) -> None:
    def table() -> None:
        print_text(_summary(found))
        if differing := found["differing"]:
            print_text("")
            columns = [
                Column("case", "case_id", shrinks="middle"),
                Column("trial", lambda row: short_id(row["trial"])),
                Column(found["grader"], "outcome"),
                Column(found["against"] or "as recorded", "against"),
            ]
            print_table(differing[:_MOST_LISTED], columns)
            print_remainder(differing, _MOST_LISTED)

    emit(output, found, table, found["differing"], ("case_id", "trial", "outcome", "against"))


def tell_agreement(output: str, book: "Ledger", choice: dict[str, Any]) -> None:
    """After an analysis under a second grader, say how it differs from the recorded verdicts."""
    if not choice.get("grader"):
        return
    found = book.agreement(**{name: choice[name] for name in _CHOOSING if name in choice})
    said = _summary(found)
    if cases := list(dict.fromkeys(row["case_id"] for row in found["differing"])):
        named = ", ".join(cases[:_MOST_NAMED]) + (", …" if cases[_MOST_NAMED:] else "")
        said += f" They differ on {named}; `rates --grader NAME --agreement` lists all."
    if output == "table":
        print_text(f"\n{said}")
    else:
        note(said)


def tell_agreement_behind(output: str, book: "Ledger", decision: "Decision") -> None:
    for choice in decision.evidence.get("trials", [])[:1]:
        tell_agreement(output, book, choice)


def _summary(found: dict[str, Any]) -> str:
    kappa = "undefined" if found["kappa"] is None else f"{found['kappa']:.2f}"
    said = (
        f"{found['grader']} agrees with {found['against'] or 'the recorded verdicts'} on"
        f" {found['agreed']:,} of {counted(found['trials'], 'trial')}; Cohen's κ is {kappa}."
    )
    if found["ungraded"]:
        said += f" Left out: {counted(found['ungraded'], 'trial')} that it did not pass or fail."
    return said
