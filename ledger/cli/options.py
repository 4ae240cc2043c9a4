"""Options that several commands share, so that they are spelt and parsed alike."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import click

from ledger.records.trial import FIELDS

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def pairs(values: Iterable[str]) -> list[tuple[str, str]]:
    """`NAME=VALUE` arguments, for an option's callback."""
    split = [value.partition("=") for value in values]
    for name, equals, _ in split:
        if not name.strip() or not equals:
            raise click.BadParameter(f"expected NAME=VALUE, got {name + equals!r}")
    return [(name.strip(), value) for name, _, value in split]


def map_option(flag: str, name: str, help: str, metavar: str, item: type = str) -> Decorator:
    """A repeatable `NAME=VALUE` option whose value is a dictionary."""

    def parse(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> object:
        convert, given = click.types.convert_type(item), pairs(values)
        if len(dict(given)) < len(set(given)):
            raise click.BadParameter("one name is given two values")
        return {key: convert(value, param, ctx) for key, value in given}

    return click.option(flag, name, multiple=True, metavar=metavar, callback=parse, help=help)


def count_option(
    flag: str, default: int, help: str, least: int = 1, most: int | None = None
) -> Decorator:
    number = click.IntRange(least, most)
    return click.option(
        flag, type=number, default=default, show_default=True, metavar="N", help=help
    )


def _field(flag: str, help: str, name: str = "", **settings: Any) -> Decorator:
    return click.option(flag, name or flag[2:].replace("-", "_"), help=help, **settings)


# Each of these is named after its trial field, so `take_fields` collects them.
run_fields = stacked(
    _field("--run-id", "The run, such as a CI build's number."),
    _field("--attempt", "Which re-run of the whole run, from 1.", type=int),
    _field("--part", "The shard or file within the run."),
    _field("--leg", "The shard or matrix leg, which the gate judges by itself.", metavar="NAME"),
    _field("--commit", "The commit that was tested.", "commit_sha", metavar="SHA"),
    _field("--branch", "The branch that was tested."),
    _field("--model", "The model that was tried."),
    _field("--cli-version", "The version of the tool that was tried."),
    _field("--policy-version", "The version of the policy that was tried."),
    map_option("--param", "params", "More of the subject; splits a series.", "NAME=TEXT"),
    map_option("--label", "labels", "For filtering; never splits a series.", "NAME=TEXT"),
    _field("--prompt", "A prompt from `ledger add`, by id or name.", metavar="ID"),
    _field("--fixture", "A fixture from `ledger add`.", metavar="ID"),
    _field("--harness", "A harness from `ledger add`.", metavar="ID"),
    _field("--registration", "The experiment that it belongs to.", metavar="ID"),
)
result_fields = stacked(
    _field("--repetition", "Which planned repeat, from 1.", type=int),
    _field("--retry", "Which repeat after a failure, from 0.", type=int),
    _field("--cached", "It replays an earlier response.", is_flag=True),
    _field("--started-at", "When it began.", metavar="TIME"),
    _field("--duration-s", "How long it took, in seconds.", type=float),
    _field("--cost-usd", "What it cost, in dollars.", type=float),
    map_option("--score", "scores", "A result that is averaged.", "NAME=NUMBER", float),
    map_option("--count", "counts", "A result that is summed.", "NAME=INTEGER", int),
    map_option("--usage", "usage", "Tokens, memory and the like.", "NAME=NUMBER", float),
    _field("--failure-class", "The kind of failure."),
    _field("--message", "Why it did not pass."),
    _field("--violation", "A hard disqualifier that it hit.", "violations", multiple=True),
    map_option("--artifact", "artifacts", "A blob from `ledger add`.", "NAME=ID"),
    _field("--series-identity", "What the case owns, if you compute it yourself."),
    _field("--series-fingerprint", "All that it consumed, likewise."),
    _field("--harness-version", "The harness's version, likewise."),
)


def take_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Take the options that name trial fields out of `options`. `--leg` is a label."""
    fields = {name: options.pop(name) for name in list(options) if name in FIELDS}
    if leg := options.pop("leg", None):
        fields["labels"] = fields["labels"] | {"leg": leg}
    return fields


case_option = click.option(
    "--case", metavar="GLOB", help="Only cases that match; * and ? are special."
)
min_trials_option = count_option(
    "--min-trials", 10, "How many graded trials a series needs to qualify."
)
ungradable_option = click.option(
    "--ungradable",
    type=click.Choice(["exclude", "fail"]),
    default="exclude",
    show_default=True,
    help="Leave ungradable trials out, or count them as failures.",
)

cluster_option = click.option(
    "--cluster", metavar="FIELD", help="In a ranking, cases that share this field count as one."
)

SCHEME_HELP = "name, commit, inputs, owned, gstack-v1, gstack-v2, gstack-v2+harness, or a file."

project_options = stacked(
    click.option(
        "--registry",
        metavar="FILE",
        help="Which files each case consumes.  [default: the store's, else pytest's convention]",
    ),
    click.option("--repo", metavar="DIR", help="The git repository.  [default: this one]"),
)
scheme_option = click.option("--scheme", help=f"{SCHEME_HELP}  [default: the store's, else owned]")
pool_option = click.option(
    "--pool",
    multiple=True,
    metavar="FIELD",
    help="Pool trials that differ in this part of the subject, such as cli_version.",
)
series_options = stacked(
    click.option(
        "--scheme", metavar="NAME", help="Take identities from this scheme; see `ledger rekey`."
    ),
    pool_option,
)


def limit_option(default: int, things: str) -> Decorator:
    help = f"How many of the newest {things} to list; 0 for all."
    return count_option("--limit", default, help, least=0)


def filters(function: Function) -> Function:
    """`--where`, its shorthands and `--since`; the function receives `where` and `since`."""

    @functools.wraps(function)
    def gather(
        *given: Any,
        where: list[tuple[str, str]],
        model: tuple[str, ...],
        branch: tuple[str, ...],
        **rest: Any,
    ) -> Any:
        wanted: dict[str, list[str]] = {}
        shorthands = [("model", each) for each in model] + [("branch", each) for each in branch]
        for field, value in where + shorthands:
            wanted.setdefault(field, []).append(value)
        return function(*given, where=wanted, **rest)

    return stacked(
        click.option(
            "--where",
            multiple=True,
            metavar="FIELD=VALUE",
            callback=lambda _ctx, _param, values: pairs(values),
            help="Only such trials. Repeated: or within a field, and across fields.",
        ),
        click.option("--model", multiple=True, help="Short for --where model=TEXT."),
        click.option("--branch", multiple=True, help="Short for --where branch=TEXT."),
        click.option("--since", metavar="WHEN", help="Only from this date, time or age (30d) on."),
    )(gather)
