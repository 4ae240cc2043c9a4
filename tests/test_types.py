"""The public API's annotations resolve at run time, and name only what `ledger` exports."""

import ast
import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import pytest

import ledger
from tests.support import ROOT


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] == "ledger"


def classes_in(hint):
    if isinstance(get_origin(hint) or hint, type):
        yield get_origin(hint) or hint
    # A `Callable` has a list among its arguments.
    for argument in hint if isinstance(hint, list) else get_args(hint):
        yield from classes_in(argument)


def public_hints(owner):
    """Where each annotation of a class's public fields, methods and properties is, and its type."""
    for name, hint in get_type_hints(owner).items():
        if not name.startswith("_"):
            yield f"{owner.__name__}.{name}", hint
    for name, member in inspect.getmembers(owner):
        function = member.fget if isinstance(member, property) else member
        if not name.startswith("_") and inspect.isroutine(function) and is_ours(function):
            for argument, hint in get_type_hints(function).items():
                yield f"{owner.__name__}.{name}({argument})", hint


def exported():
    return [getattr(ledger, name) for name in ledger.__all__]


def mentions():
    """Each class of ours that an exported one names, and one place where it does."""
    return {
        each: place
        for owner in filter(is_ours, exported())
        for place, hint in public_hints(owner)
        for each in classes_in(hint)
        if is_ours(each)
    }


def test_every_type_in_a_public_annotation_is_exported():
    found = mentions()
    assert {ledger.Decision, ledger.Finding, ledger.Source} <= found.keys()
    assert {place: each for each, place in found.items() if each not in exported()} == {}


@pytest.mark.slow
def test_the_annotations_resolve_in_a_fresh_process():
    code = "from tests.test_types import mentions; mentions()"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_kind_of_ledger_error_is_exported():
    for module in pkgutil.walk_packages(ledger.__path__, "ledger."):
        if module.name not in ("ledger.__main__", "ledger.inspect_hook.recorder"):  # needs Inspect
            import_module(module.name)
    errors = [ledger.LedgerError]
    for error in errors:
        errors += filter(is_ours, error.__subclasses__())
    assert ledger.RefusedError in errors
    assert [error for error in errors if error not in exported()] == []


def test_a_type_checker_sees_the_names_that_a_program_gets():
    tree = ast.parse(Path(ledger.__file__).read_text("utf-8"))
    (checked,) = (statement for statement in tree.body if isinstance(statement, ast.If))
    declared = {alias.name: line.module for line in checked.body for alias in line.names}
    assert declared == ledger._MODULES
    assert sorted(declared) == ledger.__all__
