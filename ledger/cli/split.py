"""`split`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import map_option
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.cli.terminal import note
from ledger.errors import counted
from ledger.records.spelling import short_id


class _CutsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_another = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if names_another else ["cut", *args])


@click.group("split", cls=_CutsByDefault)
def split_command() -> None:
    """Cut a pool of cases into named parts, seal one, and see what is spent.

    `ledger split POOL` is short for `ledger split cut POOL`.

    \b
    Example:
      ledger split pool.csv --part train=20 --part holdout=32 --stratify family --seal holdout
      ledger split list
    """


@command("cut", split_command)
@click.argument("pool", type=click.Path(readable=False))
@map_option("--part", "parts", "A split to cut, and how many cases it gets.", "NAME=SIZE", int)
@click.option("--seed", default="0", show_default=True, help="Another seed gives another draw.")
@click.option(
    "--stratify",
    multiple=True,
    metavar="LABEL",
    help="Mirror the pool in this column, or in a test of it such as 'gold>0'.",
)
@click.option("--balanced", is_flag=True, help="Take as many cases from each stratum.")
@click.option(
    "--where", multiple=True, metavar="TEST", help="Only such cases: family=shell, 'gold>0'."
)
@click.option("--fresh", is_flag=True, help="Only cases that are in no split and have no trial.")
@click.option("--seal", multiple=True, metavar="NAME", help="Seal this part at once.")
@click.option(
    "--content",
    multiple=True,
    metavar="COLUMN",
    help="What a renamed copy would share.  [default: content, else fixture]",
)
@click.option("--id-column", metavar="COLUMN", help="What names a case.  [default: case_id]")
@click.option("--encoding", metavar="NAME", help="The pool's encoding, if not as detected.")
@click.option("--dry-run", is_flag=True, help="Show the parts, but store nothing.")
def cut_command(call: Invocation, pool: str, parts: dict[str, int], **options: Any) -> None:
    """Cut POOL, a CSV, JSON or JSON Lines table with a row for each case.

    The draw is the same on every machine, and for any order of the rows.

    \b
    Example:
      ledger split pool.csv --part train=20 --part holdout=32 --stratify 'gold>0' --seed 7
    """
    if not parts:
        raise click.UsageError("give at least one --part NAME=SIZE")
    rows = call.open(create=True).split(pool, parts, **options)
    if options["dry_run"]:
        note("A dry run: nothing was stored.")
    strata = Column(
        "strata",
        lambda row: "; ".join(f"{name}: {count}" for name, count in row["strata"].items()),
        shrinks="end",
        hide_empty=True,
    )
    emit(call.output, rows, lambda: print_table(rows, [*_NAMING, *_STATE, strata]))


@command("list", split_command)
@click.option("--lineage", help="Only this line of tuning.  [default: each that the store knows]")
def list_command(call: Invocation, lineage: str | None) -> None:
    """Each split as open, sealed or spent for each lineage, and the fresh cases that remain.

    \b
    Example:
      ledger split list --lineage triage
    """
    rows = call.open().splits(lineage=lineage)
    if not rows:
        note("The store has no split. Next: ledger split POOL --part NAME=SIZE")
    emit(call.output, rows, lambda: _print_list(rows) if rows else None)


def _print_list(rows: list[dict[str, Any]]) -> None:
    lineage = Column("lineage", shrinks="end", hide_empty=True)
    why = Column("reason", shrinks="end", hide_empty=True)
    print_table(rows, [*_NAMING, lineage, *_STATE, Column("fresh", right=True), why])
    click.echo()
    for pool, fresh in {row["pool"]: row["fresh_in_pool"] or 0 for row in rows}.items():
        print_text(f"Pool {short_id(pool)} has {counted(fresh, 'fresh case')} outside its splits.")


@command("cases", split_command)
@click.argument("split")
def cases_command(call: Invocation, split: str) -> None:
    """The cases of SPLIT, which is a name or an id.

    \b
    Example:
      ledger split cases train --format csv
    """
    cases = call.open().split_cases(split)
    labels = sorted({name for case in cases for name in case["labels"]})
    rows = [
        {"case_id": case["case_id"], "fixture": case["fixture"]}
        | {f"labels.{name}": case["labels"].get(name) for name in labels}
        for case in cases
    ]
    columns = [
        Column("case", "case_id", shrinks="middle"),
        Column("fixture", lambda row: short_id(row["fixture"]), hide_empty=True),
        *(Column(name, f"labels.{name}", shrinks="end") for name in labels),
    ]
    emit(call.output, cases, lambda: print_table(rows, columns), rows=rows)


@command("calibrate", split_command)
@click.argument("split")
@click.argument("baseline")
@click.option(
    "--by",
    metavar="FIELD",
    default="model",
    show_default=True,
    help="The field that BASELINE is a value of.",
)
def calibrate_command(call: Invocation, split: str, baseline: str, by: str) -> None:
    """Record the stored trials of BASELINE, a constant rule, as what SPLIT gives for free.

    This comes before the seal. Every certification on the split then shows it.

    \b
    Example:
      ledger split calibrate holdout always-last-step
    """
    row = call.open().calibrate_split(split, baseline, by=by)
    figures = ", ".join(f"{name} {value:.3f}" for name, value in row["figures"].items())
    said = f"Calibration {short_id(row['id'])} of {baseline}, over all rows: {figures or '-'}."
    emit(call.output, row, lambda: print_text(said))


@command("seal", split_command)
@click.argument("split")
def seal_command(call: Invocation, split: str) -> None:
    """Hold SPLIT back for one registered readout by each lineage. This cannot be undone.

    \b
    Example:
      ledger split seal holdout
    """
    seal = call.open().seal_split(split)
    emit(call.output, {"id": seal}, lambda: print_text(f"Sealed {split}: record {short_id(seal)}."))


_NAMING = [
    Column("split", "name", shrinks="end"),
    Column("id", lambda row: short_id(row["id"]), optional=1),
]
_STATE = [Column("state"), Column("cases", right=True)]
