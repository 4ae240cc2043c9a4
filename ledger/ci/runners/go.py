"""`go test` and gotestsum, which select by packages and a regex of top-level tests.

A subtest runs with its whole parent, which fails with it and may prepare for it.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ledger.ci.runners.arguments import operands, split_at, values_of, without
from ledger.ci.runners.launchers import Launch
from ledger.formats.common.selectors import GO_TEST, any_of
from ledger.records.canonical import Record

_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_SWITCHES = ("-v", "-json", "-race", "-short", "-cover", "-failfast", "-trimpath", "-fullpath")
_RUN_OPTIONS = ("-run", "--run", "-test.run")
_GOTESTSUM_VALUE_OPTIONS = (
    *("-f", "--format", "--format-icons", "--hide-summary", "--jsonfile", "--junitfile"),
    *("--junitfile-project-name", "--junitfile-testcase-classname", "--junitfile-testsuite-name"),
    *("--packages", "--post-run-command", "--rerun-fails-max-failures", "--rerun-fails-report"),
)


def rerun(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    if launch.arguments[:1] != ["test"]:
        return None
    arguments = _test_arguments(launch.arguments[1:], cases)
    return arguments and [*launch.start, "test", *arguments]


def rerun_gotestsum(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    own, passed_on = split_at(without(launch.arguments, "--max-fails"), "--")
    given = passed_on[1:]
    if places := operands(own, _GOTESTSUM_VALUE_OPTIONS):
        own, given = own[: places[0]], own[places[0] :] + passed_on
    options = {word.partition("=")[0] for word in own}
    if "--raw-command" in options or "--" in given:
        return None
    if "--packages" not in options:
        if "--rerun-fails" in options:
            return None  # it then refuses any argument for `go test`
        given = given or ["./..."]
    arguments = _test_arguments(given, cases)
    return arguments and [*launch.start, *own, "--", *arguments]


def _test_arguments(given: Sequence[str], cases: Sequence[Record]) -> list[str] | None:
    found = list(filter(None, (GO_TEST(case["case_id"]) for case in cases)))
    tests = [match["test"] for match in found]
    # gotestsum calls a package that failed outside its tests `TestMain`.
    if len(found) < len(cases) or "TestMain" in tests:
        return None
    if any("/" in pattern for pattern in values_of(given, *_RUN_OPTIONS)):
        return None  # a whole parent would be more than the user chose
    arguments, for_binary = split_at(given, "-args", "--args")
    arguments = without(arguments, *_RUN_OPTIONS, "-coverprofile", "--coverprofile")
    arguments = _with_packages(arguments, [match["package"] for match in found])
    if not values_of(arguments, "-count", "--count"):
        arguments.append("-count=1")  # or a pass would be replayed from the cache
    return [*arguments, "-failfast=false", f"-run=^{any_of(tests)}$", *for_binary]


def _with_packages(arguments: list[str], packages: list[str]) -> list[str]:
    """The arguments with only these packages, if they are surely import paths.

    A JUnit file may have shortened them.
    """
    value_options = {word for word in arguments if word.startswith("-") and "=" not in word}
    places = operands(arguments, value_options.difference(_SWITCHES))
    module = _module()
    if not (places and module and all(f"{each}/".startswith(f"{module}/") for each in packages)):
        return arguments
    others = [word for index, word in enumerate(arguments) if index not in places]
    return [*others[: places[0]], *dict.fromkeys(packages), *others[places[0] :]]


def _module() -> str | None:
    try:
        match = _MODULE.search(Path("go.mod").read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return None
    return match[1] if match else None
