"""`register` and `certify`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.cli.terminal import note
from ledger.records.spelling import dollars, short_id

if TYPE_CHECKING:
    from ledger.rules.certify.register import RegistrationPlan


@command("register")
@click.argument("file", type=click.Path(readable=False))
@click.option("--plan", is_flag=True, help="Print the plan and its estimated cost; store nothing.")
@click.option("--force", is_flag=True, help="Register even what certify will call invalid.")
def register_command(call: Invocation, file: str, plan: bool, force: bool) -> int:
    """Fix an experiment before it runs, and print the id that its trials must cite.

    FILE is TOML: the arms, splits, metric, rules and budgets. Exits with 1, and stores nothing,
    if the experiment could never be valid, as when its split is already spent.

    \b
    Example:
      ledger register experiment.toml --plan
      id=$(ledger register experiment.toml)
    """
    from ledger.rules.certify.register import RefusedError

    try:
        planned = call.open().register(file, plan=plan, force=force)
    except RefusedError as refusal:
        planned = refusal.plan
    for each in planned.objections:
        outcome = "certify will answer invalid" if planned.id or force else "refused"
        note(f"{outcome} ({each['subject']}): {each['reason']}")

    def table() -> None:
        if plan:
            _print_plan(planned)
        elif planned.id:
            click.echo(planned.id)

    emit(call.output, planned, table, rows=({"id": planned.id} | run for run in planned.runs))
    return int(bool(planned.objections) and not force)


def _print_plan(plan: "RegistrationPlan") -> None:
    protocol, budget = plan.protocol, plan.protocol["budget"]
    limits = [f"{budget['evaluations']:,} evaluations"] if "evaluations" in budget else []
    caps = {"in all": budget.get("usd")} | {
        f"for {k}": v for k, v in budget.get("roles", {}).items()
    }
    limits += [f"{dollars(most)} {what}" for what, most in caps.items() if most is not None]
    confidence, tolerated = 100 * (1 - protocol["alpha"]), 100 * protocol["max_ungradable"]
    lines = {
        "lineage": protocol["lineage"],
        "stock": _arm(protocol["stock"]),
        "challenger": _arm(protocol["challenger"]),
        "sealed": " ".join(map(short_id, protocol["splits"])),
        "tuned on": " ".join(map(short_id, protocol.get("tuning", []))),
        "selected on": short_id(protocol.get("selection")),
        "repetitions": str(protocol["repetitions"]),
        "metric": protocol["metric"],
        "rows": ", ".join(protocol.get("rows", ["all"])),
        "intervals": f"{confidence:g}%, resampling by {protocol.get('cluster', 'case')}",
        "groups": protocol.get("group"),
        "ungradable": f"{protocol['ungradable']}; over {tolerated:g}% voids a run",
        "reruns": str(protocol["reruns"]),
        "budget": ", ".join(limits) or "none",
    }
    for name, value in lines.items():
        if value:
            print_text(f"{name:<12} {value}")
    print_text("\nPromote only if:")
    for requirement in plan.requirements:
        print_text(f"- {requirement}")
    click.echo()
    estimate = Column("estimate", lambda row: dollars(row["estimated_usd"]), right=True)
    counts = (Column(name, right=True) for name in ("cases", "evaluations"))
    print_table(plan.runs, [Column("arm"), Column("split", shrinks="end"), *counts, estimate])
    cost = f"about {dollars(plan.estimated_usd)}"
    if plan.estimated_usd is None:
        cost = "at a cost that no earlier trial and no usd_per_evaluation tells"
    state = f"It is registered as {short_id(plan.id)}." if plan.id else "Nothing was stored."
    print_text(f"\n{plan.evaluations:,} evaluations, {cost}. {state}")


def _arm(fields: Mapping[str, Any]) -> str:
    params = {f"params.{name}": value for name, value in fields.get("params", {}).items()}
    flat = {name: value for name, value in fields.items() if name != "params"} | params
    return ", ".join(f"{name} {short_id(value)}" for name, value in flat.items()) or "nothing set"


@command("certify")
@click.argument("registration")
@dry_run_option
def certify_command(call: Invocation, registration: str, dry_run: bool) -> int:
    """Apply the rules of REGISTRATION, and nothing else, to the trials that cite it.

    Exits with 0 for promote, 1 for reject or invalid, and 3 while trials are missing.

    \b
    Example:
      ledger certify 5d41402a
    """
    decision = call.open().certify(registration, dry_run=dry_run)
    return emit_decision(call.output, decision)
