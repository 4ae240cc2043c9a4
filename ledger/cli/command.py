"""How a command is declared, and what each one is given."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import click

from ledger.api import Ledger
from ledger.cli.terminal import showing_warnings_and_progress
from ledger.storage.layout import find_store
from ledger.storage.store import Store


class Invocation(NamedTuple):
    """The values of `--store` and `--format`, which every command is given first."""

    store: str | None
    output: str

    def open(self, *, create: bool = False) -> Ledger:
        """With `create`, a store is made by the first write, so bad input leaves none behind."""
        book = Ledger(Store(find_store(self.store), create=create))
        return click.get_current_context().with_resource(book)


def command(
    name: str,
    group: click.Group | None = None,
    *,
    more_formats: Iterable[str] = (),
    **settings: Any,
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command with `--store` and `--format`. A number that it returns is its exit code."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        @functools.wraps(function)
        def run(store: str | None, output: str, **arguments: Any) -> Any:
            click.get_current_context().with_resource(showing_warnings_and_progress())
            return function(Invocation(store, output), **arguments)

        made = (group or click).command(name, **settings)(run)
        made.params += [
            click.Option(
                ["--store"],
                type=click.Path(),
                help="The store's folder.  [default: LEDGER_STORE, else the nearest store/]",
            ),
            click.Option(
                ["--format", "output"],
                type=click.Choice(["table", "json", "csv", *more_formats]),
                default="table",
                help="How to print the result.",
            ),
        ]
        return made

    return decorate
