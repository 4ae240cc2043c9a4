"""What programs may rely on. A line of `public_surface.txt` may be added, but never removed."""

import inspect
import os
import re
from pathlib import Path

import attrs
import click
import pytest

import ledger
from ledger.cli.main import cli as root
from tests.commands import run_installed

PINNED = Path(__file__).with_name("public_surface.txt").read_text("utf-8").splitlines()
FIRST_NAMES = PINNED[0].split()[1:]
VIEWS = ("trials", "series", "records", "decisions", "citations")


def commands(group=root, words="ledger"):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{words} {name}")
        else:
            yield f"{words} {name}", command


def spelt(function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return signature.replace(parameters=bare, return_annotation=signature.empty)


def members(exported):
    """A result's fields, or what an error is a kind of."""
    if attrs.has(exported):
        return [name for name in attrs.fields_dict(exported) if not name.startswith("_")]
    if issubclass(exported, Exception):
        return [f"({exported.__base__.__name__})"]
    return getattr(exported, "_fields", ())


def surface(book):
    yield f"__all__: {' '.join(name for name in ledger.__all__ if name in FIRST_NAMES)}"
    for name in ledger.__all__:
        if name not in FIRST_NAMES:
            yield f"ledger.{name}: {' '.join(members(getattr(ledger, name)))}".rstrip()
    for name in ("Format", "Trial"):
        yield f"{name}: {' '.join(inspect.signature(getattr(ledger, name)).parameters)}"
    for name, member in inspect.getmembers(book):
        if not name.startswith("_"):
            yield f"Ledger.{name}{spelt(member) if callable(member) else ''}"
    for words, command in commands():
        flags = (" ".join((*each.opts, *each.secondary_opts)) for each in command.params)
        yield f"{words}: {' '.join(flags)}"
    for view in VIEWS:
        yield f"view {view}: {' '.join(book.sql(f'FROM {view}').columns)}"


def test_the_public_surface_is_the_pinned_one(book):
    assert list(surface(book)) == PINNED


def test_every_command_has_an_example_and_the_common_flags():
    for words, command in commands():
        assert re.search(r"Examples?:\n +.*ledger ", command.help), words
        assert {"--store", "--format"} <= {flag for each in command.params for flag in each.opts}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ledger ra", "rates"),
        ("ledger rates --min", "--min-trials"),
        ("ledger split se", "seal"),
        ("ledger import --from playw", "playwright-json"),
    ],
)
def test_the_shell_completes(typed, offered):
    asked = {
        "_LEDGER_COMPLETE": "bash_complete",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    assert run_installed(env=os.environ | asked).out.split() == [f"plain,{offered}"]
