"""`compare`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.options import Call, case_option, command, filters, ungradable_option
from ledger.cli.tables import Column, print_table, print_text, short_id
from ledger.errors import counted

if TYPE_CHECKING:
    from ledger.decisions.decision import Decision

_MOST_MOVES, _MOST_NAMED = 10, 3
_LEFT_OUT = {
    "unpaired": ("case", "that only one arm ran"),
    "changed_identity": ("case", "whose identity changed"),
    "no_value": ("case", "without a value in one arm"),
    "ungradable": ("ungradable trial", ""),
    "retries": ("retried trial", ""),
    "skipped": ("skipped trial", ""),
    "other_series": ("trial", "of older or unmatched series"),
}


@command("compare")
@click.argument("baseline")
@click.argument("challenger")
@click.option(
    "--by",
    metavar="FIELD",
    default="model",
    show_default=True,
    help="The field that BASELINE and CHALLENGER are values of: prompt, commit_sha, labels.NAME...",
)
@click.option(
    "--metric",
    metavar="METRIC",
    default="pass_rate",
    show_default=True,
    help="What decides: pass@K, pass^K, micro_f1, macro_f1, weighted_f1, scores.NAME...",
)
@click.option(
    "--direction",
    type=click.Choice(["higher", "lower"]),
    help="Which is better.  [default: lower for time, cost and usage, else higher]",
)
@click.option("--also", metavar="METRIC", multiple=True, help="Show this metric beside it.")
@click.option("--cluster", metavar="FIELD", help="Cases that share this field count as one.")
@case_option
@filters
@ungradable_option
@click.option("--alpha", type=float, help="The chance of a false better or worse.  [default: 0.05]")
@click.option(
    "--margin",
    type=float,
    help="What no_difference must rule out.  [default: 0.25; for a field, 25% of its mean]",
)
@click.option("--any-identity", is_flag=True, help="Also pair cases whose identity changed.")
@dry_run_option
def compare_command(call: Call, baseline: str, challenger: str, **options: Any) -> int:
    """Is CHALLENGER better than BASELINE, case by case?

    Exits 0 for better or no_difference, 1 for worse, and 3 for insufficient.

    \b
    Example:
      ledger compare old-model new-model --metric scores.quality
      ledger compare 4f2a91c 88d03be --by commit_sha --metric duration_s
    """
    decision = call.open().compare(baseline, challenger, **options)
    return emit_decision(call.output, decision, lambda: _print_body(decision))


def _print_body(decision: "Decision") -> None:
    figures = decision.figures
    if figures["cases"]:
        click.echo()
        _print_sides("metric", [figures, *figures["beside"]], figures)
    for verdict in ("regressed", "improved"):
        moved = [each for each in decision.findings if each.verdict == verdict][:_MOST_MOVES]
        if moved:
            click.echo()
            title = f"{counted(figures[verdict], 'case')} {verdict}"
            _print_sides(
                title, [{"metric": each.subject, **each.figures} for each in moved], figures
            )
        if more := figures[verdict] - len(moved):
            print_text(f"and {more:,} more; --format json or csv has all.")
    notes = [
        *(_left_out(decision, key) for key in _LEFT_OUT if figures["left_out"][key]),
        *(f"Note: {each.reason}" for each in decision.findings if each.verdict == "note"),
    ]
    if decision.verdict == "no_difference" and figures["more_cases"]:
        more = counted(figures["more_cases"], "more case")
        notes.append(f"If the measured difference is real, about {more} would show it.")
    if notes:
        click.echo()
    for note in notes:
        print_text(note.replace("\n", r"\n"))


def _print_sides(title: str, rows: list[dict[str, Any]], figures: Mapping[str, Any]) -> None:
    from ledger.stats.wording import figure

    before, after = (arm.get("called") or short_id(arm["name"]) for arm in figures["arms"])
    columns = [
        Column(title, "metric", shrinks="middle"),
        Column(before, lambda row: figure(row["baseline"]), right=True, shrinks="middle"),
        Column(after, lambda row: figure(row["challenger"]), right=True, shrinks="middle"),
        Column("change", lambda row: figure(row["delta"], "+"), right=True),
    ]
    print_table(rows, columns)


def _left_out(decision: "Decision", key: str) -> str:
    (noun, which), count = _LEFT_OUT[key], decision.figures["left_out"][key]
    named = [each.subject for each in decision.findings if each.verdict == key][:_MOST_NAMED]
    examples = f": {', '.join(named)}{', …' * (count > len(named))}" if named else "."
    return f"Left out: {counted(count, noun)} {which}".rstrip() + examples
